//! Confirming missed verdicts on disk, with the user's own commands.
//!
//! An engine's shortcut can fail in a way that nobody has foreseen, and it then nearly always
//! hides a kill. So a run spends a share of its time on looking for one.

mod groups;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::settle::{self, may_be_port_clash};
use super::verdicts::Verdicts;
use crate::config::Origin;
use crate::engine::{Judge, NoVerdict, OnDisk, Plain, READ_AS_TEXT};
use crate::error::Result;
use crate::sandbox::{RefusalLog, Sandbox};
use crate::verdict::{Status, Verdict};
use crate::workspace::Context;
use groups::{Candidate, Group, Groups, Reached};

/// Confirming takes one part in this many of the time that the run has taken.
const SHARE: u32 = 10;
/// However short a first run is, it confirms one group if that takes no longer than this.
const ALWAYS_AFFORDABLE: Duration = Duration::from_secs(2);

/// Whether this is a missed verdict that no run of the user's commands has shown. Where a test
/// reads the source's text, their failure would prove nothing.
pub(super) fn rests_on_shortcut(verdict: &Verdict) -> bool {
    let is_plain = verdict.engine.as_deref() == Some(Plain::NAME);
    let is_shortcut =
        verdict.status == Status::NoCoverage || verdict.status == Status::Survived && !is_plain;
    is_shortcut && verdict.reason.as_deref() != Some(READ_AS_TEXT)
}

/// The search for a missed verdict that the disk contradicts. The workers share it.
pub(super) struct Search<'a> {
    context: &'a Context<'a>,
    plain: &'a Plain<'a>,
    groups: Mutex<Groups<'a>>,
    deadline: Instant,
    /// What one build and one run of the tests took at the baseline.
    usual: Duration,
    /// No earlier run stands behind this one's engine, and it is not one of many.
    is_first: bool,
    runs: AtomicUsize,
    confirmed: AtomicUsize,
    contradicted: OnceLock<usize>,
}

/// What the search found.
pub(super) struct Finding {
    pub runs: usize,
    pub confirmed: usize,
    /// A mutant that is not missed on disk.
    pub contradicted: Option<usize>,
}

/// The tests that reach each mutant, where the engine knows them.
pub(super) struct ReachingTests {
    sets: Vec<Vec<usize>>,
    set_of: HashMap<usize, usize>,
}

impl ReachingTests {
    pub fn of(context: &Context, verdicts: &Verdicts, mutants: &[usize]) -> Self {
        let ids = mutants.iter().map(|&it| (&context.mutants[it].id, it));
        let (index, reach) = (HashMap::<_, _>::from_iter(ids), verdicts.reach());
        let (mut sets, mut set_of) = (Vec::new(), HashMap::new());
        for (tests, ids) in reach.iter().flat_map(|it| it.groups()) {
            let own = ids.iter().filter_map(|it| index.get(it));
            set_of.extend(own.map(|&it| (it, sets.len())));
            sets.push(tests);
        }
        Self { sets, set_of }
    }
}

