//! A warm engine at work in one sandbox: from the judging loop's conclusions to verdicts.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::planners::{self, WarmLoop};
use super::protocol::Test;
use super::reach_map::ReachMap;
use super::supervisor::{LIMITS_FOR_ORIGINAL, LIMITS_FOR_ROW, Supervisor};
use super::{READ_AS_TEXT, Warm};
use crate::engine::judging::{Abort, Company, Conclusion, Failure, Postponed, Task, row_of};
use crate::engine::{Judge, NoVerdict};
use crate::sandbox::Sandbox;
use crate::suite::Distrust;
use crate::verdict::{Status, Verdict};
use crate::workspace::{Context, excerpt};

/// How often a new worker must pass a control that the last one failed.
const RECHECKS: usize = 3;

pub(super) struct WarmJudge<'a> {
    engine: &'a Warm<'a>,
    map: &'a ReachMap,
    supervisor: Supervisor<'a>,
    /// What it has learned holds only for the present worker.
    judging: WarmLoop<'a>,
    /// The tests that have failed since the last control.
    failed: BTreeSet<usize>,
    postponed: Postponed,
}

impl<'a> WarmJudge<'a> {
    pub fn start(engine: &'a Warm<'a>, sandbox: &'a mut Sandbox) -> Result<Self, NoVerdict> {
        let mut supervisor = Supervisor::new(engine, sandbox)?;
        supervisor.start_worker()?;
        let mut surveyed_here = false;
        let map = engine.map.get_or_init(|| {
            surveyed_here = true;
            let map = ReachMap::new(supervisor.survey()?, engine.context.mutants.len())?;
            check_names(engine.context, &map)?;
            distrust_examiners(engine.context, &map);
            Ok(map)
        });
        let map = map.as_ref().map_err(NoVerdict::clone)?;
        if !surveyed_here {
            supervisor.adopt(map)?;
        }
        Ok(Self {
            engine,
            map,
            supervisor,
            judging: planners::loop_for(map),
            failed: BTreeSet::new(),
            postponed: Postponed::default(),
        })
    }

    fn ensure_worker(&mut self) -> Result<(), NoVerdict> {
        if !self.supervisor.has_worker() {
            self.supervisor.start_worker()?;
            self.supervisor.adopt(self.map)?;
            self.judging = planners::loop_for(self.map);
        }
        Ok(())
    }

    fn run(
        &mut self,
        mutant: Option<usize>,
        tests: &[usize],
        wants_row: bool,
    ) -> Result<Conclusion, Abort> {
        self.carry_out(&Task {
            mutant,
            tests,
            wants_row,
            company: Company::Alone,
        })
    }

    fn carry_out(&mut self, task: &Task) -> Result<Conclusion, Abort> {
        self.ensure_worker()?;
        self.supervisor.limits = match task.mutant {
            None => LIMITS_FOR_ORIGINAL,
            Some(_) if task.wants_row => LIMITS_FOR_ROW,
            Some(_) => 1,
        };
        (self.judging)(task, &mut self.supervisor)
    }

    /// Judges the mutant, or postpones it. When it is next asked for, it may share a run with others.
    fn run_in_company(&mut self, mutant: usize, tests: &[usize]) -> Result<Conclusion, Abort> {
        let context = self.engine.context;
        let group = self.postponed.take_group(mutant, context.mutants);
        let has_passed = self.passes_together(&group)?;
        self.postponed.note_run(group, has_passed);
        let company = match self.postponed.company(mutant) {
            None => {
                self.supervisor.tracer.lose_track();
                return Ok(Conclusion::Passed);
            }
            Some(_) if context.config.origin.is_candidate() => Company::Alone,
            Some(company) => company,
        };
        let conclusion = self.carry_out(&Task {
            mutant: Some(mutant),
            tests,
            wants_row: false,
            company,
        });
        if let Err(Abort::NoVerdict(NoVerdict::Postponed)) = conclusion {
            // A function can hold only one mutant. `around` lists the file's top level first.
            let functions = context.functions.around(context.mutants[mutant]);
            let claims = functions.iter().skip(1).map(|it| self.map.tests.len() + it);
            (self.postponed).add(mutant, claims.chain(tests.iter().copied()).collect());
        }
        conclusion
    }

