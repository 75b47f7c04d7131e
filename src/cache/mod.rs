//! The verdicts of earlier runs.
//!
//! A [`Stamp`] has a digest of each input that a verdict can depend on. Its own digest is a *state*,
//! under which verdicts are stored. The files of tests are no part of a state: `edits` decides which
//! verdicts outlive a change to those. A verdict of another state may serve too, if only files that
//! were not read have changed (`changes`), or functions that did not run (`traces`).

mod changes;
mod digest;
mod edits;
mod loading;
mod private;
mod stamp;
mod state;
mod store;
mod stored;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::catalog::{Functions, Mutant};
use crate::error::{Error, ErrorKind, Result};
use crate::files::own_folder;
use crate::suite::{Distrust, TestId};
use crate::verdict::{Trace, Verdict};
use crate::workspace::Conditions;
use crate::workspace::reach::{Reach, Ties};
pub(crate) use changes::FileChanges;
pub(crate) use digest::{Digest, digest};
use loading::Loaded;
use stamp::{FileDigests, Parts, Stamp};
pub(crate) use stamp::{RunInputs, Touched};
pub(crate) use state::ProjectState;
use store::{Batch, Store, StoreError, Table};
pub(crate) use stored::Stored;
pub(crate) use traces::Carrier;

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
    /// The same, with a file outside the project, which an agent at work there does not write.
    Private,
}

impl Mode {
    /// `self`, unless the user's variable turns reuse off.
    pub fn or_as_asked(self) -> Self {
        let is_off =
            std::env::var_os("MUTGRADE_NO_CACHE").is_some_and(|it| !it.is_empty() && it != "0");
        match self {
            Self::Reuse if is_off => Self::Replace,
            Self::Private if is_off => Self::Off,
            _ => self,
        }
    }
}

/// A stored verdict.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub verdict: Verdict,
    pub stage: Stage,
    pub run: Digest,
    /// See [`Functions::place`].
    place: u64,
    /// That of the verdict, for as long as it is in the file.
    trace: Option<Trace>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// A kill, the `order`th verdict of the run, after which the unmutated tests have not run yet.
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
    /// What the numbers in its traces stand for.
    pub functions: Arc<Functions>,
    /// The project's files that no command read, on the original or on any mutant.
    pub unread: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    tests: Parts,
    loaded: BTreeMap<String, Loaded>,
    /// The state of each file that its baseline opened beyond the stamp.
    opened_outside: Parts,
    /// When it began, until it has made sure that no input was touched since.
    unchecked_since: Option<SystemTime>,
    pub findings: Findings,
}

/// Why the cache cannot be used.
pub(crate) enum CacheError {
    /// The run goes on without it.
    Unusable(String),
    /// There is no room to write it.
    Full(Error),
    Stop(Error),
}

impl From<StoreError> for CacheError {
    fn from(fault: StoreError) -> Self {
        let place = format!("{}/{FILE}", own_folder::FOLDER);
        match fault {
            // The report would not fit either, and so what is judged from now on would be lost.
            StoreError::Full(cause) => Self::Full(Error::cannot_judge(
                format!("there is no room to write {place}: {cause}"),
                "free some space and run again, which takes up the verdicts so far",
            )),
            other => Self::Unusable(format!("{place}: {other}")),
        }
    }
}

impl From<Error> for CacheError {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Interrupted => Self::Stop(error),
            _ => Self::Unusable(error.message().to_owned()),
        }
    }
}

pub(crate) struct Cache {
    store: Store,
    files: FileDigests,
    stamp: Stamp,
    state: Digest,
    run: Digest,
    started: SystemTime,
    /// What goes into [`Run::opened_outside`], and of how many opened paths that was made.
    opened_outside: (Parts, usize),
    /// One for each mutant.
    keys: Vec<Key>,
}

/// With a file's text, or with that of the functions around it, this fixes the mutated code.
struct Key {
    name: Digest,
    place: u64,
}

