//! Private places for what tools write outside the project, such as caches in the home folder.
//!
//! A variable such as `HOME` is changed only once the unmutated tests have failed with a write
//! below it refused, because tests can depend on its value. It then names a folder in the sandbox
//! that shows all that the real one holds, by links.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::RefusedWrite;
use super::tree::{Entry, FileSource};

/// Folders that many tools share. What lies directly in one belongs to one tool.
const SHARED: [&str; 5] = [".cache", ".config", ".local", "share", "state"];
/// Past this many entries, a tool's folders stay links unless they were written to.
const MAX_ENTRIES: usize = 5_000;
/// Bounds the tries where each one is refused a new path.
const MAX_WRITES: usize = 20;

/// The refused writes that are to succeed, each in a sandbox's own copy.
#[derive(Clone, Default)]
pub(crate) struct PrivatePlaces(BTreeSet<PathBuf>);

impl PrivatePlaces {
    /// Takes those of `refused` for which a variable can give another place. True if any is new.
    pub fn add(&mut self, refused: &[RefusedWrite]) -> bool {
        let (before, bases) = (self.0.len(), bases());
        let is_movable = |path: &&PathBuf| bases.iter().any(|it| it.holds(path));
        let paths = refused.iter().map(|it| &it.path).filter(is_movable);
        self.0.extend(paths.take(MAX_WRITES - before).cloned());
        self.0.len() > before
    }

    /// Plans the places as folders in `top`, and gives the variables that name them.
    pub(super) fn plan(
        &self,
        top: &Path,
        entries: &mut BTreeMap<PathBuf, Entry>,
    ) -> Vec<(String, PathBuf)> {
        let mut variables = Vec::new();
        for base in bases() {
            let written = Vec::from_iter(self.0.iter().filter(|it| base.holds(it)));
            if !written.is_empty() {
                let private = top.join(&base.variable);
                entries.extend(base.mirror(&private, &written));
                variables.push((base.variable, private));
            }
        }
        variables
    }
}

/// A folder that tools find by a variable.
struct Base {
    variable: String,
    folder: PathBuf,
}

fn bases() -> Vec<Base> {
    let names =
        regex::regex!(r"(?i)^(HOME|XDG_\w+_HOME|(COREPACK|PNPM)_HOME|BUN_INSTALL|\w*CACHE\w*)$");
    let base = |(name, value): (OsString, OsString)| {
        let variable = name.into_string().ok().filter(|it| names.is_match(it))?;
        // The folder itself may be what the tool tried to make.
        let folder = Path::new(&value).canonicalize().unwrap_or(value.into());
        folder.is_absolute().then_some(Base { variable, folder })
    };
    std::env::vars_os().filter_map(base).collect()
}

impl Base {
    /// What is not hidden in the home folder is the user's own, and no tool's.
    fn holds(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(&self.folder);
        inside.is_ok_and(|it| self.variable != "HOME" || it.to_string_lossy().starts_with('.'))
    }

    /// The folder of the tool that writes to `path`.
    fn tools_folder(&self, path: &Path) -> PathBuf {
        let mut folder = self.folder.clone();
        for name in path.strip_prefix(&self.folder).unwrap_or(path) {
            folder.push(name);
            if !SHARED.iter().any(|it| name == *it) {
                break;
            }
        }
        folder
    }

    /// Each file in `written` is a copy, and its tool's folders are real. All else is a link.
    fn mirror(&self, private: &Path, written: &[&PathBuf]) -> BTreeMap<PathBuf, Entry> {
        let tools = Vec::from_iter(written.iter().map(|it| self.tools_folder(it)));
        let mut entries = BTreeMap::from([(private.to_owned(), Entry::folder(0o700))]);
        let mut pending = vec![(self.folder.clone(), private.to_owned())];
        while let Some((folder, copy)) = pending.pop() {
            for child in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let (path, place) = (child.path(), copy.join(child.file_name()));
                let is_written = written.iter().any(|it| it.starts_with(&path));
                let is_near =
                    entries.len() < MAX_ENTRIES && tools.iter().any(|it| path.starts_with(it));
                let entry = match child.metadata() {
                    Ok(found) if found.is_dir() && (is_written || is_near) => {
                        pending.push((path, place.clone()));
                        Entry::folder(0o700)
                    }
                    Ok(found) if found.is_file() && is_written => {
                        Entry::file(FileSource::Copy(path), &found)
                    }
                    _ => Entry::Link(path),
                };
                entries.insert(place, entry);
            }
        }
        entries
    }
}
