//! The files that were added, changed or removed since a revision.

use std::collections::{HashMap, HashSet};
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use crate::catalog::Overlay;
use crate::catalog::git::{self, Base, UNTRACKED};
use crate::catalog::sources::checkout::is_report;
use crate::catalog::sources::folders::{has_own_folder, is_installed};
use crate::error::Result;
use crate::files::own_folder;
use crate::language::paths::{self, SkipReason};

const DIFF: &str = "-c diff.autoRefreshIndex=false -c diff.relative=false diff -z --no-renames \
    --no-ext-diff --no-textconv --ignore-cr-at-eol --ignore-submodules=untracked";
/// The extensions of what a compiler leaves beside the sources.
const COMPILED: [&str; 4] = ["o", "d", "gch", "pch"];

/// A file of the repository that differs from a revision.
pub(crate) struct ChangedFile {
    /// From the project's root, and so starting with `..` if the file is outside the project.
    pub path: PathBuf,
    pub is_new: bool,
    pub is_gone: bool,
}

impl ChangedFile {
    /// Its path, if it is in the project.
    pub(crate) fn name(&self) -> Option<&str> {
        self.path.to_str().filter(|_| !self.path.starts_with(".."))
    }

    /// Whether it is one of mutgrade's reports, which no test needs.
    pub(crate) fn is_report(&self, root: &Path) -> bool {
        let path = root.join(&self.path);
        self.is_new && path.is_file() && is_report(&path)
    }
}

/// The files that differ from `base`, anywhere in the repository. What an installer or a build has
/// left untracked does not count.
pub(crate) fn changed_files(root: &Path, base: &Base) -> Result<Vec<ChangedFile>> {
    let edited = base.run_on(root, &format!("{DIFF} --numstat"), &[])?;
    let added = base.run_on(root, &format!("{DIFF} --name-only --diff-filter=A"), &[])?;
    let added = HashSet::<_>::from_iter(git::paths(&added));
    let untracked = base.run(root, UNTRACKED, &["--full-name", ":/"])?;
    let project = PathBuf::from(git::place_in_repository(root));
    let file = |from_top: &[u8], is_new| {
        let path = relative(&from_top.to_path_lossy(), &project);
        let is_gone = root.join(&path).symlink_metadata().is_err();
        ChangedFile {
            path,
            is_new,
            is_gone,
        }
    };
    let mut known = HashMap::new();
    let mut is_output = |folder: &Path| {
        let entry = known.entry(folder.to_owned());
        *entry.or_insert_with(|| is_output_folder(root, folder))
    };
    let is_compiled = |path: &Path| {
        COMPILED
            .iter()
            .any(|it| path.extension() == Some(it.as_ref()))
    };
    let mut files =
        Vec::from_iter(git::numstat_paths(&edited).map(|it| file(it, added.contains(it))));
    let untracked = git::paths(&untracked).map(|it| file(it, true));
    files.extend(
        untracked.filter(|it| !is_compiled(&it.path) && !it.path.ancestors().any(&mut is_output)),
    );
    files.retain(|file| {
        !(file.path.iter()).any(|it| it == "__pycache__" || it == own_folder::FOLDER)
    });
    Ok(files)
}

fn is_output_folder(root: &Path, folder: &Path) -> bool {
    is_installed(root, folder)
        || paths::of_folder(root, folder) == Some(SkipReason::Generated)
            && root.join(folder).is_dir()
}

/// The way from `folder` to `path`, which both start at the top of the repository.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = zip(path, folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(path.iter().skip(shared)).collect()
}

/// Those of `changed` that are tests, their helpers or their data, as they were at `base`.
pub(crate) fn changed_tests(root: &Path, base: &Base, changed: &[ChangedFile]) -> Overlay {
    let with_old = |file: &ChangedFile| {
        let (name, path) = (file.name()?, &file.path);
        let is_test = paths::is_test_in(root, path)
            && !name.ends_with(".md")
            && has_own_folder(root, path)
            && !root.join(path).is_dir();
        let old = || (!file.is_new).then(|| base.read(root, name)).flatten();
        is_test.then(|| (name.to_owned(), old().map(Arc::from)))
    };
    changed.iter().filter_map(with_old).collect()
}
