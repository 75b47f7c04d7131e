//! Finding every test of a program that fails on a mutant, for the kill matrix.

use std::collections::HashSet;
use std::time::Duration;

use super::harness::Harness;
use super::suite::{Program, ProgramResults, Suite};
use super::switch::Setting;
use crate::engine::judging::{Failure, FailureKind, TrialEnd, TrialResult};
use crate::error::Result;
use crate::runner::Ending;
use crate::sandbox::failure;
use crate::suite::{Cause, TestId};
use crate::workspace::outcome::{Outcome, read};

/// Once one test has been found endless, the others are given up this much past their usual time.
const HURRIED: Duration = Duration::from_millis(200);

/// The names of each program's tests. A program that announces none is itself one test.
pub(super) struct Listing(Vec<Vec<String>>);

impl Listing {
    /// Also offers these tests to the run's list.
    pub fn take(harness: &mut Harness, suite: &Suite) -> Result<Self> {
        let (mut listing, mut names) = (Vec::new(), Vec::new());
        for program in &suite.programs {
            let limit = 10 * harness.context.limit_for(program.usual.elapsed);
            let ProgramResults { run, mut tests } =
                program.run_all(harness, &[], Setting::Survey, limit)?;
            let is_red = !run.passed() && harness.context.tests.trusts_all();
            if is_red || tests.iter().any(|it| matches!(it.1, Ending::Unfinished)) {
                tests.clear();
            }
            if tests.is_empty() && !program.is_skipped {
                names.push(program.label());
            }
            tests.retain(|it| !matches!(it.1, Ending::Skipped));
            listing.push(Vec::from_iter(tests.into_iter().map(|it| it.0)));
            names.extend(listing.last().into_iter().flatten().cloned());
        }
        let mut seen = HashSet::new();
        names.retain(|it| seen.insert(it.clone()));
        let goes_on = suite.programs.len() == 1 || suite.programs.iter().all(Program::is_listed);
        let listed = harness.context.tests;
        listed.offer(names.iter().map(|it| TestId::new(it)), goes_on);
        Ok(Self(listing))
    }

    pub fn of(&self, program: usize) -> &[String] {
        &self.0[program]
    }
}

/// Runs the tests of a program from the `first` on, past any failure.
pub(super) fn run_tests(
    harness: &mut Harness,
    suite: &Suite,
    listing: &Listing,
    (index, first): (usize, usize),
    mutant: Option<usize>,
    is_hurried: bool,
) -> Result<TrialResult> {
    let (program, names) = (&suite.programs[index], listing.of(index));
    let chosen = if first == 0 { &[] } else { &names[first..] };
    let mut limit = harness.context.limit_for(suite.whole.elapsed);
    let Some(mutant) = mutant else {
        let run = program
            .run_all(harness, chosen, Setting::Survey, limit)?
            .run;
        return Ok(match run.passed() {
            true => TrialResult::default(),
            false => TrialResult::in_doubt("they need the tests before them"),
        });
    };
    let mut loop_limits = program.usual.loop_limits(harness.context);
    if is_hurried {
        loop_limits.processor_time = HURRIED + 2 * program.usual.elapsed;
        limit = limit.min(3 * loop_limits.processor_time);
    }
    let setting = Setting::Mutant(mutant, loop_limits);
    let ProgramResults { run, tests } = program.run_all(harness, chosen, setting, limit)?;
    let hangs = run.code.is_none() || harness.switch.stopped_loop().map_err(failure)?.is_some();
    let passes = program.passes_in_part(&run).filter(|_| !hangs);
    let failed = |cause| FailureKind::Failed {
        cause,
        output: String::new(),
    };
    // How the process itself ended. `bare_exit` is the cause where its output tells no other.
    let end = |bare_exit| match read(&run, false) {
        _ if hangs && is_hurried => FailureKind::GivenUp,
        _ if hangs => FailureKind::Endless,
        Outcome::Failed(cause, _) if cause != Cause::Exit => failed(cause),
        _ => failed(bare_exit),
    };
    let named = |kind, name: &str| Failure::new(kind, None, vec![TestId::new(name)]);
    let outside = Failure::new(failed(Cause::Exit), None, Vec::new());
    let mut result = TrialResult::default();
    if names.is_empty() {
        result.failures.extend(match passes {
            Some(true) => None,
            _ if program.is_skipped => Some(outside),
            None if !hangs => Some(named(FailureKind::GivenUp, &program.label())),
            _ => Some(named(end(Cause::Exit), &program.label())),
        });
        return Ok(result);
    }
    for (name, ending) in &tests {
        let kind = match ending {
            Ending::Passed | Ending::Skipped => continue,
            Ending::FailedAssertion => failed(Cause::Assertion),
            Ending::Threw => failed(Cause::Exception),
            Ending::Unfinished => {
                let test = (first..names.len()).find(|&it| names[it] == *name);
                result.ending = TrialEnd::Interrupted { test };
                end(Cause::Crash)
            }
        };
        result.failures.push(named(kind, name));
    }
    if result.failures.is_empty() && passes == Some(false) {
        result.failures.push(outside);
    }
    Ok(result)
}
