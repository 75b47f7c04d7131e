//! What the text of a test file shows: its tests, their groups and marks, and its assertions.
//!
//! Each language has one adapter, which walks the syntax tree and fills in an [`Outline`]. The
//! words that it looks for are the language's [`Conventions`].

mod cpp;
mod javascript;
mod python;

use std::collections::HashSet;
use std::ops::Range;

use regex::regex;

use super::assertion::{Assertion, Claim, Form, Weakness};
use super::conventions::Conventions;
use super::id::SEPARATOR;
use crate::language::Family;
use crate::language::syntax::FlatNode;

type Adapter = fn(FlatNode, &Conventions, &mut Outline);

/// The adapter for each folder of `grammars/`.
const ADAPTERS: [(&str, Adapter); 3] = [
    ("cpp", cpp::read),
    ("javascript", javascript::read),
    ("python", python::read),
];

/// How many functions deep a test may call to get to an assertion.
const MAX_HELPER_DEPTH: usize = 4;

/// Each list is in order of position.
#[derive(Default)]
pub(crate) struct Outline {
    pub tests: Vec<Definition>,
    /// Tests that an unknown macro or function declares, so that their names are only a guess.
    pub other_tests: Vec<Definition>,
    pub groups: Vec<Definition>,
    /// A class is a group that may also inherit its tests.
    pub classes: Vec<Definition>,
    pub assertions: Vec<Assertion>,
    /// Where the code starts, after whatever has to stay at the top of the file.
    pub code_start: usize,
    /// Whether a statement at the top of the file calls the runner to declare a test or a group.
    pub(super) registers_tests: bool,
    /// Whether the mark `only` is used, which with some runners turns off every other file's tests.
    pub(super) has_only: bool,
    functions: Vec<(String, Range<usize>)>,
    /// The name and the position of each call that is no assertion.
    calls: Vec<(String, usize)>,
    /// Where something surely asserts, be it in a form that is not read.
    sure_checks: Vec<usize>,
    /// Where anything may fail a test on purpose, such as a `throw` or a call of a helper.
    possible_checks: Vec<usize>,
}

/// A test or a group as it is written. It may run as several.
#[derive(Default)]
pub(crate) struct Definition {
    /// Its title after those of its groups. [`ANY`](super::title::ANY) stands for a computed part.
    pub title: String,
    /// What a reader of the source would call it.
    pub label: String,
    pub span: Range<usize>,
    /// `None` if the body is written elsewhere.
    pub body: Option<Range<usize>>,
    pub mark: Option<Mark>,
}

/// A mark that keeps a test from simply passing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Skip,
    ExpectedFailure,
}

impl Outline {
    pub(super) fn read(root: FlatNode, family: &'static Family) -> Self {
        let mut outline = Self::default();
        if let Some((_, read)) = ADAPTERS.iter().find(|it| it.0 == family.base().name) {
            read(root, Conventions::of(family), &mut outline);
        }
        outline.assertions.sort_by_key(|it| it.span.start);
        outline.find_checks();
        outline
    }

    /// The index of the innermost test that holds this byte.
    pub fn test_around(&self, byte: usize) -> Option<usize> {
        let started = &self.tests[..self.tests.partition_point(|it| it.span.start <= byte)];
        started.iter().rposition(|it| it.span.contains(&byte))
    }

    /// Whether an assertion starts in these bytes.
    pub fn asserts(&self, span: &Range<usize>) -> bool {
        holds_any(span, &self.sure_checks)
    }

    /// Whether anything in these bytes, or in the functions of this file that they call, may
    /// assert.
    pub fn may_assert(&self, span: &Range<usize>) -> bool {
        holds_any(span, &self.possible_checks)
    }

    fn add_assertion(
        &mut self,
        span: Range<usize>,
        weakness: Option<Weakness>,
        exact: Option<(Claim, Form)>,
    ) {
        self.sure_checks.push(span.start);
        let exact = exact.filter(|_| weakness.is_none());
        self.assertions.push(Assertion {
            span,
            weakness,
            exact,
        });
    }

    /// Adds the calls whose names suggest a check, and those that lead to one within this file.
    fn find_checks(&mut self) {
        for (name, position) in &self.calls {
            if regex!("(?i)assert|expect|^fail$").is_match(name) {
                self.sure_checks.push(*position);
            } else if regex!("(?i)check|verif|require_|should|snapshot|^warns$|^abort$")
                .is_match(name)
            {
                self.possible_checks.push(*position);
            }
        }
        self.sure_checks.sort_unstable();
        self.possible_checks.extend(&self.sure_checks);
        for _ in 0..MAX_HELPER_DEPTH {
            self.possible_checks.sort_unstable();
            let helpers = self.functions.iter().filter(|it| self.may_assert(&it.1));
            let helpers: HashSet<_> = helpers.map(|it| &it.0).collect();
            let calls = self.calls.extract_if(.., |it| helpers.contains(&it.0));
            self.possible_checks.extend(calls.map(|it| it.1));
        }
        self.possible_checks.sort_unstable();
    }
}

fn holds_any(span: &Range<usize>, sorted: &[usize]) -> bool {
    let next = sorted.get(sorted.partition_point(|it| *it < span.start));
    next.is_some_and(|it| span.contains(it))
}

/// The end and the title of each group around the place that a walk in order of position has
/// reached.
#[derive(Default)]
struct OpenGroups(Vec<(usize, String)>);

impl OpenGroups {
    /// Enters a group or a test, and gives its whole title.
    fn enter(&mut self, span: &Range<usize>, title: &str) -> String {
        self.0.retain(|it| it.0 > span.start);
        self.0.push((span.end, title.to_owned()));
        Vec::from_iter(self.0.iter().map(|it| &*it.1)).join(SEPARATOR)
    }
}

#[cfg(test)]
mod tests;
