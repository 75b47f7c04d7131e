//! Why a test failed.

use std::fmt::{self, Display};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::language::paths::is_test;
use crate::runner::patterns;

patterns! {
    /// To the end of the line. A program may print "runtime error:" itself, so UBSan is made to
    /// follow each such line of its own with a summary.
    SANITIZER = [
        r"(ERROR|WARNING|SUMMARY): (Address|HWAddress|Leak|Memory|Thread|UndefinedBehavior)Sanitizer:.*",
    ];
    MEMORY = [r"^(E +)?MemoryError| - MemoryError|heap out of memory|std::bad_alloc|[Aa]llocation failed|hard rss limit exhausted"];
    CRASH = crash + [r"Segmentation fault|core dumped", r"^==[0-9]+== +at 0x"];
    LOAD = load + [r"^(# )?(ImportError|ModuleNotFoundError): |does not provide an export named "];
    /// Each captures the file of a stack frame that is in no function.
    TOP_LEVEL = [
        r#"^(?:INTERNALERROR> )? +File "(/.+)", line [0-9]+, in <module>$"#,
        r"at (?:Object\.<anonymous> \(|file://)(.+):[0-9]+:[0-9]+\)?\n.*at (?:Module\._compile|ModuleJob\.run)",
    ];
    /// Captures the place of what UBSan has found.
    RUNTIME_ERROR = [r"(\S+:[0-9]+(?::[0-9]+)?): runtime error: .*"];
    ASSERTION = assertion + [r"AssertionError|ERR_ASSERTION|Assertion .* failed"];
}

/// How a killed mutant made the tests fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// An assertion failed.
    Assertion,
    /// Another error was thrown in a test.
    Exception,
    /// Importing the code failed, before any test of it.
    Load,
    /// A process died of a signal.
    Crash,
    /// A sanitizer made a report.
    Sanitizer,
    /// The memory limit was reached.
    Memory,
    /// The command failed and the runner did not say how.
    Exit,
}

impl Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Cause {
    /// The cause that a failed command's output names. With `has_crashed`, a signal has ended it.
    pub(crate) fn named_in(output: &str, has_crashed: bool) -> Option<Self> {
        if SANITIZER.is_match(output) {
            Some(Self::Sanitizer)
        } else if MEMORY.is_match(output) {
            Some(Self::Memory)
        } else if ASSERTION.is_match(output) {
            Some(Self::Assertion)
        } else {
            (has_crashed || CRASH.is_match(output)).then_some(Self::Crash)
        }
    }

    /// The same, if the output shows a failure outside any test: in an import, or in a test
    /// script's own top-level code.
    pub(crate) fn outside_tests(output: &str, has_crashed: bool) -> Option<Self> {
        let named = Self::named_in(output, has_crashed);
        match failed_to_load(output) {
            true => named
                .filter(|it| *it != Self::Assertion)
                .or(Some(Self::Load)),
            false => TOP_LEVEL
                .is_match(output)
                .then(|| named.unwrap_or(Self::Exception)),
        }
    }
}

/// Whether `output` shows that a process was ended before its tests were.
pub(crate) fn shows_sudden_end(output: &str) -> bool {
    CRASH.is_match(output) || SANITIZER.is_match(output)
}

/// The lines of `output` in which a sanitizer reports something.
fn sanitizer_lines(output: &str) -> impl Iterator<Item = &str> {
    SANITIZER.find_iter(output).map(|it| it.as_str())
}

/// The line that tells most about a sanitizer's report: its summary, or else its first.
pub(crate) fn sanitizer_report(output: &str) -> Option<&str> {
    let summary = sanitizer_lines(output).find_map(|it| it.strip_prefix("SUMMARY: "));
    // UBSan's summary has only the place, and the line before it has the cause.
    let is_summed_up = |it: &regex::Captures| summary.is_some_and(|line| line.contains(&it[1]));
    let cause = RUNTIME_ERROR.captures_iter(output).find(is_summed_up);
    let cause = cause.map(|it| it.get_match().as_str());
    cause.or(summary).or_else(|| sanitizer_lines(output).next())
}

/// The first line that looks like one of UBSan's. Without a summary it may be the program's own.
pub(crate) fn runtime_error_line(output: &str) -> Option<&str> {
    Some(RUNTIME_ERROR.find(output)?.as_str())
}

/// Whether the runner says so, or the stack shows top-level code that is not a test script's own.
fn failed_to_load(text: &str) -> bool {
    let in_module = |found: regex::Captures| {
        let file = found.iter().skip(1).flatten().next();
        let file = Path::new(file.map_or("", |it| it.as_str()));
        // The folders further up are the sandbox's, or the user's own.
        let near = file
            .ancestors()
            .nth(2)
            .and_then(|it| file.strip_prefix(it).ok());
        !is_test(near.unwrap_or(file))
    };
    LOAD.is_match(text) || TOP_LEVEL.captures_iter(text).any(in_module)
}
