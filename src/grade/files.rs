//! Paths inside the project, and hashes that are the same in every checkout.

use std::path::Path;

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use crate::catalog::Pattern;
use crate::error::{Error, Result};
use crate::runner;
use crate::text::lines::without_bom;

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

/// SHA-256 in hex. Text, which has no NUL, is taken without a BOM and with LF for CRLF.
pub(super) fn digest(bytes: &[u8]) -> String {
    let hash = match bytes.contains(&0) {
        true => Sha256::digest(bytes),
        false => Sha256::digest(without_bom(bytes).replace("\r\n", "\n")),
    };
    hash.iter().map(|it| format!("{it:02x}")).collect()
}

/// `text` as a path from the root, with no `.` in it. The error says why it cannot be one.
pub(super) fn inside(text: &str) -> Result<String, String> {
    let parts: Vec<_> = text
        .split('/')
        .filter(|it| !["", "."].contains(it))
        .collect();
    let has_drive = matches!(text.as_bytes(), [_, b':', b'/', ..]);
    if text.contains(char::is_control) || text.contains(char::REPLACEMENT_CHARACTER) {
        Err(format!(
            "the path {text:?} has a control character or is not UTF-8"
        ))
    } else if text.starts_with('/') || has_drive || parts.contains(&"..") {
        Err(format!(
            "{text} leaves the project: give a path from its root, without `..`"
        ))
    } else if parts.is_empty() {
        Err(format!("`{text}` names no file"))
    } else if text.len() > 1024 || parts.iter().any(|it| it.len() > 255) {
        Err("the path is longer than 1024 bytes, or a name in it than 255".into())
    } else {
        Ok(parts.join("/"))
    }
}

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
