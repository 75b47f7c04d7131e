//! Trials in which the project's own code reads the mutated file.
//!
//! On disk the reader would get the mutant, yet a test of the text kills nothing. So such a trial
//! runs with the original's text and then with the mutant's, and a test kills only by failing in both.

use super::ForkPlanner;
use super::scope::Scope;
use crate::engine::judging::{Abort, Task, Trial, TrialEnd, TrialResult};

/// The second run may take this long, and this many times as long as the first.
const SPARE_MS: f64 = 1000.0;
const FACTOR: f64 = 4.0;

impl ForkPlanner<'_> {
    /// The second run, if `result` is of the first. What only the text may have caused goes to `plain`.
    pub(super) fn review_text(
        &mut self,
        task: &Task,
        trial: &Trial<Scope>,
        result: &TrialResult,
    ) -> Result<Option<Trial<Scope>>, Abort> {
        let failure = result.failures.first();
        let declined = Err(Abort::declined("the project's own code reads its text"));
        if trial.scope.shows_text {
            let unseen = self.progress.unseen_failure.take().map(|it| it.test);
            let is_new = failure.is_some_and(|it| Some(it.test) != unseen);
            let has_stalled = matches!(result.ending, TrialEnd::Stalled { .. });
            return if is_new || has_stalled {
                declined
            } else {
                Ok(None)
            };
        } else if !result.read_text {
            return Ok(None);
        } else if task.wants_row {
            return declined;
        }
        self.progress.unseen_failure = failure.cloned();
        let scope = Scope {
            shows_text: true,
            patience_ms: Some((SPARE_MS + FACTOR * result.ms) as u64),
            ..trial.scope.clone()
        };
        Ok(Some(Trial::new(scope, trial.keep_going)))
    }
}
