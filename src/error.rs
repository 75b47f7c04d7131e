//! The one error type: what happened and where, what to do next, and the exit code.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is after an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A flag, the configuration or an input file is wrong.
    Usage,
    /// With nothing mutated the tests fail, on every run or on some.
    RedTests,
    /// No verdict could be trusted for another reason, such as a runner that failed.
    CannotJudge,
    /// The run was stopped from outside.
    Interrupted,
}

/// What is wrong with tests that cannot be scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TestFault {
    NoTests,
    /// They do not compile, or fail before any of them starts.
    DoesNotLoad,
    Timeout,
    OutOfMemory,
    /// None passes, or those that fail cannot be told from the others.
    Failing,
    Flaky,
    /// They fail as a whole when a comment is added to the sources.
    ReadsSource,
    /// They pass without opening any file to mutate.
    LoadsNoSource,
}

/// Why mutgrade stopped. Its text names the place and the cause, then the fix.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    fix: String,
    test_fault: Option<TestFault>,
}

impl Error {
    pub(crate) fn usage(message: impl Display, fix: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message, fix)
    }

    pub(crate) fn cannot_judge(message: impl Display, fix: impl Display) -> Self {
        Self::new(ErrorKind::CannotJudge, message, fix)
    }

    pub(crate) fn red_tests(message: impl Display, fix: impl Display) -> Self {
        Self::new(ErrorKind::RedTests, message, fix)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted", "")
    }

    /// A file that the user supplied cannot be read.
    pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Self {
        let fix = match cause.kind() {
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::InvalidData => "save the file as UTF-8",
            _ => "make it a file that you may read",
        };
        Self::usage(format!("cannot read {}: {cause}", path.display()), fix)
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display, fix: impl Display) -> Self {
        let (message, fix) = (message.to_string(), fix.to_string());
        Self {
            kind,
            message,
            fix,
            test_fault: None,
        }
    }

    pub(crate) fn with_test_fault(self, fault: impl Into<Option<TestFault>>) -> Self {
        Self {
            test_fault: fault.into(),
            ..self
        }
    }

    /// What is wrong with the tests, if they are the cause.
    pub(crate) fn test_fault(&self) -> Option<TestFault> {
        self.test_fault
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The exit code that the command line gives for this error.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Usage => 2,
            ErrorKind::RedTests | ErrorKind::CannotJudge => 3,
            ErrorKind::Interrupted => 130,
        }
    }

    /// This error as the cause of `effect`, whose own fix would mislead.
    pub(crate) fn explaining(self, effect: Self) -> Self {
        let message = format!("{}, so {}", self.message, effect.message);
        Self::new(effect.kind, message, self.fix).with_test_fault(effect.test_fault)
    }

    /// What happened, without the fix.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message.trim_end())?;
        if !self.fix.is_empty() {
            write!(out, "\nfix: {}", self.fix)?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
