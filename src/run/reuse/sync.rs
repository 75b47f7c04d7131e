//! Carries verdicts between the cache and one pass of the pipeline.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use super::lookup::CacheLookup;
use crate::cache::{Carrier, Digest, Entry, FileChanges, Findings, Stage};
use crate::engine::{Engine, Plain};
use crate::error::Result;
use crate::run::settle::Doubt;
use crate::run::verdicts::Verdicts;
use crate::sandbox::Unread;
use crate::verdict::{Status, Verdict};
use crate::workspace::reach::Ties;
use crate::workspace::{Baseline, Context, outcome};

pub(in crate::run) struct CacheSync<'a> {
    lookup: &'a CacheLookup<'a>,
    pub context: &'a Context<'a>,
    pub verdicts: &'a Verdicts<'a>,
    /// Made once the baseline has passed.
    findings: OnceLock<Findings>,
    adopted: OnceLock<Result<()>>,
    ties: OnceLock<Option<Ties>>,
    /// The kills that an interrupted run never followed with a control, keyed by the last such kill
    /// of the same worker. If that last mutant fails again just as it did, the worker was sound
    /// until then.
    pending: HashMap<usize, Vec<usize>>,
    /// Those of them, the keys too, that nothing else stands against.
    reusable: Mutex<HashMap<usize, Verdict>>,
    unread: Unread,
    /// The runs that verdicts were taken from.
    donors: Mutex<HashSet<Digest>>,
}

impl<'a> CacheSync<'a> {
    pub fn new(
        lookup: &'a CacheLookup<'a>,
        context: &'a Context<'a>,
        verdicts: &'a Verdicts<'a>,
        unread: Unread,
    ) -> Self {
        let mut by_worker = HashMap::<_, BTreeMap<_, _>>::new();
        for (mutant, entry) in entries(lookup) {
            if let Stage::Unconfirmed { worker, order } = entry.stage {
                let kills = by_worker.entry((&entry.run, worker)).or_default();
                kills.insert(order, mutant);
            }
        }
        let pending = by_worker
            .into_values()
            .filter_map(|mut kills| Some((kills.pop_last()?.1, kills.into_values().collect())));
        Self {
            lookup,
            context,
            verdicts,
            findings: OnceLock::new(),
            adopted: OnceLock::new(),
            ties: OnceLock::new(),
            pending: pending.collect(),
            reusable: Mutex::default(),
            unread,
            donors: Mutex::default(),
        }
    }

    /// `queue` with the keys of `pending` first, and last the kills that those may confirm.
    pub fn ordered(&self, mut queue: Vec<usize>) -> Vec<usize> {
        let entries = &self.lookup.found.entries;
        queue.sort_by_key(|mutant| match entries.get(*mutant) {
            _ if self.pending.contains_key(mutant) => 0,
            Some(Some(it)) if matches!(it.stage, Stage::Unconfirmed { .. }) => 2,
            _ => 1,
        });
        queue
    }

    fn findings(&self, baseline: &Baseline) -> &Findings {
        self.findings.get_or_init(|| Findings {
            distrusted: self.context.tests.distrusted(),
            sources: self.lookup.sources(),
            opened: self.context.opened(baseline).cloned().collect(),
            functions: self.lookup.functions(),
            ..Findings::default()
        })
    }

    /// Puts the stored verdicts that hold among the run's, once `engine` has started. If there may
    /// be any, each worker waits here for the baseline.
    pub fn adopt(&self, engine: &dyn Engine) -> Result<()> {
        let adopt = || self.adopt_if(engine, |_| true);
        self.adopted.get_or_init(adopt).clone()
    }

    /// Takes back all that a fast engine has said, now or in an earlier run.
    pub fn reject(&self, engine: &dyn Engine, plain: &Plain) -> Result<()> {
        self.verdicts.reopen_all(Doubt::UnfitEngine);
        if self.lookup.is_short_of_room() {
            // That is more likely what made it give up, and says nothing against the stored ones.
            self.verdicts.take_changes(|_| false);
        }
        self.adopted.get_or_init(|| Ok(()));
        self.adopt_if(plain, |it| it.engine.as_deref() != Some(engine.name()))?;
        self.save()
    }

