//! The result of an audit, as it is stored and printed.

use std::sync::Arc;

use serde::Serialize;

use crate::catalog::MutantId;
use crate::report::Summary;
use crate::suite::assertion::Weakness;
use crate::suite::{Cause, TestId};
use crate::verdict::Status;

/// The version of the format. Adding a field does not raise it.
pub(super) const SCHEMA: &str = "mutgrade-audit/1";

#[derive(Serialize)]
pub(crate) struct Audit {
    pub(super) schema: &'static str,
    pub summary: Summary,
    pub dominators: Score,
    /// The score with every assertion weakened that can be. `None` if that was not measured.
    pub weakened: Option<Score>,
    pub tests: Vec<Test>,
    pub emptied: Vec<Emptied>,
    pub assertions: Vec<Assertion>,
    pub mutants: Vec<Row>,
}

#[derive(Serialize)]
pub(crate) struct Score {
    score: Option<f64>,
    pub detected: usize,
    pub counted: usize,
}

impl Score {
    pub(crate) fn new(detected: usize, counted: usize) -> Self {
        Self {
            score: (counted > 0).then(|| 100.0 * detected as f64 / counted as f64),
            detected,
            counted,
        }
    }
}

/// What a test is worth to the suite.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rating {
    Needed,
    Redundant,
    KillsNothing,
    Failing,
    Flaky,
    ReadsSource,
    Skipped,
}

#[derive(Serialize)]
pub(crate) struct Test {
    pub name: TestId,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub status: Rating,
    pub kills: usize,
    pub unique_kills: usize,
    pub assertion_kills: usize,
    /// On how many mutants it could not be run to its end.
    pub unknown: usize,
    /// For a redundant test, one that stays and kills all that it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covered_by: Option<TestId>,
    /// Whether it was written after the revision of `--since`, if that is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
}

impl Test {
    pub(crate) fn fails_gate(&self) -> bool {
        self.kills == 0 && self.status != Rating::Skipped && self.new != Some(false)
    }
}

/// A function whose whole body can go unnoticed.
#[derive(Serialize)]
pub(crate) struct Emptied {
    pub scope: Arc<str>,
    /// Whether it has no name, in which case `scope` is the function around it.
    pub inner: bool,
    pub file: Arc<str>,
    pub line: usize,
    /// `survived` or `no-coverage`.
    pub status: Status,
}

/// An assertion, or a test that has none.
#[derive(Serialize)]
pub(crate) struct Assertion {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// The first test that runs it. `None` in a helper.
    pub test: Option<TestId>,
    pub weakness: Option<Weakness>,
    /// The kills lost by weakening it alone. `None` if it was not weakened.
    pub lost_kills: Option<usize>,
    /// The kills that it makes together with other assertions, and that go when they all do.
    pub shared_kills: Option<usize>,
    /// With `--since`, whether it is in a test that is not new.
    #[serde(skip)]
    pub is_old: bool,
}

/// A mutant, and its row of the matrix.
#[derive(Serialize)]
pub(crate) struct Row {
    pub(super) id: MutantId,
    pub(super) file: Arc<str>,
    pub(super) line: usize,
    pub(super) operator: Arc<str>,
    pub(super) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) engine: Option<String>,
    pub(super) killed_by: Vec<TestId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unknown: Vec<TestId>,
    pub(super) dominator: bool,
}
