//! The verdicts of earlier runs, kept in `.mutgrade/` under the stamp of all that they rest on.

mod digest;
mod edits;
mod loading;
mod stamp;
mod store;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::catalog::Mutant;
use crate::error::{Error, ErrorKind, Result};
use crate::files::own_folder;
use crate::suite::{Distrust, TestId};
use crate::verdict::Verdict;
use crate::workspace::reach::{Reach, Ties};
pub(crate) use digest::{Digest, digest};
use edits::Edit;
pub(crate) use edits::with_importers;
use loading::Loaded;
use stamp::{Files, Parts, Stamp, differences};
pub(crate) use stamp::{Subject, Touched};
use store::{Batch, Fault, Shelf, Store};

const FILE: &str = "cache.sqlite";
/// The rows that belong to no state or run.
const NONE: &str = "";

/// What a run does with the cache.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Off,
    /// It reuses nothing, and replaces what an existing cache has for its mutants.
    Replace,
    Reuse,
}

/// A stored verdict.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub verdict: Verdict,
    pub stage: Stage,
    pub run: Digest,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// A kill that no control has followed yet: the `order`th verdict of the run.
    Unconfirmed { worker: usize, order: usize },
    /// A miss may still be proved equivalent.
    Confirmed,
    /// Its run has ended.
    Final,
}

/// A mutant of the run, with the verdict to store or with none if the stored one must go.
pub(crate) type Change = (usize, Option<(Verdict, Stage)>);

/// What a run found beside its verdicts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub distrusted: BTreeMap<TestId, Distrust>,
    /// The digest of the names of the files that it mutated.
    pub sources: Digest,
    /// Those of them that the baseline opened.
    pub opened: BTreeSet<Arc<str>>,
    pub reach: Option<Reach>,
    pub ties: Option<Ties>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    tests: Parts,
    loaded: BTreeMap<String, Loaded>,
    /// The state of each file that its baseline opened beyond the stamp.
    elsewhere: Parts,
    /// When it began, until it has made sure that no input was touched since.
    unchecked_since: Option<SystemTime>,
    pub findings: Findings,
}

/// What the cache holds for the mutants of a run.
#[derive(Default)]
pub(crate) struct Found {
    /// One for each mutant. The run of each is in `runs`.
    pub entries: Vec<Option<Entry>>,
    pub runs: HashMap<Digest, Run>,
    /// How the files of tests differ from those of each run, where they do.
    pub edits: HashMap<Digest, Edit>,
    /// Why there may be nothing.
    pub reason: String,
}

/// Why the cache cannot be used.
pub(crate) enum Trouble {
    /// The run goes on without it.
    Passing(String),
    /// There is no room to write it.
    Full(Error),
    Stop(Error),
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        let place = format!("{}/{FILE}", own_folder::FOLDER);
        match fault {
            // The report would not fit either, and so what is judged from now on would be lost.
            Fault::Full(cause) => Self::Full(Error::cannot_judge(
                format!("there is no room to write {place}: {cause}"),
                "free some space and run again, which takes up the verdicts so far",
            )),
            other => Self::Passing(format!("{place}: {other}")),
        }
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Interrupted => Self::Stop(error),
            _ => Self::Passing(error.message().to_owned()),
        }
    }
}

pub(crate) struct Cache {
    store: Store,
    files: Files,
    stamp: Stamp,
    state: Digest,
    run: Digest,
    started: SystemTime,
    /// What goes into [`Run::elsewhere`], and of how many opened paths that was made.
    elsewhere: (Parts, usize),
    /// One for each mutant.
    keys: Vec<Digest>,
}

impl Cache {
    pub fn exists(root: &Path) -> bool {
        root.join(own_folder::FOLDER).join(FILE).exists()
    }