    /// Whether these are several mutants, and the suite passes with them all.
    fn passes_together(&mut self, group: &[usize]) -> Result<bool, Abort> {
        let Some((first, others)) = group.split_first().filter(|_| group.len() > 1) else {
            return Ok(false);
        };
        let reaches = group.iter().filter_map(|&it| self.map.reach(it));
        let conclusion = self.carry_out(&Task {
            mutant: Some(*first),
            tests: &Vec::from_iter(reaches.flat_map(|it| it.tests.iter().copied())),
            wants_row: false,
            company: Company::Waited(others),
        });
        self.supervisor.tracer.start_mutant();
        match conclusion {
            Ok(Conclusion::Passed) => Ok(true),
            Err(stop @ Abort::NoVerdict(NoVerdict::Stop(_) | NoVerdict::Unfit(_))) => Err(stop),
            _ => Ok(false),
        }
    }

    fn original_passes(&mut self, tests: &[usize]) -> Result<bool, NoVerdict> {
        self.ensure_worker()?;
        match self.run(None, tests, false) {
            Ok(Conclusion::Passed) => return Ok(true),
            Err(Abort::NoVerdict(stop @ NoVerdict::Stop(_))) => return Err(stop),
            _ => self.supervisor.stop_worker(),
        }
        Ok(false)
    }

    /// The clock ran out. That is believed only if the same tests are quick on the original now.
    fn confirm_timeout(&mut self, tests: &[usize]) -> Result<Verdict, NoVerdict> {
        self.ensure_worker()?;
        let (started, limit) = (Instant::now(), self.engine.context.time_limit()?);
        if self.original_passes(tests)? && started.elapsed() < limit / 3 {
            let reason = format!("still running after {limit:.1?}");
            return Ok(Verdict::because(Status::Timeout, reason));
        }
        Err(declined("a timeout could not be confirmed"))
    }

    fn verdict(
        &mut self,
        mutant: usize,
        tests: &[usize],
        conclusion: Result<Conclusion, Abort>,
    ) -> Result<Verdict, NoVerdict> {
        let context = self.engine.context;
        let failure = match conclusion {
            Ok(Conclusion::Passed) => return Ok(Verdict::new(Status::Survived)),
            Ok(Conclusion::Failed(failure)) => failure,
            Ok(Conclusion::Row(_)) => return Err(declined("the worker could not run the tests")),
            Err(Abort::OutOfTime) => return self.confirm_timeout(tests),
            Err(Abort::Invalid(output)) => {
                let output = excerpt(&self.supervisor.sandbox.for_display(&output));
                let verdict = Verdict::because(Status::Invalid, "it does not compile");
                return Ok(verdict.with_output(output));
            }
            Err(Abort::NoVerdict(why)) => return Err(why),
        };
        // Where no one test is to blame, the next control runs the likeliest.
        self.failed.extend(failure.test.or(tests.first().copied()));
        if let Some(test) = failure.test {
            let mut killers = self.engine.killers.lock().expect("no worker panicked");
            killers.record(context.mutants[mutant], test);
        }
        // The worker cannot recognise a distrusted test whose name has a secret masked.
        if !failure.is_timeout() && !failure.names.iter().all(|it| context.tests.trusts(it)) {
            return Err(declined("a test that is not trusted failed"));
        }
        Ok(failure.verdict(self.supervisor.sandbox))
    }

    /// The verdict, with the mutant's row of the kill matrix.
    fn verdict_with_row(&mut self, mutant: usize, tests: &[usize]) -> Result<Verdict, NoVerdict> {
        let all = match self.run(Some(mutant), tests, true) {
            Ok(Conclusion::Row(failures)) => failures,
            Err(Abort::OutOfTime) => self.map.given_up(tests),
            other => return self.verdict(mutant, tests, other),
        };
        let (mut unknown, mut failures): (Vec<_>, Vec<_>) =
            all.into_iter().partition(Failure::is_given_up);
        // With no failure to show, only the usual way can give the verdict.
        if failures.is_empty() {
            match self.run(Some(mutant), tests, false) {
                Ok(Conclusion::Failed(failure)) => failures.push(failure),
                Err(Abort::OutOfTime) => {}
                other => return self.verdict(mutant, tests, other),
            }
        }
        let failed = BTreeSet::from_iter(failures.iter().filter_map(|it| it.test));
        unknown.retain(|it| it.test.is_some_and(|test| !failed.contains(&test)));
        self.failed.extend(failed);
        let mut row = row_of(failures.iter().chain(&unknown));
        if failures.is_empty() && unknown.len() == 1 {
            // Every other test has ended, so this is the one that outlasts the clock.
            row.failures.extend(row.unknown.pop().map(|it| (it, None)));
        }
        let first = failures.into_iter().next().map(Conclusion::Failed);
        let verdict = self.verdict(mutant, tests, first.ok_or(Abort::OutOfTime))?;
        Ok(verdict.with_row(row))
    }
}

