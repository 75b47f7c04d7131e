//! Waits until the project's files are no longer as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use regex::regex;

use crate::catalog::{ignored_from_above, ignores_everything};
use crate::files::walk;
use crate::sandbox::os::{self, ChangeWatcher};
use crate::sandbox::{Cancel, is_own_output};

/// How often the system is asked for changes.
const TICK: Duration = Duration::from_millis(20);
/// How often the files are compared where the system cannot tell, or while changes never pause.
const SCAN_GAP: Duration = Duration::from_secs(1);

/// The time and size of each file, and the time of each folder that packages are installed in.
type Listing = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub(crate) struct Saves<'a> {
    root: &'a Path,
    watcher: Box<dyn ChangeWatcher>,
    listing: Listing,
}

impl<'a> Saves<'a> {
    pub fn new(root: &'a Path) -> Self {
        let mut saves = Self {
            root,
            watcher: os::backend().watch_changes(),
            listing: Listing::new(),
        };
        saves.listing = saves.list();
        saves
    }

    /// The paths that have changed since the last call, from the root. `None` once `stop` is raised.
    pub fn next(&mut self, stop: &Cancel) -> Option<Vec<String>> {
        let mut stirred: Option<Instant> = None;
        while !stop.wait(TICK) {
            let changes = self.watcher.take();
            // One save can be several changes, so they must pause for a tick.
            if changes.is_none_or(|it| !it.is_empty()) {
                if stirred.get_or_insert_with(Instant::now).elapsed() < SCAN_GAP {
                    continue;
                }
            } else if stirred.is_none() {
                continue;
            }
            stirred = None;
            let now = self.list();
            let then = std::mem::replace(&mut self.listing, now);
            let paths = BTreeSet::from_iter(then.keys().chain(self.listing.keys()));
            let changed = paths
                .into_iter()
                .filter(|it| then.get(*it) != self.listing.get(*it));
            let name = |it: &PathBuf| {
                it.strip_prefix(self.root)
                    .unwrap_or(it)
                    .display()
                    .to_string()
            };
            let names = Vec::from_iter(changed.map(name));
            if !names.is_empty() {
                return Some(names);
            }
        }
        None
    }

    /// Watches each folder before it reads it. What git ignores, such as a log, starts no run.
    fn list(&mut self) -> Listing {
        let mut listing = Listing::new();
        let (ignored, heeds_git) = (
            ignored_from_above(self.root),
            !ignores_everything(self.root),
        );
        let is_wanted = {
            let root = self.root.to_owned();
            move |path: &Path| {
                !is_noise(path)
                    && !path.join("pyvenv.cfg").exists()
                    && !path
                        .strip_prefix(&root)
                        .is_ok_and(|it| ignored.contains(it))
            }
        };
        let walk = walk::entries(
            self.root,
            |it| (it.standard_filters(false).git_ignore(heeds_git)).require_git(false),
            move |it| is_wanted(it.path()),
        );
        for entry in walk {
            let path = entry.path();
            let target = entry.path_is_symlink().then(|| path.canonicalize().ok());
            if let Some(folder) = target.flatten().as_deref().and_then(Path::parent) {
                self.watcher.watch(folder);
            }
            let Ok(found) = path.metadata() else {
                continue;
            };
            if found.is_dir() {
                self.watcher.watch(path);
                for folder in install_folders(path) {
                    self.watcher.watch(&folder);
                    let packages = folder.read_dir().into_iter().flatten().flatten();
                    let packages = packages.filter(|it| !is_noise(&it.path()));
                    let newest = packages.filter_map(|it| it.metadata().ok()?.modified().ok());
                    let (count, newest) = newest.fold((0, None), |(count, last), it| {
                        (count + 1, last.max(Some(it)))
                    });
                    listing.insert(folder, (newest, count));
                }
            } else if !is_own_output(&found) {
                listing.insert(path.to_owned(), (found.modified().ok(), found.len()));
            }
        }
        listing
    }
}

/// What editors, git and tools write for themselves, and the packages that are listed apart.
fn is_noise(path: &Path) -> bool {
    let names = regex!(
        r"^(\.git|\.mutgrade.*|node_modules|__pycache__|\.\w*cache|\.vite.*|\.#.*|#.*#|4913|.*(~|\.sw[a-p]))$"
    );
    names.is_match(&path.file_name().unwrap_or_default().to_string_lossy())
}

/// The `node_modules` in `folder`, and the `site-packages` of the environments in it.
fn install_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let environments = entries(folder).filter(|it| it.join("pyvenv.cfg").exists());
    let pythons = environments.flat_map(|it| entries(&it.join("lib")));
    let all = pythons
        .map(|it| it.join("site-packages"))
        .chain([folder.join("node_modules")]);
    all.filter(|it| it.is_dir()).collect()
}
