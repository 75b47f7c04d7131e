//! Every test that fails on a mutant of the shared build.
//!
//! Each program that reaches the mutant runs whole. A test that ends its process would hide those
//! after it, so they run in a new one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::rig::Rig;
use super::suite::{Outcomes, Program, Suite};
use super::switch::{Flag, Patience, Setting};
use crate::error::Result;
use crate::runner::Ending;
use crate::sandbox::failure;
use crate::suite::{Cause, TestId};
use crate::verdict::Row;
use crate::workspace::outcome::{Outcome, read};

/// Once one test has been found endless, the others are given up this much past their usual time.
const HURRIED: Duration = Duration::from_millis(200);
/// How often one program is started again for one mutant.
const MAX_RESTARTS: usize = 200;

/// The names of each program's tests. A program that announces none is itself one test.
pub(super) struct Listing(Vec<Vec<String>>);

impl Listing {
    /// Also offers these tests to the run's list.
    pub fn take(rig: &mut Rig, suite: &Suite) -> Result<Self> {
        let (mut listing, mut names) = (Vec::new(), Vec::new());
        for program in &suite.programs {
            let limit = 10 * rig.context.limit_for(program.usual.elapsed);
            let Outcomes { run, mut tests } = program.outcomes(rig, &[], Setting::Survey, limit)?;
            let is_red = !run.passed() && rig.context.tests.trusts_all();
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
        let listed = &rig.context.tests;
        listed.offer(names.iter().map(|it| TestId::new(it)), goes_on);
        Ok(Self(listing))
    }
}

pub(super) struct Tally<'a> {
    suite: &'a Suite,
    listing: &'a Listing,
    /// By program and first test, whether the tests from there on pass on the original.
    tails: HashMap<(usize, usize), bool>,
}

impl<'a> Tally<'a> {
    pub fn new(suite: &'a Suite, listing: &'a Listing) -> Self {
        Self {
            suite,
            listing,
            tails: HashMap::new(),
        }
    }

    /// The row of a mutant that is known to be detected.
    pub fn row(&mut self, rig: &mut Rig, mutant: usize, reach: Flag) -> Result<Row> {
        let mut row = Row::default();
        for (index, program) in self.suite.programs.iter().enumerate() {
            if program.usual.reached.contains(&reach) {
                self.add(rig, mutant, index, &mut row)?;
            }
        }
        Ok(row)
    }

    fn add(&mut self, rig: &mut Rig, mutant: usize, index: usize, row: &mut Row) -> Result<()> {
        let (program, names) = (&self.suite.programs[index], &self.listing.0[index]);
        let mut first = 0;
        for _ in 0..MAX_RESTARTS {
            let is_hurried = row.failures.iter().any(|it| it.1.is_none());
            let mut patience = program.usual.patience(rig.context);
            let mut limit = rig.context.limit_for(self.suite.whole.elapsed);
            if is_hurried {
                let processor_time = HURRIED + 2 * program.usual.elapsed;
                limit = limit.min(3 * processor_time);
                patience = Patience {
                    processor_time,
                    ..patience
                };
            }
            let chosen = if first == 0 { &[] } else { &names[first..] };
            let setting = Setting::Mutant(mutant, patience);
            let Outcomes { run, tests } = program.outcomes(rig, chosen, setting, limit)?;
            let hangs = run.code.is_none() || rig.switch.stopped_loop().map_err(failure)?.is_some();
            let cause = match read(&run, false) {
                _ if hangs => None,
                Outcome::Failed(cause, _) => Some(cause),
                _ => Some(Cause::Exit),
            };
            let passes = program.passes_in_part(&run).filter(|_| !hangs);
            let mut blame = |name: &str, cause, is_sure: bool| match is_sure {
                true => row.failures.push((TestId::new(name), cause)),
                false => row.unknown.push(TestId::new(name)),
            };
            if names.is_empty() {
                if passes != Some(true) && program.is_skipped {
                    row.outside = true;
                } else if passes != Some(true) {
                    blame(
                        &program.label(),
                        cause,
                        passes.is_some() || hangs && !is_hurried,
                    );
                }
                return Ok(());
            }
            let (mut culprit, mut has_failed) = (None, false);
            for (name, ending) in &tests {
                let (cause, is_sure) = match ending {
                    Ending::Passed | Ending::Skipped => continue,
                    Ending::FailedAssertion => (Some(Cause::Assertion), true),
                    Ending::Threw => (Some(Cause::Exception), true),
                    Ending::Unfinished => {
                        culprit = names[first..].iter().position(|it| it == name);
                        let cause =
                            cause.map(|it| if it == Cause::Exit { Cause::Crash } else { it });
                        (cause, !(hangs && is_hurried))
                    }
                };
                has_failed = true;
                blame(name, cause, is_sure && self.tail_passes(rig, index, first)?);
            }
            row.outside |= !has_failed && passes == Some(false);
            match culprit {
                Some(at) if first + at + 1 < names.len() => first += at + 1,
                _ => return Ok(()),
            }
        }
        row.unknown
            .extend(names[first..].iter().map(|it| TestId::new(it)));
        Ok(())
    }

    /// Without the tests before them, some may fail on the original too.
    fn tail_passes(&mut self, rig: &mut Rig, index: usize, first: usize) -> Result<bool> {
        if first > 0 && !self.tails.contains_key(&(index, first)) {
            let (program, names) = (&self.suite.programs[index], &self.listing.0[index][first..]);
            let limit = rig.context.limit_for(self.suite.whole.elapsed);
            let outcomes = program.outcomes(rig, names, Setting::Survey, limit)?;
            self.tails.insert((index, first), outcomes.run.passed());
        }
        Ok(first == 0 || self.tails[&(index, first)])
    }
}