impl<'a> Search<'a> {
    /// A search among `mutants`, in a run that has taken `elapsed`.
    pub fn new(
        context: &'a Context<'a>,
        verdicts: &Verdicts,
        plain: &'a Plain<'a>,
        (mutants, reaching): (&[usize], &'a ReachingTests),
        elapsed: Duration,
    ) -> Result<Self> {
        let baseline = context.baseline()?;
        Ok(Self {
            context,
            plain,
            groups: Mutex::new(Groups::new(candidates(
                context, verdicts, mutants, reaching,
            ))),
            deadline: Instant::now() + elapsed / SHARE,
            usual: baseline.build_time + baseline.test_time,
            is_first: verdicts.reused() == 0 && context.config.origin != Origin::Batch,
            runs: AtomicUsize::new(0),
            confirmed: AtomicUsize::new(0),
            contradicted: OnceLock::new(),
        })
    }

    /// Confirms groups in `sandbox` while there is time. The first worker makes the one run that
    /// is always affordable.
    pub fn work(&self, worker: usize, sandbox: &mut Sandbox) -> Result<()> {
        let start_up = match self.context.has_tested(sandbox) {
            true => Duration::ZERO,
            false => self.usual,
        };
        let first = start_up + self.usual;
        let is_owed = self.is_first && worker == 0 && first <= ALWAYS_AFFORDABLE;
        if !(self.has_time_for(first) || is_owed) {
            return Ok(());
        }
        match self.try_work(sandbox) {
            Err(NoVerdict::Stop(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn try_work(&self, sandbox: &mut Sandbox) -> Result<(), NoVerdict> {
        let Some(first) = self.next_group() else {
            return Ok(());
        };
        let refusals = sandbox.refusals();
        let mut disk = self.plain.start_on_disk(sandbox)?;
        let mut next = Some(first);
        while let Some(group) = next {
            let cost = self.try_group(group, &mut disk, &refusals)?;
            next = self.has_time_for(cost).then(|| self.next_group()).flatten();
        }
        Ok(())
    }

    fn has_time_for(&self, cost: Duration) -> bool {
        Instant::now() + cost <= self.deadline
    }

    fn next_group(&self) -> Option<Group> {
        let mut groups = self.groups.lock().expect("no worker panicked");
        (!groups.is_empty() && self.contradicted.get().is_none()).then(|| groups.take())
    }

    /// Runs a group, and splits it if the tests do not pass. Gives the time of its last run.
    ///
    /// A failed test may be a wrong verdict, so it is followed to its end whatever that costs.
    fn try_group(
        &self,
        group: Group,
        disk: &mut OnDisk,
        refusals: &RefusalLog,
    ) -> Result<Duration, NoVerdict> {
        let (mut pending, mut cost) = (vec![group], self.usual);
        while let (Some(group), None) = (pending.pop(), self.contradicted.get()) {
            let (mutants, started) = (group.mutants(), Instant::now());
            let verdict = self.run(refusals, || Ok(disk.judge_together(&mutants)?))?;
            cost = started.elapsed();
            match mutants[..] {
                _ if verdict.status == Status::Survived => {
                    self.confirmed.fetch_add(mutants.len(), Ordering::Relaxed);
                }
                // Chance or a busy machine must not cost the run all its missed verdicts.
                [mutant] if contradicts(&verdict) => {
                    let again = self.run(refusals, || disk.judge(mutant))?;
                    if contradicts(&again) && disk.control()? {
                        self.contradicted.get_or_init(|| mutant);
                    }
                }
                [_] => {}
                _ if verdict.status.is_detected() || self.has_time_for(cost) => {
                    pending.extend(group.split());
                }
                _ => {}
            }
        }
        Ok(cost)
    }

    fn run(
        &self,
        refusals: &RefusalLog,
        judge: impl FnMut() -> Result<Verdict, NoVerdict>,
    ) -> Result<Verdict, NoVerdict> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        settle::verdict_of(Plain::NAME, refusals, judge)
    }

    pub fn finish(self) -> Finding {
        Finding {
            runs: self.runs.into_inner(),
            confirmed: self.confirmed.into_inner(),
            contradicted: self.contradicted.into_inner(),
        }
    }
}

/// Whether this verdict of the disk shows that its mutant is not missed.
fn contradicts(verdict: &Verdict) -> bool {
    (verdict.status.is_detected() || verdict.status == Status::Invalid)
        && !may_be_port_clash(verdict)
}

/// A kill shows that the engine does put mutants into that function. Where there is none, the
/// survivor to doubt most is that of the operator which elsewhere is killed most often.
fn candidates<'a>(
    context: &'a Context<'a>,
    verdicts: &Verdicts,
    mutants: &[usize],
    reaching: &'a ReachingTests,
) -> Vec<Candidate<'a>> {
    let function = |mutant: usize| {
        let mutant = context.mutants[mutant];
        (&*mutant.file, mutant.context.start)
    };
    let with =
        |status: fn(Status) -> bool| verdicts.select(|it| it.is_some_and(|it| status(it.status)));
    let killed = with(Status::is_detected);
    let with_a_kill = HashSet::<_>::from_iter(killed.iter().map(|&it| function(it)));
    let unreached = HashSet::<_>::from_iter(with(|it| it == Status::NoCoverage));
    let survived = with(|it| it == Status::Survived);
    let mut by_operator = HashMap::<_, [f64; 2]>::new();
    for (side, mutants) in [killed, survived].into_iter().enumerate() {
        for mutant in mutants {
            let operator = &context.mutants[mutant].operator;
            by_operator.entry(operator).or_default()[side] += 1.0;
        }
    }
    let candidate = |&index: &usize| {
        let mutant = context.mutants[index];
        let counts = by_operator.get(&mutant.operator);
        let [kills, survivals] = counts.copied().unwrap_or_default();
        let has_no_kill = !with_a_kill.contains(&function(index));
        Candidate {
            mutant: index,
            file: &mutant.file,
            bytes: mutant.start_byte..mutant.end_byte,
            function: mutant.context.start,
            reach: match reaching.set_of.get(&index) {
                _ if unreached.contains(&index) => Reached::Never,
                Some(&set) => Reached::By(&reaching.sets[set]),
                None => Reached::ByAny,
            },
            doubt: f64::from(has_no_kill) + (kills + 1.0) / (kills + survivals + 2.0),
        }
    };
    mutants.iter().map(candidate).collect()
}
