//! A sandbox with its switch, and the ways in which commands are run there.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;

use super::switch::{Flag, Launch, LoopLimits, Setting, Switch};
use crate::error::Result;
use crate::sandbox::{CompilerFlags, Sandbox, failure, is_binary};
use crate::shell::Finished;
use crate::workspace::Context;

/// Every error is wanted, and no warning. Regions nest more deeply than clang++ expects.
const FLAGS: CompilerFlags = CompilerFlags {
    gcc: "-w -Wno-fatal-errors -fmax-errors=0 -fno-diagnostics-show-caret",
    clang: "-w -Wno-fatal-errors -ferror-limit=0 -fno-caret-diagnostics -fbracket-depth=4096 \
            -ftemplate-backtrace-limit=0 -fconstexpr-backtrace-limit=0",
};
const MAX_LOG_BYTES: u64 = 256 << 20;

/// What a command does on the original.
#[derive(Clone)]
pub(super) struct Profile {
    pub reached: BTreeSet<Flag>,
    pub laps: u64,
    pub elapsed: Duration,
    /// A file with mutants was compiled with optimisation.
    pub is_optimised: bool,
}

impl Profile {
    pub fn loop_limits(&self, context: &Context) -> LoopLimits {
        LoopLimits {
            laps: 10 * self.laps + 64,
            // Just short of the clock, whose timeout would need a run to confirm it.
            processor_time: context.limit_for(self.elapsed) * 9 / 10,
            usual: Some((self.laps, self.elapsed)),
        }
    }
}

/// One run of a command on the original.
pub(super) struct Survey {
    pub run: Finished,
    pub usual: Profile,
    pub launches: Vec<Launch>,
}

pub(super) struct Harness<'a> {
    pub context: &'a Context<'a>,
    pub sandbox: &'a mut Sandbox,
    pub switch: Switch,
}

impl<'a> Harness<'a> {
    pub fn new(context: &'a Context<'a>, sandbox: &'a mut Sandbox) -> Result<Self> {
        // Each mutant has a flag of its own, and one for the operand that it is in.
        let switch = Switch::install(sandbox.scratch(), 2 * context.mutants.len());
        Ok(Self {
            context,
            switch: switch.map_err(failure)?,
            sandbox,
        })
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.sandbox.shell(line);
        FLAGS.add_to(&mut command, self.sandbox);
        command
    }

    pub fn test_command(&self) -> Command {
        self.shell(&self.context.commands.test.line())
    }

    /// The same start as `launch` had in the sandbox at `home`.
    pub fn relaunch(&self, launch: &Launch, home: &Path) -> Command {
        let (from, to) = (home.as_os_str(), self.sandbox.folder().as_os_str());
        let moved = |text: &OsStr| {
            let moved = text.as_bytes().replace(from.as_bytes(), to.as_bytes());
            PathBuf::from(OsStr::from_bytes(&moved)).into_os_string()
        };
        let mut command = Command::new(moved(launch.program.as_ref()));
        command
            .current_dir(moved(launch.folder.as_ref()))
            .env_clear();
        command.arg0(moved(&launch.argv[0]));
        command.args(launch.argv[1..].iter().map(|it| moved(it)));
        for (name, value) in launch
            .env
            .iter()
            .filter_map(|it| it.as_bytes().split_once_str("="))
        {
            command.env(OsStr::from_bytes(name), moved(OsStr::from_bytes(value)));
        }
        command
    }

    pub fn run(&self, command: Command, setting: Setting, limit: Duration) -> Result<Finished> {
        self.switch.set(setting).map_err(failure)?;
        self.sandbox.run(command, limit)
    }

    /// Leaves the sandbox as the command left it.
    pub fn survey(&self, command: Command, limit: Duration) -> Result<Survey> {
        let run = self.run(command, Setting::Survey, limit)?;
        let usual = Profile {
            reached: self.switch.reached().map_err(failure)?,
            laps: self.switch.laps().map_err(failure)?,
            elapsed: run.elapsed,
            is_optimised: self.switch.is_optimised().map_err(failure)?,
        };
        let launches = self.switch.launches().map_err(failure)?;
        Ok(Survey {
            run,
            usual,
            launches,
        })
    }

    /// Surveys a shell line and keeps all of its output, in English.
    pub fn survey_logged(&self, line: &str, limit: Duration) -> Result<Survey> {
        let log = self.sandbox.scratch().join("log");
        let mut command = self.shell(&format!("exec >\"$1\" 2>&1; shift\n{line}"));
        command.arg("sh").arg(&log).env("LANGUAGE", "C");
        let mut survey = self.survey(command, limit)?;
        let mut bytes = Vec::new();
        let read =
            fs::File::open(log).and_then(|it| it.take(MAX_LOG_BYTES).read_to_end(&mut bytes));
        read.map_err(failure)?;
        survey.run.output = anstream::adapter::strip_str(&bytes.to_str_lossy()).to_string();
        Ok(survey)
    }

    /// Resets, but keeps what a test command has built. True if it built something.
    pub fn keep_products(&mut self) -> Result<bool> {
        let (home, built) = (self.sandbox.folder().to_owned(), Cell::new(false));
        self.sandbox.accept_only(|path| {
            let is_binary = is_binary(&home.join(path));
            // A runner may ask a program for its tests on the first run, and keep the list.
            let is_list = path.extension().is_some_and(|it| it == "cmake");
            built.set(built.get() || is_binary || is_list);
            is_binary || is_bookkeeping(path)
        })?;
        Ok(built.get())
    }
}

/// `plain`, started by a shell `script` that has `zero` as `$0`. `is_whole` says that `plain` names
/// all of its environment.
pub(super) fn wrapped(plain: &Command, script: &str, zero: &Path, is_whole: bool) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).arg(zero);
    command.arg(plain.get_program()).args(plain.get_args());
    if let Some(folder) = plain.get_current_dir() {
        command.current_dir(folder);
    }
    if is_whole {
        command.env_clear();
    }
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

/// `plain` with 32 times its stack, or all that the system allows.
pub(super) fn with_deep_stack(plain: &Command, is_whole: bool) -> Command {
    let script = r#"size=$(ulimit -S -s)
        [ "$size" = unlimited ] || ulimit -S -s $((32 * size)) || ulimit -S -s "$(ulimit -H -s)"
        exec "$@""#;
    wrapped(plain, script, Path::new("sh"), is_whole)
}

/// What tells make, Ninja, CMake and Automake that there is nothing left to build.
fn is_bookkeeping(path: &Path) -> bool {
    let extension = path.extension().and_then(OsStr::to_str);
    let name = path.file_name().and_then(OsStr::to_str);
    matches!(
        extension,
        Some("d" | "gch" | "pch" | "cmake" | "ninja" | "lo" | "la" | "Po" | "Plo")
    ) || matches!(
        name,
        Some(".ninja_log" | ".ninja_deps" | ".dirstamp" | "CMakeCache.txt" | "Makefile")
    ) || path.iter().any(|it| it == "CMakeFiles")
}

/// How long a build, or a test command that builds, may take.
pub(super) fn build_limit(context: &Context) -> Result<Duration> {
    let baseline = context.baseline()?;
    Ok(Duration::from_secs(300) + 20 * (baseline.build_time + baseline.test_time))
}
