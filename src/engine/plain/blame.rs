//! Finding out what failed, when a test command fails and no runner reports a failed test.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use super::marker::MARK;
use super::reading::{Reading, after_last_report, ends_green, is_unexplained, read, reports};
use super::roll::{Attended, Manner, attend, has_roll_call};
use crate::engine::Context;
use crate::error::Result;
use crate::project::{Role, TestLine};
use crate::sandbox::{self, CompilerFlags, Finished, Sandbox};
use crate::shell::quoted;
use crate::suite::Cause;

/// The most of a log that is read.
const MAX_LOG_BYTES: u64 = 4 << 20;

pub(super) const NO_TEST_FAILED: Reading =
    Reading::Broken("a step of the test command failed, and no test did");

/// What a sandbox holds for a run of the tests.
pub(super) trait Contents {
    /// Puts it back after a run. With `marks`, the mutated files get a marker that writes there.
    /// False if that cannot be done.
    fn restore(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<bool>;

    /// Whether `output` names a mutated file, as a linter's would.
    fn is_named_in(&self, output: &str) -> bool;

    fn is_compiled(&self) -> bool;
}

/// The unmutated project.
pub(super) struct Original;

impl Contents for Original {
    fn restore(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<bool> {
        if marks.is_none() {
            sandbox.reset()?;
        }
        Ok(marks.is_none())
    }

    fn is_named_in(&self, _: &str) -> bool {
        false
    }

    fn is_compiled(&self) -> bool {
        false
    }
}

/// A run of a test line, with as many more as it takes to explain a failure.
pub(super) struct TestRun<'a> {
    pub context: &'a Context<'a>,
    pub line: &'a TestLine,
    pub contents: &'a dyn Contents,
    pub manner: Manner,
    /// A compiler in the line gives no warning.
    pub quiet: bool,
    pub limit: Duration,
}

impl TestRun<'_> {
    /// Leaves the sandbox as the last run left it.
    pub fn run(&self, sandbox: &mut Sandbox) -> Result<Attended> {
        let first = attend(self, sandbox, self.manner, &TestLine::line)?;
        let reading = read(&first.run, self.contents.is_compiled());
        if first.roll.is_some() || !is_unexplained(&first.run, &reading) {
            return Ok(first);
        }
        let roles = self.line.roles();
        let has_runner = roles.contains(&Role::Runner) || self.context.inquiry.roster.reports() > 0;
        match (&roles[..], &reading) {
            ([Role::Runner], _) => self.ask_runner(sandbox, first, &reading),
            (_, Reading::Failed(..)) if !has_runner => Ok(first),
            ([] | [Role::Unknown], _) => self.look_inside(sandbox, first, true),
            _ if roles.len() == 1 || roles.iter().all(|it| *it == Role::Program) => Ok(first),
            _ => self.find_step(sandbox, &roles),
        }
    }

    /// The roll call says whether the runner came to its end with every test passed.
    fn ask_runner(
        &self,
        sandbox: &mut Sandbox,
        first: Attended,
        reading: &Reading,
    ) -> Result<Attended> {
        let is_green = ends_green(&first.run);
        if !is_green && matches!(reading, Reading::Failed(cause, _) if *cause != Cause::Exit) {
            return Ok(first);
        } else if self.manner != Manner::Called && has_roll_call(self.line, sandbox)? {
            self.contents.restore(sandbox, None)?;
            let called = attend(self, sandbox, Manner::Called, &TestLine::line)?;
            if called
                .roll
                .as_ref()
                .is_some_and(|it| it.has_ended && !it.tests.is_empty())
            {
                self.context.inquiry.roster.prefer_roll_call();
                return Ok(called);
            }
        }
        Ok(first.read_as(is_green.then_some(Reading::Gate)))
    }

