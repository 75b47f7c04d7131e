//! Python's `>>>` examples, which are tests that stand in the sources.

use std::path::Path;

use crate::catalog::git::{self, Base};
use crate::config::Config;
use crate::files::user_file;
use crate::language::Runtime;
use crate::runner;

/// A project that runs its examples has one of these words in its settings, a script or a test.
const RUNNERS: [&str; 2] = ["doctest", "sybil"];

/// Those of the changed source `files` in which an example that may be run has been edited or removed.
pub(crate) fn changed_doctests(
    root: &Path,
    config: &Config,
    base: &Base,
    mut files: Vec<String>,
) -> Vec<String> {
    files.retain(|it| Runtime::Python.runs(it));
    if !files.is_empty() && !names_a_runner(root, config) {
        files.clear();
    }
    files.retain(|file| {
        let versions = [
            base.read(root, file),
            user_file::bytes(root.join(file)).ok(),
        ];
        let [then, now] = versions.map(|it| examples(&it.unwrap_or_default()));
        let mut now = now.iter();
        !then.iter().all(|old| now.any(|it| it == old))
    });
    files
}

fn names_a_runner(root: &Path, config: &Config) -> bool {
    let options = Vec::from_iter(runner::every(|it| it.option_variables).flat_map(std::env::var));
    let is_in = |line: &String| RUNNERS.iter().any(|it| line.contains(it));
    let search = || git::run(root, "grep -qiIE --untracked", &[&RUNNERS.join("|")]);
    // Git prints no error when it only finds nothing. After any other failure, the answer is yes.
    config.test.iter().chain(&options).any(is_in) || search() != Err(String::new())
}

/// Each example with the output that it expects.
fn examples(bytes: &[u8]) -> Vec<String> {
    let (mut all, mut is_open) = (Vec::new(), false);
    for line in String::from_utf8_lossy(bytes).lines().map(str::trim) {
        let unquoted = line.trim_start_matches(['r', '"', '\'']);
        if unquoted.trim_start().starts_with(">>> ") {
            all.push(String::new());
            is_open = true;
        }
        let last = line.strip_suffix(r#"""""#).or(line.strip_suffix("'''"));
        if let Some(example) = all.last_mut().filter(|_| is_open) {
            example.extend(last.unwrap_or(line).lines().flat_map(|it| [it, "\n"]));
        }
        is_open &= !line.is_empty() && last.is_none();
    }
    all
}
