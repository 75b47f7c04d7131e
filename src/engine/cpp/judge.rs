//! Judging a mutant in the shared build: each program that reaches it, then the user's command.
//!
//! A program's tests always run from the first and in their order, since one may leave something
//! that decides whether a later one fails.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use super::build::Fate;
use super::plan::Reason;
use super::rig::{Rig, Usual, with_deep_stack};
use super::suite::{Cover, Suite};
use super::switch::{Flag, Setting};
use super::tally::Tally;
use crate::engine::{Judge, NoVerdict};
use crate::error::Result;
use crate::sandbox::{failure, system};
use crate::shell::Finished;
use crate::suite::TestId;
use crate::verdict::{Status, Verdict};
use crate::workspace::excerpt;
use crate::workspace::outcome::{Outcome, read};

const OPTIMISED: Reason = "an optimiser may shorten their loops, so each is built alone";
const DEEP: Reason = "they overflow the stack only with its larger frames, so each is built alone";
/// The exit code that a shell gives for SIGSEGV.
const SEGMENTATION_FAULT: i32 = 128 + 11;
/// How shells, test runners and sanitizers report one in a process that they have started.
const FAULT_WORDS: [&str; 5] = [
    "Segmentation",
    "SEGV",
    "SEGFAULT",
    "signal 11",
    "stack-overflow",
];

/// Something to run. A program goes by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trial {
    Program(usize),
    Command,
}

enum Finding {
    Passed,
    Detected(Verdict),
    Unsure,
    /// The switches may be to blame for the failure.
    Suspect(Reason),
}

pub(super) struct Switched<'a> {
    rig: Rig<'a>,
    fates: &'a [Fate],
    suite: &'a Suite,
    /// What has failed since the last control.
    failed: BTreeSet<Trial>,
    /// A run on the present mutant has left something in the sandbox.
    found_traces: bool,
    tally: Option<Tally<'a>>,
}

