//! Looks up the verdicts of earlier runs, and drops those whose inputs have changed since.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::digest::Digest;
use super::edits::TestChanges;
use super::stamp::{self, FileDigests, Parts, RunInputs, Stamp, Touched, differences};
use super::store::{Store, StoreError, Table};
use super::{Entry, Run, have_changed};
use crate::error::Result;

/// What the cache holds for the mutants of a run.
#[derive(Default)]
pub(crate) struct Stored {
    /// One for each mutant. The run of each is in `runs`.
    pub entries: Vec<Option<Entry>>,
    pub runs: HashMap<Digest, Run>,
    /// How the files of tests differ from those of each run, where they do.
    pub edits: HashMap<Digest, TestChanges>,
    /// Why there may be nothing.
    pub reason: String,
}

impl Stored {
    /// Leaves out the verdicts of each run whose baseline opened a file that has changed since.
    pub(super) fn drop_outdated(&mut self, files: &FileDigests) {
        let outdated = self.runs.iter().filter_map(|(id, run)| {
            let now = stamp::states(run.opened_outside.keys().map(Path::new), files);
            let changed = differences(&run.opened_outside, &now);
            (!changed.is_empty()).then(|| (id.clone(), have_changed(&changed)))
        });
        for (run, reason) in Vec::from_iter(outdated) {
            self.drop_run(&run, reason);
        }
    }

    /// Leaves out the verdicts of each run that was stopped, if an input has been touched since it began.
    pub(super) fn drop_disturbed(&mut self, given: RunInputs, stamp: &Stamp) -> Result<()> {
        let starts = self.runs.iter();
        let starts = starts.filter_map(|(id, run)| Some((run.unchecked_since?, id.clone())));
        for (started, run) in BTreeSet::from_iter(starts) {
            let Touched { places, inputs } = stamp.touched_since(given, started)?;
            let inputs = inputs.iter().map(|it| it.display().to_string());
            let Some(first) = places.into_iter().chain(inputs).next() else {
                // Nor has one been touched since any later start.
                break;
            };
            let reason = have_changed(&[first]) + " during or after a run that was stopped";
            self.drop_run(&run, reason);
        }
        Ok(())
    }

    fn drop_run(&mut self, run: &str, reason: String) {
        tracing::info!("cache: an earlier run is of no use: {reason}");
        self.reason = reason;
        self.runs.remove(run);
        (self.entries.iter_mut()).for_each(|it| drop(it.take_if(|it| it.run == run)));
    }
}

pub(super) fn look_up(
    store: &Store,
    stamp: &Stamp,
    state: &str,
    keys: &[Digest],
) -> Result<Stored, StoreError> {
    let wanted = HashSet::<&str>::from_iter(keys.iter().map(|it| &**it));
    let mut entries = store.read::<Entry>(Table::Verdicts, state, |it| wanted.contains(it))?;
    let wanted = HashSet::<&str>::from_iter(entries.values().map(|it| &*it.run));
    let runs = store.read::<Run>(Table::Runs, state, |it| wanted.contains(it))?;
    entries.retain(|_, it| runs.contains_key(&it.run));
    let mut reason = "it has no verdict of these mutants".to_owned();
    let states = store.states()?;
    let is_new = !states.iter().any(|it| it == state);
    if let Some(last) = states.first().filter(|_| is_new) {
        let mut parts = store.read::<Parts>(Table::States, last, |_| true)?;
        if let Some(then) = parts.remove(last) {
            let changed = differences(&then, &stamp.parts);
            for name in &changed {
                tracing::info!("cache: changed since the last run: {}", name.escape_debug());
            }
            reason = have_changed(&changed);
        }
    }
    Ok(Stored {
        entries: keys.iter().map(|it| entries.remove(it)).collect(),
        runs,
        edits: HashMap::new(),
        reason,
    })
}
