//! Python's `>>>` examples, which are tests that stand in sources and documents.

use std::path::Path;

use super::changed::{Base, changed_files, git};
use crate::config::Config;
use crate::error::Result;
use crate::language;

/// What a project that runs its examples says somewhere, be it in settings, a script or a test.
const RUNNERS: [&str; 2] = ["doctest", "sybil"];

/// The files in which an example that may be run has been edited or removed since `base`.
pub(crate) fn changed_doctests(root: &Path, config: &Config, base: &Base) -> Result<Vec<String>> {
    let mut files = changed_files(root, base)?;
    files.retain(|it| language::for_path(Path::new(it)).is_none_or(|it| it.name == "python"));
    if !files.is_empty() && !names_a_runner(root, config) {
        // pytest runs these unasked.
        let is_default = |name: &str| name.starts_with("test") && name.ends_with(".txt");
        files.retain(|it| it.rsplit('/').next().is_some_and(is_default));
    }
    files.retain(|file| {
        let versions = [base.read(root, file), std::fs::read(root.join(file)).ok()];
        let [then, now] = versions.map(|it| examples(&it.unwrap_or_default()));
        let mut now = now.iter();
        !then.iter().all(|old| now.any(|it| it == old))
    });
    Ok(files)
}

fn names_a_runner(root: &Path, config: &Config) -> bool {
    let options = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
    let is_in = |line: &String| RUNNERS.iter().any(|it| line.contains(it));
    let search = ["grep", "-qiIE", "--untracked", &RUNNERS.join("|")];
    // Git is silent when it finds nothing, and not when it fails.
    config.test.iter().chain([&options]).any(is_in) || git(root, &search) != Err(String::new())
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