    /// What the run stores must rest on no file that was touched after `started`.
    pub fn open(
        subject: Subject,
        mutants: &[&Mutant],
        mode: Mode,
        started: SystemTime,
    ) -> Result<(Self, Found), Trouble> {
        let folder = own_folder::create(subject.root, "")
            .and_then(|it| subject.root.join(it).canonicalize())
            .map_err(|cause| Trouble::Passing(format!("{}: {cause}", own_folder::FOLDER)))?;
        let mut store = Store::open(&folder.join(FILE))?;
        let mut was_damaged = false;
        let memo = mending(&mut store, &mut was_damaged, |store| {
            store.prepare()?;
            store.read(Shelf::Files, NONE, |_| true)
        })?;
        let mut files = Files::new(memo);
        let stamp = Stamp::take(subject, &mut files)?;
        let (state, keys) = (stamp.digest(), keys(subject, mutants));
        let (new, stale) = files.news();
        let mut found = mending(&mut store, &mut was_damaged, |store| {
            let found = match mode {
                Mode::Reuse => look_up(store, &stamp, &state, &keys)?,
                _ => Found::default(),
            };
            store.write(|batch| {
                for (key, content) in &new {
                    batch.put(Shelf::Files, NONE, key, NONE, content)?;
                }
                (stale.iter()).try_for_each(|it| batch.remove(Shelf::Files, NONE, it))?;
                let mut replaced = keys.iter().filter(|_| mode == Mode::Replace);
                replaced.try_for_each(|it| batch.remove(Shelf::Verdicts, &state, it))?;
                match found.runs.is_empty() {
                    true => Ok(()),
                    false => batch.mark_used(&state),
                }
            })?;
            Ok(found)
        })?;
        if was_damaged {
            found.reason = "it was damaged or of another version, and starts afresh".into();
        }
        found.drop_outdated(&files);
        found.drop_disturbed(subject, &stamp)?;
        found.edits = edits::of(subject.root, &stamp, &found.runs);
        let run = digest([format!("{:?} {}", started, std::process::id())]);
        let cache = Self {
            store,
            files,
            stamp,
            state,
            run,
            started,
            elsewhere: Default::default(),
            keys,
        };
        Ok((cache, found))
    }

    /// Makes what this run stores rest on the files that its baseline has `opened` too.
    pub fn rest_on(&mut self, subject: Subject, opened: &BTreeSet<PathBuf>) {
        if opened.len() != self.elsewhere.1 {
            let paths = self.stamp.uncovered(subject, opened);
            let states = stamp::states(paths.iter().map(|it| &**it), &self.files);
            self.elsewhere = (states, opened.len());
        }
    }

    /// `findings` are those of this run. Only at its end do they replace those given before.
    pub fn write(
        &mut self,
        findings: &Findings,
        changes: Vec<Change>,
        is_end: bool,
    ) -> Result<(), Trouble> {
        let (state, run) = (&self.state, &self.run);
        let write = |batch: &Batch| {
            // Another run may have pruned or emptied it meanwhile.
            if is_end || !batch.has(Shelf::Runs, state, run)? {
                let record = Run {
                    tests: self.stamp.tests().clone(),
                    loaded: self.stamp.loaded().clone(),
                    elsewhere: self.elsewhere.0.clone(),
                    unchecked_since: Some(self.started),
                    findings: findings.clone(),
                };
                batch.put(Shelf::Runs, state, run, run, &record)?;
                batch.put(Shelf::States, state, state, NONE, &self.stamp.parts)?;
                batch.mark_used(state)?;
            }
            for (mutant, change) in changes {
                let key = &self.keys[mutant];
                let Some((verdict, stage)) = change else {
                    batch.remove(Shelf::Verdicts, state, key)?;
                    continue;
                };
                let entry = Entry {
                    verdict,
                    stage,
                    run: run.clone(),
                };
                batch.put(Shelf::Verdicts, state, key, run, &entry)?;
            }
            if is_end { batch.prune(state) } else { Ok(()) }
        };
        match self.store.write(write) {
            Err(Fault::Damaged) => {
                // Reading may never come upon the damage, and then no later run would mend it.
                self.store.empty()?;
                Err(Fault::Damaged.into())
            }
            other => Ok(other?),
        }
    }

    /// Fails unless the sandboxes, which have just been made, hold the files that were stamped.
    pub fn check_copies(&self, subject: Subject) -> Result<(), Trouble> {
        unchanged(&self.stamp.changed_copies(subject, &self.files)?)
    }

    /// What has been touched outside the sandboxes since the stamp was taken.
    pub fn touched(&self, subject: Subject) -> Result<Touched> {
        self.stamp.touched_since(subject, self.started)
    }

    /// Vouches for what this run has stored. Fails, and takes that back, if `changed` names anything
    /// or one of the project's files has changed meanwhile.
    pub fn settle(&mut self, subject: Subject, mut changed: Vec<String>) -> Result<(), Trouble> {
        if changed.is_empty() {
            changed = self.stamp.changed_originals(subject, &self.files)?;
        }
        let (state, run) = (&self.state, &self.run);
        let own = self.store.read::<Run>(Shelf::Runs, state, |it| it == run)?;
        if let Some(mut record) = own.into_values().next() {
            record.unchecked_since = None;
            self.store.write(|batch| match changed.is_empty() {
                true => batch.put(Shelf::Runs, state, run, run, &record),
                false => batch.remove_run(state, run),
            })?;
        }
        unchanged(&changed)
    }

    /// Removes every verdict that was reached with just these files, tests included.
    pub fn forget(&mut self) -> Result<(), Trouble> {
        let runs = self.store.read::<Run>(Shelf::Runs, &self.state, |_| true)?;
        let mut same = runs.iter().filter(|it| it.1.tests == *self.stamp.tests());
        let remove = |batch: &Batch| same.try_for_each(|it| batch.remove_run(&self.state, it.0));
        Ok(self.store.write(remove)?)
    }
}

