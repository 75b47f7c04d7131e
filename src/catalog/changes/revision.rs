//! The project's files as they were at a git revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::catalog::git::{self, Base};
use crate::error::Result;

/// The files of one revision, by their paths from the project's root.
pub(crate) struct Revision {
    root: PathBuf,
    base: Base,
    files: BTreeSet<String>,
    /// Those of `files` that have been edited or deleted since.
    changed: BTreeSet<String>,
}

impl Revision {
    /// The revision that `--since` means by `name`.
    pub fn find(root: &Path, name: &str) -> Result<Self> {
        let base = Base::find(root, name)?;
        let files = base.run_on(root, "ls-tree -r -z --name-only", &[])?;
        let changed = base.run_on(root, git::EDITED, &[])?;
        Ok(Self {
            root: root.to_owned(),
            files: git::paths(&files).map(git::text).collect(),
            changed: git::numstat_paths(&changed).map(git::text).collect(),
            base,
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub fn is_unchanged(&self, path: &str) -> bool {
        self.has(path) && !self.changed.contains(path)
    }

    pub fn changed_files(&self) -> impl Iterator<Item = &str> {
        self.changed.intersection(&self.files).map(String::as_str)
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.base.read(&self.root, path)
    }
}
