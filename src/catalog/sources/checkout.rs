//! What tells one checkout of a project from another, on any machine.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::walk::{folder_reason, ignored_from_above};
use crate::catalog::git;
use crate::files::{user_file, walk::entries};
use crate::language::paths::{self, SkipReason};
use crate::{language, runner};

/// Files that are neither code nor tests, and say how the tests run. Each runner has more.
const SETTINGS: [&str; 7] = [
    crate::config::FILE_NAME,
    "CMakeLists.txt",
    "Makefile",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
];
const REPORT_START: &[u8] = b"{\n  \"schema\": \"mutgrade-";

/// The state of the project's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Checkout {
    /// Git's `HEAD`. Absent if git tracks none of the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// A digest of each file that differs from the commit. Of untracked files, only code, tests
    /// and their settings count, since a job leaves logs and reports about.
    pub files: BTreeMap<String, String>,
}

impl Checkout {
    pub fn of(root: &Path) -> Self {
        let from_git = || {
            let tracked = git::run(root, "ls-files -z", &[]).ok();
            let (tracked, commit) = (tracked.filter(|it| !it.is_empty())?, git::head(root)?);
            let edited = git::run(root, git::EDITED, &[&commit, "--"]).ok()?;
            Some((Some(commit), tracked, edited))
        };
        let (commit, tracked, edited) = from_git().unwrap_or_default();
        let tracked = HashSet::<_>::from_iter(git::paths(&tracked).map(git::text));
        let edited = git::numstat_paths(&edited).map(git::text);
        let untracked = code_and_settings(root).filter(|it| !tracked.contains(it));
        let untracked = untracked.filter(|it| !is_report(&root.join(it)));
        let files = BTreeSet::from_iter(edited.chain(untracked)).into_par_iter();
        let with_digest = |file: String| {
            let digest = digest(&root.join(&file));
            (file, digest)
        };
        Self {
            commit,
            files: files.map(with_digest).collect(),
        }
    }
}

/// The files whose content can change a result: code, tests, and the settings of the tests.
fn code_and_settings(root: &Path) -> impl Iterator<Item = String> {
    let (top, ignored) = (root.to_owned(), ignored_from_above(root));
    let keep = move |entry: &ignore::DirEntry| {
        let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let reason = folder_reason(&top, entry);
        !ignored.contains(path)
            && !matches!(reason, Some(SkipReason::Vendored | SkipReason::Generated))
    };
    // Only what is in the repository may decide, and no setting of one machine.
    let walk = entries(
        root,
        |it| {
            it.parents(false)
                .git_global(false)
                .git_exclude(false)
                .require_git(false)
        },
        keep,
    );
    walk.filter_map(move |entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let mut settings = SETTINGS.into_iter().chain(runner::every(|it| it.settings));
        let counts = language::for_path(path).is_some()
            || paths::is_test(path)
            || settings.any(|it| entry.file_name() == it);
        (counts && entry.path().is_file()).then(|| path.to_string_lossy().into_owned())
    })
}

/// Whether mutgrade wrote this file as a report.
pub fn is_report(path: &Path) -> bool {
    user_file::head(path, REPORT_START.len() as u64) == REPORT_START
}

fn digest(path: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    let file = path.is_file().then(|| std::fs::File::open(path));
    match file.map(|it| hasher.update_reader(it?).map(drop)) {
        Some(Ok(())) => hasher.finalize().to_hex()[..16].into(),
        _ => "none".into(),
    }
}
