//! What can be said of a mutant.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::masked_name;

/// What became of a mutant.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// A test failed.
    Killed,
    /// The tests did not end.
    Timeout,
    /// Tests ran it and passed.
    Survived,
    /// No test reaches it.
    NoCoverage,
    /// It does not parse or compile.
    Invalid,
    /// It behaves as the original does: proved, or marked so with a reason.
    Equivalent,
    /// The user suppressed it.
    Ignored,
    /// A hand-written mutant's `old` text is not in its file exactly once.
    BadPattern,
    /// A hand-written mutant's `target` selects no test.
    NoTests,
    /// The runner failed, so there is no verdict.
    Error,
}

impl Status {
    pub(crate) const ALL: [Self; 10] = [
        Self::Killed,
        Self::Timeout,
        Self::Survived,
        Self::NoCoverage,
        Self::Invalid,
        Self::Equivalent,
        Self::Ignored,
        Self::BadPattern,
        Self::NoTests,
        Self::Error,
    ];

    /// The tests noticed the mutant.
    pub fn is_detected(self) -> bool {
        matches!(self, Self::Killed | Self::Timeout)
    }

    /// The tests pass with the mutant in place.
    pub fn is_missed(self) -> bool {
        matches!(self, Self::Survived | Self::NoCoverage)
    }

    /// The mutant should have been judged and was not, so no gate may pass.
    pub(crate) fn fails_gate(self) -> bool {
        matches!(self, Self::BadPattern | Self::NoTests | Self::Error)
    }
}

impl Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// How a killed mutant made the tests fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// An assertion failed.
    Assertion,
    /// Another error was thrown in a test.
    Exception,
    /// Importing the code failed, before any test of it.
    Load,
    /// A process died of a signal.
    Crash,
    /// A sanitizer made a report.
    Sanitizer,
    /// The memory limit was reached.
    Memory,
    /// The command failed and the runner did not say how.
    Exit,
}

impl Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// Why a test's failures count for nothing.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Distrust {
    /// With nothing mutated, it passes on one run and fails on another.
    Flaky,
    /// It fails when a comment is added to the sources.
    ReadsSource,
}

impl Distrust {
    pub(crate) fn note(self, test: &str) -> String {
        format!("not counted, because it {}: {test}", self.reason())
    }

    /// What follows "it".
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Flaky => "is flaky",
            Self::ReadsSource => "reads the source's text",
        }
    }
}

/// What every test made of one mutant: a row of the kill matrix. Those not named passed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Row {
    /// Each test that failed, and how. With no cause, it did not end.
    pub failures: Vec<(Arc<str>, Option<Cause>)>,
    /// Something failed that is no test, such as the import of a test file.
    pub outside: bool,
    /// The tests that could not be run to their end.
    pub unknown: Vec<Arc<str>>,
    /// The marks that rewritten tests left.
    pub marks: BTreeSet<usize>,
}

/// What became of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    /// Skipped, disabled, still to do or expected to fail.
    Skipped,
    /// It passed or is still to do, and its runner's report does not say which.
    Unclear,
}

/// A status with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Verdict {
    /// What became of the mutant.
    pub status: Status,
    /// How it was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// For a kill, the tests seen to fail: empty when the runner names none, as for `load`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub killed_by: Option<Vec<String>>,
    /// For a survivor in C++, the first few tests or test programs that run it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) covered_by: Option<Vec<String>>,
    /// The failure as the runner or the compiler printed it, shortened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Why it has this status, where no test decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The engine that judged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    /// Only where the run was asked for rows.
    #[serde(skip)]
    pub(crate) row: Option<Box<Row>>,
}

impl Verdict {
    pub(crate) fn new(status: Status) -> Self {
        Self {
            status,
            cause: None,
            killed_by: None,
            covered_by: None,
            output: None,
            reason: None,
            engine: None,
            row: None,
        }
    }

    pub(crate) fn because(status: Status, reason: impl Display) -> Self {
        Self {
            reason: Some(reason.to_string()),
            ..Self::new(status)
        }
    }

    pub(crate) fn killed(cause: Cause, killed_by: Vec<String>) -> Self {
        Self {
            cause: Some(cause),
            killed_by: Some(killed_by.iter().map(|it| masked_name(it)).collect()),
            ..Self::new(Status::Killed)
        }
    }

    /// Its output, which is empty if there is none.
    pub(crate) fn printed(&self) -> &str {
        self.output.as_deref().unwrap_or_default()
    }

    pub(crate) fn with_row(self, row: Row) -> Self {
        Self {
            row: Some(Box::new(row)),
            ..self
        }
    }

    pub(crate) fn with_output(self, output: String) -> Self {
        Self {
            output: Some(output),
            ..self
        }
    }
}
