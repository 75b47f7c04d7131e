//! The fast phase of a run: choosing an engine for each suite, and giving it its mutants.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::pipeline::Pipeline;
use super::schedule::Scheduler;
use super::settle::Doubt;
use super::tally::Tally;
use crate::engine::{self, Candidate, Engine, SuiteEngine};
use crate::error::Result;
use crate::project::Suite;
use crate::sandbox::Sandbox;
use crate::workspace::reach::Reach;
use crate::workspace::{Context, Failure, baseline};

/// The most reasons for handing mutants to `plain` that a run gives.
const MAX_REASONS: usize = 3;

type Files = BTreeSet<Arc<str>>;

impl Pipeline<'_> {
    /// Measures the baseline, and leaves open the mutants that no fast engine can judge.
    pub fn fast_phase(&self, sandboxes: &mut [Sandbox]) -> Result<(), Failure> {
        let context = self.context;
        match engine::for_project(context, &sandboxes[0]) {
            Some(candidate) => self.judge_with(vec![candidate], sandboxes)?,
            None => match &context.commands.suites()[..] {
                [only] => self.judge_suite(only, sandboxes)?,
                // The kill matrix needs one list of all the tests.
                _ if context.wants_rows() => self.judge_whole_line(sandboxes)?,
                several => self.judge_suites(several, sandboxes)?,
            },
        }
        for (reason, count) in self.verdicts.declined().iter().take(MAX_REASONS) {
            (context.note)(&format!(
                "engine: plain for {count} of the mutants: {reason}"
            ));
        }
        Ok(())
    }

    fn for_fast_engines(&self) -> impl Iterator<Item = usize> {
        (0..self.context.mutants.len()).filter(|&it| !self.context.mutants[it].needs_plain())
    }

    fn judge_whole_line(&self, sandboxes: &mut [Sandbox]) -> Result<(), Failure> {
        self.judge_suite(&self.context.commands.as_one_suite(), sandboxes)
    }

    /// For a suite that holds all the tests.
    fn judge_suite(&self, suite: &Suite, sandboxes: &mut [Sandbox]) -> Result<(), Failure> {
        let context = self.context;
        let all = Vec::from_iter(0..context.mutants.len());
        let (mut candidates, mut follows_another) = (Vec::new(), false);
        for candidate in engine::for_suite(context, suite, &sandboxes[0])? {
            candidates.push(candidate.map(|engine| {
                Box::new(SuiteEngine {
                    engine,
                    context,
                    suite,
                    mutants: &all,
                    follows_another: std::mem::replace(&mut follows_another, true),
                    is_whole: suite.line.stays_at_root(),
                }) as _
            }));
        }
        self.judge_with(candidates, sandboxes)
    }

    /// Tries each engine until one does not give up. The first starts during the baseline.
    fn judge_with(&self, all: Vec<Candidate>, sandboxes: &mut [Sandbox]) -> Result<(), Failure> {
        let (queue, mut reasons) = (Vec::from_iter(self.for_fast_engines()), Vec::new());
        let mut has_tried = false;
        for candidate in all {
            let Ok(engine) = candidate.map_err(|reason| reasons.push(reason)) else {
                continue;
            };
            self.announce(engine.name(), None, &reasons);
            let scheduler = Scheduler::new(&*engine, self.cache, &queue);
            self.on_each(sandboxes, |index, sandbox| {
                if index == 0 && !has_tried {
                    self.baseline(&*engine, sandbox)?;
                    self.cache.save()?;
                }
                Ok(scheduler.work(sandbox)?)
            })?;
            let Some(reason) = scheduler.unfit() else {
                self.verdicts.replace_reach(engine.reach());
                self.cache.note_ties(&*engine);
                return Ok(());
            };
            self.cache.reject(&*engine, self.plain)?;
            reasons.push(gave_up(&*engine, reason));
            has_tried = true;
        }
        self.announce(self.plain.name(), None, &reasons);
        match has_tried {
            true => Ok(()),
            false => self.baseline_everywhere(sandboxes),
        }
    }

    fn announce(&self, engine: &str, suite: Option<&Suite>, reasons: &[String]) {
        let title = suite.map(|it| format!(" for {}", it.line.title(self.context.setup.root())));
        let why = (!reasons.is_empty()).then(|| format!(", because {}", reasons.join("; and ")));
        let (title, why) = (title.unwrap_or_default(), why.unwrap_or_default());
        (self.context.note)(&format!("engine: {engine}{title}{why}"));
    }

    /// The suites take turns, so that a sandbox holds one worker however many packages there are.
    /// Each gets the mutants in the files that it loads, but for those that an earlier one killed.
    fn judge_suites(&self, suites: &[Suite], sandboxes: &mut [Sandbox]) -> Result<(), Failure> {
        let Some(loaded) = self.files_loaded(suites, sandboxes)? else {
            (self.context.note)("the suites run as one, because one of them fails by itself");
            return self.judge_whole_line(sandboxes);
        };
        self.cache.adopt(self.plain)?;
        let mutants = self.context.mutants;
        let of_files = |files: &Files| {
            Vec::from_iter(
                self.for_fast_engines()
                    .filter(|&it| files.contains(&mutants[it].file)),
            )
        };
        let shares = Vec::from_iter(loaded.iter().map(of_files));
        let (tally, mut reaches) = (Tally::new(mutants.len(), &shares), Vec::new());
        for (number, (suite, mut share)) in suites.iter().zip(shares).enumerate() {
            share.retain(|&it| self.verdicts.is_open(it));
            if !share.is_empty() {
                reaches.push(self.judge_share(suite, &share, (&tally, number), sandboxes)?);
            }
        }
        let reaches: Option<Vec<_>> = reaches.into_iter().collect();
        self.verdicts
            .replace_reach(reaches.and_then(|it| Reach::union(&it)));
        Ok(())
    }

    /// Measures the baseline while the other workers run each suite alone, to see which sources it
    /// opens. `None` if one fails alone.
    fn files_loaded(
        &self,
        suites: &[Suite],
        sandboxes: &mut [Sandbox],
    ) -> Result<Option<Vec<Files>>, Failure> {
        let found = Vec::from_iter(suites.iter().map(|_| OnceLock::new()));
        let next = AtomicUsize::new(0);
        self.on_each(sandboxes, |index, sandbox| {
            if index == 0 {
                self.baseline(self.plain, sandbox)?;
            }
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let Some(suite) = suites.get(number) else {
                    return Ok(());
                };
                let files = baseline::opened_by(suite, self.context, sandbox)?;
                found[number].get_or_init(|| files);
            }
        })?;
        Ok(found.into_iter().map(|it| it.into_inner()?).collect())
    }

    /// Has the first engine that does not give up judge `share` against one of several suites.
    /// Gives what its tests reach.
    fn judge_share(
        &self,
        suite: &Suite,
        share: &[usize],
        (tally, number): (&Tally, usize),
        sandboxes: &mut [Sandbox],
    ) -> Result<Option<Reach>, Failure> {
        let mut commands = self.context.commands.clone();
        commands.test = suite.line.clone();
        let context = &Context {
            commands: &commands,
            mutants: &Vec::from_iter(share.iter().map(|&it| self.context.mutants[it])),
            ..*self.context
        };
        let mut reasons = Vec::new();
        for candidate in engine::for_suite(context, suite, &sandboxes[0])? {
            let Ok(engine) = candidate.map_err(|reason| reasons.push(reason)) else {
                continue;
            };
            let engine = SuiteEngine {
                engine,
                context,
                suite,
                mutants: share,
                follows_another: true,
                is_whole: false,
            };
            self.announce(engine.name(), Some(suite), &reasons);
            let scheduler = Scheduler::new(&engine, self.cache, share).counting_in(tally, number);
            self.on_each(sandboxes, |_, sandbox| Ok(scheduler.work(sandbox)?))?;
            let Some(reason) = scheduler.unfit() else {
                return Ok(engine.reach());
            };
            self.verdicts.reopen(share, Doubt::UnfitEngine);
            self.cache.save()?;
            tally.forget(number);
            reasons.push(gave_up(&engine, reason));
        }
        self.announce(self.plain.name(), Some(suite), &reasons);
        Ok(None)
    }
}

fn gave_up(engine: &dyn Engine, reason: &str) -> String {
    format!("{} gave up: {reason}", engine.name())
}
