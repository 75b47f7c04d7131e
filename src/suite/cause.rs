//! Why a test failed.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
