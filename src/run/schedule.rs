//! One engine working through a queue of mutants, with control runs on the original that vouch for its kills.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::marks::Marks;
use super::repeats::Killers;
use super::reuse::CacheSync;
use super::settle::{self, Doubt};
use super::tally::Tally;
use crate::engine::{Engine, Judge, NoVerdict};
use crate::error::Result;
use crate::sandbox::{RefusalLog, Sandbox};

/// Controls come after 1, 4 and 16 kills, and from then on after at least this many more.
const KILLS_BETWEEN_CONTROLS: usize = 20;
/// After the first few, controls take at most one part in this many of a worker's time.
const CONTROL_SHARE: u32 = 25;
/// A worker returns to the mutants that its judge has postponed once there are this many.
const MAX_POSTPONED: usize = 1000;

pub(super) struct Scheduler<'a> {
    engine: &'a dyn Engine,
    cache: &'a CacheSync<'a>,
    queue: Vec<usize>,
    next: AtomicUsize,
    /// Why the engine gave up, if it did.
    unfit: OnceLock<String>,
    /// Where the engine runs one of several suites: their tally, and the number of that suite.
    tally: Option<(&'a Tally, usize)>,
    killers: Killers,
}

impl<'a> Scheduler<'a> {
    pub fn new(engine: &'a dyn Engine, cache: &'a CacheSync<'a>, queue: &[usize]) -> Self {
        Self {
            engine,
            cache,
            queue: cache.ordered(queue.to_vec()),
            next: AtomicUsize::new(0),
            unfit: OnceLock::new(),
            tally: None,
            killers: Killers::default(),
        }
    }

    pub fn counting_in(self, tally: &'a Tally, suite: usize) -> Self {
        let tally = Some((tally, suite));
        Self { tally, ..self }
    }

    pub fn unfit(&self) -> Option<&String> {
        self.unfit.get()
    }

    /// Judges mutants in `sandbox` until the queue is empty. Each worker calls this once.
    pub fn work(&self, sandbox: &mut Sandbox) -> Result<()> {
        match self.try_work(sandbox) {
            Ok(()) | Err(NoVerdict::Postponed) => Ok(()),
            Err(NoVerdict::Stop(error)) => Err(error),
            Err(NoVerdict::Unfit(reason) | NoVerdict::Declined(reason)) => {
                self.unfit.get_or_init(|| reason);
                Ok(())
            }
        }
    }

    fn is_over(&self) -> bool {
        self.unfit().is_some() || self.next.load(Ordering::Relaxed) >= self.queue.len()
    }

    fn try_work(&self, sandbox: &mut Sandbox) -> Result<(), NoVerdict> {
        if self.is_over() {
            return Ok(());
        }
        let refusals = &sandbox.refusals();
        let marks = Marks::of(sandbox);
        let judge = self.engine.start(sandbox)?;
        let mut judge = marks.attach_to(judge);
        self.cache.adopt(self.engine)?;
        let (mut kills, mut confirmed) = (Vec::new(), 0);
        let mut next_control = Instant::now();
        let (mut postponed, mut due) = (Vec::new(), Vec::new());
        while self.unfit().is_none() {
            if postponed.len() >= MAX_POSTPONED || self.is_over() {
                due.append(&mut postponed);
            }
            let next = || self.queue.get(self.next.fetch_add(1, Ordering::Relaxed));
            let Some(mutant) = due.pop().or_else(|| next().copied()) else {
                match postponed.is_empty() {
                    true => break,
                    false => continue,
                }
            };
            if !self.cache.verdicts.is_open(mutant) {
                continue;
            }
            match self.judge(&mut *judge, refusals, mutant) {
                Err(NoVerdict::Postponed) => postponed.push(mutant),
                answer => kills.extend(answer?),
            }
            if self.cache.has_passed_all(mutant) {
                self.cache.verdicts.confirm(&kills);
            }
            self.cache.save()?;
            let is_early = confirmed < 16 && [1, 4, 16].contains(&(confirmed + kills.len()));
            let is_due = kills.len() >= KILLS_BETWEEN_CONTROLS && Instant::now() >= next_control;
            if !kills.is_empty() && (is_early || is_due) {
                confirmed += kills.len();
                let spent = self.confirm(&mut *judge, refusals, &std::mem::take(&mut kills))?;
                next_control = Instant::now() + spent * CONTROL_SHARE;
            }
        }
        if !kills.is_empty() && self.unfit().is_none() {
            self.confirm(&mut *judge, refusals, &kills)?;
        }
        Ok(())
    }

    /// Records the mutant's verdict, if the engine gives one. Gives the kills that are new.
    fn judge(
        &self,
        judge: &mut dyn Judge,
        refusals: &RefusalLog,
        mutant: usize,
    ) -> Result<Vec<usize>, NoVerdict> {
        let ask = || settle::verdict_of(self.engine.name(), refusals, || judge.judge(mutant));
        match self.killers.steady_verdict(self.cache.context, ask) {
            Ok(verdict) => {
                let verdict = match self.tally {
                    Some((tally, suite)) => tally.count(mutant, suite, verdict),
                    None => Some(verdict),
                };
                Ok(verdict.map_or_else(Vec::new, |it| self.cache.record(mutant, it)))
            }
            Err(NoVerdict::Declined(reason)) => {
                self.cache.verdicts.decline(mutant, reason);
                Ok(Vec::new())
            }
            Err(other) => Err(other),
        }
    }

    /// Runs a control, and gives its cost. If it fails, each kill must pass a control of its own.
    fn confirm(
        &self,
        judge: &mut dyn Judge,
        refusals: &RefusalLog,
        kills: &[usize],
    ) -> Result<Duration, NoVerdict> {
        let started = Instant::now();
        if judge.control()? {
            self.cache.verdicts.confirm(kills);
            self.cache.save()?;
            return Ok(started.elapsed());
        }
        self.cache.verdicts.reopen(kills, Doubt::FailedControl);
        self.cache.save()?;
        for &mutant in kills {
            let again = match self.judge(judge, refusals, mutant) {
                Err(NoVerdict::Postponed) => self.judge(judge, refusals, mutant),
                answer => answer,
            };
            if !again?.is_empty() && !judge.control()? {
                self.cache.verdicts.reopen(&[mutant], Doubt::SpoiledWorker);
                self.cache
                    .verdicts
                    .decline(mutant, Doubt::SpoiledWorker.reason().into());
            }
            self.cache.verdicts.confirm(&[mutant]);
            self.cache.save()?;
        }
        Ok(Duration::ZERO)
    }
}