fn declined(reason: &str) -> NoVerdict {
    NoVerdict::Declined(reason.to_owned())
}

/// A candidate's test that looks at the code could tell a twin from a mutant too.
fn distrust_examiners(context: &Context, map: &ReachMap) {
    let is_new = |it: &&Test| it.examines && context.tests.trusts(&it.name);
    for test in map
        .tests
        .iter()
        .filter(|it| context.config.origin.is_candidate() && is_new(it))
    {
        (context.note)(&Distrust::ReadsSource.note(&test.name));
        (context.tests).distrust([test.name.clone()], Distrust::ReadsSource);
    }
}

/// Rows from here and from `plain` make one matrix, so both must call the tests the same.
fn check_names(context: &Context, map: &ReachMap) -> Result<(), NoVerdict> {
    let (tests, names) = (context.tests, map.tests.iter().map(|it| &it.name));
    if !context.wants_rows() {
        return Ok(());
    }
    tests.offer(names.clone().cloned(), false);
    let (names, listed): (HashSet<_>, _) = (names.collect(), tests.tests());
    let mut to_run = listed.iter().filter(|it| !it.is_skipped).map(|it| &it.name);
    match to_run.find(|it| !names.contains(it)) {
        Some(test) => Err(NoVerdict::Unfit(format!("it did not find the test {test}"))),
        None => Ok(()),
    }
}

impl Judge for WarmJudge<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict> {
        let (map, context) = (self.map, self.engine.context);
        let reach = map.reach(mutant);
        let reach = reach.ok_or_else(|| declined("it is not code that the engine runs"))?;
        if let Some(reason) = &reach.declined {
            return Err(declined(reason));
        }
        let killers = self.engine.killers.lock().expect("no worker panicked");
        let prior = |test: usize| (map.focus[test], map.tests[test].ms);
        let mut tests = killers.order(context.mutants[mutant], &reach.tests, prior);
        drop(killers);
        if let Some(name) = context.last_killers.get(&context.mutants[mutant].id) {
            tests.sort_by_key(|it| *map.tests[*it].name != **name);
        }
        let tests = &tests;
        self.supervisor.tracer.start_mutant();
        let mut verdict = if tests.is_empty() && !reach.at_load {
            Verdict::new(Status::NoCoverage)
        } else if context.wants_rows() {
            self.verdict_with_row(mutant, tests)?
        } else {
            let conclusion = self.run_in_company(mutant, tests);
            self.verdict(mutant, tests, conclusion)?
        };
        let time = |test: &usize| Duration::from_secs_f64(map.tests[*test].ms.max(0.0) / 1000.0);
        let (is_detected, killers) = (verdict.status.is_detected(), verdict.killers());
        let killer = (tests.iter()).find(|it| killers.contains(&map.tests[**it].name));
        (self.engine.least_time).add(is_detected, killer.map(time), tests.iter().map(time));
        if verdict.status.is_missed() && reach.read_as_text {
            verdict.reason = Some(READ_AS_TEXT.into());
        }
        let around = context.functions.around(context.mutants[mutant]);
        let always = around.into_iter().chain(self.engine.unseen.iter().copied());
        verdict.trace = (self.supervisor.tracer).trace(verdict.status.is_detected(), always);
        // With no trace it has started a process, which may only have read the mutant on disk.
        if context.config.origin.is_candidate()
            && verdict.status == Status::Killed
            && verdict.trace.is_none()
        {
            return Err(declined("a test starts a process"));
        }
        Ok(verdict)
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        let tests = Vec::from_iter(std::mem::take(&mut self.failed));
        if tests.is_empty() || self.original_passes(&tests)? {
            return Ok(true);
        }
        // If new workers pass, a mutant had spoiled the old one. If not, the tests are at fault.
        for _ in 0..RECHECKS {
            if !self.original_passes(&tests)? {
                let reason = "a test that passed on the original now fails on it";
                return Err(NoVerdict::Unfit(reason.into()));
            }
        }
        Ok(false)
    }
}
