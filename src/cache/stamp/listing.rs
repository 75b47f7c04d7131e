//! The files of one place outside the sandboxes, with what the file system says of each.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::files::walk;
use crate::runner;
use crate::sandbox::{Cancel, is_own_output, os};

/// The most files that one place may have.
const MAX_ENTRIES: usize = 500_000;
/// What tools write as they run.
const CACHES: [&str; 8] = [
    ".git",
    ".mutgrade",
    "__pycache__",
    ".mypy_cache",
    ".ruff_cache",
    ".cache",
    ".vite",
    ".vite-temp",
];
fn caches() -> impl Iterator<Item = &'static str> {
    CACHES.into_iter().chain(runner::every(|it| it.leftovers))
}

/// The records of pnpm and uv, which hold the time of the install or a digest of it.
pub(super) const INSTALL_RECORDS: [&str; 5] = [
    ".modules.yaml",
    ".pnpm-workspace-state.json",
    ".pnpm-workspace-state-v1.json",
    "uv_cache.json",
    "RECORD",
];

pub(super) type Entry = (PathBuf, Metadata);

/// A file, or a folder with all that is in it.
pub(super) struct Listing {
    pub place: PathBuf,
    /// It is the repository around the project, without what git ignores.
    pub is_repository: bool,
    pub entries: Vec<Entry>,
}

impl Listing {
    /// `root` is the project, which is left out.
    pub fn of(place: &Path, is_repository: bool, root: &Path, cancel: &Cancel) -> Result<Self> {
        let (left_out, top) = ([root.to_owned(), os::temp_dir()], place.to_owned());
        let counts = move |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            let is_unread = caches().chain(INSTALL_RECORDS).any(|it| name == it);
            let is_unused = name == "site-packages" && is_system_package(&top, path);
            !is_unread && !is_unused && left_out.iter().all(|it| it.as_os_str() != path.as_os_str())
        };
        let entries = match is_repository {
            true => unignored(place, counts, cancel),
            false => whole(place, &counts, cancel),
        };
        cancel.check()?;
        if entries.len() > MAX_ENTRIES {
            let message = format!("{} has over {MAX_ENTRIES} files", place.display());
            return Err(Error::cannot_judge(message, ""));
        }
        Ok(Self {
            place: place.to_owned(),
            is_repository,
            entries,
        })
    }

    pub fn links(&self) -> impl Iterator<Item = PathBuf> {
        let links = self.entries.iter().filter(|it| it.1.is_symlink());
        links.map(|it| it.0.clone())
    }

    /// The files that were written since `time`, even if that was undone, and the folders in which
    /// one came or went.
    pub fn touched_since(&self, time: SystemTime) -> impl Iterator<Item = &Entry> {
        let has_new_cache = move |folder: &Path| {
            let mut caches = caches().flat_map(|it| folder.join(it).metadata());
            caches.any(|it| it.created().is_ok_and(|it| it >= time))
        };
        self.entries.iter().filter(move |(path, found)| {
            is_touched(found, time) && !(found.is_dir() && has_new_cache(path))
        })
    }
}

/// Whether it is in a folder that tools write as they run. Tests may keep downloads in `.cache`.
pub(super) fn is_cache(path: &Path) -> bool {
    let mut names = path.iter().filter(|it| *it != ".cache");
    names.any(|name| caches().any(|it| name == it))
}

/// This goes by the change time, which no program can put back. A time in the future is from
/// another machine's clock.
pub(super) fn is_touched(found: &Metadata, since: SystemTime) -> bool {
    let nanoseconds = Duration::from_nanos(found.ctime_nsec().unsigned_abs());
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs());
    changed + nanoseconds >= since && changed <= SystemTime::now()
}

/// Whether `place` is Python's own library and `path` is among the system's packages in it. A
/// virtual environment does not use those.
pub(super) fn is_system_package(place: &Path, path: &Path) -> bool {
    let first = path
        .strip_prefix(place)
        .ok()
        .and_then(|it| it.iter().next());
    first.is_some_and(|it| it == "site-packages") && place.join("os.py").exists()
}

fn unignored(
    place: &Path,
    counts: impl Fn(&Path) -> bool + Send + Sync + 'static,
    cancel: &Cancel,
) -> Vec<Entry> {
    let keep = move |it: &ignore::DirEntry| counts(it.path());
    let entries = walk::entries(
        place,
        |it| it.standard_filters(false).git_ignore(true),
        keep,
    );
    let entries = entries.take(MAX_ENTRIES + 1);
    let entries = entries.take_while(|it| !it.path().is_dir() || cancel.check().is_ok());
    let entries = entries.filter_map(|it| Some((it.path().to_owned(), it.metadata().ok()?)));
    entries.filter(|it| !is_own_output(&it.1)).collect()
}

/// Each level of folders is listed in parallel.
fn whole(place: &Path, counts: &(impl Fn(&Path) -> bool + Sync), cancel: &Cancel) -> Vec<Entry> {
    let top = fs::symlink_metadata(place).map(|it| (place.to_owned(), it));
    let (mut entries, mut listed) = (Vec::from_iter(top), 0);
    while listed < entries.len() && entries.len() <= MAX_ENTRIES {
        let folders = entries[listed..].par_iter();
        let folders = folders.filter(|it| it.1.is_dir() && cancel.check().is_ok());
        let children = folders.flat_map_iter(|(folder, _)| {
            let children = fs::read_dir(folder).into_iter().flatten().flatten();
            let children = children.filter_map(|it| Some((it.path(), it.metadata().ok()?)));
            children.filter(|it| counts(&it.0))
        });
        let children: Vec<_> = children.collect();
        listed = entries.len();
        entries.extend(children);
    }
    entries
}
