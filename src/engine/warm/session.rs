//! A warm engine at work in one sandbox: from the worker's answers to verdicts.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use super::link::{Exchange, Link};
use super::map::ReachMap;
use super::protocol::{Answer, Request};
use super::{READ_AS_TEXT, Warm};
use crate::engine::{Judge, NoVerdict};
use crate::sandbox::Sandbox;
use crate::suite::TestId;
use crate::verdict::{Row, Status, Verdict};
use crate::workspace::{Context, excerpt};

/// How often a new worker must pass a control that the last one failed.
const RECHECKS: usize = 3;

pub(super) struct Session<'a> {
    engine: &'a Warm<'a>,
    map: &'a ReachMap,
    link: Link<'a>,
    /// The tests that have failed since the last control.
    failed: BTreeSet<usize>,
}

impl<'a> Session<'a> {
    pub fn start(engine: &'a Warm<'a>, sandbox: &'a mut Sandbox) -> Result<Self, NoVerdict> {
        let mut link = Link::new(engine, sandbox)?;
        link.start()?;
        let mut surveyed_here = false;
        let map = engine.map.get_or_init(|| {
            surveyed_here = true;
            let map = survey(&mut link, engine.context.mutants.len())?;
            check_names(engine.context, &map)?;
            Ok(map)
        });
        let map = map.as_ref().map_err(NoVerdict::clone)?;
        if !surveyed_here {
            link.adopt(&map.notes)?;
        }
        Ok(Self {
            engine,
            map,
            link,
            failed: BTreeSet::new(),
        })
    }

    fn revive(&mut self) -> Result<(), NoVerdict> {
        if !self.link.is_up() {
            self.link.start()?;
            self.link.adopt(&self.map.notes)?;
        }
        Ok(())
    }

    fn original_passes(&mut self, tests: &[usize]) -> Result<bool, NoVerdict> {
        self.revive()?;
        let request = Request::Judge {
            mutant: None,
            tests,
            tally: false,
        };
        let passes = matches!(
            self.link.ask_patiently(&request)?,
            Exchange::Answered(Answer::Passed)
        );
        if !passes {
            self.link.hang_up();
        }
        Ok(passes)
    }

    /// The clock ran out. That is believed only if the same tests are quick on the original now.
    fn confirm_timeout(&mut self, tests: &[usize]) -> Result<Verdict, NoVerdict> {
        self.revive()?;
        let (started, limit) = (Instant::now(), self.engine.context.time_limit()?);
        if self.original_passes(tests)? && started.elapsed() < limit / 3 {
            let reason = format!("still running after {limit:.1?}");
            return Ok(Verdict::because(Status::Timeout, reason));
        }
        Err(NoVerdict::Declined(
            "a timeout could not be confirmed".into(),
        ))
    }

    /// Notes that `test` failed on the mutant, or with `None` that one of `tried` may have.
    fn blame(&mut self, mutant: usize, test: Option<usize>, tried: &[usize]) -> Option<TestId> {
        let test = test.filter(|&it| it < self.map.tests.len());
        self.failed.extend(test.or(tried.first().copied()));
        let mut killers = self.engine.killers.lock().expect("no worker panicked");
        killers.record(self.engine.context.mutants[mutant], test?);
        Some(self.map.tests[test?].name.clone())
    }

    fn ask(&mut self, mutant: usize, tests: &[usize], tally: bool) -> Result<Exchange, NoVerdict> {
        self.revive()?;
        let mutant = Some(mutant);
        self.link.ask(&Request::Judge {
            mutant,
            tests,
            tally,
        })
    }

    fn verdict(
        &mut self,
        index: usize,
        tests: &[usize],
        outcome: Exchange,
    ) -> Result<Verdict, NoVerdict> {
        match outcome {
            Exchange::Answered(Answer::Passed) => Ok(Verdict::new(Status::Survived)),
            Exchange::Answered(Answer::Failed {
                cause,
                test,
                output,
            }) => {
                let killed_by = Vec::from_iter(self.blame(index, test, tests));
                // The worker cannot recognise an excused test whose name has a secret masked.
                let listed = &self.engine.context.tests;
                if !killed_by.iter().all(|it| listed.trusts(it)) {
                    return Err(NoVerdict::Declined(
                        "a test that is not trusted failed".into(),
                    ));
                }
                Ok(Verdict::killed(cause, killed_by).with_output(self.shortened(&output)))
            }
            Exchange::Answered(Answer::Endless { test }) => {
                let place = self.blame(index, test, tests).map(|it| format!(" in {it}"));
                let reason = format!("an endless loop{}", place.unwrap_or_default());
                Ok(Verdict::because(Status::Timeout, reason))
            }
            Exchange::Answered(Answer::Invalid { output }) => {
                let verdict = Verdict::because(Status::Invalid, "it does not compile");
                Ok(verdict.with_output(self.shortened(&output)))
            }
            Exchange::Answered(Answer::Declined { reason }) => Err(NoVerdict::Declined(reason)),
            Exchange::Silent => self.confirm_timeout(tests),
            Exchange::Died(_) => Err(NoVerdict::Declined("it ended the worker".into())),
            other => Err(other.unfit()),
        }
    }

