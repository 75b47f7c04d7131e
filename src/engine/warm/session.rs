//! A warm engine at work in one sandbox: from the worker's answers to verdicts.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Warm;
use super::link::{Link, Outcome};
use super::map::ReachMap;
use super::protocol::{Answer, Request};
use crate::engine::{Judge, Refusal, excerpt};
use crate::sandbox::Sandbox;
use crate::verdict::{Status, Verdict};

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
    pub fn start(engine: &'a Warm<'a>, sandbox: &'a mut Sandbox) -> Result<Self, Refusal> {
        let mut link = Link::new(engine.adapter, engine.context, sandbox)?;
        link.start()?;
        let mut surveyed_here = false;
        let map = engine.map.get_or_init(|| {
            surveyed_here = true;
            survey(&mut link, engine.context.mutants.len())
        });
        let map = map.as_ref().map_err(Refusal::clone)?;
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

    fn revive(&mut self) -> Result<(), Refusal> {
        if !self.link.is_up() {
            self.link.start()?;
            self.link.adopt(&self.map.notes)?;
        }
        Ok(())
    }

    fn original_passes(&mut self, tests: &[usize]) -> Result<bool, Refusal> {
        self.revive()?;
        let request = Request::Judge {
            mutant: None,
            tests,
        };
        let passes = matches!(
            self.link.ask_patiently(&request)?,
            Outcome::Answered(Answer::Passed)
        );
        if !passes {
            self.link.hang_up();
        }
        Ok(passes)
    }

    /// The clock ran out. That is believed only if the same tests are quick on the original now.
    fn confirm_timeout(&mut self, tests: &[usize]) -> Result<Verdict, Refusal> {
        self.revive()?;
        let (started, limit) = (Instant::now(), self.engine.context.time_limit()?);
        if self.original_passes(tests)? && started.elapsed() < limit / 3 {
            let reason = format!("still running after {limit:.1?}");
            return Ok(Verdict::because(Status::Timeout, reason));
        }
        Err(Refusal::Declined("a timeout could not be confirmed".into()))
    }

    /// Notes that `test` failed on the mutant, or with `None` that one of `tried` may have.
    fn blame(&mut self, mutant: usize, test: Option<usize>, tried: &[usize]) -> Option<String> {
        let test = test.filter(|&it| it < self.map.tests.len());
        self.failed.extend(test.or(tried.first().copied()));
        let mut killers = self.engine.killers.lock().expect("no worker panicked");
        killers.record(self.engine.context.mutants[mutant], test?);
        Some(self.map.tests[test?].name.clone())
    }

    fn shortened(&self, output: &str) -> String {
        excerpt(&self.link.sandbox.in_users_terms(output))
    }
}

fn survey(link: &mut Link, mutants: usize) -> Result<ReachMap, Refusal> {
    match link.ask_patiently(&Request::Survey)? {
        Outcome::Answered(Answer::Survey(survey)) if survey.tests.is_empty() => {
            Err(Refusal::Unfit("it found no test".into()))
        }
        Outcome::Answered(Answer::Survey(survey)) => ReachMap::new(survey, mutants)
            .ok_or_else(|| Refusal::Unfit("its worker gave a wrong survey".into())),
        other => Err(other.unfit()),
    }
}

impl Judge for Session<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, Refusal> {
        let (map, mutant) = (self.map, self.engine.context.mutants[index]);
        let declined = |reason: &str| Refusal::Declined(reason.to_owned());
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
        self.revive()?;
        let request = Request::Judge {
            mutant: Some(index),
            tests,
        };
        match self.link.ask(&request)? {
            Outcome::Answered(Answer::Passed) => Ok(Verdict::new(Status::Survived)),
            Outcome::Answered(Answer::Failed {
                cause,
                test,
                output,
            }) => {
                let killed_by = Vec::from_iter(self.blame(index, test, tests));
                Ok(Verdict::killed(cause, killed_by).with_output(self.shortened(&output)))
            }
            Outcome::Answered(Answer::Endless { test }) => {
                let place = self.blame(index, test, tests).map(|it| format!(" in {it}"));
                let reason = format!("an endless loop{}", place.unwrap_or_default());
                Ok(Verdict::because(Status::Timeout, reason))
            }
            Outcome::Answered(Answer::Invalid { output }) => {
                let verdict = Verdict::because(Status::Invalid, "it does not compile");
                Ok(verdict.with_output(self.shortened(&output)))
            }
            Outcome::Answered(Answer::Declined { reason }) => Err(Refusal::Declined(reason)),
            Outcome::Silent => self.confirm_timeout(tests),
            Outcome::Died(_) => Err(declined("it ended the worker")),
            other => Err(other.unfit()),
        }
    }

    fn control(&mut self) -> Result<bool, Refusal> {
        let tests = Vec::from_iter(std::mem::take(&mut self.failed));
        if tests.is_empty() || self.original_passes(&tests)? {
            return Ok(true);
        }
        // If new workers pass, a mutant had spoiled the old one. If not, the tests are at fault.
        for _ in 0..RECHECKS {
            if !self.original_passes(&tests)? {
                let reason = "a test that passed on the original now fails on it";
                return Err(Refusal::Unfit(reason.into()));
            }
        }
        Ok(false)
    }
}
