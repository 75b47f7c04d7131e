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

/// Closing an instance waits some milliseconds on the kernel, which a run need not share in.
fn close_later(instance: Option<OwnedFd>) {
    // If no thread can be had, the closure is dropped and closes it here.
    let _ = std::thread::Builder::new().spawn(move || drop(instance));
}

/// The paths that changed in some folders.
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

    pub fn watch(&mut self, folder: &Path) {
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

    /// Whether `folder` is the very one that was watched, and not another in its place.
    pub fn knows(&self, folder: &Path) -> bool {
        inode(folder).is_some_and(|it| self.inodes.get(folder) == Some(&it))
    }

    /// What changed since the last call. `None` if the kernel could not keep count.
    pub fn take(&mut self) -> Option<BTreeSet<PathBuf>> {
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

    /// Drops the record of changes that mutgrade itself has just made.
    pub fn forget(&mut self) {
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

/// Which of some files get opened, by any process.
pub(crate) struct Openings<Label> {
    instance: OwnedFd,
    /// Several paths may lead to one file, which has one watch.
    labels: HashMap<i32, Vec<Label>>,
}

impl<Label: Ord + Clone> Openings<Label> {
    pub fn watch(files: impl IntoIterator<Item = (PathBuf, Label)>) -> io::Result<Self> {
        Self::for_first(WatchFlags::OPEN, files)
    }

    /// The same, but a file that is written before it is read does not count. A folder counts if
    /// it is listed, or if a file in it is read.
    pub fn watch_reads(files: impl IntoIterator<Item = (PathBuf, Label)>) -> io::Result<Self> {
        let files = Vec::from_iter(files);
        let (folders, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| it.0.is_dir());
        // An empty or a mapped file is read with no access.
        let reads = WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE;
        let mut openings = Self::for_first(reads | WatchFlags::MODIFY, files)?;
        openings.add(reads, folders)?;
        Ok(openings)
    }

    fn for_first(
        events: WatchFlags,
        files: impl IntoIterator<Item = (PathBuf, Label)>,
    ) -> io::Result<Self> {
        let (instance, labels) = (instance()?, HashMap::new());
        let mut openings = Self { instance, labels };
        openings.add(events, files)?;
        Ok(openings)
    }

    fn add(
        &mut self,
        events: WatchFlags,
        files: impl IntoIterator<Item = (PathBuf, Label)>,
    ) -> io::Result<()> {
        for (file, label) in files {
            match inotify::add_watch(&self.instance, file, events | WatchFlags::ONESHOT) {
                Ok(watch) => self.labels.entry(watch).or_default().push(label),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(())
    }

    /// The labels of the files that were opened; all of them if the kernel lost count.
    pub fn opened(self) -> BTreeSet<Label> {
        self.read_and_replaced().0
    }

    /// The same, and the labels of those that were overwritten or removed first.
    pub fn read_and_replaced(self) -> (BTreeSet<Label>, BTreeSet<Label>) {
        let (mut opened, mut spent) = (BTreeSet::new(), BTreeSet::new());
        let uses = ReadFlags::OPEN | ReadFlags::ACCESS | ReadFlags::CLOSE_NOWRITE;
        drain(&self.instance, |event| {
            let labels = self.labels.get(&event.wd()).into_iter().flatten().cloned();
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                opened.extend(self.labels.values().flatten().cloned());
            } else if event.events().intersects(uses) {
                opened.extend(labels);
            } else {
                spent.extend(labels);
            }
        });
        close_later(Some(self.instance));
        spent.retain(|it| !opened.contains(it));
        (opened, spent)
    }
}