impl Judge for Switched<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict> {
        let (reach, doubt) = match &self.fates[mutant] {
            Fate::Settled(verdict) => return Ok(verdict.clone()),
            Fate::Rebuilt(reason) => return Err(NoVerdict::Declined((*reason).into())),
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
            Some(reason) => Err(NoVerdict::Declined(reason.into())),
            None if verdict.status == Status::Survived => Ok(Verdict {
                covered_by: Some(self.suite.covering(reach)),
                ..verdict
            }),
            None => Ok(verdict),
        }
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        let mut is_sound = true;
        for trial in std::mem::take(&mut self.failed) {
            let run = self.run(
                self.command(trial),
                Setting::Control,
                10 * self.time_limit(),
            )?;
            is_sound &= self.passes(trial, &run) == Some(true);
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
            failed: BTreeSet::new(),
            found_traces: false,
        }
    }

    fn run_tests(&mut self, mutant: usize, reach: Flag) -> Result<Verdict, NoVerdict> {
        let suite = self.suite;
        self.found_traces = false;
        let programs = suite.programs.iter().enumerate();
        let reaching: Vec<_> = programs
            .filter(|(_, it)| it.usual.reached.contains(&reach))
            .collect();
        let mut is_settled = suite.cover != Cover::Part && !reaching.is_empty();
        for (index, _) in reaching {
            match self.attempt(mutant, Trial::Program(index))? {
                Finding::Detected(verdict) => return Ok(verdict),
                Finding::Suspect(reason) => return Err(NoVerdict::Declined(reason.into())),
                Finding::Unsure => is_settled = false,
                Finding::Passed => {}
            }
        }
        if is_settled && !(self.found_traces && suite.cover == Cover::UnlessTraces) {
            return Ok(Verdict::new(Status::Survived));
        } else if suite.reads_sources {
            return Err(NoVerdict::Declined(
                "the test command compiles or reads the sources each time".into(),
            ));
        }
        match self.attempt(mutant, Trial::Command)? {
            Finding::Suspect(reason) => Err(NoVerdict::Declined(reason.into())),
            Finding::Detected(verdict) => Ok(verdict),
            Finding::Passed => Ok(Verdict::new(Status::Survived)),
            Finding::Unsure => Err(NoVerdict::Declined(
                "the test command's outcome was unclear".into(),
            )),
        }
    }

    fn attempt(&mut self, mutant: usize, trial: Trial) -> Result<Finding> {
        let (context, suite) = (self.rig.context, self.suite);
        let usual = match trial {
            Trial::Program(index) => &suite.programs[index].usual,
            Trial::Command => &suite.whole,
        };
        let mut patience = usual.patience(context);
        patience.usual.take_if(|_| trial == Trial::Command);
        let setting = Setting::Mutant(mutant, patience);
        let mut limit = self.time_limit();
        let mut run = self.run(self.command(trial), setting, limit)?;
        let mut endless = self.rig.switch.stopped_loop().map_err(failure)?;
        let again = match endless {
            None => self.second_chance(trial, &run, limit)?,
            Some(_) => None,
        };
        if let Some(fair) = again {
            limit = fair;
            run = self.run(self.command(trial), setting, limit)?;
            endless = self.rig.switch.stopped_loop().map_err(failure)?;
        }
        let timeout = |reason| match suite.whole.is_optimised {
            true => Finding::Suspect(OPTIMISED),
            false => Finding::Detected(Verdict::because(Status::Timeout, reason)),
        };
        let outcome = match (self.passes(trial, &run), endless) {
            (Some(true), None) => Finding::Passed,
            (Some(true), Some(_)) => Finding::Unsure,
            (_, Some(endless)) => timeout(endless.reason().to_owned()),
            _ if run.code.is_none() => timeout(format!("still running after {limit:.1?}")),
            (Some(false), _) if self.lacks_stack(trial, &run, setting)? => Finding::Suspect(DEEP),
            (Some(false), _) => self.kill(trial, run),
            (None, _) => Finding::Unsure,
        };
        if matches!(outcome, Finding::Detected(_)) {
            self.failed.insert(trial);
        }
        Ok(outcome)
    }

    /// Whether a run that has failed by a fault passes with a much larger stack.
    fn lacks_stack(&mut self, trial: Trial, run: &Finished, setting: Setting) -> Result<bool> {
        let tells = |word: &&str| run.output.contains(word);
        if run.code != Some(SEGMENTATION_FAULT) && !FAULT_WORDS.iter().any(tells) {
            return Ok(false);
        }
        let command = with_deep_stack(&self.command(trial), trial != Trial::Command);
        let run = self.run(command, setting, self.time_limit())?;
        Ok(self.passes(trial, &run) == Some(true))
    }

    /// The time limit for another try, if the machine may be to blame for how `run` ended.
    fn second_chance(
        &mut self,
        trial: Trial,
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

    fn command(&self, trial: Trial) -> Command {
        match trial {
            Trial::Program(program) => self.suite.programs[program].command(&self.rig),
            Trial::Command => self.rig.test_command(),
        }
    }

    fn run(&mut self, command: Command, setting: Setting, limit: Duration) -> Result<Finished> {
        let run = self.rig.run(command, setting, limit)?;
        self.found_traces |= self.rig.sandbox.reset_finds_traces()?;
        Ok(run)
    }

    fn passes(&self, trial: Trial, run: &Finished) -> Option<bool> {
        match trial {
            Trial::Program(program) => self.suite.programs[program].passes(run),
            Trial::Command => match read(run, false) {
                Outcome::Passed => Some(true),
                Outcome::Failed(..) => Some(false),
                _ => None,
            },
        }
    }

    fn kill(&self, trial: Trial, mut run: Finished) -> Finding {
        // A runner can fail a program by its output alone.
        run.code = run.code.map(|it| it.max(1));
        let Outcome::Failed(cause, mut tests) = read(&run, false) else {
            return Finding::Unsure;
        };
        if let (Trial::Program(program), []) = (trial, &tests[..]) {
            tests.extend(
                self.suite.programs[program]
                    .culprit(&run)
                    .map(|it| TestId::new(&it)),
            );
        }
        let output = excerpt(&self.rig.sandbox.in_users_terms(&run.output));
        Finding::Detected(Verdict::killed(cause, tests).with_output(output))
    }

    /// `None` if it fails.
    fn on_original(&mut self, trial: Trial) -> Result<Option<Usual>> {
        let survey = self
            .rig
            .survey(self.command(trial), 10 * self.time_limit())?;
        self.rig.sandbox.reset()?;
        Ok((self.passes(trial, &survey.run) == Some(true)).then_some(survey.usual))
    }
}
