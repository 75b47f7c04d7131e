//! doctest, the library for C++.

use super::programs::Switch;
use super::{About, Framework, Output, Runner};
use crate::language::Runtime;

static ABOUT: About = About {
    output: Output {
        failed_test: r"^TEST CASE: +(.+)$",
        none_ran: r"^\[doctest\] test cases: +0 \|",
        some_ran: r"^\[doctest\] Status: SUCCESS",
        some_failed: r"^\[doctest\] Status: FAILURE",
        assertion: r"is NOT correct!",
        ..Output::NONE
    },
    ..About::new("doctest", "doctest", Runtime::Native)
};

static FRAMEWORK: Framework = Framework {
    summary: r"^\[doctest\] test cases: +([0-9]+) ",
    expected_failures: Some(r"^\[doctest\] assertions:.*\| +[1-9][0-9]* failed"),
    all_skipped: None,
    fail_fast: Switch::Argument("--abort-after=1"),
    filter: ("--test-case=", ","),
    escaped: "\\,",
    announcing: &["--reporters=xml"],
    start: r#"<TestCase name="(?<xml_name>[^"]*)"(?<skipped>[^>]* skipped="true")?"#,
    end: r#"test_case_success="(?:(?<failed>false)|true)""#,
    thrown: "<Exception",
    fatal: Some("crash=\"true\""),
};

pub(super) struct Doctest;

impl Runner for Doctest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn framework(&self) -> Option<&'static Framework> {
        Some(&FRAMEWORK)
    }
}
