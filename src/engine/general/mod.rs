//! The general engine, for any Python or JavaScript tests that no warm engine serves.
//!
//! It runs the instrumented sources under the real runner to learn which test files reach which
//! mutants. Each mutant is then put on disk and meets only those files. Where the tests load a
//! build's output, that build runs once, with the mutants behind switches.

mod executor;
mod judge;
mod planner;
mod probes;
mod python;
mod reach_map;
mod survey;
mod test_files;

use std::sync::{Mutex, MutexGuard, OnceLock};

use super::judging::Killers;
use super::{Engine, Judge, NoVerdict};
use crate::error::Result;
use crate::project::{Suite, TestLine};
use crate::sandbox::Sandbox;
use crate::workspace::Context;
use judge::GeneralJudge;
use reach_map::ReachMap;
use survey::Survey;

pub(super) struct General<'a> {
    context: &'a Context<'a>,
    suite: &'a Suite,
    /// Made by the first worker that is ready.
    survey: OnceLock<Result<Survey, NoVerdict>>,
    map: OnceLock<Result<ReachMap, NoVerdict>>,
    killers: Mutex<Killers>,
    /// Held during each run of tests that cannot run side by side.
    turn: Mutex<()>,
}

impl<'a> General<'a> {
    pub fn new(context: &'a Context<'a>, suite: &'a Suite) -> Result<Self, String> {
        if context.wants_rows() {
            return Err("every test has to run on every mutant".into());
        } else if context.mutants.iter().all(|it| it.is_compiled()) {
            return Err("no mutant is in Python or JavaScript".into());
        }
        Ok(Self {
            context,
            suite,
            survey: OnceLock::new(),
            map: OnceLock::new(),
            killers: Mutex::default(),
            turn: Mutex::default(),
        })
    }

    /// `line`, made to stop at the first failure unless that failure may be one that does not count.
    fn hastened(&self, line: TestLine, sandbox: &Sandbox) -> Result<TestLine> {
        Ok(match self.context.tests.trusts_all() {
            true => line.hastened(sandbox.with_runners()?),
            false => line,
        })
    }

    fn turn(&self, survey: &Survey) -> Option<MutexGuard<'_, ()>> {
        (survey.needs_turns).then(|| self.turn.lock().expect("no worker panicked"))
    }
}

impl Engine for General<'_> {
    fn name(&self) -> &'static str {
        "general"
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, NoVerdict> {
        self.context.wait_for_repeats();
        let (start, mut is_instrumented) = (sandbox.checkpoint(), false);
        let survey = self.survey.get_or_init(|| {
            is_instrumented = true;
            Survey::of_suite(self, sandbox, &start)
        });
        let survey = survey.as_ref().map_err(NoVerdict::clone)?;
        if !is_instrumented && survey::instrument(self, &survey.probes, sandbox)?.is_none() {
            return Err(NoVerdict::Unfit("the build fails at times".into()));
        }
        survey.run_files(self, sandbox);
        let map = self.map.get_or_init(|| survey.finish());
        let map = map.as_ref().map_err(NoVerdict::clone)?;
        if self.suite.preparation.is_none() {
            sandbox.return_to(&start)?;
        }
        // No verdict may come before the baseline has shown which tests can be trusted.
        self.context.baseline()?;
        Ok(Box::new(GeneralJudge::new(self, (survey, map), sandbox)))
    }
}
