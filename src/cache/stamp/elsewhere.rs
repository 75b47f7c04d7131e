//! The files that the baseline was seen to open, where no clue had led the stamp.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files::{self, Files};
use super::{Parts, Subject, listing, outside};
use crate::cache::digest::Digest;
use crate::sandbox::{is_own_output, system};

/// These name one machine or container, as the variables do that name a job.
const IDENTITY: [&str; 5] = [
    "/etc/hostname",
    "/etc/hosts",
    "/etc/machine-id",
    "/etc/resolv.conf",
    "/run",
];

/// Those of the paths that were `opened` which are inputs, outside the project and all `stamped` places.
pub(super) fn inputs(
    subject: Subject,
    opened: &BTreeSet<PathBuf>,
    stamped: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let (is_input, temp) = (outside::reading_filter(subject), system::temp_dir());
    let temp = temp.canonicalize().unwrap_or(temp);
    let is_known = |path: &Path| {
        let first = path
            .strip_prefix(&temp)
            .ok()
            .and_then(|it| it.iter().next());
        first.is_some_and(|it| it.as_encoded_bytes().starts_with(b"mutgrade-"))
            || path.starts_with(subject.root)
            || system::is_kernels(path)
            || IDENTITY.iter().any(|it| path.starts_with(it))
    };
    let is_stamped = |real: &Path| {
        let mut places = real.ancestors().filter(|it| stamped.contains(*it));
        places.any(|it| !listing::is_apart(it, real))
    };
    let input = |path: &PathBuf| {
        let real = path.canonicalize().ok();
        // A link may be turned to another file, but one in a sandbox will be gone.
        let own = match &real {
            Some(real) if is_known(path) && !system::is_kernels(path) => real,
            _ => path,
        };
        let real = real.as_ref().unwrap_or(path);
        let counts = !is_known(own)
            && !is_known(real)
            && !(own == real && is_stamped(real))
            && !listing::is_cache(real)
            && is_input(real)
            && !fs::metadata(real).is_ok_and(|it| !it.is_file() || is_own_output(&it));
        counts.then(|| own.clone())
    };
    opened.iter().filter_map(input).collect()
}

/// The state of each, by its path. That a file is missing is a state too.
pub(in crate::cache) fn states<'a>(paths: impl Iterator<Item = &'a Path>, files: &Files) -> Parts {
    let state = |path: &Path| match fs::metadata(path) {
        Ok(found) if outside::is_new_machine() => files.digest(path, &found).unwrap_or_default(),
        Ok(found) => files::times(&found),
        Err(_) => Digest::new(),
    };
    let named = |path: &Path| (path.to_string_lossy().into_owned(), state(path));
    paths.map(named).collect()
}

pub(super) fn is_touched(path: &Path, since: SystemTime) -> bool {
    fs::metadata(path).is_ok_and(|it| listing::is_touched(&it, since))
}
