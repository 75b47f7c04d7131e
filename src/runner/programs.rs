//! Compiled test programs: how a runner lists them, and how the library inside one is driven.

use std::process::Command;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

pub(crate) use super::ctest::PassRule;

/// A program whose failure fails the test command.
pub(crate) struct TestProgram {
    /// Its name in the runner that lists it.
    pub name: Option<String>,
    pub argv: Vec<String>,
    pub rule: PassRule,
    /// No other program relies on it.
    pub is_independent: bool,
}

/// A test library that is compiled into a program. The patterns are about the program's output.
#[derive(PartialEq)]
pub(crate) struct Framework {
    /// The last lines of a run. It captures the number of tests.
    pub(super) summary: &'static str,
    /// In a run that passed, this shows failures all the same, at which `fail_fast` would stop.
    pub(super) expected_failures: Option<&'static str>,
    /// Every test has skipped itself, for which it exits with an error.
    pub(super) all_skipped: Option<&'static str>,
    pub(super) fail_fast: Switch,
    /// The start of the argument that selects tests, and what parts their names in it.
    pub(super) filter: (&'static str, &'static str),
    /// The characters of a name that need a backslash there. A backslash must come first.
    pub(super) escaped: &'static str,
    /// The arguments with which it names each test as it starts.
    pub announcing: &'static [&'static str],
    /// How it then does so. It captures `name`, or `xml_name`, and `skipped` for one that is not run.
    pub(super) start: &'static str,
    /// How it then ends a test. It captures `failed` or `skipped`, or nothing for a pass.
    pub(super) end: &'static str,
    /// What it prints within a test that has thrown.
    pub(super) thrown: &'static str,
    /// What it prints within a test when it has caught a signal, and the process ends.
    pub(super) fatal: Option<&'static str>,
}

#[derive(PartialEq)]
pub(super) enum Switch {
    Variable(&'static str),
    Argument(&'static str),
}

/// A test in the output of a run with [`Framework::announcing`].
pub(crate) struct Announced {
    pub name: String,
    /// Where its name is in the output.
    pub offset: usize,
}

pub(crate) enum Ending {
    Passed,
    Skipped,
    FailedAssertion,
    Threw,
    /// The process ended, or was ended, during the test.
    Unfinished,
}

struct Patterns {
    framework: &'static Framework,
    summary: Regex,
    expected_failures: Option<Regex>,
    all_skipped: Option<Regex>,
    start: Regex,
    end: Regex,
}

static PATTERNS: LazyLock<Vec<Patterns>> = LazyLock::new(|| {
    let compile = |it: &str| Regex::new(&format!("(?m){it}")).expect("each pattern is valid");
    let patterns = |framework: &'static Framework| Patterns {
        framework,
        summary: compile(framework.summary),
        expected_failures: framework.expected_failures.map(compile),
        all_skipped: framework.all_skipped.map(compile),
        start: compile(framework.start),
        end: compile(framework.end),
    };
    super::all()
        .filter_map(|it| it.framework())
        .map(patterns)
        .collect()
});

impl Framework {
    fn patterns(&self) -> &'static Patterns {
        PATTERNS
            .iter()
            .find(|it| it.framework == self)
            .expect("its runner is listed")
    }

    /// The framework whose summary is the only one in `output`, and the number of tests in it.
    pub fn of(output: &str) -> Option<(&'static Self, String)> {
        let mut summaries = PATTERNS.iter().flat_map(|it| {
            let counts = it.summary.captures_iter(output.as_bytes());
            counts.map(|count| (it.framework, count[1].to_str_lossy().into_owned()))
        });
        summaries.next().filter(|_| summaries.next().is_none())
    }

    pub fn expects_failures(&self, output: &str) -> bool {
        (self.patterns().expected_failures.iter()).any(|it| it.is_match(output.as_bytes()))
    }

    pub fn has_only_skipped(&self, output: &str) -> bool {
        (self.patterns().all_skipped.iter()).any(|it| it.is_match(output.as_bytes()))
    }

    /// Whether `fail_fast` needs an argument, which a `main` of the project's own may not take.
    pub fn changes_arguments(&self) -> bool {
        matches!(self.fail_fast, Switch::Argument(_))
    }

    pub fn fail_fast(&self, command: &mut Command) {
        match self.fail_fast {
            Switch::Variable(name) => command.env(name, "1"),
            Switch::Argument(word) => command.arg(word),
        };
    }

    /// The argument that selects these tests.
    pub fn filter<'a>(&self, names: impl Iterator<Item = &'a str>) -> String {
        let (flag, separator) = self.filter;
        let escape = |name: String, it: char| name.replace(it, &format!("\\{it}"));
        let escaped = names.map(|name| self.escaped.chars().fold(name.to_owned(), escape));
        format!("{flag}{}", Vec::from_iter(escaped).join(separator))
    }

    /// The tests that `output` shows to have started, in order.
    pub fn announced(&self, output: &[u8]) -> Vec<Announced> {
        let starts = self.patterns().start.captures_iter(output);
        let test = |start: regex::bytes::Captures| {
            let text = |group| Some(start.name(group)?.as_bytes().to_str_lossy().into_owned());
            let unescaped =
                |xml: String| quick_xml::escape::unescape(&xml).map_or(xml.clone(), Into::into);
            Some(Announced {
                name: text("name").or_else(|| text("xml_name").map(unescaped))?,
                offset: start.get_match().start(),
            })
        };
        starts
            .filter(|it| it.name("skipped").is_none())
            .filter_map(test)
            .collect()
    }

    /// The last test that any framework shows to have started.
    pub fn last_started(output: &str) -> Option<String> {
        let all = PATTERNS
            .iter()
            .flat_map(|it| it.framework.announced(output.as_bytes()));
        Some(all.max_by_key(|it| it.offset)?.name)
    }

    /// What became of each test that `output` announces.
    pub fn endings(&self, output: &[u8]) -> Vec<(String, Ending)> {
        let announced = self.announced(output);
        let ends = announced.iter().skip(1).map(|it| it.offset);
        let ends: Vec<_> = ends.chain([output.len()]).collect();
        let ending = |text: &[u8]| match self.patterns().end.captures(text) {
            _ if self.fatal.is_some_and(|it| text.contains_str(it)) => Ending::Unfinished,
            None => Ending::Unfinished,
            Some(end) if end.name("skipped").is_some() => Ending::Skipped,
            Some(end) if end.name("failed").is_none() => Ending::Passed,
            Some(_) if text.contains_str(self.thrown) => Ending::Threw,
            Some(_) => Ending::FailedAssertion,
        };
        let tests = announced.into_iter().zip(ends);
        tests
            .map(|(test, end)| (test.name, ending(&output[test.offset..end])))
            .collect()
    }
}
