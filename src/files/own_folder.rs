//! `.mutgrade`, the only part of the user's tree that mutgrade writes unasked.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) const FOLDER: &str = ".mutgrade";
/// How the name of a file begins until it is whole.
pub(crate) const DRAFT: &str = ".mutgrade-draft-";
pub(crate) const REPORT: &str = ".mutgrade/report.json";

/// Makes a folder in it, and gives its path from the root.
pub(crate) fn create(root: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = Path::new(FOLDER).join(name);
    std::fs::create_dir_all(root.join(&folder))?;
    hide_from_git(root);
    Ok(folder)
}

pub(crate) fn hide_from_git(root: &Path) {
    let ignore = root.join(FOLDER).join(".gitignore");
    if root.join(FOLDER).is_dir() && ignore.symlink_metadata().is_err() {
        // Without it the folder only shows in `git status`.
        let _ = std::fs::write(ignore, "*\n");
    }
}
