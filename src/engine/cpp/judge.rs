//! Judging a mutant in the shared build: a few tests, then whole programs, then the user's command.
//!
//! Only a kill may come from a few tests. A mutant survives only by passing every test that it
//! could affect, in the order in which they always run.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::build::Fate;
use super::rig::{Rig, Usual};
use super::suite::{Cover, Suite};
use super::switch::{Flag, Setting};
use super::tally::Tally;
use crate::engine::plain::{Reading, read};
use crate::engine::{Judge, Refusal, excerpt};
use crate::error::Result;
use crate::sandbox::{Finished, failure, system};
use crate::verdict::{Status, Verdict};

/// Something to run. Programs and tests go by their index.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Trial {
    Tests(usize, Vec<usize>),
    Program(usize),
    Command,
}

enum Outcome {
    Passed,
    Detected(Verdict),
    Unsure,
}

pub(super) struct Switched<'a> {
    rig: Rig<'a>,
    fates: &'a [Fate],
    suite: &'a Suite,
    /// What each set of tests does on the original, or `None` if it cannot be trusted apart.
    apart: HashMap<Trial, Option<Usual>>,
    /// By program and function, the test that last killed there.
    killers: HashMap<(usize, Arc<str>), usize>,
    /// What has failed since the last control.
    failed: BTreeSet<Trial>,
    /// A run on the present mutant has left something in the sandbox.
    found_traces: bool,
    tally: Option<Tally<'a>>,
}

impl Judge for Switched<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, Refusal> {
        let (reach, doubt) = match &self.fates[mutant] {
            Fate::Settled(verdict) => return Ok(verdict.clone()),
            Fate::Rebuilt(reason) => return Err(Refusal::Declined((*reason).into())),
            Fate::Carried { reach, doubt } => (*reach, *doubt),
        };
        let verdict = match self.suite.whole.reached.contains(&reach) {
            true => self.run_tests(mutant, reach)?,
            false => Verdict::new(Status::NoCoverage),
        };
        if let (Some(tally), true) = (&mut self.tally, verdict.status.is_detected()) {
            return Ok(verdict.with_row(tally.row(&mut self.rig, mutant, reach)?));
        }
        match doubt.filter(|_| verdict.status.is_missed()) {
            Some(reason) => Err(Refusal::Declined(reason.into())),
            None if verdict.status == Status::Survived => Ok(Verdict {
                covered_by: Some(self.suite.covering(reach)),
                ..verdict
            }),
            None => Ok(verdict),
        }
    }

    fn control(&mut self) -> Result<bool, Refusal> {
        let mut is_sound = true;
        for trial in std::mem::take(&mut self.failed) {
            let run = self.run(&trial, Setting::Control, 10 * self.time_limit())?;
            is_sound &= self.passes(&trial, &run) == Some(true);
        }
        Ok(is_sound)
    }
}

impl<'a> Switched<'a> {
    pub fn new(
        rig: Rig<'a>,
        fates: &'a [Fate],
        suite: &'a Suite,
        tally: Option<Tally<'a>>,
    ) -> Self {
        Self {
            tally,
            rig,
            fates,
            suite,
            apart: HashMap::new(),
            killers: HashMap::new(),
            failed: BTreeSet::new(),
            found_traces: false,
        }
    }

    fn run_tests(&mut self, mutant: usize, reach: Flag) -> Result<Verdict, Refusal> {
        let suite = self.suite;
        self.found_traces = false;
        let programs = suite.programs.iter().enumerate();
        let reaching: Vec<_> = programs
            .filter(|(_, it)| it.usual.reached.contains(&reach))
            .collect();
        let mut is_settled = suite.cover != Cover::Part && !reaching.is_empty();
        for (index, program) in reaching {
            let place = (index, self.rig.context.mutants[mutant].scope.clone());
            let killer = self.killers.get(&place).copied();
            let tries = program
                .selection
                .iter()
                .flat_map(|it| it.tries(reach, killer));
            for trial in tries
                .map(|it| Trial::Tests(index, it))
                .chain([Trial::Program(index)])
            {
                match self.attempt(mutant, &trial)? {
                    Outcome::Detected(verdict) => {
                        let name = verdict.killed_by.iter().flatten().next();
                        let test = name
                            .zip(program.selection.as_ref())
                            .and_then(|(name, it)| it.find(name));
                        self.killers.extend(test.map(|it| (place, it)));
                        return Ok(verdict);
                    }
                    Outcome::Unsure if trial == Trial::Program(index) => is_settled = false,
                    Outcome::Unsure | Outcome::Passed => {}
                }
            }
        }
        if is_settled && !(self.found_traces && suite.cover == Cover::UnlessTraces) {
            return Ok(Verdict::new(Status::Survived));
        } else if suite.reads_sources {
            return Err(Refusal::Declined(
                "the test command compiles or reads the sources each time".into(),
            ));
        }
        match self.attempt(mutant, &Trial::Command)? {
            Outcome::Detected(verdict) => Ok(verdict),
            Outcome::Passed => Ok(Verdict::new(Status::Survived)),
            Outcome::Unsure => Err(Refusal::Declined(
                "the test command's outcome was unclear".into(),
            )),
        }
    }