    /// The verdict, with what each test made of the mutant.
    fn tally(&mut self, index: usize, tests: &[usize]) -> Result<Verdict, NoVerdict> {
        let (mut failures, mut unknown) = match self.ask(index, tests, true)? {
            Exchange::Answered(Answer::Tally { failures, unknown }) => (failures, unknown),
            Exchange::Silent => (Vec::new(), tests.to_vec()),
            other => return self.verdict(index, tests, other),
        };
        // With no failure to show, only the usual way can give the verdict.
        if failures.is_empty() {
            match self.ask(index, tests, false)? {
                Exchange::Answered(it @ (Answer::Failed { .. } | Answer::Endless { .. })) => {
                    failures.push(it);
                }
                Exchange::Silent => {}
                other => return self.verdict(index, tests, other),
            }
        }
        let mut row = Row::default();
        let name = |test: usize| Some(self.map.tests.get(test)?.name.clone());
        for failure in &failures {
            let (test, cause) = match failure {
                Answer::Failed { test, cause, .. } => (*test, Some(*cause)),
                Answer::Endless { test } => (*test, None),
                _ => return Err(NoVerdict::Unfit("its worker gave a wrong tally".into())),
            };
            unknown.retain(|it| Some(*it) != test);
            match test.and_then(name) {
                Some(name) => row.failures.push((name, cause)),
                None => row.outside = true,
            }
            self.failed
                .extend(test.filter(|&it| it < self.map.tests.len()));
        }
        match unknown[..] {
            // Every other test has ended, so this is the one that outlasts the clock.
            [test] if failures.is_empty() => row.failures.extend(name(test).map(|it| (it, None))),
            _ => row.unknown = unknown.into_iter().filter_map(name).collect(),
        }
        let first = failures.into_iter().next();
        let outcome = first.map_or(Exchange::Silent, Exchange::Answered);
        Ok(self.verdict(index, tests, outcome)?.with_row(row))
    }

    fn decide(&mut self, index: usize) -> Result<Verdict, NoVerdict> {
        let (map, mutant) = (self.map, self.engine.context.mutants[index]);
        let declined = |reason: &str| NoVerdict::Declined(reason.to_owned());
        let reach = map
            .reach(index)
            .ok_or_else(|| declined("it is not code that the engine runs"))?;
        if let Some(reason) = &reach.declined {
            return Err(declined(reason));
        } else if reach.tests.is_empty() && !reach.at_load {
            return Ok(Verdict::new(Status::NoCoverage));
        }
        let killers = self.engine.killers.lock().expect("no worker panicked");
        let tests = &killers.order(mutant, &reach.tests, &map.tests, &map.focus);
        drop(killers);
        match self.engine.context.wants_rows() {
            true => self.tally(index, tests),
            false => {
                let outcome = self.ask(index, tests, false)?;
                self.verdict(index, tests, outcome)
            }
        }
    }

    fn shortened(&self, output: &str) -> String {
        excerpt(&self.link.sandbox.in_users_terms(output))
    }
}

fn survey(link: &mut Link, mutants: usize) -> Result<ReachMap, NoVerdict> {
    match link.ask_patiently(&Request::Survey)? {
        Exchange::Answered(Answer::Survey(survey)) if survey.tests.is_empty() => {
            Err(NoVerdict::Unfit("it found no test".into()))
        }
        Exchange::Answered(Answer::Survey(survey)) => ReachMap::new(survey, mutants)
            .ok_or_else(|| NoVerdict::Unfit("its worker gave a wrong survey".into())),
        other => Err(other.unfit()),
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
    match listed
        .iter()
        .find(|it| !it.is_skipped && !names.contains(&it.name))
    {
        Some(test) => Err(NoVerdict::Unfit(format!(
            "it did not find the test {}",
            test.name
        ))),
        None => Ok(()),
    }
}

impl Judge for Session<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, NoVerdict> {
        let mut verdict = self.decide(index)?;
        if verdict.status.is_missed() && self.map.reach(index).is_some_and(|it| it.read_as_text) {
            verdict.reason = Some(READ_AS_TEXT.into());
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
