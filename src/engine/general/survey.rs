//! Learning what the suite reaches, as a whole and file by file.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use super::General;
use super::probes::{Hits, Instrumentation, Probes, Switch};
use super::reach_map::{ReachMap, Unit};
use super::test_files::RunnerCall;
use crate::engine::NoVerdict;
use crate::engine::plain::uncheck_all;
use crate::error::Result;
use crate::project::TestLine;
use crate::sandbox::{Checkpoint, Sandbox};
use crate::workspace::baseline::steps;
use crate::workspace::test_run::{Reporting, TestRequest};
use crate::workspace::{Context, Outcome, outcome};

/// How long the first run may take while the baseline has yet to give a time limit.
const FIRST_LIMIT: Duration = Duration::from_secs(120);
/// Probes slow the tests, so a run with them gets this many time limits.
const LIMITS: u32 = 2;
/// After this many files, it is known about what a start of the runner costs.
const SAMPLED_FILES: usize = 3;

/// One run of the whole suite with probes, and the runs of its files that the workers share.
pub(super) struct Survey {
    pub probes: Probes,
    pub call: Option<RunnerCall>,
    pub whole: Unit,
    /// What the build has run.
    pub built: Hits,
    pub build_time: Duration,
    /// The files that may hold the tests.
    pub files: Vec<String>,
    /// The numbers of those that may replace a module for the others.
    replacers: Vec<usize>,
    /// The tests failed beside another run of them, and passed alone.
    pub needs_turns: bool,
    /// For each of `files`, `None` if it was not run or holds no test.
    units: Vec<OnceLock<Result<Option<Unit>, NoVerdict>>>,
    next: AtomicUsize,
    is_cut_short: AtomicBool,
}

impl Survey {
    /// Leaves the sources of `sandbox` instrumented. `start` is how it was before.
    pub fn of_suite(
        engine: &General,
        sandbox: &mut Sandbox,
        start: &Checkpoint,
    ) -> Result<Self, NoVerdict> {
        let context = engine.context;
        let full = match engine.suite.preparation {
            Some(_) => Instrumentation::ProbesAndSwitches,
            None => Instrumentation::Probes,
        };
        let is_early = context.setup.baseline.get().is_none();
        let mut failure = match Self::attempt(engine, full, sandbox, start)? {
            Ok(survey) => return Ok(survey),
            Err(failure) => failure,
        };
        // The baseline may have held a port, or may find tests that cannot be trusted.
        context.baseline()?;
        if is_early {
            let needs_turns = failure != Outcome::TimedOut && context.tests.trusts_all();
            match Self::attempt(engine, full, sandbox, start)? {
                Ok(survey) => {
                    if needs_turns {
                        (context.note)(
                            "jobs: 1, because the tests failed side by side and pass alone",
                        );
                    }
                    return Ok(Self {
                        needs_turns,
                        ..survey
                    });
                }
                Err(again) => failure = again,
            }
        }
        if full == Instrumentation::Probes
            && let Ok(survey) = Self::attempt(engine, Instrumentation::None, sandbox, start)?
            && survey.files.len() > 1
        {
            (context.note)(
                "the tests fail with probes in the sources, so a test file counts as reaching all of each source that it opens",
            );
            return Ok(survey);
        }
        Err(NoVerdict::Unfit(match failure {
            Outcome::DoesNotCompile => "the instrumented sources do not build".into(),
            _ => "the tests fail on instrumented sources".into(),
        }))
    }

    /// The inner error is how the build or the tests failed.
    fn attempt(
        engine: &General,
        how: Instrumentation,
        sandbox: &mut Sandbox,
        start: &Checkpoint,
    ) -> Result<Result<Self, Outcome>> {
        let (context, probes) = (engine.context, Probes::new(engine.context, how));
        sandbox.return_to(start)?;
        let Some((built, build_time)) = instrument(engine, &probes, sandbox)? else {
            return Ok(Err(Outcome::DoesNotCompile));
        };
        let call = RunnerCall::of(&engine.suite.line, sandbox)?;
        let line = engine.hastened(engine.suite.line.clone(), sandbox)?;
        let work = |sandbox: &mut Sandbox| run(context, &probes, &line, sandbox);
        let ((outcome, whole), mut files) = match &call {
            Some(call) => call.watch(context, sandbox, work)?,
            None => (work(sandbox)?, Vec::new()),
        };
        if !whole.passes {
            return Ok(Err(outcome));
        } else if (call.iter()).any(|it| it.is_focused(&files, sandbox)) {
            files.clear();
        }
        let replaces =
            |number: &usize| (call.iter()).any(|it| it.replaces_modules(&files[*number], sandbox));
        Ok(Ok(Self {
            replacers: (0..files.len()).filter(replaces).collect(),
            units: files.iter().map(|_| OnceLock::new()).collect(),
            probes,
            call,
            whole,
            built,
            build_time,
            files,
            needs_turns: false,
            next: AtomicUsize::new(0),
            is_cut_short: AtomicBool::new(false),
        }))
    }