impl Cache {
    pub fn exists(root: &Path) -> bool {
        root.join(own_folder::FOLDER).join(FILE).exists()
    }

    /// What the run stores must rest on no file that was touched after `started`.
    pub fn open(
        given: RunInputs,
        mutants: &[&Mutant],
        mode: Mode,
        started: SystemTime,
    ) -> Result<(Self, Stored), CacheError> {
        let mut store = Store::open(&file(given, mode)?)?;
        let mut was_damaged = false;
        let memo = with_repair(&mut store, &mut was_damaged, |store| {
            store.prepare()?;
            store.read(Table::Files, NONE, |_| true)
        })?;
        let mut files = FileDigests::new(memo);
        let stamp = Stamp::take(given, &mut files)?;
        let (state, keys) = (stamp.digest(), keys(given, mutants));
        let (new, stale) = files.memo_changes();
        let mut found = with_repair(&mut store, &mut was_damaged, |store| {
            let found = match mode {
                Mode::Replace => Stored::default(),
                _ => stored::look_up(store, given, &stamp, &keys)?,
            };
            store.write(|batch| {
                for (key, content) in &new {
                    batch.put(Table::Files, NONE, key, NONE, content)?;
                }
                (stale.iter()).try_for_each(|it| batch.remove(Table::Files, NONE, it))?;
                let mut replaced = keys.iter().filter(|_| mode == Mode::Replace);
                replaced.try_for_each(|it| batch.remove(Table::Verdicts, &state, &it.name))?;
                (found.states.iter().rev()).try_for_each(|it| batch.mark_used(it))
            })?;
            Ok(found)
        })?;
        if was_damaged {
            found.reason = "it was damaged or of another version, and starts afresh".into();
        }
        found.drop_outdated(&files);
        found.drop_disturbed(given, &stamp)?;
        let count = found.entries.iter().flatten().count();
        tracing::info!(
            "cache: it has {count} of {} verdicts that may hold",
            keys.len()
        );
        found.edits = edits::of(given, &stamp, &found.runs);
        let run = digest([format!("{:?} {}", started, std::process::id())]);
        let cache = Self {
            store,
            files,
            stamp,
            state,
            run,
            started,
            opened_outside: Default::default(),
            keys,
        };
        Ok((cache, found))
    }

    /// Makes what this run stores rest on the files that its baseline has `opened` too.
    pub fn depend_on(&mut self, given: RunInputs, opened: &BTreeSet<PathBuf>) {
        if opened.len() != self.opened_outside.1 {
            let paths = self.stamp.uncovered(given, opened);
            let states = stamp::states(paths.iter().map(|it| &**it), &self.files);
            self.opened_outside = (states, opened.len());
        }
    }

    /// `findings` are those of this run. Only at its end do they replace those given before.
    pub fn write(
        &mut self,
        findings: &Findings,
        changes: Vec<Change>,
        is_end: bool,
    ) -> Result<(), CacheError> {
        let (state, run) = (&self.state, &self.run);
        let write = |batch: &Batch| {
            // Another run may have pruned or emptied it meanwhile.
            if is_end || !batch.has(Table::Runs, state, run)? {
                let record = Run {
                    tests: self.stamp.tests().clone(),
                    loaded: self.stamp.loaded().clone(),
                    opened_outside: self.opened_outside.0.clone(),
                    unchecked_since: Some(self.started),
                    findings: findings.clone(),
                };
                batch.put(Table::Runs, state, run, run, &record)?;
                batch.put(Table::States, state, state, NONE, &self.stamp.parts)?;
                batch.mark_used(state)?;
            }
            for (mutant, change) in changes {
                let Key { name: key, place } = &self.keys[mutant];
                let Some((mut verdict, stage)) = change else {
                    batch.remove(Table::Verdicts, state, key)?;
                    continue;
                };
                let entry = Entry {
                    place: *place,
                    trace: verdict.trace.take(),
                    verdict,
                    stage,
                    run: run.clone(),
                };
                batch.put(Table::Verdicts, state, key, run, &entry)?;
            }
            if is_end { batch.prune(state) } else { Ok(()) }
        };
        match self.store.write(write) {
            Err(StoreError::Damaged) => {
                // Reading may never come upon the damage, and then no later run would repair it.
                self.store.empty()?;
                Err(StoreError::Damaged.into())
            }
            other => Ok(other?),
        }
    }

