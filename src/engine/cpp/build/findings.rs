//! Which mutants' code has run as a part of the build, so that its results are compiled in.

use std::collections::BTreeSet;

use super::super::harness::{Harness, build_limit};
use super::super::suite::Suite;
use super::super::switch::{Flag, Launch};
use crate::error::Result;

/// What the rounds have shown so far.
#[derive(Default)]
pub(super) struct Findings {
    /// Flags reached by programs that the build itself runs, such as generators.
    pub reached_in_build: BTreeSet<Flag>,
    pub launches_in_build: Vec<Launch>,
    /// Flags reached by the last run of the test command.
    pub reached_in_test: BTreeSet<Flag>,
    /// Those of each run of the test command.
    pub launches_in_test: Vec<Vec<Launch>>,
    pub test_builds: bool,
}

impl Findings {
    /// What a test command runs only the first time has gone into something that is now built.
    pub fn run_by_build(&self, harness: &mut Harness, suite: &Suite) -> Result<BTreeSet<Flag>> {
        // A build may end by running the tests, which leaves nothing that is compiled in.
        let only_tests = self.launches_in_build.iter().all(|it| suite.has_test(it));
        let in_build = match only_tests {
            true => &self.reached_in_build - &suite.whole.reached,
            false => self.reached_in_build.clone(),
        };
        let mut run_by_build = &(&self.reached_in_test - &suite.whole.reached) | &in_build;
        let home = harness.sandbox.folder().to_owned();
        let runs = self.launches_in_test.iter().filter(|_| self.test_builds);
        for launch in runs.flat_map(|run| missing(run, &suite.launches)) {
            // The tests may reach the same code, so only a run of its own tells.
            let alone = (launch.can_start())
                .then(|| {
                    harness.survey(
                        harness.relaunch(launch, &home),
                        build_limit(harness.context)?,
                    )
                })
                .transpose()?;
            harness.sandbox.reset()?;
            match alone.filter(|it| it.run.passed()) {
                Some(survey) => run_by_build.extend(survey.usual.reached),
                None => return Ok(&run_by_build | &self.reached_in_test),
            }
        }
        Ok(run_by_build)
    }
}

/// Those of `first` that `later` lacks. Arguments alone do not tell, as they may name a temporary file.
fn missing<'a>(first: &'a [Launch], later: &[Launch]) -> Vec<&'a Launch> {
    let commands = BTreeSet::from_iter(later.iter().map(|it| (&it.program, &it.argv)));
    let count =
        |all: &[Launch], of: &Launch| all.iter().filter(|it| it.program == of.program).count();
    let is_missing = |it: &&Launch| {
        !commands.contains(&(&it.program, &it.argv)) && count(first, it) > count(later, it)
    };
    first.iter().filter(is_missing).collect()
}
