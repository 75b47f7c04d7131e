//! One run of some tests, and the facts that come of it.
//!
//! A warm worker sends these facts as JSON, so their names are part of its protocol.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::NoVerdict;
use crate::error::Error;
use crate::sandbox::Sandbox;
use crate::suite::{Cause, TestId};
use crate::verdict::{Row, Status, Verdict};
use crate::workspace::excerpt;

/// Some tests to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(in crate::engine) struct Trial<S> {
    #[serde(flatten)]
    pub scope: S,
    /// Go on after a test fails. Otherwise the first failure ends the trial.
    pub keep_going: bool,
}

impl<S> Trial<S> {
    pub fn new(scope: S, keep_going: bool) -> Self {
        Self { scope, keep_going }
    }
}

/// A trial, with the code that it is run on.
#[derive(Serialize)]
pub(in crate::engine) struct Run<'a, S> {
    #[serde(flatten)]
    pub trial: &'a Trial<S>,
    /// `None` for the original.
    pub mutant: Option<usize>,
    /// Some test is already known to hang on this mutant, so a slow one may be given up early.
    pub is_hurried: bool,
    /// How long the earlier trials of its stage took. Controls and follow-ups start from zero.
    #[serde(skip)]
    pub spent: Duration,
}

/// Runs trials in one sandbox, and decides nothing.
pub(in crate::engine) trait Executor<S> {
    fn run(&mut self, run: Run<S>) -> Result<TrialResult, Abort>;

    /// Undoes what the trials have written.
    fn reset(&mut self) -> Result<(), Abort>;

    /// The same, when the task is over.
    fn finish(&mut self) -> Result<(), Abort> {
        self.reset()
    }
}

/// What happened in a trial. Each field is optional in a worker's reply.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(in crate::engine) struct TrialResult {
    pub ending: TrialEnd,
    /// In the order in which they happened. There is at most one unless the trial kept going.
    pub failures: Vec<Failure>,
    /// The sandbox's files may differ from how they were at the last reset.
    pub left_files: bool,
    /// The tests left state in their process that later tests could meet.
    pub left_state: bool,
    /// The tests left something open that would keep the real command from ending.
    pub left_running: bool,
    pub loaded_addon: bool,
    /// The project's own code read the mutant's file, and was given the original.
    pub read_text: bool,
    /// What the tests ran in, as it was before them.
    pub process: ProcessState,
    /// That process may serve another trial.
    pub is_reusable: bool,
    /// The failure came with the mutant and went without it, in the same process.
    pub is_proven: bool,
    /// How long the tests took.
    pub ms: f64,
}

/// How a trial ended.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub(in crate::engine) enum TrialEnd {
    /// It ran as far as it was asked to.
    #[default]
    Finished,
    /// The failure of this test ended the process, so the later tests have not run.
    Interrupted { test: Option<usize> },
    /// This test took far longer than usual and was stopped, though it may only be slow.
    Stalled { test: Option<usize> },
    /// This test uses state that it may share with tests that were left out.
    Dependent { test: usize, through_library: bool },
    /// It has passed the tests that reach the mutant, which may have left something for later ones.
    /// With `left_state`, it cannot share the run of those.
    Unsettled,
    /// The mutant cannot be put into a project that is already imported. No test has run.
    NeedsImport,
    /// The mutant compiles to the original's code. No test has run.
    Equivalent,
    /// The real command might end otherwise. The reason may be shown to the user as one line.
    Doubt { reason: String },
}

/// The history of the process, or the realm, in which a trial ran.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(in crate::engine) enum ProcessState {
    #[default]
    New,
    /// It has served before, and was restored.
    Reset,
    /// It has served before, and holds something that could not be restored.
    Tainted,
}

impl TrialResult {
    pub fn in_doubt(reason: &str) -> Self {
        let reason = reason.to_owned();
        Self {
            ending: TrialEnd::Doubt { reason },
            ..Self::default()
        }
    }

    pub fn has_passed(&self) -> bool {
        self.ending == TrialEnd::Finished && self.failures.is_empty()
    }

    pub fn has_leaked(&self) -> bool {
        self.left_files || self.left_state
    }

    /// Why nothing can be concluded from it. A trial that keeps going may be cut short and resumed.
    pub fn doubt(&self, keep_going: bool) -> Option<&str> {
        match &self.ending {
            TrialEnd::Finished => None,
            TrialEnd::Interrupted { .. } | TrialEnd::Stalled { .. } if keep_going => None,
            TrialEnd::Doubt { reason } => Some(reason),
            _ => Some("the worker could not run the tests"),
        }
    }

    /// Whether this result of `control` shows that the original does not fail as `failure` did.
    pub(super) fn clears<S>(&self, control: &Trial<S>, failure: &Failure) -> bool {
        let is_another = |it: &Failure| control.keep_going && it.test != failure.test;
        self.ending == TrialEnd::Finished && self.failures.iter().all(is_another)
    }
}

