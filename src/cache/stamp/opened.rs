//! The files and folders that the baseline was seen to open, and that the stamp does not cover.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files::{self, FileDigests};
use super::{Parts, RunInputs, listing, outside};
use crate::cache::digest::{Digest, digest};
use crate::sandbox::is_own_output;

/// These differ for each machine or container, and so would keep any verdict from being reused.
const IDENTITY: [&str; 5] = [
    "/etc/hostname",
    "/etc/hosts",
    "/etc/machine-id",
    "/etc/resolv.conf",
    "/run",
];

/// Those of the paths that were `opened` which are inputs, outside the project and all `stamped` places.
pub(super) fn inputs(
    given: RunInputs,
    opened: &BTreeSet<PathBuf>,
    stamped: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let is_input = outside::input_filter(given);
    // The folders around the project and its sandboxes change with each run.
    let is_known = |path: &Path| {
        path.starts_with(given.root)
            || !outside::is_listable(given.root, path)
            || IDENTITY.iter().any(|it| path.starts_with(it))
    };
    let is_stamped = |real: &Path| {
        let mut places = real.ancestors().filter(|it| stamped.contains(*it));
        places.any(|it| !listing::is_system_package(it, real))
    };
    let counts = |path: &&PathBuf| {
        let real = &path.canonicalize().unwrap_or(path.to_path_buf());
        let is_data = |it: fs::Metadata| it.is_dir() || it.is_file() && !is_own_output(&it);
        // A link to a stamped file counts, since it may be turned to another.
        let is_covered = is_known(path) || is_known(real) || *path == real && is_stamped(real);
        !is_covered
            && !listing::is_cache(real)
            && is_input(real)
            && fs::metadata(real).ok().is_none_or(is_data)
    };
    opened.iter().filter(counts).cloned().collect()
}

/// The state of each, by its path. That a file is missing is a state too.
pub(in crate::cache) fn states<'a>(
    paths: impl Iterator<Item = &'a Path>,
    files: &FileDigests,
) -> Parts {
    let state = |path: &Path| match fs::metadata(path) {
        Ok(found) if found.is_dir() => names_in(path),
        Ok(found) if outside::is_new_machine() => files.digest(path, &found).unwrap_or_default(),
        Ok(found) => files::times(&found),
        Err(_) => Digest::new(),
    };
    let named = |path: &Path| (path.to_string_lossy().into_owned(), state(path));
    paths.map(named).collect()
}

fn names_in(folder: &Path) -> Digest {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.map(|it| PathBuf::from(it.file_name()));
    let names = BTreeSet::from_iter(names.filter(|it| !listing::is_cache(it)));
    digest(names.iter().map(|it| it.as_os_str().as_encoded_bytes()))
}

pub(super) fn is_touched(path: &Path, since: SystemTime) -> bool {
    fs::metadata(path).is_ok_and(|it| listing::is_touched(&it, since))
}
