//! GoogleTest.

use std::path::Path;

use super::programs::Switch;
use super::{About, Framework, Output, Runner};
use crate::language::Runtime;

static ABOUT: About = About {
    output: Output {
        failed_test: r"^\[  FAILED  \] ([^ \n]+\.[^ ,\n]+)",
        ran_test: r"^\[(?:       OK |  FAILED  )\] ([^ \n]+\.[^ ,\n]+)",
        none_ran: r"^\[==========\] 0 tests from 0 test ",
        some_ran: r"^\[  PASSED  \] [1-9]",
        some_failed: r"^\[  FAILED  \] ",
        assertion: r": Failure$",
        failure_start: r": Failure$",
        ..Output::NONE
    },
    // Death tests and captured output go through these.
    fixed_temp_files: &["/tmp/gtest_captured_stream", "/tmp/captured_stream"],
    ..About::new("googletest", "GoogleTest", Runtime::Native)
};

static FRAMEWORK: Framework = Framework {
    summary: r"^\[==========\] ([0-9]+) tests? from .* ran\.",
    expected_failures: None,
    all_skipped: None,
    // Before 1.11 the flag is an error, while the variable is passed over.
    fail_fast: Switch::Variable("GTEST_FAIL_FAST"),
    filter: ("--gtest_filter=", ":"),
    escaped: "",
    announcing: &[],
    start: r"\[ RUN      \] (?<name>.+)",
    end: r"(?<failed>\[  FAILED  \] )|(?<skipped>\[  SKIPPED \] )|\[       OK \] ",
    thrown: "unknown file: Failure",
    fatal: None,
};

pub(super) struct GoogleTest;

impl Runner for GoogleTest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn junit_variable(&self, folder: &Path) -> Option<(&'static str, String)> {
        Some(("GTEST_OUTPUT", format!("xml:{}/gtest/", folder.display())))
    }

    fn framework(&self) -> Option<&'static Framework> {
        Some(&FRAMEWORK)
    }
}
