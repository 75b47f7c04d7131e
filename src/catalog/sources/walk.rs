//! Walks the project's folders.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use bstr::ByteSlice;
use ignore::DirEntry;

use super::folders::is_linked;
use crate::catalog::git;
use crate::error::{Error, Result};
use crate::files::user_file;
use crate::files::walk::entries;
use crate::language;
use crate::language::paths::{self, SkipReason};

/// Source files, and folders that were not entered, each with any reason to skip it. The path of a
/// folder ends in `/`.
pub(super) type Found = BTreeMap<String, Option<SkipReason>>;

pub(super) enum Start<'a> {
    /// The walk heeds `.gitignore`, and goes only toward these paths if there are any.
    Root(Vec<PathBuf>),
    /// The user named this path, so it is walked even if git ignores it.
    Named(&'a Path),
    /// A folder of tests, which [`Start::Root`] does not enter.
    Tests(&'a Path),
}

pub(super) fn source_files(root: &Path, start: Start) -> Result<Found> {
    let is_tests = matches!(start, Start::Tests(_));
    let (base, heeds_git, toward) = match start {
        Start::Root(toward) => (Path::new(""), !ignores_everything(root), toward),
        Start::Named(base) => (base, false, Vec::new()),
        Start::Tests(base) => (base, true, Vec::new()),
    };
    if is_linked(root, base) {
        return Ok([(base.to_string_lossy().into(), Some(SkipReason::Symlink))].into());
    }
    let (top, (skip, skipped)) = (root.to_owned(), mpsc::channel());
    let ignored = (heeds_git && !is_tests).then(|| ignored_from_above(root));
    let keep = move |entry: &DirEntry| {
        let path = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        let is_off_route = !toward.is_empty() && !toward.iter().any(|it| overlap(it, path));
        if is_off_route || ignored.as_ref().is_some_and(|it| it.contains(path)) {
            return false;
        }
        let reason = folder_reason(&top, entry);
        if reason.is_some() {
            let _ = skip.send((format!("{}/", path.display()), reason));
        }
        reason.is_none()
    };
    let start = root.join(base);
    // Only the repository's own ignore files count, so that every checkout gives the same catalog.
    let walk = entries(
        &start,
        |it| {
            it.standard_filters(false)
                .hidden(true)
                .git_ignore(heeds_git)
                .require_git(false)
        },
        keep,
    );
    let mut found = Found::new();
    for entry in walk {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        if let Some(kind) = entry.file_type()
            && (kind.is_file() || kind.is_symlink())
            && language::for_path(path).is_some()
        {
            let message = || format!("the name of {} is not UTF-8", path.display());
            let name = match path.to_str() {
                Some(name) => name,
                None if is_tests => continue,
                None => return Err(Error::usage(message(), "rename the file")),
            };
            let reason = kind.is_symlink().then_some(SkipReason::Symlink);
            found.insert(name.into(), reason);
        } else if entry.file_type().is_some_and(|it| it.is_file()) && paths::is_other_language(path)
        {
            found.insert(
                path.to_string_lossy().into(),
                Some(SkipReason::OtherLanguage),
            );
        }
    }
    found.extend(skipped.try_iter());
    Ok(found)
}

/// Whether the `.gitignore` at the top hides every file, and so says nothing of which are sources.
/// Some release archives have one.
pub(crate) fn ignores_everything(root: &Path) -> bool {
    let text = user_file::read(root, Path::new(".gitignore")).unwrap_or_default();
    let lines = || text.lines().map(str::trim_end);
    let is_exception = |line: &str| line.starts_with('!') && !line.ends_with(".gitignore");
    lines().any(|it| matches!(it, "*" | "/*" | "**")) && !lines().any(is_exception)
}

/// Why this entry holds nothing to mutate, if it is a folder.
pub(super) fn folder_reason(root: &Path, entry: &DirEntry) -> Option<SkipReason> {
    entry.file_type().filter(|it| it.is_dir())?;
    paths::of_folder(root, entry.path().strip_prefix(root).ok()?)
}

/// Whether one of the paths lies in the other.
pub(super) fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// What git ignores in a project that is a subfolder of its repository, where the `.gitignore`
/// files above it count too. They do not apply to a tracked file.
pub(crate) fn ignored_from_above(root: &Path) -> HashSet<PathBuf> {
    let real = root.canonicalize().unwrap_or_default();
    let Some(1..) = real.ancestors().position(|it| it.join(".git").exists()) else {
        return HashSet::new();
    };
    let command = "ls-files -z --others --ignored --directory --exclude-per-directory=.gitignore";
    let listed = git::run(root, command, &[]).unwrap_or_default();
    let paths = HashSet::from_iter(git::paths(&listed).map(|it| it.to_path_lossy().into()));
    // A project that is ignored as a whole is not part of that repository.
    match paths.contains(Path::new(".")) {
        true => HashSet::new(),
        false => paths,
    }
}

/// All of the project's files, in order. Generated tests are often ignored by git, so only
/// installed packages and caches are left out.
pub(crate) fn project_files(root: &Path) -> Vec<String> {
    let is_foreign = |entry: &walkdir::DirEntry| {
        let names = [".git", ".mutgrade", "node_modules", "__pycache__"];
        names.iter().any(|it| entry.file_name() == *it)
            || entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists()
    };
    let walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    let own = walk.filter_entry(|it| !is_foreign(it)).flatten();
    let files = own.map(|it| it.into_path()).filter(|it| it.is_file());
    let name = |it: PathBuf| Some(it.strip_prefix(root).ok()?.to_str()?.to_owned());
    let mut names = Vec::from_iter(files.filter_map(name));
    names.sort();
    names
}
