//! The project's files as they were at a git revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::changed::{Base, EDITED, counted_paths};
use crate::error::Result;

/// Paths are from the project's root.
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
        let ask = |words: &str| {
            let arguments = Vec::from_iter(words.split(' ').chain([&*base.commit, "--"]));
            base.git(root, &arguments)
        };
        let files = ask("ls-tree -r -z --name-only")?;
        let changed = ask(EDITED)?;
        let text = |path: &[u8]| path.to_str_lossy().into_owned();
        Ok(Self {
            root: root.to_owned(),
            files: files.split_str("\0").map(text).collect(),
            changed: counted_paths(&changed).map(text).collect(),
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
