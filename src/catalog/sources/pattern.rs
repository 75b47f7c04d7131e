//! Paths and globs as users type them, in flags and in `mutgrade.toml`.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::folders::is_installed;
use crate::error::{Error, Result};

/// A file, a folder or a glob, from the root.
pub(crate) struct Pattern {
    pub text: String,
    /// The part before the first wildcard.
    pub base: PathBuf,
    glob: Option<GlobMatcher>,
}

/// A path as the user typed it, as a path from the root with `/`.
pub(crate) fn from_root(root: &Path, text: &str) -> Result<String> {
    let outside = || {
        let fix = "run mutgrade at the project's root, and give paths inside it";
        Error::usage(format!("{text} is outside the project"), fix)
    };
    let typed = PathBuf::from(text.replace('\\', "/"));
    let path = match typed.is_absolute() {
        true => typed.canonicalize().unwrap_or(typed),
        false => typed,
    };
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let mut parts = Vec::new();
    for part in path.strip_prefix(&root).unwrap_or(&path).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::CurDir => {}
            Component::ParentDir if parts.pop().is_some() => {}
            _ => return Err(outside()),
        }
    }
    Ok(parts.join("/"))
}

impl Pattern {
    pub fn new(root: &Path, typed: &str) -> Result<Self> {
        let text = from_root(root, typed)?;
        let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{']);
        // A path that exists is never a glob, because `[id].ts` is a file's name in some frameworks.
        let (base, glob) = if root.join(&text).symlink_metadata().is_ok() || is_plain(&&*text) {
            (PathBuf::from(&text), None)
        } else {
            let glob = GlobBuilder::new(&text).literal_separator(true).build();
            let glob = glob.map_err(|cause| Error::usage(cause, "correct the glob"))?;
            let base = text.split('/').take_while(is_plain).collect();
            (base, Some(glob.compile_matcher()))
        };
        Ok(Self { text, base, glob })
    }

    pub(super) fn all(root: &Path, texts: &[String]) -> Result<Vec<Self>> {
        texts.iter().map(|text| Self::new(root, text)).collect()
    }

    pub(super) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// Whether it names this path or a folder above it.
    pub(crate) fn covers(&self, path: &str) -> bool {
        let path = Path::new(path);
        match &self.glob {
            Some(glob) => path.ancestors().any(|it| glob.is_match(it)),
            None => path.starts_with(&self.base),
        }
    }

    /// Whether it names any path under `root`, even one that is never mutated.
    pub(super) fn matches_below(&self, root: &Path) -> bool {
        let mut walk = walkdir::WalkDir::new(root.join(&self.base)).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if self.covers(&path.to_string_lossy()) {
                return true;
            } else if entry.file_type().is_dir()
                && (path.ends_with(".git") || is_installed(root, path))
            {
                walk.skip_current_dir();
            }
        }
        false
    }
}

pub(super) fn any_covers(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|it| it.covers(path))
}

/// Like [`any_covers`], for a list that means everything when it is empty.
pub(crate) fn selects(patterns: &[Pattern], path: &str) -> bool {
    patterns.is_empty() || any_covers(patterns, path)
}

/// A function that says whether one of these files, folders and globs names a file.
pub(crate) fn path_filter(root: &Path, paths: &[String]) -> Result<impl Fn(&str) -> bool + use<>> {
    let patterns = Pattern::all(root, paths)?;
    Ok(move |file: &str| any_covers(&patterns, file))
}