    fn attempt(&mut self, mutant: usize, trial: &Trial) -> Result<Outcome> {
        let context = self.rig.context;
        let Some(usual) = self.usual(trial)? else {
            return Ok(Outcome::Unsure);
        };
        let mut patience = usual.patience(context);
        patience.usual.take_if(|_| *trial == Trial::Command);
        let setting = Setting::Mutant(mutant, patience);
        let mut limit = self.time_limit();
        let mut run = self.run(trial, setting, limit)?;
        let mut endless = self.rig.switch.stopped_loop().map_err(failure)?;
        if endless.is_none()
            && let Some(fair) = self.second_chance(trial, &run, limit)?
        {
            limit = fair;
            run = self.run(trial, setting, limit)?;
            endless = self.rig.switch.stopped_loop().map_err(failure)?;
        }
        let timeout = |reason| Outcome::Detected(Verdict::because(Status::Timeout, reason));
        let outcome = match (self.passes(trial, &run), endless) {
            (Some(true), None) => Outcome::Passed,
            (Some(true), Some(_)) => Outcome::Unsure,
            (_, Some(endless)) => timeout(endless.reason().to_owned()),
            _ if run.code.is_none() => timeout(format!("still running after {limit:.1?}")),
            (Some(false), _) => self.kill(trial, run),
            (None, _) => Outcome::Unsure,
        };
        if matches!(outcome, Outcome::Detected(_)) {
            self.failed.insert(trial.clone());
        }
        Ok(outcome)
    }

    /// The time limit for another try, if the machine may be to blame for how `run` ended.
    fn second_chance(
        &mut self,
        trial: &Trial,
        run: &Finished,
        limit: Duration,
    ) -> Result<Option<Duration>> {
        if let Some(code) = run.code {
            return Ok(system::is_from_outside(code).then_some(limit));
        }
        // A busy machine slows the original too, and then the mutant gets that much longer.
        let fair = self
            .on_original(trial)?
            .map(|now| self.rig.context.limit_for(now.elapsed));
        Ok(fair.filter(|fair| *fair > limit.mul_f64(1.5)))
    }

    fn time_limit(&self) -> Duration {
        self.rig.context.limit_for(self.suite.whole.elapsed)
    }

    fn command(&self, trial: &Trial) -> Command {
        match trial {
            Trial::Tests(program, tests) => self.suite.programs[*program].command(&self.rig, tests),
            Trial::Program(program) => self.suite.programs[*program].command(&self.rig, &[]),
            Trial::Command => self.rig.test_command(),
        }
    }

    fn run(&mut self, trial: &Trial, setting: Setting, limit: Duration) -> Result<Finished> {
        let run = self.rig.run(self.command(trial), setting, limit)?;
        self.found_traces |= self.rig.sandbox.reset_finds_traces()?;
        Ok(run)
    }

    fn passes(&self, trial: &Trial, run: &Finished) -> Option<bool> {
        match trial {
            Trial::Tests(program, _) => self.suite.programs[*program].passes_in_part(run),
            Trial::Program(program) => self.suite.programs[*program].passes(run),
            Trial::Command => match read(run, false) {
                Reading::Passed => Some(true),
                Reading::Failed(..) => Some(false),
                _ => None,
            },
        }
    }

    fn kill(&self, trial: &Trial, mut run: Finished) -> Outcome {
        // CTest can fail a program by its output alone.
        run.code = run.code.map(|it| it.max(1));
        let Reading::Failed(cause, mut tests) = read(&run, false) else {
            return Outcome::Unsure;
        };
        if let (Trial::Tests(program, _) | Trial::Program(program), []) = (trial, &tests[..]) {
            tests.extend(self.suite.programs[*program].culprit(&run));
        }
        let output = excerpt(&self.rig.sandbox.in_users_terms(&run.output));
        Outcome::Detected(Verdict::killed(cause, tests).with_output(output))
    }

    /// `None` if it fails.
    fn on_original(&mut self, trial: &Trial) -> Result<Option<Usual>> {
        let survey = self
            .rig
            .survey(self.command(trial), 10 * self.time_limit())?;
        self.rig.sandbox.reset()?;
        Ok((self.passes(trial, &survey.run) == Some(true)).then_some(survey.usual))
    }

    /// `None` for tests that fail, or behave otherwise, when they run apart from the others.
    fn usual(&mut self, trial: &Trial) -> Result<Option<&Usual>> {
        let programs = &self.suite.programs;
        let (program, tests) = match trial {
            Trial::Command => return Ok(Some(&self.suite.whole)),
            Trial::Program(program) => return Ok(Some(&programs[*program].usual)),
            Trial::Tests(program, tests) => (&programs[*program], tests),
        };
        if !self.apart.contains_key(trial) {
            let is_alike = |usual: &Usual| {
                program
                    .selection
                    .iter()
                    .all(|it| it.behave_alike(tests, &usual.reached))
            };
            let usual = self.on_original(trial)?.filter(is_alike);
            self.apart.insert(trial.clone(), usual);
        }
        Ok(self.apart[trial].as_ref())
    }
}
