//! Asking the kernel which files changed and which were opened, so that no tree is scanned.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, Event, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use crate::sandbox::os::{ChangeWatcher, Counted, FirstUse, UseWatcher};

fn instance() -> io::Result<OwnedFd> {
    Ok(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?)
}

fn drain(instance: &OwnedFd, mut each: impl FnMut(Event<'_>)) {
    let mut buffer = [MaybeUninit::uninit(); 1 << 14];
    let mut reader = Reader::new(instance, &mut buffer);
    while let Ok(event) = reader.next() {
        each(event);
    }
}

/// Closing an instance blocks for some milliseconds, so another thread does it.
fn close_later(instance: Option<OwnedFd>) {
    // If no thread can be had, the closure is dropped and closes it here.
    let _ = std::thread::Builder::new().spawn(move || drop(instance));
}

pub(super) struct Changes {
    /// Absent once the kernel has refused a watch.
    instance: Option<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
    inodes: HashMap<PathBuf, u64>,
}

impl Changes {
    pub fn new() -> Self {
        Self {
            instance: instance().ok(),
            folders: HashMap::new(),
            inodes: HashMap::new(),
        }
    }
}

impl ChangeWatcher for Changes {
    fn watch(&mut self, folder: &Path) {
        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let flags = writes | names | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        let add = |instance| inotify::add_watch(instance, folder, flags).ok();
        match self.instance.as_ref().and_then(add) {
            Some(watch) => drop(self.folders.insert(watch, folder.to_owned())),
            None => self.instance = None,
        }
        self.inodes
            .extend(inode(folder).map(|it| (folder.to_owned(), it)));
    }

    fn knows(&self, folder: &Path) -> bool {
        inode(folder).is_some_and(|it| self.inodes.get(folder) == Some(&it))
    }

    fn take(&mut self) -> Option<BTreeSet<PathBuf>> {
        let (mut changed, mut complete) = (BTreeSet::new(), true);
        drain(self.instance.as_ref()?, |event| {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                complete = false;
            } else if event.events().contains(ReadFlags::IGNORED) {
                // The folder is gone, and a new one may get its inode's number.
                if let Some(folder) = self.folders.remove(&event.wd()) {
                    self.inodes.remove(&folder);
                }
            } else if let Some(folder) = self.folders.get(&event.wd()) {
                let name = event.file_name().map(|it| OsStr::from_bytes(it.to_bytes()));
                changed.insert(name.map_or_else(|| folder.clone(), |name| folder.join(name)));
            }
        });
        if !complete {
            // A lost event may have been the end of a watch.
            self.instance = None;
        }
        complete.then_some(changed)
    }

    fn forget(&mut self) {
        if let Some(instance) = &self.instance {
            drain(instance, |event| {
                if event.events().contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
            });
        }
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        close_later(self.instance.take());
    }
}

fn inode(path: &Path) -> Option<u64> {
    Some(std::fs::symlink_metadata(path).ok()?.ino())
}

pub(super) fn watch_uses(paths: &[PathBuf], counted: Counted) -> io::Result<UseWatcher> {
    let instance = instance()?;
    // Several paths may lead to one file, which has one watch.
    let mut indices: HashMap<i32, Vec<usize>> = HashMap::new();
    // An empty or a mapped file is read with no access event, so its closing counts too.
    let reads = WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE;
    for (index, path) in paths.iter().enumerate() {
        let events = match counted {
            Counted::AnyOpening => WatchFlags::OPEN,
            Counted::Reading if path.is_dir() => reads,
            Counted::Reading => reads | WatchFlags::MODIFY,
        };
        match inotify::add_watch(&instance, path, events | WatchFlags::ONESHOT) {
            Ok(watch) => indices.entry(watch).or_default().push(index),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    let mut first = vec![FirstUse::None; paths.len()];
    Ok(Box::new(move || {
        let uses = ReadFlags::OPEN | ReadFlags::ACCESS | ReadFlags::CLOSE_NOWRITE;
        drain(&instance, |event| {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                (indices.values().flatten()).for_each(|it| first[*it] = FirstUse::Used);
            }
            for &index in indices.get(&event.wd()).into_iter().flatten() {
                if event.events().intersects(uses) {
                    first[index] = FirstUse::Used;
                } else if first[index] == FirstUse::None {
                    first[index] = FirstUse::Replaced;
                }
            }
        });
        close_later(Some(instance));
        first
    }))
}
