//! Plans trials for the shared build: each program that reaches the mutant, then the user's command.
//!
//! A program's tests always run from the first and in their order, since one may leave something
//! that decides whether a later one fails. Only for the kill matrix do those after a test that
//! ended its process run in a new one.

use std::collections::VecDeque;

use super::matrix::Listing;
use super::suite::Suite;
use crate::engine::judging::{
    Abort, Belief, Failure, FailureKind, Planner, Proof, Stage, Task, Trial, TrialEnd, TrialResult,
    Trials,
};
use crate::suite::TestId;

/// How often one program is started again for one row.
const MAX_RESUMES: usize = 200;

/// What to run. The tests of a [`Task`] are programs here, with the command as one past the last.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// The tests of the program with this index, from the `first` in its listing on.
    Program {
        index: usize,
        first: usize,
    },
    Command,
}

pub(super) struct ProgramPlanner<'a> {
    suite: &'a Suite,
    listing: Option<&'a Listing>,
    /// How often the present program has been started again.
    resumes: usize,
}

impl<'a> ProgramPlanner<'a> {
    pub fn new(suite: &'a Suite, listing: Option<&'a Listing>) -> Self {
        Self {
            suite,
            listing,
            resumes: 0,
        }
    }
}

impl Planner for ProgramPlanner<'_> {
    type Scope = Scope;

    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        _: &mut Trials<Scope>,
    ) -> Result<Option<Stage<Scope>>, Abort> {
        let scopes = task
            .tests
            .iter()
            .map(|&index| match index < self.suite.programs.len() {
                true => Scope::Program { index, first: 0 },
                false => Scope::Command,
            });
        let programs = scopes.map(|it| Trial::new(it, task.wants_row));
        // A row is made only of a mutant that is known to be detected.
        let needs_verdict = task.mutant.is_some() && !task.wants_row;
        Ok(match number {
            0 if !needs_verdict => Some(Stage::new(programs, Proof::Complete)),
            0 if task.tests.is_empty() => Some(Stage::skipped()),
            0 => Some(Stage::new(programs, self.suite.proof)),
            1 if needs_verdict && self.suite.reads_sources => {
                let reason = "the test command compiles or reads the sources each time";
                return Err(Abort::declined(reason));
            }
            1 if needs_verdict => {
                let command = Trial::new(Scope::Command, false);
                Some(Stage::new([command], Proof::Complete))
            }
            _ => None,
        })
    }

    /// A whole program has passed alone in the survey. Without the tests before them, some of its
    /// tests may fail on the original too.
    fn control(
        &self,
        trial: &Trial<Scope>,
        _: &TrialResult,
        failure: &Failure,
    ) -> Option<Trial<Scope>> {
        let is_resumed = matches!(trial.scope, Scope::Program { first: 1.., .. });
        (is_resumed && !failure.names.is_empty() && !failure.is_given_up()).then(|| trial.clone())
    }

    fn after_control(&mut self, _: &Trial<Scope>, passes: bool) -> Belief {
        match passes {
            true => Belief::Believe,
            false => Belief::Unknown,
        }
    }

    /// For a row: runs the tests after one that ended its process.
    fn follow_up(
        &mut self,
        _: &Task,
        trial: &Trial<Scope>,
        result: &TrialResult,
        queue: &mut VecDeque<Trial<Scope>>,
    ) -> Result<Vec<Failure>, Abort> {
        let (
            Scope::Program { index, first },
            TrialEnd::Interrupted { test: Some(last) },
            Some(listing),
        ) = (trial.scope, &result.ending, self.listing)
        else {
            return Ok(Vec::new());
        };
        self.resumes = if first == 0 { 1 } else { self.resumes + 1 };
        let (first, rest) = (last + 1, &listing.of(index)[last + 1..]);
        if self.resumes < MAX_RESUMES && !rest.is_empty() {
            queue.push_front(Trial::new(Scope::Program { index, first }, true));
            return Ok(Vec::new());
        }
        let given_up =
            |it: &String| Failure::new(FailureKind::GivenUp, None, vec![TestId::new(it)]);
        Ok(rest.iter().map(given_up).collect())
    }
}
