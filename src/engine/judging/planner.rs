//! What the loop asks of the code that knows one way of isolating tests.

use std::collections::VecDeque;
use std::hash::Hash;

use super::trial::{Abort, Failure, Trial, TrialResult, Trials};

/// What is to be judged.
pub(in crate::engine) struct Task<'a> {
    /// With `None`, the question is whether the original still passes `tests`.
    pub mutant: Option<usize>,
    /// The tests that reach the mutant, likeliest killer first.
    pub tests: &'a [usize],
    /// Every failing test is wanted, for the kill matrix, and not only the first.
    pub wants_row: bool,
    pub company: Company<'a>,
}

impl Task<'_> {
    pub fn has_waited(&self) -> bool {
        matches!(self.company, Company::Waited(_))
    }

    /// The mutants that share this run.
    pub fn others(&self) -> &[usize] {
        match self.company {
            Company::Waited(others) => others,
            _ => &[],
        }
    }
}

/// Whether a mutant may share its run of the whole suite, which is for [`super::Postponed`] ones.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Company<'a> {
    Alone,
    /// It may be postponed once it has passed the tests that reach it.
    Wanted,
    /// It was postponed, as were these others, if any. The task's tests are those of them all.
    Waited(&'a [usize]),
}

/// Trials that run one after another until one of them kills the mutant.
pub(in crate::engine) struct Stage<S> {
    pub trials: Vec<Trial<S>>,
    pub proof: Proof,
}

impl<S> Stage<S> {
    pub fn new(trials: impl IntoIterator<Item = Trial<S>>, proof: Proof) -> Self {
        let trials = trials.into_iter().collect();
        Self { trials, proof }
    }

    /// A stage that does not apply to the task.
    pub fn skipped() -> Self {
        Self::new(None, Proof::Nothing)
    }
}

/// What it shows that every trial of a stage has passed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::engine) enum Proof {
    /// The stage was only a search for a quick kill.
    #[default]
    Nothing,
    /// The whole test command passes, unless a trial left something for other tests to find.
    UnlessLeaked,
    /// The whole test command passes.
    Complete,
}

/// What to do with a trial's result.
pub(in crate::engine) enum Review<S> {
    /// Apply the loop's rules to it.
    Accept,
    /// Drop it, and run this trial in its place.
    Instead(Trial<S>),
    /// Go on to the next stage.
    Widen,
    /// Reset the sandbox and begin again at the first stage.
    Restart,
}

/// What to make of a failure once its control has run.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Belief {
    Believe,
    /// Enter the test in the row as one whose result is not known.
    Unknown,
    /// Go on to the next stage.
    Widen,
    /// Reset the sandbox and begin again at the first stage.
    Restart,
}

/// Chooses the trials and the controls. It lives as long as one worker, and may learn as it goes.
pub(in crate::engine) trait Planner {
    /// What a trial runs and how, in the terms of the executor.
    type Scope: Clone + Eq + Hash;

    /// The stage with this number, counted from 0 for each task. `None` declines the mutant.
    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        trials: &mut Trials<Self::Scope>,
    ) -> Result<Option<Stage<Self::Scope>>, Abort>;

    /// Sees each result before the loop does.
    fn review(
        &mut self,
        _task: &Task,
        _trial: &Trial<Self::Scope>,
        _result: &mut TrialResult,
        _trials: &mut Trials<Self::Scope>,
    ) -> Result<Review<Self::Scope>, Abort> {
        Ok(Review::Accept)
    }

    /// The trial that the original must pass for `failure` to count. `None` if that is known
    /// already, as when the survey ran the same tests in the same way.
    fn control(
        &self,
        trial: &Trial<Self::Scope>,
        result: &TrialResult,
        failure: &Failure,
    ) -> Option<Trial<Self::Scope>>;

    fn after_control(&mut self, _control: &Trial<Self::Scope>, passes: bool) -> Belief {
        match passes {
            true => Belief::Believe,
            false => Belief::Widen,
        }
    }

    /// Adds to the stage's `queue` what an accepted result calls for, such as the tests after one
    /// that crashed. Gives the tests that it will not have run, as given up.
    fn follow_up(
        &mut self,
        _task: &Task,
        _trial: &Trial<Self::Scope>,
        _result: &TrialResult,
        _queue: &mut VecDeque<Trial<Self::Scope>>,
    ) -> Result<Vec<Failure>, Abort> {
        Ok(Vec::new())
    }
}
