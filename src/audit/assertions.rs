//! The assertions of the tests that ran, and which are weak as written.

use std::collections::HashMap;
use std::ops::Range;

use super::findings::{self, Standing, Test};
use super::places::{Place, Places};
use super::source::{Assertion, TestFile, Weakness};

/// How much of an assertion is quoted.
const MAX_CHARACTERS: usize = 160;

pub(super) struct Assertions<'a> {
    /// In order of file and position.
    pub listed: Vec<findings::Assertion>,
    /// Those that can be weakened, each with its place in `listed`.
    pub strong: Vec<(&'a TestFile, &'a Assertion, usize)>,
}

/// `tests` are those that `places` was made from.
pub(super) fn survey<'a>(places: &'a Places, tests: &[Test]) -> Assertions<'a> {
    let mut runs = HashMap::<Place, Vec<&Test>>::new();
    for (test, candidates) in tests.iter().zip(&places.candidates) {
        for place in candidates
            .iter()
            .filter(|_| test.status != Standing::Skipped)
        {
            runs.entry(*place).or_default().push(test);
        }
    }
    let (mut listed, mut strong) = (Vec::new(), Vec::new());
    for (index, file) in places.files.iter().enumerate() {
        let runs_of = |test| runs.get(&(index, test));
        if file.test_count() > 0 && (0..file.test_count()).all(|it| runs_of(it).is_none()) {
            continue;
        }
        let assertions = file.outline.assertions.iter();
        let written = assertions.map(|it| (it.span.clone(), Some(it)));
        // A failed assertion proves that there is one, wherever it is written.
        let is_blind = |test: &usize| {
            let never_asserts = |runs: &Vec<&Test>| runs.iter().all(|it| it.assertion_kills == 0);
            !file.may_assert(*test) && runs_of(*test).is_some_and(never_asserts)
        };
        let blind = (0..file.test_count()).filter(is_blind);
        let blind = blind.map(|it| (file.outline.tests[it].span.clone(), None));
        let mut found = Vec::from_iter(written.chain(blind));
        found.sort_by_key(|it| it.0.start);
        for (span, assertion) in found {
            let runs = match file.test_around(span.start).map(runs_of) {
                Some(None) => continue,
                Some(Some(runs)) => &runs[..],
                None => &[],
            };
            let is_sound =
                |it: &&Test| !matches!(it.status, Standing::Flaky | Standing::ReadsSource);
            if let Some(assertion) =
                assertion.filter(|it| it.can_be_weakened() && runs.iter().all(is_sound))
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
