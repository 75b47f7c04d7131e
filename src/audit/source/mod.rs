//! What the text of a test file shows: its tests, its assertions, and how to weaken those.

mod claim;
mod cpp;
mod javascript;
mod node;
mod python;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use crate::error::{Error, Result};
use crate::language::syntax::{MAX_DEPTH, Syntax};
use crate::language::{self, Macros};
pub(crate) use claim::Weakness;
use node::Node;

/// In a title, this stands for a part that is only known when the tests run.
pub(super) const ANY: char = '\0';
/// Between the titles of a suite and of what it holds.
pub(super) const INSIDE: &str = " > ";

/// The name of a function that is likely to assert, wherever it is defined.
static CHECKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?i)assert|expect|check|verif|require_|should|snapshot|^fail$|^warns$|^abort$";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) struct TestFile {
    pub path: String,
    pub bytes: Vec<u8>,
    line_starts: Vec<usize>,
    pub outline: Outline,
}

/// Each list is in order of position.
#[derive(Default)]
pub(super) struct Outline {
    pub tests: Vec<Definition>,
    pub assertions: Vec<Assertion>,
    /// Python's classes, which may inherit their tests.
    pub classes: Vec<String>,
    functions: Vec<(String, Range<usize>)>,
    /// The name and the place of each call.
    calls: Vec<(String, usize)>,
    /// Where something other than an assertion can fail a test on purpose.
    checks: Vec<usize>,
    /// What weakened assertions need in their file.
    support: Vec<Edit>,
}

/// A test as it is written. It may run as several.
pub(super) struct Definition {
    /// With those of its suites before it.
    pub title: String,
    pub span: Range<usize>,
}

pub(super) struct Assertion {
    pub span: Range<usize>,
    pub weakness: Option<Weakness>,
    /// Empty unless it can be weakened.
    edits: Vec<Edit>,
}

type Edit = (Range<usize>, String);

/// In the text of an edit, this stands for the number that the weakened assertion leaves.
const MARK: &str = "\0";

impl TestFile {
    /// `None` for a file in none of the languages.
    pub fn parse(path: &str, bytes: Vec<u8>) -> Result<Option<Self>> {
        let Some(language) = language::for_path(Path::new(path)) else {
            return Ok(None);
        };
        // A repair of C++ hides the arguments of some macros, and those are what is read here.
        let (tree, _) = language.read(&bytes, &Macros::default(), 0, false);
        let syntax = Syntax::new(&tree, &bytes).map_err(|deep| {
            let line = deep.line;
            let message = format!("{path}:{line}: nested more than {MAX_DEPTH} levels deep");
            Error::usage(message, "")
        })?;
        let root = Node::root(&syntax, language);
        let mut outline = match language.name {
            "python" => python::outline(root),
            "cpp" => cpp::outline(root),
            _ => javascript::outline(root),
        };
        outline.assertions.sort_by_key(|it| it.span.start);
        outline.settle_checks();
        let line_starts = std::iter::once(0).chain(bytes.find_iter("\n").map(|it| it + 1));
        Ok(Some(Self {
            path: path.to_owned(),
            line_starts: line_starts.collect(),
            bytes,
            outline,
        }))
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|it| *it <= byte)
    }

    pub fn test_count(&self) -> usize {
        self.outline.tests.len()
    }

    /// The innermost test that holds this byte.
    pub fn test_around(&self, byte: usize) -> Option<usize> {
        let tests = &self.outline.tests;
        let started = &tests[..tests.partition_point(|it| it.span.start <= byte)];
        started.iter().rposition(|it| it.span.contains(&byte))
    }

    pub fn test_on_line(&self, line: usize) -> Option<usize> {
        let next_line = self.line_starts.get(line).copied();
        let end = next_line.unwrap_or(self.bytes.len());
        let tests = &self.outline.tests;
        let last = tests
            .partition_point(|it| it.span.start < end)
            .checked_sub(1)?;
        (self.line_of(tests[last].span.end) >= line).then_some(last)
    }

    /// Whether anything in the test, or in the functions of this file that it calls, may assert.
    pub fn may_assert(&self, test: usize) -> bool {
        holds_any(&self.outline.tests[test].span, &self.outline.checks)
    }

    /// The text with these assertions weakened, each of which leaves its number as its mark.
    pub fn weakened(&self, chosen: &[(&Assertion, usize)]) -> Vec<u8> {
        let mut edits = self.outline.support.clone();
        for (assertion, number) in chosen {
            let numbered = |it: &Edit| (it.0.clone(), it.1.replacen(MARK, &number.to_string(), 1));
            edits.extend(assertion.edits.iter().map(numbered));
        }
        edits.sort_by_key(|it| it.0.start);
        let (mut text, mut copied) = (Vec::new(), 0);
        for (range, replacement) in edits {
            text.extend(&self.bytes[copied..range.start.max(copied)]);
            text.extend(replacement.bytes());
            copied = copied.max(range.end);
        }
        text.extend(&self.bytes[copied..]);
        text
    }
}

impl Assertion {
    pub fn can_be_weakened(&self) -> bool {
        !self.edits.is_empty()
    }
}

impl Outline {
    /// Notes an assertion. One that is weak as written is not weakened further.
    fn assert(&mut self, span: Range<usize>, weakness: Option<Weakness>, mut edits: Vec<Edit>) {
        edits.retain(|_| weakness.is_none());
        self.assertions.push(Assertion {
            span,
            weakness,
            edits,
        });
    }

    /// Adds to `checks` the assertions, and the calls that lead to one within a few steps.
    fn settle_checks(&mut self) {
        const STEPS: usize = 4;
        let assertions = self.assertions.iter().map(|it| it.span.start);
        let checkers = self.calls.iter().filter(|it| CHECKER.is_match(&it.0));
        self.checks
            .extend(assertions.chain(checkers.map(|it| it.1)));
        for _ in 0..STEPS {
            self.checks.sort_unstable();
            let functions = self.functions.iter();
            let asserting = functions.filter(|it| holds_any(&it.1, &self.checks));
            let asserting: HashSet<_> = asserting.map(|it| &it.0).collect();
            let calls = self.calls.extract_if(.., |it| asserting.contains(&it.0));
            self.checks.extend(calls.map(|it| it.1));
        }
        self.checks.sort_unstable();
    }
}

fn holds_any(span: &Range<usize>, sorted: &[usize]) -> bool {
    let next = sorted.get(sorted.partition_point(|it| *it < span.start));
    next.is_some_and(|it| span.contains(it))
}

/// The suites around the place that a walk in order of position has reached.
#[derive(Default)]
struct Suites(Vec<(usize, String)>);

impl Suites {
    /// Enters a suite or a test, and gives its whole title.
    fn enter(&mut self, span: &Range<usize>, title: &str) -> String {
        self.0.retain(|it| it.0 > span.start);
        self.0.push((span.end, title.to_owned()));
        Vec::from_iter(self.0.iter().map(|it| &*it.1)).join(INSIDE)
    }
}

fn insert(at: usize, text: impl Into<String>) -> Edit {
    (at..at, text.into())
}

#[cfg(test)]
mod tests;
