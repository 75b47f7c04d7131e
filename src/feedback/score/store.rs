//! The results so far, so that a batch resumes after a stop.
//!
//! Each is a file of its own, so memory does not grow with the batch and several batches can share them.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use super::result::Outcome;
use crate::cache::{ProjectState, digest};
use crate::files::{own_folder, whole_file};

/// Results are kept for this many states of the project, and this many for each.
const MAX_STATES: usize = 8;
const MAX_RESULTS: usize = 200_000;

pub(super) struct Store<'a> {
    state: ProjectState<'a>,
    folder: PathBuf,
    count: AtomicUsize,
}

impl<'a> Store<'a> {
    /// `asked` is all else that a result depends on, but for the candidate.
    pub fn open(root: &Path, state: ProjectState<'a>, asked: String) -> io::Result<Self> {
        let all = root.join(own_folder::create(root, "scores")?);
        let folder = all.join(digest([state.digest(), asked]));
        let others = all.read_dir()?.flatten().map(|it| it.path());
        let mut others = Vec::from_iter(others.filter(|it| *it != folder));
        let written = |path: &PathBuf| path.metadata().and_then(|it| it.modified());
        others.sort_by_cached_key(|it| written(it).unwrap_or(SystemTime::UNIX_EPOCH));
        for old in others.iter().rev().skip(MAX_STATES - 1) {
            // Another batch may be removing it too.
            let _ = fs::remove_dir_all(old);
        }
        let count = folder.read_dir().map_or(0, Iterator::count).into();
        Ok(Self {
            state,
            folder,
            count,
        })
    }

    pub fn get(&self, files: &BTreeMap<String, String>) -> Option<Outcome> {
        let bytes = fs::read(self.path(files))
            .ok()
            .filter(|_| self.state.holds())?;
        serde_json::from_slice(&bytes).ok()
    }

    pub fn put(&self, files: &BTreeMap<String, String>, outcome: &Outcome) -> io::Result<()> {
        match outcome.is_lasting()
            && self.state.holds()
            && self.count.fetch_add(1, Ordering::Relaxed) < MAX_RESULTS
        {
            true => whole_file::write(&self.path(files), |out| {
                Ok(serde_json::to_writer(out, outcome)?)
            }),
            false => Ok(()),
        }
    }

    fn path(&self, files: &BTreeMap<String, String>) -> PathBuf {
        let name = digest(files.iter().flat_map(|(path, text)| [path, text]));
        self.folder.join(name + ".json")
    }
}
