//! One engine working through a queue of mutants, with controls that keep its kills honest.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::clerk::Clerk;
use super::denial::{is_disturbed, unless_denied};
use super::marks::Marks;
use crate::engine::{Engine, Judge, Plain, Refusal};
use crate::error::Result;
use crate::sandbox::{Refusals, Sandbox};
use crate::verdict::Verdict;

/// Controls come after 1, 4 and 16 kills, and from then on after at least this many more.
const KILLS_BETWEEN_CONTROLS: usize = 20;
/// After the first few, controls take at most one part in this many of a worker's time.
const CONTROL_SHARE: u32 = 25;
/// How often a mutant is judged again while its failure may come of a watched call.
const RETRIES: usize = 2;

pub(super) struct Shift<'a> {
    engine: &'a dyn Engine,
    clerk: &'a Clerk<'a>,
    queue: Vec<usize>,
    next: AtomicUsize,
    /// Why the engine gave up, if it did.
    unfit: OnceLock<String>,
}

impl<'a> Shift<'a> {
    pub fn new(engine: &'a dyn Engine, clerk: &'a Clerk<'a>, queue: &[usize]) -> Self {
        Self {
            engine,
            clerk,
            queue: clerk.ordered(queue.to_vec()),
            next: AtomicUsize::new(0),
            unfit: OnceLock::new(),
        }
    }

    pub fn unfit(&self) -> Option<&String> {
        self.unfit.get()
    }

    /// Judges mutants in `sandbox` until the queue is empty. Each worker calls this once.
    pub fn work(&self, sandbox: &mut Sandbox) -> Result<()> {
        match self.try_work(sandbox) {
            Ok(()) => Ok(()),
            Err(Refusal::Stop(error)) => Err(error),
            Err(Refusal::Unfit(reason) | Refusal::Declined(reason)) => {
                self.unfit.get_or_init(|| reason);
                Ok(())
            }
        }
    }

    fn is_over(&self) -> bool {
        self.unfit().is_some() || self.next.load(Ordering::Relaxed) >= self.queue.len()
    }

    fn try_work(&self, sandbox: &mut Sandbox) -> Result<(), Refusal> {
        if self.is_over() {
            return Ok(());
        }
        let refusals = &sandbox.refusals();
        let marks = Marks::of(sandbox);
        let judge = self.engine.start(sandbox)?;
        let mut judge = marks.attach_to(judge);
        self.clerk.adopt(self.engine)?;
        let (mut kills, mut confirmed) = (Vec::new(), 0);
        let mut next_control = Instant::now();
        while !self.is_over() {
            let Some(&mutant) = self.queue.get(self.next.fetch_add(1, Ordering::Relaxed)) else {
                break;
            };
            if !self.clerk.ledger.is_open(mutant) {
                continue;
            }
            kills.extend(self.judge(&mut *judge, refusals, mutant)?);
            if self.clerk.has_passed_all(mutant) {
                self.clerk.ledger.confirm(&kills);
            }
            self.clerk.save()?;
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
        refusals: &Refusals,
        mutant: usize,
    ) -> Result<Vec<usize>, Refusal> {
        let (mut outcome, mut denied) = refusals.on_mutant(|| judge.judge(mutant));
        for _ in 0..RETRIES {
            if denied.is_empty() && outcome.as_ref().is_ok_and(|it| is_disturbed(it, &denied)) {
                (outcome, denied) = refusals.on_mutant(|| judge.judge(mutant));
            }
        }
        match outcome {
            // In a warm worker, the call may be a late one of an earlier mutant.
            Ok(_) if denied.has_contact() && self.engine.name() != Plain::NAME => {
                let reason = "confinement refused it something";
                self.clerk.ledger.decline(reason.into());
                Ok(Vec::new())
            }
            Ok(verdict) => {
                let verdict = unless_denied(verdict, denied);
                let engine = verdict
                    .engine
                    .clone()
                    .or(Some(self.engine.name().to_owned()));
                Ok(self.clerk.record(mutant, Verdict { engine, ..verdict }))
            }
            Err(Refusal::Declined(reason)) => {
                self.clerk.ledger.decline(reason);
                Ok(Vec::new())
            }
            Err(other) => Err(other),
        }
    }

    /// Runs a control, and gives its cost. If it fails, each kill must pass a control of its own.
    fn confirm(
        &self,
        judge: &mut dyn Judge,
        refusals: &Refusals,
        kills: &[usize],
    ) -> Result<Duration, Refusal> {
        let started = Instant::now();
        if judge.control()? {
            self.clerk.ledger.confirm(kills);
            self.clerk.save()?;
            return Ok(started.elapsed());
        }
        for &mutant in kills {
            self.clerk.ledger.withdraw(mutant);
        }
        self.clerk.save()?;
        for &mutant in kills {
            if !self.judge(judge, refusals, mutant)?.is_empty() && !judge.control()? {
                self.clerk.ledger.withdraw(mutant);
                self.clerk
                    .ledger
                    .decline("it spoils the worker for later tests".into());
            }
            self.clerk.ledger.confirm(&[mutant]);
            self.clerk.save()?;
        }
        Ok(Duration::ZERO)
    }
}
