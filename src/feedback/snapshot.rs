//! What a project's own files hold at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::config;
use crate::files::walk;
use crate::language::{self, paths};

/// Folders that only tools write.
const UNSEEN: [&str; 4] = [".git", ".mutgrade", "node_modules", "__pycache__"];

#[derive(Debug, PartialEq)]
pub(super) enum FileState {
    File(blake3::Hash),
    Link(PathBuf),
    /// A pipe, a socket, or a file that cannot be read.
    Other,
}

/// By path from the root. What `.gitignore` names and virtual environments are left out.
pub(super) struct Snapshot(BTreeMap<String, FileState>);

impl Snapshot {
    pub fn of_all(root: &Path) -> Self {
        Self::of(root, |_| true)
    }

    /// Only sources, tests and `mutgrade.toml`.
    pub fn of_code(root: &Path) -> Self {
        Self::of(root, |path| {
            language::for_path(path).is_some() || paths::is_test(path) || path == config::FILE_NAME
        })
    }

    fn of(root: &Path, wanted: impl Fn(&Path) -> bool) -> Self {
        let is_own = |it: &ignore::DirEntry| {
            !UNSEEN.iter().any(|name| it.file_name() == *name)
                && !it.path().join("pyvenv.cfg").exists()
        };
        let entries = walk::entries(
            root,
            |it| {
                it.standard_filters(false)
                    .git_ignore(true)
                    .require_git(false)
            },
            is_own,
        );
        let states = entries.filter_map(|entry| {
            let (path, kind) = (entry.path().strip_prefix(root).ok()?, entry.file_type()?);
            (!kind.is_dir() && wanted(path))
                .then(|| (path.to_string_lossy().into(), state(entry.path(), kind)))
        });
        Self(states.collect())
    }

    pub fn get(&self, path: &str) -> Option<&FileState> {
        self.0.get(path)
    }

    /// The paths that are new, gone or different.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> BTreeSet<&'a str> {
        let paths = self.0.keys().chain(earlier.0.keys()).map(String::as_str);
        paths.filter(|it| self.get(it) != earlier.get(it)).collect()
    }

    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, state) in &self.0 {
            hasher.update(format!("{path:?} {state:?}\n").as_bytes());
        }
        hasher.finalize().to_hex()[..32].into()
    }
}

fn state(path: &Path, kind: fs::FileType) -> FileState {
    let hash = || {
        Ok(blake3::Hasher::new()
            .update_reader(File::open(path)?)?
            .finalize())
    };
    match kind.is_file() {
        true => hash().map(FileState::File),
        false => fs::read_link(path).map(FileState::Link),
    }
    .unwrap_or(FileState::Other)
}
