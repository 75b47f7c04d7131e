//! Running the user's commands on the unmutated project, and saying why when they fail.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result, TestFault};
use crate::files::user_file;
use crate::project::TestLine;
use crate::runner;
use crate::sandbox::{Checkpoint, CompilerFlags, Sandbox};
use crate::shell::Finished;
use crate::suite::Cause;
use crate::workspace::Context;
use crate::workspace::test_run::outcome::{Outcome, excerpt, read, summaries};
use crate::workspace::test_run::{NO_TEST_FAILED, Reporting, TestRequest};

pub(super) const FLAKY_FIX: &str = "repair or deselect the flaky test, or have a higher `--repeat` \
    find it and set it apart; if tests share a port or a file outside the project, use `--jobs 1`";

/// How far the user's commands have come in a sandbox. An engine may have changed it since.
#[derive(Clone)]
pub(in crate::workspace) struct Stage {
    pub checkpoint: Checkpoint,
    /// What its scratch folder held then.
    pub scratch: Vec<PathBuf>,
    is_tested: bool,
}

impl Context<'_> {
    /// Runs `configure` in a sandbox that is new.
    pub fn configure(&self, sandbox: &mut Sandbox) -> Result<()> {
        if self.setup.stage(sandbox).is_none() {
            let line = self.commands.configure.as_deref();
            sandbox.configure(line, |it| prepare("configure", line, it))?;
            self.note_stage(sandbox, false);
        }
        Ok(())
    }

    pub(super) fn build(&self, sandbox: &mut Sandbox) -> Result<Duration> {
        prepare("build", self.commands.build.as_deref(), sandbox)
    }

    /// Tests the project, once it is built.
    pub(super) fn test(&self, sandbox: &mut Sandbox) -> Result<Duration> {
        let time = test(self, sandbox)?;
        self.note_stage(sandbox, true);
        Ok(time)
    }

    pub fn build_and_test(&self, sandbox: &mut Sandbox) -> Result<()> {
        self.build(sandbox)?;
        self.wait_for_repeats();
        self.test(sandbox).map(drop)
    }

    pub fn has_tested(&self, sandbox: &Sandbox) -> bool {
        self.setup.stage(sandbox).is_some_and(|it| it.is_tested)
    }

    /// Brings `sandbox` to where the unmutated tests have passed, and runs them if they have not.
    pub fn restore(&self, sandbox: &mut Sandbox) -> Result<()> {
        self.setup.rewind(sandbox)?;
        match self.has_tested(sandbox) {
            true => Ok(()),
            false => self.build_and_test(sandbox),
        }
    }

    pub(super) fn note_stage(&self, sandbox: &Sandbox, is_tested: bool) {
        let checkpoint = sandbox.checkpoint();
        self.setup.set_stage(
            sandbox,
            Stage {
                checkpoint,
                scratch: sandbox.scratch_entries(),
                is_tested,
            },
        );
    }
}

/// Runs a `configure` or `build` line and keeps what it wrote.
fn prepare(step: &str, line: Option<&str>, sandbox: &mut Sandbox) -> Result<Duration> {
    let Some(line) = line else {
        return Ok(Duration::ZERO);
    };
    let mut command = sandbox.shell(line);
    if step == "build" {
        // Mutants are built so too, and a new compiler's warnings would stop an old `-Werror` build.
        CompilerFlags::QUIET.add_to(&mut command, sandbox);
    }
    let run = sandbox.run(command, Context::BASELINE_LIMIT)?;
    if !run.passed() {
        let (what, advice) = match read(&run, false) {
            Outcome::MissingRunner => ("cannot start", "install what it names"),
            _ => ("fails", "make it pass in the project"),
        };
        let (message, fix) = with_lack(
            format!("the {step} command {what}, with nothing mutated"),
            &format!("{advice}, or give another with `--{step}`"),
            &run,
        );
        let error = Error::cannot_judge(with_run(&message, line, &run, sandbox), fix);
        let has_run = read(&run, false) != Outcome::MissingRunner;
        return Err(error.with_test_fault(has_run.then_some(TestFault::DoesNotLoad)));
    }
    sandbox.accept()?;
    Ok(run.elapsed)
}

/// The message and the fix, made exact if a build in `run` says what it lacks.
fn with_lack(message: String, fix: &str, run: &Finished) -> (String, String) {
    match runner::lack_in(&run.output).filter(|_| !run.passed()) {
        Some(lack) => (format!("{message}: {}", lack.cause), lack.fix),
        None => (message, fix.to_owned()),
    }
}

/// How long the tests may take on the original.
pub(in crate::workspace) fn limit(config: &Config) -> Duration {
    let given = config.baseline_limit.or(Context::configured_limit(config));
    given.unwrap_or(Context::BASELINE_LIMIT)
}

/// Resets, but keeps what spares later runs work.
pub(crate) fn keep_caches(sandbox: &mut Sandbox) -> Result<()> {
    sandbox.accept_only(is_cache)
}

