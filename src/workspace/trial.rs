//! Running the user's commands for work other than judging a mutant.

use std::time::Duration;

use super::{Context, Outcome, Setup, excerpt, outcome};
use crate::error::Result;
use crate::project::TestLine;
use crate::sandbox::{CompilerFlags, Sandbox};
use crate::shell::Finished;
use crate::suite::{Cause, TestId};

/// How a run of the tests went.
pub(crate) enum Trial {
    Passed,
    /// These tests ran and failed, with this output.
    Failed(Vec<TestId>, String),
    /// The tests did not build, load or end.
    Broken(String),
}

impl Setup {
    /// Whether `configure` passes.
    pub fn configure(&self, sandbox: &Sandbox) -> Result<bool> {
        match &self.commands.configure {
            Some(line) => Ok(run(sandbox, line, &[], Context::BASELINE_LIMIT)?.passed()),
            None => Ok(true),
        }
    }

    /// The output of the build, if it fails. `defaults` are for variables that are unset.
    pub fn build(&self, sandbox: &Sandbox, defaults: &[(&str, &str)]) -> Result<Option<String>> {
        let Some(line) = &self.commands.build else {
            return Ok(None);
        };
        let built = run(sandbox, line, defaults, Context::BASELINE_LIMIT)?;
        Ok((!built.passed()).then(|| output(sandbox, &built)))
    }

    pub fn test(&self, sandbox: &Sandbox, line: &str, defaults: &[(&str, &str)]) -> Result<Trial> {
        let limit = 10 * (Context::GRACE + self.usual());
        let run = run(sandbox, line, defaults, limit)?;
        Ok(
            match outcome::read_of(&TestLine::parse(line, sandbox.root()), &run, true) {
                Outcome::Passed | Outcome::Gate => Trial::Passed,
                Outcome::Failed(cause, tests) if cause != Cause::Load => {
                    Trial::Failed(tests, output(sandbox, &run))
                }
                Outcome::TimedOut => Trial::Broken(format!("still running after {limit:.0?}")),
                _ => Trial::Broken(output(sandbox, &run)),
            },
        )
    }

    /// Builds, and then tests.
    pub fn trial(&self, sandbox: &Sandbox, line: &str, defaults: &[(&str, &str)]) -> Result<Trial> {
        match self.build(sandbox, defaults)? {
            Some(output) => Ok(Trial::Broken(output)),
            None => self.test(sandbox, line, defaults),
        }
    }
}

fn output(sandbox: &Sandbox, run: &Finished) -> String {
    excerpt(&sandbox.for_display(&run.output))
}

fn run(
    sandbox: &Sandbox,
    line: &str,
    defaults: &[(&str, &str)],
    limit: Duration,
) -> Result<Finished> {
    let mut command = sandbox.shell(line);
    let unset = defaults
        .iter()
        .filter(|it| std::env::var_os(it.0).is_none());
    command.envs(unset.copied());
    CompilerFlags::QUIET.add_to(&mut command, sandbox);
    sandbox.run(command, limit)
}