    /// Runs test files alone in an instrumented `sandbox`, until the workers have run them all.
    pub fn run_files(&self, engine: &General, sandbox: &mut Sandbox) {
        let places = (0..engine.context.mutants.len()).filter_map(|it| self.probes.place(it).ok());
        let reached = places.filter(|it| self.whole.hits.contains_key(&it.1.site));
        let reached = reached.count();
        loop {
            let number = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(slot) = self.units.get(number) else {
                return;
            };
            if !self.repays(number, reached) {
                self.is_cut_short.store(true, Ordering::Relaxed);
            }
            slot.get_or_init(|| match self.is_cut_short.load(Ordering::Relaxed) {
                true => Ok(None),
                false => Ok(self.run_file(engine, number, sandbox)?),
            });
        }
    }

    /// Whether it takes less time to run the files from `number` on than `reached` mutants can save.
    fn repays(&self, number: usize, reached: usize) -> bool {
        let first = self.units.iter().take(2 * SAMPLED_FILES);
        let times = first.filter_map(|it| Some(it.get()?.as_ref().ok()?.as_ref()?.time));
        let times = Vec::from_iter(times);
        match times.iter().min() {
            _ if reached < 2 || self.files.len() < 2 => false,
            Some(&least) if times.len() >= SAMPLED_FILES => {
                let saved = self.whole.time.saturating_sub(least);
                least * (self.files.len() - number) as u32 <= saved * reached as u32
            }
            _ => true,
        }
    }

    fn run_file(
        &self,
        engine: &General,
        number: usize,
        sandbox: &mut Sandbox,
    ) -> Result<Option<Unit>> {
        let Some(line) = self.line_for(engine, &[number], sandbox)? else {
            return Ok(None);
        };
        let _turn = engine.turn(self);
        let (outcome, unit) = run(engine.context, &self.probes, &line, sandbox)?;
        // A helper may pass too, but with no summary.
        let is_helper = unit.passes && self.whole.has_summary && !unit.has_summary;
        let has_tests = outcome != Outcome::NoTests && !is_helper;
        Ok(has_tests.then_some(unit))
    }

    /// The line that runs the files with these numbers up to the first failure, if there is one.
    pub fn line_for(
        &self,
        engine: &General,
        numbers: &[usize],
        sandbox: &Sandbox,
    ) -> Result<Option<TestLine>> {
        let files = Vec::from_iter(numbers.iter().map(|&it| &*self.files[it]));
        let narrow =
            |it: &RunnerCall| it.line_for(&engine.suite.line, (&files, &self.files), sandbox);
        let line = self.call.as_ref().and_then(narrow);
        line.map(|it| engine.hastened(it, sandbox)).transpose()
    }

    /// Waits for the workers that are still running a file.
    pub fn finish(&self) -> Result<ReachMap, NoVerdict> {
        let units = self.units.iter().map(|it| it.wait().clone());
        let mut units = units.collect::<Result<Vec<_>, _>>()?;
        if self.is_cut_short.load(Ordering::Relaxed) {
            units.clear();
        }
        let isolates = (self.call.as_ref()).is_some_and(|it| it.runner.about().isolates_files);
        Ok(ReachMap::new(
            &self.probes,
            self.whole.clone(),
            units,
            isolates,
            &self.replacers,
        ))
    }
}

/// Instruments the sources of `sandbox` for good, and builds them. Gives what the build has run
/// and how long it took, or `None` if it fails.
pub(super) fn instrument(
    engine: &General,
    probes: &Probes,
    sandbox: &mut Sandbox,
) -> Result<Option<(Hits, Duration)>> {
    let mut built = (Hits::new(), Duration::ZERO);
    Switch::Original.set(sandbox)?;
    if engine.suite.preparation.is_some() {
        uncheck_all(sandbox)?;
    }
    probes.write(engine.context, sandbox)?;
    if let Some(line) = &engine.suite.preparation {
        let build = |it: &mut Sandbox| it.run(it.shell(line), Context::BASELINE_LIMIT);
        let (run, hits) = probes.record(sandbox, build)?;
        if !run.passed() {
            return Ok(None);
        }
        built = (hits, run.elapsed);
    }
    sandbox.accept()?;
    Ok(Some(built))
}

fn run(
    context: &Context,
    probes: &Probes,
    line: &TestLine,
    sandbox: &mut Sandbox,
) -> Result<(Outcome, Unit)> {
    let limit = match context.setup.baseline.get() {
        Some(_) => LIMITS * context.time_limit()?,
        None => FIRST_LIMIT,
    };
    let request = TestRequest {
        line,
        ..TestRequest::original(context, Reporting::of(context), limit)
    };
    let (test_run, hits) = probes.record(sandbox, |it| request.run(it))?;
    steps::keep_caches(sandbox)?;
    let outcome = test_run.outcome(context.tests, false);
    let unit = Unit {
        hits,
        time: test_run.run.elapsed,
        passes: matches!(outcome, Outcome::Passed | Outcome::Gate),
        has_summary: outcome::summaries(&test_run.run.output) > 0,
    };
    Ok((outcome, unit))
}
