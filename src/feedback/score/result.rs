//! What `score` says of one candidate.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::MutantId;
use crate::error::TestFault;
use crate::report::Judged;
use crate::suite::{Distrust, TestId};
use crate::verdict::Status;
use crate::workspace::TestList;

/// The version of a result's format. Adding a field does not raise it.
pub(super) const SCHEMA: &str = "mutgrade-score/1";

/// One line of output.
#[derive(Serialize)]
pub(crate) struct Scored {
    schema: &'static str,
    pub id: Value,
    /// The candidate's line in the input.
    pub line: usize,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// All that depends only on the candidate's files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: State,
    pub score: Option<f64>,
    /// The score among the mutants that its tests reach.
    pub score_on_reached: Option<f64>,
    /// The percentage of its tests that pass steadily.
    pass_rate: Option<f64>,
    pub tests: Counts,
    /// How many of the mutants that it detects the project's own tests do not.
    pub adds: Option<usize>,
    /// How many mutants are in the score.
    mutants: usize,
    detected: Vec<MutantId>,
    /// The tests that earn nothing, each with the cause.
    set_apart: BTreeMap<TestId, Distrust>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    #[default]
    Scored,
    #[serde(untagged)]
    Faulty(TestFault),
    #[serde(untagged)]
    Unscored(Unscored),
}

/// Why there is no score, where the tests have not shown a fault.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Unscored {
    /// It is too large, or has a file that is not a test.
    Refused,
    /// Its line is malformed, or the runner failed.
    Error,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub passed: usize,
    pub failed: usize,
}

impl Scored {
    pub(super) fn new(id: Value, line: usize, outcome: Outcome) -> Self {
        Self {
            schema: SCHEMA,
            id,
            line,
            outcome,
        }
    }
}

impl Outcome {
    pub(super) fn unscored(why: Unscored, reason: String) -> Self {
        Self {
            status: State::Unscored(why),
            reason: Some(reason),
            ..Self::default()
        }
    }

    pub(super) fn faulty(fault: TestFault, reason: String, tests: &TestList) -> Self {
        // Only a run that came to its end has shown how each test does.
        let tested = (fault == TestFault::Failing).then(|| Self::of_tests(tests, 0));
        Self {
            status: State::Faulty(fault),
            reason: Some(reason),
            ..tested.unwrap_or_default()
        }
    }

    /// `own` are the mutants that the project's tests detect, if those ran.
    pub(super) fn scored(
        statuses: &[(&MutantId, Status)],
        tests: &TestList,
        own: Option<&HashSet<MutantId>>,
    ) -> Self {
        let count = |wanted: fn(Status) -> bool| statuses.iter().filter(|it| wanted(it.1)).count();
        let detected = statuses.iter().filter(|it| it.1.is_detected());
        let detected = Vec::from_iter(detected.map(|it| it.0.clone()));
        // If a mutant with no verdict left the score, a candidate would gain by breaking the runner.
        let mutants = count(|it| it.is_detected() || it.is_missed() || it == Status::Error);
        Self {
            score: percent(detected.len(), mutants),
            score_on_reached: percent(
                detected.len(),
                mutants - count(|it| it == Status::NoCoverage),
            ),
            adds: own.map(|own| detected.iter().filter(|it| !own.contains(it)).count()),
            mutants,
            detected,
            ..Self::of_tests(tests, 1)
        }
    }

    /// Whether another try, or a less busy machine, would give the same.
    pub(super) fn is_lasting(&self) -> bool {
        !matches!(
            self.status,
            State::Unscored(Unscored::Error) | State::Faulty(TestFault::Timeout)
        )
    }

    /// `unnamed` is how many tests pass if the runner names none.
    fn of_tests(listed: &TestList, unnamed: usize) -> Self {
        let (all, set_apart) = (listed.tests(), listed.distrusted());
        let passed = all
            .iter()
            .filter(|it| !it.is_skipped && !set_apart.contains_key(&it.name));
        let passed = if all.is_empty() {
            unnamed
        } else {
            passed.count()
        };
        let failed = set_apart.len();
        Self {
            pass_rate: percent(passed, passed + failed),
            tests: Counts { passed, failed },
            set_apart,
            ..Self::default()
        }
    }
}

pub(super) fn status_of(judged: &Judged) -> (&MutantId, Status) {
    (&judged.mutant.id, judged.verdict.status)
}

fn percent(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
