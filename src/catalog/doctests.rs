//! Python's `>>>` examples, which are tests that stand in the sources.

use std::path::Path;

use super::changed::{Base, git};
use crate::config::Config;
use crate::runner;

/// What a project that runs its examples says somewhere, be it in settings, a script or a test.
const RUNNERS: [&str; 2] = ["doctest", "sybil"];

/// Those of the changed source `files` in which an example that may be run has been edited or removed.
pub(crate) fn changed_doctests(
    root: &Path,
    config: &Config,
    base: &Base,
    mut files: Vec<String>,
) -> Vec<String> {
    files.retain(|it| it.ends_with(".py"));
    if !files.is_empty() && !names_a_runner(root, config) {
        files.clear();
    }
    files.retain(|file| {
        let versions = [
            base.read(root, file),
            crate::files::user_file::bytes(root.join(file)).ok(),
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
    let search = ["grep", "-qiIE", "--untracked", &RUNNERS.join("|")];
    // Git is silent when it finds nothing, and not when it fails.
    config.test.iter().chain(&options).any(is_in) || git(root, &search) != Err(String::new())
}

/// Each example with the output that it expects.
fn examples(bytes: &[u8]) -> Vec<String> {
    let (mut all, mut is_open) = (Vec::new(), false);
    for line in String::from_utf8_lossy(bytes).lines().map(str::trim) {
        if line
            .trim_start_matches(['r', '"', '\''])
            .trim_start()
            .starts_with(">>> ")
        {
            all.push(String::new());
            is_open = true;
        }
        let last = ["\"\"\"", "\'\'\'"]
            .iter()
            .find_map(|it| line.strip_suffix(it));
        if let Some(example) = all.last_mut().filter(|_| is_open) {
            example.extend(last.unwrap_or(line).lines().flat_map(|it| [it, "\n"]));
        }
        is_open &= !line.is_empty() && last.is_none();
    }
    all
}