    /// The project's own files, but for those of tests.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.stamp.files()
    }

    /// Fails unless the sandboxes, which have just been made, hold the files that were stamped.
    pub fn check_copies(&self, given: RunInputs) -> Result<(), CacheError> {
        unchanged(&self.stamp.changed_copies(given, &self.files)?)
    }

    /// What has been touched outside the sandboxes since the stamp was taken.
    pub fn touched(&self, given: RunInputs) -> Result<Touched> {
        self.stamp.touched_since(given, self.started)
    }

    /// Marks what this run has stored as checked. Removes it instead, and fails, if `changed` names anything
    /// or one of the project's files has changed meanwhile.
    pub fn settle(&mut self, given: RunInputs, mut changed: Vec<String>) -> Result<(), CacheError> {
        if changed.is_empty() {
            changed = self.stamp.changed_originals(given, &self.files)?;
        }
        let (state, run) = (&self.state, &self.run);
        let own = self.store.read::<Run>(Table::Runs, state, |it| it == run)?;
        if let Some(mut record) = own.into_values().next() {
            record.unchecked_since = None;
            self.store.write(|batch| match changed.is_empty() {
                true => batch.put(Table::Runs, state, run, run, &record),
                false => batch.remove_run(state, run),
            })?;
        }
        unchanged(&changed)
    }

    /// Removes every verdict that was reached with just these files, tests included.
    pub fn forget(&mut self) -> Result<(), CacheError> {
        let runs = self.store.read::<Run>(Table::Runs, &self.state, |_| true)?;
        let mut same = runs.iter().filter(|it| it.1.tests == *self.stamp.tests());
        let remove = |batch: &Batch| same.try_for_each(|it| batch.remove_run(&self.state, it.0));
        Ok(self.store.write(remove)?)
    }
}

fn unchanged(changed: &[String]) -> Result<(), CacheError> {
    match changed {
        [] => Ok(()),
        _ => Err(CacheError::Unusable(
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
fn with_repair<T>(
    store: &mut Store,
    was_damaged: &mut bool,
    work: impl Fn(&mut Store) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    match work(store) {
        Err(StoreError::Damaged) => {
            *was_damaged = true;
            store.empty()?;
            work(store)
        }
        other => other,
    }
}

fn file(given: RunInputs, mode: Mode) -> Result<PathBuf, CacheError> {
    if mode == Mode::Private {
        let conditions = Conditions::new(given.root, given.config);
        let file = private::file(given.root, &conditions.may_write());
        return file.map_err(|cause| CacheError::Unusable(cause.to_string()));
    }
    let folder =
        own_folder::create(given.root, "").and_then(|it| given.root.join(it).canonicalize());
    let unusable = |cause| CacheError::Unusable(format!("{}: {cause}", own_folder::FOLDER));
    Ok(folder.map_err(unusable)?.join(FILE))
}

fn keys(given: RunInputs, mutants: &[&Mutant]) -> Vec<Key> {
    let key = |mutant: &&Mutant| {
        let length = mutant.end_byte - mutant.start_byte;
        let words = format!("{:?}", (&mutant.id, &mutant.file, length, &mutant.target));
        let others = mutant.also.iter().map(|it| given.catalog.diff(it));
        Key {
            name: digest(
                [words.into_bytes(), mutant.replacement_bytes()]
                    .into_iter()
                    .chain(others),
            ),
            place: given.functions.place(mutant),
        }
    };
    mutants.iter().map(key).collect()
}
