//! Which of some files get opened, by any process.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::os::{self, Counted, FirstUse, UseWatcher};

/// A watch on some files, each of which has a label that the caller chose.
pub(crate) struct Openings<Label> {
    finish: UseWatcher,
    labels: Vec<Label>,
}

impl<Label: Ord> Openings<Label> {
    pub fn watch(files: impl IntoIterator<Item = (PathBuf, Label)>) -> io::Result<Self> {
        Self::new(files, Counted::AnyOpening)
    }

    /// Like `watch`, but only [reading](Counted::Reading) counts.
    pub fn watch_reads(files: impl IntoIterator<Item = (PathBuf, Label)>) -> io::Result<Self> {
        Self::new(files, Counted::Reading)
    }

    fn new(files: impl IntoIterator<Item = (PathBuf, Label)>, what: Counted) -> io::Result<Self> {
        let (paths, labels): (Vec<_>, _) = files.into_iter().unzip();
        let finish = os::backend().watch_uses(&paths, what)?;
        Ok(Self { finish, labels })
    }

    /// The labels of the files that were opened, or all of them if the system lost count.
    pub fn opened(self) -> BTreeSet<Label> {
        self.read_and_replaced().0
    }

    /// What `opened` gives, and the labels of the files that were overwritten or removed first.
    pub fn read_and_replaced(self) -> (BTreeSet<Label>, BTreeSet<Label>) {
        let (mut opened, mut replaced) = (BTreeSet::new(), BTreeSet::new());
        for (label, first) in self.labels.into_iter().zip((self.finish)()) {
            match first {
                FirstUse::Used => opened.insert(label),
                FirstUse::Replaced => replaced.insert(label),
                FirstUse::None => continue,
            };
        }
        replaced.retain(|it| !opened.contains(it));
        (opened, replaced)
    }
}
