//! The command for a hand-written mutant's `target`, tried once on the original.

use super::OnDisk;
use crate::error::Result;
use crate::project::{Narrowed, TestLine};
use crate::verdict::{Status, Verdict};
use crate::workspace::Outcome;
use crate::workspace::test_run::{Original, Reporting};

impl OnDisk<'_> {
    /// The command that runs only `target`, which must select a test and pass on the original.
    pub(super) fn command_for(&mut self, target: &str) -> Result<Result<TestLine, Verdict>> {
        if !self.targets.contains_key(target) {
            let outcome = match self.context.commands.narrowed(target, self.sandbox.root()) {
                Some(narrowed) => self.try_target(target, narrowed)?,
                None => Err(Verdict::because(
                    Status::Error,
                    "this test command has no known way to run one test: \
                     set `test_target` in mutgrade.toml",
                )),
            };
            self.targets.insert(target.to_owned(), outcome);
        }
        Ok(self.targets[target].clone())
    }

    fn try_target(
        &mut self,
        target: &str,
        narrowed: Narrowed,
    ) -> Result<Result<TestLine, Verdict>> {
        let line = TestLine::parse(&narrowed.line, self.sandbox.root());
        let limit = 10 * self.context.time_limit()?;
        let test_run = self.run_tests(&line, &Original, Reporting::AsGiven, limit)?;
        let run = &test_run.run;
        self.sandbox.reset()?;
        let shows = |proof: &String| {
            let mut lines = run.output.lines();
            lines
                .any(|it| it.contains(proof) && !it.contains("# SKIP") && !it.contains("# Subtest"))
        };
        let verdict = match test_run.raw_outcome(false) {
            Outcome::Passed | Outcome::Gate if narrowed.proof.iter().all(shows) => {
                return Ok(Ok(line));
            }
            Outcome::Passed | Outcome::Gate | Outcome::NoTests => {
                Verdict::because(Status::NoTests, format!("`{target}` selects no test"))
            }
            _ => Verdict::because(Status::Error, format!("`{target}` fails on the original")),
        };
        Ok(Err(verdict.with_output(self.output_of(run))))
    }
}
