//! The assertions of the tests that ran, and which are weak as written.

use std::collections::HashMap;
use std::ops::Range;

use super::findings::{self, Rating, Test};
use super::places::Places;
use crate::suite::assertion::{Assertion, Weakness};
use crate::suite::{Place, TestFile};

/// How much of an assertion is quoted.
const MAX_CHARACTERS: usize = 160;

pub(super) struct Assertions<'a> {
    /// In order of file and position.
    pub listed: Vec<findings::Assertion>,
    /// Those that can be weakened, each with its index in `listed`, which also serves as its mark.
    pub strong: Vec<(&'a TestFile, &'a Assertion, usize)>,
}

/// `tests` are those that `places` was made from.
pub(super) fn list<'a>(places: &'a Places, tests: &[Test]) -> Assertions<'a> {
    let mut runs = HashMap::<Place, Vec<&Test>>::new();
    let placed = tests.iter().zip(&places.candidates);
    for (test, candidates) in placed.filter(|it| it.0.status != Rating::Skipped) {
        for place in candidates {
            runs.entry(*place).or_default().push(test);
        }
    }
    let (mut listed, mut strong) = (Vec::new(), Vec::new());
    for (index, file) in places.files.iter().enumerate() {
        let runs_of = |test| runs.get(&(index, test));
        let (outline, count) = (file.outline(), file.outline().tests.len());
        if count > 0 && (0..count).all(|it| runs_of(it).is_none()) {
            continue;
        }
        let assertions = outline.assertions.iter();
        let written = assertions.map(|it| (it.span.clone(), Some(it)));
        // A failed assertion proves that there is one, wherever it is written.
        let lacks_assertion = |test: &usize| {
            let never_asserts = |runs: &Vec<&Test>| runs.iter().all(|it| it.assertion_kills == 0);
            !outline.may_assert(&outline.tests[*test].span)
                && runs_of(*test).is_some_and(never_asserts)
        };
        let without_assertion = (0..count).filter(lacks_assertion);
        let without_assertion = without_assertion.map(|it| (outline.tests[it].span.clone(), None));
        let mut found = Vec::from_iter(written.chain(without_assertion));
        found.sort_by_key(|it| it.0.start);
        for (span, assertion) in found {
            let runs = match outline.test_around(span.start).map(runs_of) {
                Some(None) => continue,
                Some(Some(runs)) => &runs[..],
                None => &[],
            };
            let is_trusted = |it: &&Test| {
                !matches!(
                    it.status,
                    Rating::Failing | Rating::Flaky | Rating::ReadsSource
                )
            };
            if let Some(assertion) =
                assertion.filter(|it| it.exact.is_some() && runs.iter().all(is_trusted))
            {
                strong.push((file, assertion, listed.len()));
            }
            listed.push(findings::Assertion {
                file: file.path.clone(),
                line: file.line_of(span.start),
                text: quote(file, span),
                test: runs.first().map(|it| it.name.clone()),
                weakness: assertion.map_or(Some(Weakness::NoAssertion), |it| it.weakness),
                lost_kills: None,
                shared_kills: None,
                is_old: !runs.is_empty() && runs.iter().all(|it| it.new == Some(false)),
            });
        }
    }
    Assertions { listed, strong }
}

fn quote(file: &TestFile, span: Range<usize>) -> String {
    let text = String::from_utf8_lossy(&file.bytes[span]);
    let text = Vec::from_iter(text.lines().map(str::trim).take(MAX_CHARACTERS)).join(" ");
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text,
    }
}
