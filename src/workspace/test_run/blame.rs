//! Finding out what failed, when a test command fails and no runner reports a failed test.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use super::marker::MARK;
use super::outcome::{Outcome, after_last_summary, ends_green, is_unexplained, read, summaries};
use super::results::with_reporter;
use super::{Reporting, TestRun, run_once};
use crate::error::Result;
use crate::project::{Role, TestLine};
use crate::sandbox::{self, CompilerFlags, Sandbox};
use crate::shell::{Finished, quoted};
use crate::suite::Cause;
use crate::workspace::Context;

/// The most of a log that is read.
const MAX_LOG_BYTES: u64 = 4 << 20;

pub(crate) const NO_TEST_FAILED: Outcome =
    Outcome::Broken("a step of the test command failed, and no test did");

/// What a sandbox holds for a run of the tests.
pub(crate) trait Contents {
    /// Puts it back after a run. With `marks`, the mutated files get a marker that writes there.
    /// False if that cannot be done.
    fn restore(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<bool>;

    /// Whether `output` names a mutated file, as a linter's would.
    fn is_named_in(&self, output: &str) -> bool;

    fn is_compiled(&self) -> bool;
}

/// The unmutated project.
pub(crate) struct Original;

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
pub(crate) struct TestRequest<'a> {
    pub context: &'a Context<'a>,
    pub line: &'a TestLine,
    pub contents: &'a dyn Contents,
    pub reporting: Reporting,
    /// A compiler in the line gives no warning.
    pub quiet: bool,
    pub limit: Duration,
}

impl<'a> TestRequest<'a> {
    /// The user's test command on the unmutated project.
    pub fn original(context: &'a Context<'a>, reporting: Reporting, limit: Duration) -> Self {
        Self {
            context,
            line: &context.commands.test,
            contents: &Original,
            reporting,
            quiet: false,
            limit,
        }
    }

    /// Leaves the sandbox as the last run left it.
    pub fn run(&self, sandbox: &mut Sandbox) -> Result<TestRun> {
        let first = run_once(self, sandbox, self.reporting, &TestLine::line)?;
        let outcome = read(&first.run, self.contents.is_compiled());
        if first.results.is_some() || !is_unexplained(&first.run, &outcome) {
            return Ok(first);
        }
        let roles = self.line.roles();
        let has_runner =
            roles.contains(&Role::Runner) || self.context.tests.command().summaries > 0;
        match (&roles[..], &outcome) {
            ([Role::Runner], _) => self.ask_runner(sandbox, first, &outcome),
            (_, Outcome::Failed(..)) if !has_runner => Ok(first),
            ([] | [Role::Unknown], _) => self.look_inside(sandbox, first, true),
            _ if roles.len() == 1 || roles.iter().all(|it| *it == Role::Program) => Ok(first),
            _ => self.find_step(sandbox, &roles),
        }
    }

    /// The reporter says whether the runner came to its end with every test passed.
    fn ask_runner(
        &self,
        sandbox: &mut Sandbox,
        first: TestRun,
        outcome: &Outcome,
    ) -> Result<TestRun> {
        let is_green = ends_green(&first.run);
        if !is_green && matches!(outcome, Outcome::Failed(cause, _) if *cause != Cause::Exit) {
            return Ok(first);
        } else if self.reporting != Reporting::Reporter
            && with_reporter(self.line, sandbox)?.is_some()
        {
            self.contents.restore(sandbox, None)?;
            let reported = run_once(self, sandbox, Reporting::Reporter, &TestLine::line)?;
            if reported
                .results
                .as_ref()
                .is_some_and(|it| it.has_ended && !it.tests.is_empty())
            {
                self.context.tests.learn(|it| it.prefers_reporter = true);
                return Ok(reported);
            }
        }
        Ok(first.read_as(is_green.then_some(Outcome::Gate)))
    }

    /// Runs the steps again to see which one fails, and goes on past each that is only a gate.
    fn find_step(&self, sandbox: &mut Sandbox, roles: &[Role]) -> Result<TestRun> {
        let (file, mut passed) = (sandbox.scratch().join("failed-step"), Vec::new());
        loop {
            self.contents.restore(sandbox, None)?;
            fs::write(&file, "").map_err(sandbox::failure)?;
            let traced = run_once(self, sandbox, Reporting::Verbose, &|it| {
                it.traced(&file, &passed)
            })?;
            let (run, step) = (&traced.run, fs::read_to_string(&file).unwrap_or_default());
            let outcome = read(run, self.contents.is_compiled());
            let step = step
                .trim()
                .parse::<usize>()
                .ok()
                .filter(|it| *it < roles.len());
            let Some(step) = step.filter(|_| is_unexplained(run, &outcome)) else {
                return Ok(traced);
            };
            let runners = roles[..=step]
                .iter()
                .filter(|it| **it == Role::Runner)
                .count();
            let has_ended = ends_green(run) && summaries(&run.output) >= runners;
            let is_new_gate = outcome == Outcome::Gate && passed.is_empty();
            match roles[step] {
                Role::Runner if has_ended => passed.push(step),
                Role::Support | Role::Setup => return Ok(traced.read_as(Some(NO_TEST_FAILED))),
                _ if is_new_gate => passed.push(step),
                Role::Unknown => return self.look_inside(sandbox, traced, step + 1 == roles.len()),
                Role::Runner | Role::Program => {
                    let is_failure = matches!(outcome, Outcome::Failed(..));
                    let exit = Outcome::Failed(Cause::Exit, Vec::new());
                    return Ok(traced.read_as((!is_failure).then_some(exit)));
                }
            }
        }
    }

    /// For a step that cannot be read: sees whether the code ran after the last runner's report.
    fn look_inside(
        &self,
        sandbox: &mut Sandbox,
        failed: TestRun,
        is_last: bool,
    ) -> Result<TestRun> {
        let (expected, output) = (self.context.tests.command().summaries, &failed.run.output);
        let (reported, outcome) = (
            summaries(output),
            read(&failed.run, self.contents.is_compiled()),
        );
        let is_whole = is_last && reported >= expected;
        if outcome == Outcome::Gate {
            return Ok(failed.read_as((!is_whole).then_some(NO_TEST_FAILED)));
        } else if expected == 0 && reported == 0 && !self.line.roles().contains(&Role::Runner) {
            return Ok(failed);
        }
        let Some(log) = self
            .log_with_marks(sandbox)?
            .filter(|it| summaries(it) == reported)
        else {
            return Ok(failed.read_as(Some(NO_TEST_FAILED)));
        };
        let has_thrown = matches!(outcome, Outcome::Failed(cause, _) if cause != Cause::Exit);
        let ending = after_last_summary(&log);
        let has_asserted = Cause::named_in(ending, false) == Some(Cause::Assertion);
        let finding = match ending.rsplit_once(MARK) {
            Some((_, rest)) if has_thrown || !self.contents.is_named_in(rest) => None,
            // The program that started the runner has checked what that printed or wrote.
            None if has_asserted && reported > 0 && !self.contents.is_named_in(ending) => None,
            None if is_whole && reported > 0 => Some(Outcome::Gate),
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
pub(crate) fn run_into(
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
