//! How a test stands with nothing mutated.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What became of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TestStatus {
    Passed,
    Failed,
    /// Skipped, disabled, still to do or expected to fail.
    Skipped,
    /// It passed or is still to do, and its runner's report does not say which.
    Unclear,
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
    /// With nothing mutated, one of its assertions fails each time.
    FailsAssertion,
    /// With nothing mutated, it fails each time in another way.
    FailsWithError,
    /// It is one of the project's own, which a candidate has imported.
    Borrowed,
}

impl Distrust {
    pub(crate) fn note(self, test: &str) -> String {
        format!("not counted, because it {}: {test}", self.reason())
    }

    pub(crate) fn is_red(self) -> bool {
        matches!(self, Self::FailsAssertion | Self::FailsWithError)
    }

    /// What follows "it".
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Flaky => "is flaky",
            Self::ReadsSource => "reads the source's text",
            Self::FailsAssertion => "fails an assertion with nothing mutated",
            Self::FailsWithError => "throws an error with nothing mutated",
            Self::Borrowed => "is written in one of the project's own files",
        }
    }
}
