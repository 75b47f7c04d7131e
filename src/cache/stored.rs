//! Looks up the verdicts of earlier runs, and drops those whose inputs have changed since.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::changes::FileChanges;
use super::digest::Digest;
use super::edits::TestChanges;
use super::stamp::{self, FileDigests, Parts, RunInputs, Stamp, Touched, differences};
use super::store::{Store, StoreError, Table};
use super::{Entry, Key, Run, have_changed};
use crate::error::Result;

/// How many other states are searched for verdicts, from the last used on.
const MAX_NEIGHBOURS: usize = 4;

/// What the cache holds for the mutants of a run.
#[derive(Default)]
pub(crate) struct Stored {
    /// One for each mutant. The run of each is in `runs`.
    pub entries: Vec<Option<Entry>>,
    pub runs: HashMap<Digest, Run>,
    /// How the files of tests differ from those of each run, where they do.
    pub edits: HashMap<Digest, TestChanges>,
    /// The same for the other files.
    pub changes: HashMap<Digest, FileChanges>,
    /// The states that those runs belong to, the nearest first.
    pub(super) states: Vec<Digest>,
    /// For each mutant, a test that killed it, though that verdict may no longer hold.
    pub killers: Vec<Option<String>>,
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
        self.changes.remove(run);
        (self.entries.iter_mut()).for_each(|it| drop(it.take_if(|it| it.run == run)));
    }
}

pub(super) fn look_up(
    store: &Store,
    given: RunInputs,
    stamp: &Stamp,
    keys: &[Key],
) -> Result<Stored, StoreError> {
    let mut found = Stored {
        entries: vec![None; keys.len()],
        killers: vec![None; keys.len()],
        ..Stored::default()
    };
    let (own, states) = (stamp.digest(), store.states()?);
    let others = states.iter().filter(|it| **it != own).take(MAX_NEIGHBOURS);
    for state in [&own].into_iter().chain(others) {
        if found.entries.iter().any(Option::is_none) {
            found.add(store, state, given, stamp, keys)?;
        }
    }
    if states.contains(&own) || found.reason.is_empty() {
        found.reason = "it has no verdict of these mutants".into();
    }
    Ok(found)
}

impl Stored {
    /// Adds what `state` has for the mutants that have nothing yet.
    fn add(
        &mut self,
        store: &Store,
        state: &str,
        given: RunInputs,
        stamp: &Stamp,
        keys: &[Key],
    ) -> Result<(), StoreError> {
        let Some(then) = store
            .read::<Parts>(Table::States, state, |_| true)?
            .remove(state)
        else {
            return Ok(());
        };
        let open = std::iter::zip(keys, &self.entries).filter(|it| it.1.is_none());
        let wanted = HashSet::<&str>::from_iter(open.map(|it| &*it.0.name));
        let mut entries = store.read::<Entry>(Table::Verdicts, state, |it| wanted.contains(it))?;
        let wanted = HashSet::<&str>::from_iter(entries.values().map(|it| &*it.run));
        let mut runs = store.read::<Run>(Table::Runs, state, |it| wanted.contains(it))?;
        let (mut changes, mut obstacles) = (HashMap::new(), differences(&then, &stamp.parts));
        for name in obstacles.iter().filter(|_| self.reason.is_empty()) {
            tracing::info!("cache: changed since the last run: {}", name.escape_debug());
        }
        if !obstacles.is_empty() {
            runs.retain(
                |id, run| match FileChanges::since(run, &then, stamp, given) {
                    Ok(found) => changes.insert(id.clone(), found).is_none(),
                    Err(fatal) => {
                        obstacles.sort_by_key(|it| !fatal.contains(it));
                        false
                    }
                },
            );
            if self.reason.is_empty() {
                self.reason = have_changed(&obstacles);
            }
        }
        let known = self.runs.len();
        for (mutant, key) in keys.iter().enumerate() {
            let Some(mut entry) = entries.remove(&key.name) else {
                continue;
            };
            let killer = entry.verdict.killed_by.iter().flatten().next();
            self.killers[mutant] = self.killers[mutant].take().or(killer.cloned());
            if entry.place == key.place {
                self.runs.extend(runs.remove_entry(&entry.run));
                self.changes.extend(changes.remove_entry(&entry.run));
                entry.verdict.trace = entry.trace.take();
                self.entries[mutant] = Some(entry).filter(|it| self.runs.contains_key(&it.run));
            }
        }
        self.states
            .extend((self.runs.len() > known).then(|| state.to_owned()));
        Ok(())
    }
}
