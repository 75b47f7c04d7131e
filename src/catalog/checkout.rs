//! What tells one checkout of a project from another, on any machine.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changed::{EDITED, counted_paths, git};
use super::discover::ignored_from_above;
use crate::language::{self, paths};
use crate::runner;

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
        let ask = |words: &str| git(root, &Vec::from_iter(words.split(' '))).ok();
        let text = |bytes: &[u8]| bytes.to_str_lossy().into_owned();
        let from_git = || {
            let tracked = ask("ls-files -z").filter(|it| !it.is_empty())?;
            let commit = text(ask("rev-parse --verify --quiet HEAD")?.trim());
            let edited = ask(&format!("{EDITED} {commit} --"))?;
            Some((Some(commit), tracked, edited))
        };
        let (commit, tracked, edited) = from_git().unwrap_or_default();
        let tracked = HashSet::<_>::from_iter(tracked.split_str("\0").map(text));
        let edited = counted_paths(&edited).map(text);
        let untracked = telling_files(root).filter(|it| !tracked.contains(it));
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

fn telling_files(root: &Path) -> impl Iterator<Item = String> {
    let (base, ignored) = (root.to_owned(), ignored_from_above(root));
    let is_made = move |entry: &ignore::DirEntry| {
        let path = entry.path().strip_prefix(&base).unwrap_or(entry.path());
        ignored.contains(path)
            || entry.file_type().is_some_and(|it| it.is_dir())
                && matches!(
                    paths::of_folder(&base, path),
                    Some(paths::Reason::Vendored | paths::Reason::Generated)
                )
    };
    let mut walk = ignore::WalkBuilder::new(root);
    // Only what is in the repository may decide, and no setting of one machine's.
    walk.parents(false).git_global(false).git_exclude(false);
    let walk = walk.require_git(false).filter_entry(move |it| !is_made(it));
    walk.build().flatten().filter_map(move |entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let tells = language::for_path(path).is_some()
            || paths::is_test(path)
            || (SETTINGS.into_iter().chain(runner::every(|it| it.settings)))
                .any(|it| entry.file_name() == it);
        (tells && entry.path().is_file()).then(|| path.to_string_lossy().into_owned())
    })
}

impl super::ChangedFile {
    /// Whether it is one of mutgrade's reports, which no test needs.
    pub(crate) fn is_report(&self, root: &Path) -> bool {
        let path = root.join(&self.path);
        self.is_new && path.is_file() && is_report(&path)
    }
}

fn is_report(path: &Path) -> bool {
    let mut start = [0; REPORT_START.len()];
    let read = crate::files::user_file::open(path).and_then(|mut it| it.read_exact(&mut start));
    read.is_ok() && start == REPORT_START
}

fn digest(path: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    let file = path.is_file().then(|| std::fs::File::open(path));
    match file.map(|it| hasher.update_reader(it?).map(drop)) {
        Some(Ok(())) => hasher.finalize().to_hex()[..16].into(),
        _ => "none".into(),
    }
}
