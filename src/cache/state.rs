//! The state of a project, for results that are stored outside the cache of verdicts.

use super::digest::{Digest, digest};
use super::stamp::{FileDigests, RunInputs, Stamp};
use crate::error::Result;

/// All that any run of the project may depend on, but for the files that `is_apart` picks.
pub(crate) struct ProjectState<'a> {
    given: RunInputs<'a>,
    stamp: Stamp,
    files: FileDigests,
    is_apart: Box<dyn Fn(&str) -> bool + Sync + 'a>,
}

impl<'a> ProjectState<'a> {
    pub fn take(given: RunInputs<'a>, is_apart: impl Fn(&str) -> bool + Sync + 'a) -> Result<Self> {
        let mut files = FileDigests::default();
        let stamp = Stamp::take(given, &mut files)?;
        Ok(Self {
            given,
            stamp,
            files,
            is_apart: Box::new(is_apart),
        })
    }

    pub fn digest(&self) -> Digest {
        let parts = self.stamp.parts.iter().chain(self.stamp.tests());
        digest(
            parts
                .filter(|it| !(self.is_apart)(it.0))
                .flat_map(|(name, it)| [name, it]),
        )
    }

    /// Whether a new sandbox would still hold the same files.
    pub fn holds(&self) -> bool {
        let changed = self.stamp.changed_copies(self.given, &self.files);
        changed.is_ok_and(|all| all.iter().all(|it| (self.is_apart)(it)))
    }
}