impl Found {
    /// Leaves out the verdicts of each run whose baseline opened a file that has changed since.
    fn drop_outdated(&mut self, files: &Files) {
        let outdated = self.runs.iter().filter_map(|(id, run)| {
            let now = stamp::states(run.elsewhere.keys().map(Path::new), files);
            let changed = differences(&run.elsewhere, &now);
            (!changed.is_empty()).then(|| (id.clone(), have_changed(&changed)))
        });
        for (run, reason) in Vec::from_iter(outdated) {
            self.drop_run(&run, reason);
        }
    }

    /// The same for a run that was stopped, if an input has been touched since it began.
    fn drop_disturbed(&mut self, subject: Subject, stamp: &Stamp) -> Result<()> {
        let starts = self.runs.iter();
        let starts = starts.filter_map(|(id, run)| Some((run.unchecked_since?, id.clone())));
        for (started, run) in BTreeSet::from_iter(starts) {
            let Touched { places, inputs } = stamp.touched_since(subject, started)?;
            let inputs = inputs.iter().map(|it| it.display().to_string());
            let Some(first) = places.into_iter().chain(inputs).next() else {
                // Nor has one been touched since any later start.
                break;
            };
            self.drop_run(
                &run,
                have_changed(&[first]) + " during or after a run that was stopped",
            );
        }
        Ok(())
    }

    fn drop_run(&mut self, run: &str, reason: String) {
        self.reason = reason;
        self.runs.remove(run);
        (self.entries.iter_mut()).for_each(|it| drop(it.take_if(|it| it.run == run)));
    }
}

fn unchanged(changed: &[String]) -> Result<(), Trouble> {
    match changed {
        [] => Ok(()),
        _ => Err(Trouble::Passing(
            have_changed(changed) + " during the run; name in `no_copy` what no test needs",
        )),
    }
}

/// `a and 2 more changed`.
pub(crate) fn have_changed(names: &[String]) -> String {
    let first = names.first().map_or("", |it| it).escape_debug();
    let first = first.to_string().replace("\\'", "'");
    match names.len() {
        0 | 1 => format!("{first} changed"),
        count => format!("{first} and {} more changed", count - 1),
    }
}

/// Does `work`, and again on an emptied store if it comes upon damage.
fn mending<T>(
    store: &mut Store,
    was_damaged: &mut bool,
    work: impl Fn(&mut Store) -> Result<T, Fault>,
) -> Result<T, Fault> {
    match work(store) {
        Err(Fault::Damaged) => {
            *was_damaged = true;
            store.empty()?;
            work(store)
        }
        other => other,
    }
}

/// With the stamp, which has each file's bytes, a key fixes the mutated file.
fn keys(subject: Subject, mutants: &[&Mutant]) -> Vec<Digest> {
    // `mutate` may name a file of tests, which the stamp leaves out.
    let sources = subject.catalog.sources.iter();
    let sources = HashMap::<_, _>::from_iter(sources.map(|(file, it)| (file, digest([&it.bytes]))));
    let key = |mutant: &&Mutant| {
        let (id, file, target) = (&mutant.id, &mutant.file, &mutant.target);
        let place = (id, file, mutant.start_byte, mutant.end_byte, target);
        let place = format!("{place:?} {}", sources[file]);
        digest([place.into_bytes(), mutant.replacement_bytes()])
    };
    mutants.iter().map(key).collect()
}

fn look_up(store: &Store, stamp: &Stamp, state: &str, keys: &[Digest]) -> Result<Found, Fault> {
    let wanted = HashSet::<&str>::from_iter(keys.iter().map(|it| &**it));
    let mut entries = store.read::<Entry>(Shelf::Verdicts, state, |it| wanted.contains(it))?;
    let wanted = HashSet::<&str>::from_iter(entries.values().map(|it| &*it.run));
    let runs = store.read::<Run>(Shelf::Runs, state, |it| wanted.contains(it))?;
    entries.retain(|_, it| runs.contains_key(&it.run));
    let mut reason = "it has no verdict of these mutants".to_owned();
    let states = store.states()?;
    if let Some(last) = states
        .first()
        .filter(|_| !states.iter().any(|it| it == state))
    {
        let mut parts = store.read::<Parts>(Shelf::States, last, |_| true)?;
        if let Some(then) = parts.remove(last) {
            reason = have_changed(&differences(&then, &stamp.parts));
        }
    }
    Ok(Found {
        entries: keys.iter().map(|it| entries.remove(it)).collect(),
        runs,
        edits: HashMap::new(),
        reason,
    })
}
