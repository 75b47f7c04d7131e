//! CTest's list of its tests.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::pattern;
use crate::runner::{PassRule, TestProgram};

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

/// `None` for a property that is not understood.
fn with_property(mut rule: PassRule, Property { name, value }: &Property) -> Option<PassRule> {
    match &**name {
        "PASS_REGULAR_EXPRESSION" => rule.required = patterns(value)?,
        "FAIL_REGULAR_EXPRESSION" => rule.forbidden = patterns(value)?,
        "SKIP_REGULAR_EXPRESSION" => rule.skipping = patterns(value)?,
        "SKIP_RETURN_CODE" => rule.skipping_code = Some(value.as_i64()?),
        "TIMEOUT" => rule.timeout = Duration::try_from_secs_f64(value.as_f64()?).ok(),
        name => HARMLESS.contains(&name).then_some(())?,
    }
    Some(rule)
}

fn patterns(value: &Value) -> Option<Vec<Regex>> {
    let patterns = value.as_array()?.iter();
    patterns.map(|it| pattern::compile(it.as_str()?)).collect()
}

/// The tests in the output of `--show-only=json-v1`. `None` unless all are understood.
pub(super) fn programs(words: &[String], listing: &str, home: &Path) -> Option<Vec<TestProgram>> {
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
    let program = |test: Test| {
        test.command.first()?;
        // Such a pattern would match in this sandbox alone.
        let home = home.file_name()?.to_str()?;
        let is_local =
            |it: &Property| it.name.ends_with("_EXPRESSION") && it.value.to_string().contains(home);
        (!test.properties.iter().any(is_local)).then_some(())?;
        // A process is matched to its test by its command, and CTest may change their order.
        commands.insert(test.command.clone()).then_some(())?;
        Some(TestProgram {
            rule: test
                .properties
                .iter()
                .try_fold(PassRule::default(), with_property)?,
            name: Some(test.name),
            argv: test.command,
            is_independent: true,
        })
    };
    enabled.map(program).collect()
}
