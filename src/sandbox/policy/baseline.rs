//! What the unmutated project does outside its sandboxes. All sandboxes of a run share this record.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::contact::Contact;

#[derive(Clone, Default)]
pub(crate) struct BaselineAccess(Arc<Mutex<Accesses>>);

#[derive(Default)]
pub(crate) struct Accesses {
    /// The first write that was refused at each place.
    pub(super) refused: BTreeMap<PathBuf, RefusedWrite>,
    pub(super) contacts: HashSet<Contact>,
    pub created: Created,
}

/// What the sandboxes have created outside their folders, each with the folder of its creator.
#[derive(Default, PartialEq)]
pub(crate) struct Created {
    /// Sockets, by their inode.
    pub sockets: HashMap<u64, Arc<Path>>,
    pub socket_files: HashMap<PathBuf, Arc<Path>>,
    /// The files of shared memory. Only those that a mutant made have a creator.
    pub shared_memory: HashMap<PathBuf, Option<Arc<Path>>>,
    pub queues: HashSet<Vec<u8>>,
}

impl BaselineAccess {
    pub(in crate::sandbox) fn lock(&self) -> MutexGuard<'_, Accesses> {
        self.0.lock().expect("no worker panicked")
    }

    /// Whether nothing outside the sandboxes has been created or touched.
    pub fn is_empty(&self) -> bool {
        let all = self.lock();
        all.contacts.is_empty() && all.created == Created::default()
    }

    /// The first few refused writes, in order of place.
    pub fn first_refused(&self) -> Vec<RefusedWrite> {
        self.lock().refused.values().take(5).cloned().collect()
    }
}

/// A write that only confinement kept from being made.
#[derive(Clone)]
pub(crate) struct RefusedWrite {
    pub path: PathBuf,
    /// The file or folder that `allow_write` would have to list.
    pub place: PathBuf,
}

impl RefusedWrite {
    /// The line of `mutgrade.toml` that allows these.
    pub fn setting(all: &[Self]) -> String {
        let places = Vec::from_iter(all.iter().map(|it| it.place.display().to_string()));
        format!("allow_write = {}", toml::Value::from(places))
    }

    /// Their paths, with commas between.
    pub fn paths(all: &[Self]) -> String {
        Vec::from_iter(all.iter().map(|it| it.path.to_string_lossy())).join(", ")
    }
}
