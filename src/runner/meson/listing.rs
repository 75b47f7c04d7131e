//! Meson's list of its tests.
//!
//! Its introspection leaves out wrappers, expected failures and which tests a call selects, so the
//! log of a real run is read beside it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::Deserialize;

use crate::runner::{PassRule, TestProgram};
use crate::shell::quoted;

/// The exit code with which a test skips itself.
const SKIPPED: i64 = 77;
const LOG: &str = "mutgrade-listing";
/// With these, it does something other than run each test once within its own time limit.
const OTHER_MODES: [&str; 5] = ["--repeat", "--timeout", "-t", "--setup", "--wrap"];

#[derive(Deserialize)]
struct Declared {
    cmd: Vec<String>,
    protocol: String,
    timeout: Option<f64>,
}

#[derive(Deserialize)]
struct Logged {
    name: String,
    command: Vec<String>,
    result: String,
}

/// The build folder that a call of these words names.
pub(in crate::runner) fn folder(words: &[String]) -> Option<&str> {
    let at = words.iter().position(|it| it.starts_with("-C"))?;
    let joined = Some(&words[at][2..]).filter(|it| !it.is_empty());
    joined.or(words.get(at + 1).map(String::as_str))
}

/// What follows the call, so that it prints the declared tests and then the log.
pub(super) fn arguments(words: &[String]) -> String {
    let folder = quoted(folder(words).unwrap_or("."));
    format!(
        "--logbase {LOG} >/dev/null 2>&1 && \
         cat {folder}/meson-info/intro-tests.json {folder}/meson-logs/{LOG}.json"
    )
}

/// `None` unless each test is judged by its own exit code.
pub(super) fn programs(words: &[String], listing: &str) -> Option<Vec<TestProgram>> {
    if words
        .iter()
        .any(|word| OTHER_MODES.iter().any(|it| word.starts_with(it)))
    {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(listing);
    let declared = Vec::<Declared>::deserialize(&mut stream).ok()?;
    let declared = HashMap::<_, _>::from_iter(declared.iter().map(|it| (&it.cmd, it)));
    let mut commands = HashSet::new();
    let program = |logged: serde_json::Result<Logged>| {
        let Logged {
            name,
            command,
            result,
        } = logged.ok()?;
        let test = declared.get(&command)?;
        let is_plain = test.protocol == "exitcode" && matches!(&*result, "OK" | "SKIP");
        // A process is matched to its test by its command.
        (is_plain && !command.is_empty() && commands.insert(command.clone())).then_some(())?;
        let timeout = test.timeout.filter(|it| *it > 0.0);
        let timeout = timeout.and_then(|it| Duration::try_from_secs_f64(it).ok());
        Some(TestProgram {
            name: Some(name),
            argv: command,
            rule: PassRule::by_code(SKIPPED, timeout),
            is_independent: true,
        })
    };
    stream.into_iter().map(program).collect()
}