/// A test that did not pass.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(in crate::engine) struct Failure {
    #[serde(flatten)]
    pub kind: FailureKind,
    /// Absent where no one test is to blame, as when a file fails to load.
    pub test: Option<usize>,
    /// The test had already ended, and failed through something that it had left running.
    #[serde(default)]
    pub is_late: bool,
    /// The unit that was running, if the worker has units.
    pub unit: Option<usize>,
    /// How the report names the failing tests. The executor fills it in.
    #[serde(skip)]
    pub names: Vec<TestId>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub(in crate::engine) enum FailureKind {
    Failed {
        cause: Cause,
        #[serde(default)]
        output: String,
    },
    /// A loop was shown not to end.
    Endless,
    /// It did not end, for this reason.
    #[serde(skip)]
    TimedOut(String),
    /// It was not run to its end, so its result is not known.
    GivenUp,
}

impl Failure {
    pub fn new(kind: FailureKind, test: Option<usize>, names: Vec<TestId>) -> Self {
        Self {
            kind,
            test,
            is_late: false,
            unit: None,
            names,
        }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self.kind, FailureKind::Endless | FailureKind::TimedOut(_))
    }

    pub fn is_given_up(&self) -> bool {
        self.kind == FailureKind::GivenUp
    }

    pub fn given_up(self) -> Self {
        let kind = FailureKind::GivenUp;
        Self { kind, ..self }
    }

    /// The verdict on a mutant that was detected by this failure in `sandbox`.
    pub fn verdict(&self, sandbox: &Sandbox) -> Verdict {
        let reason = match (&self.kind, self.names.first()) {
            (FailureKind::Failed { cause, output }, _) => {
                let output = excerpt(&sandbox.for_display(output));
                return Verdict::killed(*cause, self.names.clone()).with_output(output);
            }
            (FailureKind::TimedOut(reason), _) => reason.clone(),
            (_, Some(test)) => format!("an endless loop in {test}"),
            (_, None) => "an endless loop".into(),
        };
        Verdict::because(Status::Timeout, reason)
    }
}

/// The row of the kill matrix that these failures make.
pub(in crate::engine) fn row_of<'a>(failures: impl IntoIterator<Item = &'a Failure>) -> Row {
    let mut row = Row::default();
    for failure in failures {
        match (&failure.kind, failure.names.first().cloned()) {
            (FailureKind::GivenUp, name) => row.unknown.extend(name),
            (_, None) => row.outside = true,
            (FailureKind::Failed { cause, .. }, Some(name)) => {
                row.failures.push((name, Some(*cause)));
            }
            (_, Some(name)) => row.failures.push((name, None)),
        }
    }
    row
}

/// Why the loop ends without a conclusion.
pub(in crate::engine) enum Abort {
    /// The time limit of the mutant ran out.
    OutOfTime,
    /// The mutant does not compile, as this output shows.
    Invalid(String),
    NoVerdict(NoVerdict),
}

impl Abort {
    pub fn declined(reason: &str) -> Self {
        Self::NoVerdict(NoVerdict::Declined(reason.to_owned()))
    }
}

impl From<NoVerdict> for Abort {
    fn from(why: NoVerdict) -> Self {
        Self::NoVerdict(why)
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::NoVerdict(error.into())
    }
}

/// An executor that is reset when it needs to be, and runs each control only once.
pub(in crate::engine) struct Trials<'a, S> {
    executor: &'a mut dyn Executor<S>,
    controls: &'a mut HashMap<Trial<S>, TrialResult>,
    needs_reset: bool,
    /// Some trial has run since the last reset.
    is_used: bool,
    /// Some trial or control of the present task has left files.
    pub have_left_files: bool,
}

impl<'a, S: Clone + Eq + Hash> Trials<'a, S> {
    pub(super) fn new(
        executor: &'a mut dyn Executor<S>,
        controls: &'a mut HashMap<Trial<S>, TrialResult>,
    ) -> Self {
        Self {
            executor,
            controls,
            needs_reset: false,
            is_used: false,
            have_left_files: false,
        }
    }

    pub(super) fn run(&mut self, run: Run<S>) -> Result<TrialResult, Abort> {
        if self.needs_reset {
            self.reset()?;
        }
        self.is_used = true;
        let result = self.executor.run(run)?;
        self.needs_reset = result.left_files;
        self.have_left_files |= result.left_files;
        Ok(result)
    }

    pub fn reset(&mut self) -> Result<(), Abort> {
        self.needs_reset = false;
        match std::mem::take(&mut self.is_used) {
            true => self.executor.reset(),
            false => Ok(()),
        }
    }

    /// The result of `trial` on the original.
    pub fn control(&mut self, trial: &Trial<S>) -> Result<&TrialResult, Abort> {
        if !self.controls.contains_key(trial) {
            let result = self.run(Run {
                trial,
                mutant: None,
                is_hurried: false,
                spent: Duration::ZERO,
            })?;
            self.controls.insert(trial.clone(), result);
        }
        Ok(&self.controls[trial])
    }

    /// Whether the original passed this control. `None` if it has not been run.
    pub fn known(&self, control: &Trial<S>) -> Option<bool> {
        self.controls.get(control).map(TrialResult::has_passed)
    }

    /// Has this control run again the next time that it is needed.
    pub fn forget(&mut self, control: &Trial<S>) {
        self.controls.remove(control);
    }
}