    fn adopt_if(&self, engine: &dyn Engine, counts: impl Fn(&Verdict) -> bool) -> Result<()> {
        let (found, mutants) = (&self.lookup.found, self.context.mutants);
        if found.runs.is_empty() || !self.lookup.is_on() {
            return Ok(());
        }
        let mut now = self.findings(self.context.baseline()?).clone();
        if !found.edits.is_empty() || !found.changes.is_empty() {
            (now.reach, now.ties) = (engine.reach(), engine.ties());
        }
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        for (mutant, entry) in entries(self.lookup).filter(|it| counts(&it.1.verdict)) {
            by_run.entry(&entry.run).or_default().push((mutant, entry));
        }
        let mut reusable = self.reusable.lock().expect("no worker panicked");
        reusable.clear();
        for (run, entries) in by_run {
            let surveys = [&found.runs[run].findings, &now];
            let changes = found.changes.get(run).cloned().unwrap_or_default();
            let carrier = self.check(surveys, &changes, found.edits.contains_key(run));
            let carrier = carrier.and_then(|()| Carrier::new(surveys, &changes));
            let Ok(carrier) = carrier.map_err(|it| self.lookup.obstacle.set(it)) else {
                continue;
            };
            let carried = entries.into_iter().filter_map(|(mutant, entry)| {
                Some((
                    mutant,
                    carrier.carry(mutants[mutant], &entry.verdict)?,
                    entry.stage,
                ))
            });
            let carried = Vec::from_iter(carried);
            let shared = Vec::from_iter(carried.iter().map(|it| mutants[it.0]));
            let comparison = found.edits.get(run).map(|it| it.compare(surveys, &shared));
            let Ok(comparison) = comparison
                .transpose()
                .map_err(|it| self.lookup.obstacle.set(it))
            else {
                continue;
            };
            let is_same_state = comparison.is_none() && changes.all().next().is_none();
            for (mutant, verdict, stage) in carried {
                match (&comparison, stage) {
                    (Some(edit), _) if !edit.keeps(mutants[mutant], &verdict) => continue,
                    (_, Stage::Unconfirmed { .. }) if !is_same_state => continue,
                    (_, Stage::Unconfirmed { .. }) => drop(reusable.insert(mutant, verdict)),
                    _ => self.verdicts.reuse(mutant, verdict, stage),
                }
                self.donors
                    .lock()
                    .expect("no worker panicked")
                    .insert(run.clone());
            }
        }
        Ok(())
    }

    /// Fails, with the reason, if the new baseline shows that no verdict of an earlier run holds.
    fn check(
        &self,
        [then, now]: [&Findings; 2],
        changes: &FileChanges,
        has_edits: bool,
    ) -> Result<(), String> {
        let tests = [then, now].map(|it| it.reach.as_ref().map(|it| &it.tests));
        // mutgrade itself reads a file with mutants.
        let is_read = |file: &&String| match self.context.catalog.sources.contains_key(&***file) {
            true => now.opened.contains(&***file),
            false => !self.is_unread(file) && self.context.setup.root().join(file).exists(),
        };
        if then.distrusted != now.distrusted {
            Err("other tests are distrusted".into())
        } else if let Some(file) = changes.unused().find(is_read) {
            Err(format!("the tests read {file}"))
        } else if matches!(tests, [Some(a), Some(b)] if a != b && !has_edits) {
            Err("there are other tests now".into())
        } else {
            Ok(())
        }
    }

    fn is_unread(&self, file: &str) -> bool {
        let scripts = &self.context.commands.test.scripts;
        self.unread.has(file) && !scripts.iter().any(|it| it == file)
    }

