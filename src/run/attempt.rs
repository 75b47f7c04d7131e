//! One try at judging every mutant: the baseline beside the fast engine, then `plain` for the rest.

use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::clerk::{self, Clerk};
use super::confirm::{self, ReachingTests, Search};
use super::cross_check::Withdrawn;
use super::ledger::Ledger;
use super::marks::Marks;
use super::recall::Recall;
use super::reference::{self, Unsound};
use super::shift::Shift;
use super::{Job, Terms, equivalence};
use crate::config::EngineChoice;
use crate::engine::{self, Context, Engine, Plain};
use crate::error::{Error, ErrorKind, Result};
use crate::report::{Checks, Confirmation, CrossCheck};
use crate::sandbox::{self, Cancel, Confinement, Layout, Sandbox, Usual};
use crate::verdict::{Status, Verdict};

const LONG_BUILD: Duration = Duration::from_secs(5);

/// Why an attempt ended early.
pub(super) enum Setback {
    /// A baseline failed. It may pass on other terms.
    Baseline(Unsound),
    Stop(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

struct Attempt<'a> {
    root: &'a Path,
    terms: &'a Terms,
    context: &'a Context<'a>,
    plain: &'a Plain<'a>,
    ledger: &'a Ledger<'a>,
    clerk: &'a Clerk<'a>,
    pool: rayon::ThreadPool,
    cancel: Cancel,
    started: Instant,
}

/// Fills the ledger. Gives what the checks of the shortcuts found.
pub(super) fn judge_all(
    job: &Job,
    terms: &Terms,
    ledger: &Ledger,
    recall: &Recall,
) -> Result<Checks, Setback> {
    let layout = Layout::of(job.root, job.catalog, job.config, terms.depth)?;
    let mut commands = job.commands.clone();
    commands.regenerate(&layout.cmake_folders());
    // What a step touches must count for nothing if that step is then left out.
    let on_trial = Confinement {
        usual: Usual::default(),
        ..terms.confinement(job.cancel.clone())
    };
    let new_sandbox = || Sandbox::create(&layout, &on_trial);
    Plain::sort_steps(&mut commands, job.root, job.catalog, &new_sandbox)?;
    if !commands.test.left_out.is_empty() {
        let steps = commands.test.left_out.join(", ");
        job.note(&format!(
            "left out, because only a test can kill a mutant: {steps}"
        ));
    }
    let context = Context {
        inquiry: job.inquiry,
        config: job.config,
        catalog: job.catalog,
        commands: &commands,
        mutants: &job.mutants,
        note: &|line| job.note(line),
        baseline: OnceLock::new(),
        repeated: OnceLock::new(),
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(terms.jobs)
        .build();
    let attempt = Attempt {
        root: job.root,
        terms,
        context: &context,
        plain: &Plain::new(&context),
        ledger,
        clerk: &Clerk::new(recall, &context, ledger),
        pool: pool.map_err(|cause| sandbox::failure(std::io::Error::other(cause)))?,
        cancel: job.cancel.child().map_err(sandbox::failure)?,
        started: job.started,
    };
    let confinement = terms.confinement(attempt.cancel.clone());
    let create = |_: rayon::BroadcastContext| Sandbox::create(&layout, &confinement);
    let sandboxes = attempt.pool.broadcast(create).into_iter();
    let mut sandboxes = sandboxes.collect::<Result<Vec<_>>>()?;
    recall.with(|it| it.check_copies(recall.subject()))?;
    let outcome = attempt.judge(&mut sandboxes, job.cross_check);
    // Once the sandboxes are gone, there may be room again.
    recall.note_room();
    attempt
        .pool
        .install(|| sandboxes.into_par_iter().for_each(drop));
    outcome
}

impl Attempt<'_> {
    fn judge(
        &self,
        sandboxes: &mut [Sandbox],
        cross_check: Option<usize>,
    ) -> Result<Checks, Setback> {
        self.on_each(sandboxes, |_, sandbox| {
            Marks::install(self.context.inquiry, sandbox)?;
            Ok(self.plain.configure(sandbox)?)
        })?;
        let fast = match self.context.config.engine {
            EngineChoice::Plain => Err("it was asked for".to_owned()),
            EngineChoice::Auto => engine::fast(self.context, &sandboxes[0])?,
        };
        match &fast {
            Ok(engine) => self.fast_phase(&**engine, sandboxes)?,
            Err(reason) => {
                (self.context.note)(&format!("engine: plain, because {reason}"));
                self.baseline_everywhere(sandboxes)?;
            }
        }
        drop(fast);
        self.clerk.adopt(self.plain)?;
        self.require_names()?;
        self.withdraw_distrusted();
        self.settle_unloaded()?;
        let check = cross_check.map(|count| Withdrawn::choose(self.context, self.ledger, count));
        self.judge_the_rest(sandboxes)?;
        let cross_check = check.map(|check| check.compare(self.context, self.ledger));
        equivalence::prove(self.context, self.ledger, self.plain, &mut sandboxes[0])?;
        let confirmation = self.confirm(sandboxes, cross_check.as_ref())?;
        self.clerk.finish()?;
        Ok(Checks {
            cross_check,
            confirmation,
        })
    }

    /// Has `plain` judge each mutant that is still open.
    fn judge_the_rest(&self, sandboxes: &mut [Sandbox]) -> Result<(), Setback> {
        self.clerk.save()?;
        self.plain_phase(sandboxes)?;
        self.retry_crowded(sandboxes)
    }

    /// Puts missed mutants on disk for a while. If one proves wrong, `plain` judges all again.
    fn confirm(
        &self,
        sandboxes: &mut [Sandbox],
        cross_check: Option<&CrossCheck>,
    ) -> Result<Option<Confirmation>, Setback> {
        let (context, ledger) = (self.context, self.ledger);
        let all = ledger.select(|it| it.is_some_and(confirm::rests_on_shortcut));
        let new = Vec::from_iter(all.iter().copied().filter(|&it| !ledger.is_final(it)));
        // Rewritten tests are run for the marks that they leave, and are meant to kill nothing.
        if new.is_empty() || !context.inquiry.rewritten.is_empty() {
            return Ok(None);
        }
        let reaching = ReachingTests::of(context, ledger, &new);
        let elapsed = self.started.elapsed();
        let search = Search::new(context, ledger, self.plain, (&new, &reaching), elapsed)?;
        self.on_each(sandboxes, |worker, it| Ok(search.work(worker, it)?))?;
        let finding = search.finish();
        let mut differences = cross_check.iter().flat_map(|it| &it.differences);
        let crossed = differences.find(|it| it.status.is_missed() && it.plain_status.is_detected());
        let found = finding.contradicted.map(|it| &context.mutants[it].id);
        let Some(wrong) = found.or(crossed.map(|it| &it.id)) else {
            return Ok(Some(Confirmation {
                missed: new.len(),
                confirmed: finding.confirmed.len(),
                runs: finding.runs,
                corrected: 0,
            }));
        };
        (context.note)(&format!(
            "engine: plain for {} of the mutants: {wrong} seemed missed and on disk is not, so no \
             missed verdict stands on a shortcut",
            all.len()
        ));
        let withdrawn = Withdrawn::all(ledger, &all);
        self.judge_the_rest(sandboxes)?;
        Ok(Some(Confirmation {
            missed: all.len(),
            confirmed: all.len(),
            runs: finding.runs + all.len(),
            corrected: withdrawn.compare(context, ledger).differences.len(),
        }))
    }

    /// Gives each sandbox to a thread. The first failure stops the others, and is the result.
    fn on_each(
        &self,
        sandboxes: &mut [Sandbox],
        work: impl Fn(usize, &mut Sandbox) -> Result<(), Setback> + Sync,
    ) -> Result<(), Setback> {
        let sandboxes: Vec<_> = sandboxes.iter_mut().map(Mutex::new).collect();
        let first = OnceLock::new();
        self.pool.broadcast(|thread| {
            let Some(sandbox) = sandboxes.get(thread.index()) else {
                return;
            };
            let mut sandbox = sandbox.lock().expect("each thread has its own");
            if let Err(setback) = work(thread.index(), &mut sandbox) {
                first.get_or_init(|| setback);
                self.cancel.raise();
                self.context.baseline.get_or_init(|| None);
                self.context.repeated.get_or_init(|| ());
            }
        });
        first.into_inner().map_or(Ok(()), Err)
    }

    fn reference_baseline(
        &self,
        engine: &dyn Engine,
        sandbox: &mut Sandbox,
    ) -> Result<(), Setback> {
        let started = Instant::now();
        let measured = reference::measure(
            self.root,
            self.terms,
            self.context,
            self.plain,
            engine,
            sandbox,
        );
        let time = started.elapsed();
        let marks = Marks::of(sandbox).take()?;
        if !marks.is_empty() {
            *self
                .context
                .inquiry
                .marks_on_original
                .lock()
                .expect("no worker panicked") = marks;
            let message = "a rewritten assertion fails with nothing mutated";
            return Err(Error::cannot_judge(message, "").into());
        }
        let baseline = measured.map_err(Setback::Baseline)?;
        if baseline.opened.is_empty() {
            return Err(reference::nothing_loaded_error(self.context).into());
        }
        if let Some(failure) = &self.terms.failure_in_company {
            reference::blame_company(failure, self.context, self.plain, sandbox)?;
        }
        let how = match baseline.rehearsed {
            true => ", with all test files in one process",
            false => "",
        };
        (self.context.note)(&format!("baseline: passed in {time:.1?}{how}"));
        self.context.baseline.get_or_init(|| Some(baseline));
        Ok(())
    }

    /// Every sandbox runs the baseline at once, which also shows that the tests bear company.
    fn baseline_everywhere(&self, sandboxes: &mut [Sandbox]) -> Result<(), Setback> {
        self.on_each(sandboxes, |index, sandbox| match index {
            0 => self.reference_baseline(self.plain, sandbox),
            _ => match self.plain.baseline(sandbox) {
                Ok(_) => Ok(()),
                Err(error) => Err(Setback::Baseline(error.into())),
            },
        })
    }

    fn fast_phase(&self, engine: &dyn Engine, sandboxes: &mut [Sandbox]) -> Result<(), Setback> {
        let (mutants, note, name) = (self.context.mutants, self.context.note, engine.name());
        note(&format!("engine: {name}"));
        let queue: Vec<_> = (0..mutants.len())
            .filter(|&it| mutants[it].target.is_none())
            .collect();
        let shift = Shift::new(engine, self.clerk, &queue);
        self.on_each(sandboxes, |index, sandbox| {
            if index == 0 {
                self.reference_baseline(engine, sandbox)?;
                self.clerk.save()?;
            }
            Ok(shift.work(sandbox)?)
        })?;
        self.ledger.replace_reach(engine.reach());
        self.clerk.note_ties(engine);
        if let Some(reason) = shift.unfit() {
            self.clerk.disown(self.plain)?;
            note(&format!(
                "engine: plain, because {name} cannot be kept warm: {reason}"
            ));
        }
        for (reason, count) in self.ledger.declined().iter().take(3) {
            note(&format!(
                "engine: plain for {count} of the mutants: {reason}"
            ));
        }
        Ok(())
    }

    fn require_names(&self) -> Result<()> {
        let inquiry = self.context.inquiry;
        if !inquiry.wants_rows || !inquiry.roster.tests().is_empty() {
            return Ok(());
        }
        Err(Error::cannot_judge(
            format!(
                "the tests of `{}` cannot be told apart, so none can be credited with a kill",
                self.context.commands.test.given
            ),
            "give `--test` one call of pytest, unittest, `node --test`, Jest, Vitest, Mocha, CTest \
             or a GoogleTest program; other C++ tests need the `cpp` engine",
        ))
    }

    /// A fast engine may have started before the baseline showed that a test cannot be trusted.
    fn withdraw_distrusted(&self) {
        let roster = &self.context.inquiry.roster;
        let is_tainted = |verdict: &Verdict| {
            let row = verdict.row.iter().flat_map(|it| &it.failures);
            let named = verdict.killed_by.iter().flatten().map(String::as_str);
            !named
                .chain(row.map(|it| &*it.0))
                .all(|it| roster.trusts(it))
        };
        for mutant in self.ledger.select(|it| it.is_some_and(is_tainted)) {
            self.ledger.withdraw(mutant);
        }
    }

    /// No command can notice a change in a file that it never opens.
    fn settle_unloaded(&self) -> Result<()> {
        let opened = &self.context.baseline()?.opened;
        for index in self.ledger.select(|verdict| verdict.is_none()) {
            let mutant = self.context.mutants[index];
            if !opened.contains(&mutant.file) && mutant.target.is_none() {
                let mut verdict = Verdict::because(Status::NoCoverage, "no test loads its file");
                verdict.engine = Some(Plain::NAME.to_owned());
                self.ledger.record(index, verdict);
            }
        }
        Ok(())
    }

    fn plain_phase(&self, sandboxes: &mut [Sandbox]) -> Result<(), Setback> {
        let queue = self.ledger.select(|verdict| verdict.is_none());
        let work = |sandboxes: &mut [Sandbox], queue: &[usize]| {
            let shift = Shift::new(self.plain, self.clerk, queue);
            self.on_each(sandboxes, |_, sandbox| Ok(shift.work(sandbox)?))
        };
        // A sandbox may need a baseline first, which one or two mutants would not repay.
        let used = sandboxes.len().min(queue.len().div_ceil(2));
        let build = self.context.baseline()?.build_time;
        if used < 2 || build < LONG_BUILD || self.plain.has_built(&sandboxes[1]) {
            return work(&mut sandboxes[..used], &queue);
        }
        // After a long build it takes many more, and the first shows how many.
        let (started, (first, rest)) = (Instant::now(), queue.split_at(1));
        work(&mut sandboxes[..1], first)?;
        let is_repaid = started.elapsed().mul_f64(rest.len() as f64) > 2 * build;
        work(&mut sandboxes[..if is_repaid { used } else { 1 }], rest)
    }

    /// A port that another worker held is no kill, so those mutants are judged again alone.
    fn retry_crowded(&self, sandboxes: &mut [Sandbox]) -> Result<(), Setback> {
        if sandboxes.len() > 1 {
            for mutant in self.ledger.select(|it| it.is_some_and(clerk::is_crowded)) {
                self.ledger.withdraw(mutant);
            }
            self.plain_phase(&mut sandboxes[..1])?;
        }
        Ok(())
    }
}

impl Setback {
    pub fn is_interruption(&self) -> bool {
        matches!(self, Self::Stop(error) | Self::Baseline(Unsound::Failed(error))
            if error.kind() == ErrorKind::Interrupted)
    }
}
