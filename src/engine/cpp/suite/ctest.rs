//! CTest's list of its tests, and its rules for whether one has passed.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::ctest_pattern;
use super::steps::Step;
use crate::sandbox::Finished;

/// Properties that bear neither on a test's outcome nor on other tests, beyond how it is started.
const HARMLESS: &[&str] = &[
    "ATTACHED_FILES",
    "ATTACHED_FILES_ON_FAIL",
    "COST",
    "DEF_SOURCE_LINE",
    "ENVIRONMENT",
    "ENVIRONMENT_MODIFICATION",
    "LABELS",
    "PROCESSORS",
    "RESOURCE_LOCK",
    "RUN_SERIAL",
    "WORKING_DIRECTORY",
];
/// With these, CTest does something other than run each test once and fail if one does.
const OTHER_MODES: &[&str] = &[
    "--build-and-test",
    "--repeat",
    "--rerun-failed",
    "--timeout",
    "--test-timeout",
    "--script",
    "--test-action",
    "--dashboard",
    "-D",
    "-S",
    "-T",
];

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

/// How a program's outcome is told. By default it is by its exit code.
#[derive(Clone, Default)]
pub(super) struct Rule {
    /// One of these must be in the output, and then the exit code does not count.
    required: Vec<Regex>,
    forbidden: Vec<Regex>,
    skipping: Vec<Regex>,
    skipping_code: Option<i64>,
    timeout: Option<Duration>,
}

impl Rule {
    /// `None` where only CTest itself can say.
    pub fn passes(&self, run: &Finished) -> Option<bool> {
        let code = run.code?;
        let reads_output = !(self.is_by_exit_code() && self.skipping.is_empty());
        // CTest takes some of its own tags out of the output, and which depends on its version.
        let is_unknown = [" bytes left out]", "<CTest"].map(|it| run.raw.contains_str(it));
        let is_late = self.timeout.is_some_and(|it| run.elapsed > it);
        if is_late || reads_output && is_unknown.contains(&true) {
            return None;
        }
        let output = match reads_output {
            true => as_read(&run.raw),
            false => Default::default(),
        };
        let shows = |patterns: &[Regex]| patterns.iter().any(|it| it.is_match(&output));
        // A signal fails the test whatever it printed, and looks like such an exit code.
        let unless_signalled = (code <= 128).then_some(true);
        if self.skips(run) {
            unless_signalled
        } else if shows(&self.forbidden) {
            Some(false)
        } else if self.required.is_empty() {
            Some(code == 0)
        } else if !shows(&self.required) {
            Some(false)
        } else {
            unless_signalled
        }
    }

    /// Whether CTest reports the run as skipped, which fails nothing.
    pub fn skips(&self, run: &Finished) -> bool {
        let is_told = |code| self.skipping_code == Some(i64::from(code));
        let mut patterns = self.skipping.iter();
        run.code.is_some_and(is_told) || patterns.any(|it| it.is_match(&as_read(&run.raw)))
    }

    pub fn may_skip(&self) -> bool {
        self.skipping_code.is_some() || !self.skipping.is_empty()
    }

    /// Whether a run of part of the program can be judged by it too.
    pub fn is_by_exit_code(&self) -> bool {
        self.required.is_empty() && self.forbidden.is_empty()
    }

    /// `None` for a property that is not understood.
    fn with(mut self, Property { name, value }: &Property) -> Option<Self> {
        match &**name {
            "PASS_REGULAR_EXPRESSION" => self.required = patterns(value)?,
            "FAIL_REGULAR_EXPRESSION" => self.forbidden = patterns(value)?,
            "SKIP_REGULAR_EXPRESSION" => self.skipping = patterns(value)?,
            "SKIP_RETURN_CODE" => self.skipping_code = Some(value.as_i64()?),
            "TIMEOUT" => self.timeout = Duration::try_from_secs_f64(value.as_f64()?).ok(),
            name => HARMLESS.contains(&name).then_some(())?,
        }
        Some(self)
    }
}

fn patterns(value: &Value) -> Option<Vec<Regex>> {
    let patterns = value.as_array()?.iter();
    patterns
        .map(|it| ctest_pattern::compile(it.as_str()?))
        .collect()
}

/// Output as CTest holds it. A zero byte ends a line too, a finished line loses its carriage
/// returns, and an unfinished one is ended.
fn as_read(raw: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(raw.len() + 1);
    for line in raw.split_inclusive(|it| matches!(it, b'\n' | 0)) {
        output.extend(match line {
            [text @ .., b'\n' | 0] => text.trim_end_with(|it| it == '\r'),
            _ => line,
        });
        output.push(b'\n');
    }
    output
}

/// The tests in the output of `--show-only=json-v1`. `None` unless all are understood.
pub(super) fn steps(words: &[String], listing: &str, home: &Path) -> Option<Vec<Step>> {
    if words
        .iter()
        .any(|word| OTHER_MODES.iter().any(|it| word.starts_with(it)))
    {
        return None;
    }
    let json = &listing[listing.find('{')?..];
    let listing: Listing = serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()?
        .ok()?;
    let is_disabled = |it: &Property| it.name == "DISABLED" && it.value == true;
    let enabled = listing
        .tests
        .into_iter()
        .filter(|it| !it.properties.iter().any(is_disabled));
    let mut commands = HashSet::new();
    let step = |test: Test| {
        test.command.first()?;
        // Such a pattern would match in this sandbox alone.
        let home = home.file_name()?.to_str()?;
        let is_local =
            |it: &Property| it.name.ends_with("_EXPRESSION") && it.value.to_string().contains(home);
        (!test.properties.iter().any(is_local)).then_some(())?;
        // A process is matched to its test by its command, and CTest may change their order.
        commands.insert(test.command.clone()).then_some(())?;
        Some(Step {
            rule: test
                .properties
                .iter()
                .try_fold(Rule::default(), Rule::with)?,
            name: Some(test.name),
            argv: test.command,
            is_independent: true,
        })
    };
    enabled.map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_as_in_ctest() {
        assert_eq!(
            as_read(b"a\r\r\nb\0\x1b[1mc\rd\r").as_bstr(),
            "a\nb\n\x1b[1mc\rd\r\n"
        );
        assert_eq!(as_read(b"").as_bstr(), "");
    }
}
