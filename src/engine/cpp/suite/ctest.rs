//! CTest's list of its tests, and its rules for whether one has passed.

use std::collections::HashSet;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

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
        let shows = |patterns: &[Regex]| patterns.iter().any(|it| it.is_match(&run.output));
        let reads_output = !(self.is_by_exit_code() && self.skipping.is_empty());
        if shows(&self.skipping)
            || self.skipping_code == Some(code.into())
            || self.timeout.is_some_and(|it| run.elapsed > it)
            || reads_output && run.output.contains(" bytes left out]")
        {
            None
        } else if shows(&self.forbidden) {
            Some(false)
        } else if self.required.is_empty() {
            Some(code == 0)
        } else if !shows(&self.required) {
            Some(false)
        } else {
            // A signal fails the test whatever it printed, and looks like such an exit code.
            (code <= 128).then_some(true)
        }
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

/// Only patterns that CMake's dialect and ours read alike. In CMake's, `.` matches a newline.
fn patterns(value: &Value) -> Option<Vec<Regex>> {
    let pattern = |it: &Value| {
        let text = it.as_str()?;
        let mut escaped = text.split('\\').skip(1);
        let is_common = !text.contains(['{', '&', '~'])
            && !text.contains("[[")
            && escaped.all(|it| it.starts_with(|next| "[]().*+?^$|".contains(next)));
        Regex::new(&format!("(?s){text}"))
            .ok()
            .filter(|_| is_common)
    };
    value.as_array()?.iter().map(pattern).collect()
}

/// The tests in the output of `--show-only=json-v1`. `None` unless all are understood.
pub(super) fn steps(words: &[String], listing: &str) -> Option<Vec<Step>> {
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