/// Runs the tests, which must pass, and keeps only what spares later runs work.
pub(crate) fn test(context: &Context, sandbox: &mut Sandbox) -> Result<Duration> {
    let (limit, listed) = (limit(context.config), &context.tests);
    let reporting = match listed.trusts_all() && !listed.command().prefers_reporter {
        true => Reporting::AsGiven,
        false => Reporting::of(context),
    };
    // A wrapper's steps run without it, yet whoever watches must see that the tests depend on it.
    for script in &context.commands.test.scripts {
        let _ = user_file::open(sandbox.root().join(script));
    }
    let test_run = TestRequest::original(context, reporting, limit).run(sandbox)?;
    let (outcome, run) = (test_run.outcome(listed, false), test_run.run);
    if !matches!(outcome, Outcome::Passed | Outcome::Gate) {
        let error = failure(context, outcome, &run, sandbox);
        sandbox.reset()?;
        return Err(error);
    }
    listed.learn(|it| it.summaries = summaries(&run.output));
    keep_caches(sandbox)?;
    Ok(run.elapsed)
}

/// What is wrong with tests that have this outcome on the original.
pub(super) fn fault_of(outcome: &Outcome) -> Option<TestFault> {
    match outcome {
        Outcome::TimedOut => Some(TestFault::Timeout),
        Outcome::NoTests => Some(TestFault::NoTests),
        Outcome::Failed(Cause::Memory, _) => Some(TestFault::OutOfMemory),
        Outcome::Failed(Cause::Load, _) | Outcome::DoesNotCompile | Outcome::TypeErrors => {
            Some(TestFault::DoesNotLoad)
        }
        Outcome::Failed(..) => Some(TestFault::Failing),
        _ => None,
    }
}

/// The error for a run of the original that did not pass.
pub(super) fn failure(
    context: &Context,
    outcome: Outcome,
    run: &Finished,
    sandbox: &Sandbox,
) -> Error {
    let (mut kind, limit) = (ErrorKind::CannotJudge, limit(context.config));
    let (message, fix) = match outcome {
        Outcome::TimedOut => (
            format!("the tests do not end in {limit:.0?}, with nothing mutated"),
            "give a command that does not wait for changes, or raise `timeout` in mutgrade.toml",
        ),
        Outcome::NoTests => (
            "the test command runs no test".into(),
            "add tests, or give the right command with `--test` or as `test` in mutgrade.toml",
        ),
        Outcome::MissingRunner => (
            "the test runner is missing".into(),
            "install it, or give the right command with `--test` or as `test` in mutgrade.toml",
        ),
        Outcome::Broken(reason) if outcome != NO_TEST_FAILED => {
            (reason.into(), "give a command that runs only the tests")
        }
        Outcome::Failed(Cause::Memory, _) => (
            "the tests run out of memory with nothing mutated".into(),
            "raise `memory_limit` in mutgrade.toml, or set it to 0",
        ),
        _ => {
            kind = ErrorKind::RedTests;
            (
                "the tests fail with nothing mutated".into(),
                match context.config.skip_failing {
                    true => "make at least one pass, and all of them load",
                    false => {
                        "make them pass first, in a copy of the project too, or set them apart \
                         with `--skip-failing`"
                    }
                },
            )
        }
    };
    let TestLine {
        given, left_out, ..
    } = &context.commands.test;
    let message = match left_out.is_empty() {
        true => message,
        false => format!("{message}, when run without {}", left_out.join(", ")),
    };
    // A test that has run may print anything.
    let (message, fix) = match summaries(&run.output) {
        0 => with_lack(message, fix, run),
        _ => (message, fix.to_owned()),
    };
    Error::new(kind, with_run(&message, given, run, sandbox), fix)
        .with_test_fault(fault_of(&outcome))
}

/// The error for tests that passed on the original and now fail on it.
pub(crate) fn flaky(context: &Context, run: &Finished, sandbox: &Sandbox) -> Error {
    let message = "the tests are flaky: they passed with nothing mutated, and now fail so";
    Error::red_tests(
        with_run(message, &context.commands.test.given, run, sandbox),
        FLAKY_FIX,
    )
    .with_test_fault(TestFault::Flaky)
}

fn with_run(message: &str, line: &str, run: &Finished, sandbox: &Sandbox) -> String {
    let output = excerpt(&sandbox.for_display(&run.output));
    let ending = run
        .code
        .map_or_else(String::new, |it| format!(" (exit {it})"));
    let quoted: String = output.lines().map(|it| format!("\n  | {it}")).collect();
    format!("{message}\n  $ {line}{ending}{quoted}")
}

/// A cache that is keyed by content. `path` is from the sandbox's home.
pub(crate) fn is_tool_cache(path: &Path) -> bool {
    let in_temp = path
        .strip_prefix("live/tmp")
        .ok()
        .and_then(|it| it.to_str());
    let mut tools = runner::every(|it| it.temp_caches).chain(["tsx-", "node-compile-cache"]);
    in_temp.is_some_and(|it| tools.any(|tool| it.starts_with(tool)))
}

/// Object files and caches keyed by content, which a test command that also builds leaves behind.
/// Any other leftover could change what a later test does.
fn is_cache(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    let name = path.file_name().and_then(|it| it.to_str());
    matches!(extension, Some("o" | "d" | "a" | "so" | "gch" | "pch"))
        || matches!(name, Some(".ninja_log" | ".ninja_deps"))
        || is_tool_cache(path)
}
