//! Catch2.

use super::programs::Switch;
use super::{About, Framework, Output, Runner};
use crate::language::Runtime;

static ABOUT: About = About {
    output: Output {
        failed_test: r"^-{79}\n(.+)\n",
        none_ran: r"^No tests ran$",
        some_ran: r"^All tests passed",
        some_failed: r"^test cases:.* failed$",
        assertion: r": FAILED:$",
        failure_start: r": FAILED:$",
        ..Output::NONE
    },
    ..About::new("catch2", "Catch2", Runtime::Native)
};

static FRAMEWORK: Framework = Framework {
    summary: r"^(?:All tests passed \(.* in|test cases:) +([0-9]+) ",
    expected_failures: None,
    all_skipped: Some(r"^test cases: +[0-9]+ \| +[0-9]+ skipped$"),
    fail_fast: Switch::Argument("--abort"),
    filter: ("", ","),
    escaped: "\\,[]\"~*",
    announcing: &["--reporter", "xml"],
    start: r#"<TestCase name="(?<xml_name>[^"]*)""#,
    end: r#"<OverallResult success=(?:(?<failed>"false")|"true"(?<skipped> skips="[1-9])?)"#,
    thrown: "<Exception",
    fatal: Some("<FatalErrorCondition"),
};

pub(super) struct Catch2;

impl Runner for Catch2 {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn framework(&self) -> Option<&'static Framework> {
        Some(&FRAMEWORK)
    }
}
