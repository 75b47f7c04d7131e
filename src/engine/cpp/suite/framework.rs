//! The flags and the output of GoogleTest, Catch2 and doctest.

use std::process::Command;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::sandbox::Finished;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The last lines of a run, with the number of tests. One group a framework, as in `ALL`.
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?m)^\[==========\] ([0-9]+) tests? from .* ran\.",
        r"|^(?:All tests passed \(.* in|test cases:) +([0-9]+) ",
        r"|^\[doctest\] test cases: +([0-9]+) "
    ))
});
static FAILED_ASSERTIONS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^\[doctest\] assertions:.*\| +[1-9][0-9]* failed"));
/// Catch2's summary where every test has skipped itself, for which it exits with an error.
static ALL_SKIPPED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^test cases: +[0-9]+ \| +[0-9]+ skipped$"));
static START: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"\[ RUN      \] (.+)|<TestCase name="([^"]*)"(?:[^>]* skipped="(true)")?"#)
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framework {
    GoogleTest,
    Catch2,
    Doctest,
}

/// A test in the output of a traced run.
pub(super) struct Announced {
    pub name: String,
    /// Where its name is in the output.
    pub offset: usize,
}

impl Framework {
    const ALL: [Self; 3] = [Self::GoogleTest, Self::Catch2, Self::Doctest];

    /// The framework whose summary is the only one in `output`, and the number of tests in it.
    pub fn of(output: &str) -> Option<(Self, String)> {
        let mut summaries = SUMMARY.captures_iter(output.as_bytes());
        let only = summaries.next().filter(|_| summaries.next().is_none())?;
        let mut counts = Self::ALL.into_iter().zip(only.iter().skip(1));
        counts.find_map(|(it, count)| Some((it, count?.as_bytes().to_str_lossy().into_owned())))
    }

    /// Whether a run that passed had failures all the same. doctest would stop at the first of those.
    pub fn expects_failures(output: &str) -> bool {
        FAILED_ASSERTIONS.is_match(output.as_bytes())
    }

    pub fn has_only_skipped(self, run: &Finished) -> bool {
        self == Self::Catch2 && ALL_SKIPPED.is_match(run.output.as_bytes())
    }

    pub fn changes_arguments(self) -> bool {
        self != Self::GoogleTest
    }

    pub fn fail_fast(self, command: &mut Command) {
        match self {
            // Before 1.11 the flag is an error, while the variable is passed over.
            Self::GoogleTest => command.env("GTEST_FAIL_FAST", "1"),
            Self::Catch2 => command.arg("--abort"),
            Self::Doctest => command.arg("--abort-after=1"),
        };
    }

    /// The argument that selects these tests.
    pub fn filter<'a>(self, names: impl Iterator<Item = &'a str>) -> String {
        let (flag, separator, special) = match self {
            Self::GoogleTest => ("--gtest_filter=", ":", ""),
            Self::Catch2 => ("", ",", "\\,[]\"~*"),
            Self::Doctest => ("--test-case=", ",", "\\,"),
        };
        let escape = |name: String, it: char| name.replace(it, &format!("\\{it}"));
        let escaped = names.map(|name| special.chars().fold(name.to_owned(), escape));
        format!("{flag}{}", Vec::from_iter(escaped).join(separator))
    }

    /// The arguments with which it names each test as it starts, and times it.
    pub fn announcing(self) -> &'static [&'static str] {
        match self {
            Self::GoogleTest => &[],
            Self::Catch2 => &["--reporter", "xml"],
            Self::Doctest => &["--reporters=xml"],
        }
    }

    pub fn announced(output: &[u8]) -> Vec<Announced> {
        let starts: Vec<_> = START
            .captures_iter(output)
            .filter(|it| it.get(3).is_none())
            .collect();
        let test = |start: &regex::bytes::Captures| Announced {
            name: match start.get(1) {
                Some(plain) => plain.as_bytes().to_str_lossy().into_owned(),
                None => unescaped(&start[2].to_str_lossy()),
            },
            offset: start.get_match().start(),
        };
        starts.iter().map(test).collect()
    }
}

fn unescaped(xml: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    entities.iter().fold(xml.to_owned(), |text, (entity, it)| {
        text.replace(entity, it)
    })
}