    /// Runs the steps again to see which one fails, and goes on past each that is only a gate.
    fn find_step(&self, sandbox: &mut Sandbox, roles: &[Role]) -> Result<Attended> {
        let (file, mut passed) = (sandbox.scratch().join("failed-step"), Vec::new());
        loop {
            self.contents.restore(sandbox, None)?;
            fs::write(&file, "").map_err(sandbox::failure)?;
            let traced = attend(self, sandbox, Manner::Named, &|it| {
                it.traced(&file, &passed)
            })?;
            let (run, step) = (&traced.run, fs::read_to_string(&file).unwrap_or_default());
            let reading = read(run, self.contents.is_compiled());
            let step = step
                .trim()
                .parse::<usize>()
                .ok()
                .filter(|it| *it < roles.len());
            let Some(step) = step.filter(|_| is_unexplained(run, &reading)) else {
                return Ok(traced);
            };
            let runners = roles[..=step]
                .iter()
                .filter(|it| **it == Role::Runner)
                .count();
            let has_ended = ends_green(run) && reports(&run.output) >= runners;
            let is_new_gate = reading == Reading::Gate && passed.is_empty();
            match roles[step] {
                Role::Runner if has_ended => passed.push(step),
                Role::Support | Role::Setup => return Ok(traced.read_as(Some(NO_TEST_FAILED))),
                _ if is_new_gate => passed.push(step),
                Role::Unknown => return self.look_inside(sandbox, traced, step + 1 == roles.len()),
                Role::Runner | Role::Program => {
                    let is_failure = matches!(reading, Reading::Failed(..));
                    let exit = Reading::Failed(Cause::Exit, Vec::new());
                    return Ok(traced.read_as((!is_failure).then_some(exit)));
                }
            }
        }
    }

    /// For a step that cannot be read: sees whether the code ran after the last runner's report.
    fn look_inside(
        &self,
        sandbox: &mut Sandbox,
        failed: Attended,
        is_last: bool,
    ) -> Result<Attended> {
        let (expected, output) = (self.context.inquiry.roster.reports(), &failed.run.output);
        let (reported, reading) = (
            reports(output),
            read(&failed.run, self.contents.is_compiled()),
        );
        let is_whole = is_last && reported >= expected;
        if reading == Reading::Gate {
            return Ok(failed.read_as((!is_whole).then_some(NO_TEST_FAILED)));
        } else if expected == 0 && reported == 0 && !self.line.roles().contains(&Role::Runner) {
            return Ok(failed);
        }
        let Some(log) = self
            .log_with_marks(sandbox)?
            .filter(|it| reports(it) == reported)
        else {
            return Ok(failed.read_as(Some(NO_TEST_FAILED)));
        };
        let has_thrown = matches!(reading, Reading::Failed(cause, _) if cause != Cause::Exit);
        let finding = match after_last_report(&log).rsplit_once(MARK) {
            Some((_, rest)) if has_thrown || !self.contents.is_named_in(rest) => None,
            None if is_whole && reported > 0 => Some(Reading::Gate),
            _ => Some(NO_TEST_FAILED),
        };
        Ok(failed.read_as(finding))
    }

    fn log_with_marks(&self, sandbox: &mut Sandbox) -> Result<Option<String>> {
        let log = sandbox.scratch().join("marked-output");
        if !self.contents.restore(sandbox, Some(&log))? {
            return Ok(None);
        }
        let run = run_into(&log, &self.line.line(), sandbox, self.limit)?;
        Ok(run.code.map(|_| run.output))
    }
}

/// Runs `line` with its output in `log`, so that the marks in that file stand where they were made.
pub(super) fn run_into(
    log: &Path,
    line: &str,
    sandbox: &Sandbox,
    limit: Duration,
) -> Result<Finished> {
    fs::write(log, "").map_err(sandbox::failure)?;
    let file = quoted(&log.to_string_lossy());
    let mut command = sandbox.shell(&format!("exec >>{file} 2>&1\n{line}"));
    CompilerFlags::QUIET.add_to(&mut command, sandbox);
    let mut run = sandbox.run(command, limit)?;
    let bytes = last_bytes(log).map_err(sandbox::failure)?;
    let pieces = bytes.split(|it| char::from(*it) == MARK);
    let pieces =
        pieces.map(|it| anstream::adapter::strip_str(&String::from_utf8_lossy(it)).to_string());
    run.output = Vec::from_iter(pieces).join(&format!("\n{MARK}\n"));
    Ok(run)
}

fn last_bytes(log: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(MAX_LOG_BYTES),
    ))?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