    /// Those of `files` that were read neither in this run nor for a verdict that it has reused.
    fn never_read<'f>(&self, files: impl Iterator<Item = &'f String>) -> BTreeSet<String> {
        let found = &self.lookup.found;
        let mut unread = BTreeSet::from_iter(files.filter(|it| self.is_unread(it)).cloned());
        for run in self.donors.lock().expect("no worker panicked").iter() {
            let added = found.changes.get(run).map_or(&[][..], |it| &it.added);
            unread.retain(|it| found.runs[run].findings.unread.contains(it) || added.contains(it));
        }
        unread
    }

    /// Records the verdict of a worker. Gives the kills that its next control must answer for.
    pub fn record(&self, mutant: usize, verdict: Verdict) -> Vec<usize> {
        if !verdict.status.is_detected() {
            self.verdicts.record(mutant, verdict);
            return Vec::new();
        }
        let (mut kills, worker) = (Vec::new(), rayon::current_thread_index().unwrap_or(0));
        let mut reusable = self.reusable.lock().expect("no worker panicked");
        if (reusable.remove(&mutant)).is_some_and(|it| is_same_failure(&it, &verdict)) {
            for &earlier in self.pending.get(&mutant).into_iter().flatten() {
                if let (Some(stored), true) =
                    (reusable.remove(&earlier), self.verdicts.is_open(earlier))
                {
                    self.verdicts.reuse(earlier, stored, Stage::Confirmed);
                    self.verdicts.await_control(earlier, worker);
                    kills.push(earlier);
                }
            }
        }
        self.verdicts.record_kill(mutant, verdict, worker);
        kills.push(mutant);
        kills
    }

    /// Whether the whole test command has just passed on this mutant, as it would on a control.
    pub fn has_passed_all(&self, mutant: usize) -> bool {
        let verdict = self.verdicts.verdict(mutant);
        self.context.mutants[mutant].target.is_none()
            && verdict.is_some_and(|it| {
                it.status == Status::Survived && it.engine.as_deref() == Some(Plain::NAME)
            })
    }

    /// Brings the cache up to date with the run, unless the baseline has yet to pass.
    pub fn save(&self) -> Result<()> {
        let Some(Some(baseline)) = self.context.setup.baseline.get() else {
            return Ok(());
        };
        let findings = self.findings(baseline);
        // The pipeline may yet judge these again.
        let is_in_doubt = |it: &Verdict| {
            Doubt::about(it, self.context.tests).is_some()
                || outcome::tells_of_no_room(it.printed())
        };
        self.lookup.with(|cache| {
            let changes =
                (self.verdicts).take_changes(|it| it.status != Status::Error && !is_in_doubt(it));
            match changes.is_empty() {
                true => Ok(()),
                false => cache.write(findings, changes, false),
            }
        })
    }

    /// Notes what the survey of `engine` showed beside reach.
    pub fn note_ties(&self, engine: &dyn Engine) {
        self.ties.get_or_init(|| engine.ties());
    }

    /// Stores every verdict as final.
    pub fn finish(&self) -> Result<()> {
        let baseline = self.context.baseline()?;
        self.lookup.with(|cache| {
            let findings = Findings {
                distrusted: self.context.tests.distrusted(),
                reach: self.verdicts.reach(),
                ties: self.ties.get().cloned().flatten(),
                unread: self.never_read(cache.files()),
                ..self.findings(baseline).clone()
            };
            let is_short_of_room = self.lookup.is_short_of_room();
            self.verdicts.finalise();
            let changes = self.verdicts.take_changes(|it| {
                it.status != Status::Error
                    && !(is_short_of_room && outcome::tells_of_no_room(it.printed()))
            });
            cache.write(&findings, changes, true)
        })
    }
}

fn entries<'a>(lookup: &'a CacheLookup) -> impl Iterator<Item = (usize, &'a Entry)> {
    let entries = lookup.found.entries.iter().enumerate();
    entries.filter_map(|(mutant, entry)| Some((mutant, entry.as_ref()?)))
}

/// Whether both show the same, but for times and addresses. Two empty outputs prove nothing.
fn is_same_failure(a: &Verdict, b: &Verdict) -> bool {
    let [words_of_a, words_of_b] = [a, b].map(|verdict| {
        let words = verdict.printed().split_whitespace();
        Vec::from_iter(words.filter(|it| !it.contains(|letter: char| letter.is_ascii_digit())))
    });
    (a.status, a.cause, &a.killed_by) == (b.status, b.cause, &b.killed_by)
        && words_of_a == words_of_b
        && !words_of_a.is_empty()
}
