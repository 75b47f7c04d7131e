//! The files that a case or the lock names, as every checkout has them.

use std::path::Path;

use crate::catalog::Pattern;
use crate::error::{Error, Result};
use crate::runner;

/// What tools leave in a folder. It differs between checkouts, so no hash may include it.
const LEFTOVERS: [&str; 7] = [
    ".git",
    ".mutgrade",
    ".DS_Store",
    "Thumbs.db",
    "__pycache__",
    ".mypy_cache",
    "node_modules",
];

/// The files that a path or a glob names, from `root` and in order.
pub(super) fn matching(root: &Path, pattern: &Pattern) -> Result<Vec<String>> {
    let mut found = under(root, &pattern.base)?;
    found.retain(|it| pattern.covers(it));
    Ok(found)
}

/// The file at `start`, or those in that folder. Git has no say: ignored cases count too.
pub(super) fn under(root: &Path, start: &Path) -> Result<Vec<String>> {
    let is_leftover = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_backup = name.ends_with('~') || name.ends_with(".swp") || name.starts_with(".#");
        let mut leftovers = LEFTOVERS
            .into_iter()
            .chain(runner::every(|it| it.leftovers));
        entry.depth() > 0 && (is_backup || leftovers.any(|it| it == name))
    };
    let walk = walkdir::WalkDir::new(root.join(start)).follow_links(true);
    let walk = walk.sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|it| !is_leftover(it)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
                found.push(path.to_string_lossy().into_owned());
            }
            Err(cause) if cause.path().is_none_or(Path::exists) => {
                let message = format!("cannot list {}: {cause}", start.display());
                return Err(Error::usage(message, "make it readable, or move it away"));
            }
            _ => {}
        }
    }
    Ok(found)
}
