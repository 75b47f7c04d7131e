//! Running one program of the shared build, or the user's command, with a mutant switched on.

use std::process::Command;
use std::time::Duration;

use super::harness::{Harness, with_deep_stack};
use super::matrix::{self, Listing};
use super::plan::Reason;
use super::planner::Scope;
use super::suite::{Program, Suite};
use super::switch::Setting;
use crate::engine::judging::{Abort, Executor, Failure, FailureKind, Run, TrialResult};
use crate::error::Result;
use crate::sandbox::{failure, os};
use crate::shell::Finished;
use crate::suite::TestId;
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

const UNCLEAR: &str = "the test command's outcome was unclear";

pub(super) struct ProgramExecutor<'a> {
    pub harness: Harness<'a>,
    suite: &'a Suite,
    listing: Option<&'a Listing>,
    /// A run for the present trial has left something in the sandbox.
    left_files: bool,
}

impl Executor<Scope> for ProgramExecutor<'_> {
    fn run(&mut self, run: Run<Scope>) -> Result<TrialResult, Abort> {
        let suite = self.suite;
        let (index, first) = match run.trial.scope {
            Scope::Program { index, first } => (index, first),
            Scope::Command => (suite.programs.len(), 0),
        };
        if let Some(listing) = self.listing.filter(|_| run.trial.keep_going) {
            let (harness, tests) = (&mut self.harness, (index, first));
            return Ok(matrix::run_tests(
                harness,
                suite,
                listing,
                tests,
                run.mutant,
                run.is_hurried,
            )?);
        }
        self.left_files = false;
        let program = suite.programs.get(index);
        let mut result = match run.mutant {
            Some(mutant) => self.run_mutant(program, mutant)?,
            None => self.run_original(program)?,
        };
        result.left_files = self.left_files;
        for failure in &mut result.failures {
            failure.test = Some(index);
        }
        Ok(result)
    }

    /// Each run has reset the sandbox already, to find out whether it left anything.
    fn reset(&mut self) -> Result<(), Abort> {
        Ok(())
    }
}

/// Where these methods take no program, they mean the user's command.
impl<'a> ProgramExecutor<'a> {
    pub fn new(harness: Harness<'a>, suite: &'a Suite, listing: Option<&'a Listing>) -> Self {
        Self {
            harness,
            suite,
            listing,
            left_files: false,
        }
    }

    fn run_original(&mut self, program: Option<&Program>) -> Result<TrialResult> {
        let run = self.execute(
            self.command(program),
            Setting::Control,
            10 * self.time_limit(),
        )?;
        Ok(match passes(program, &run) {
            Some(true) => TrialResult::default(),
            _ => TrialResult::in_doubt(UNCLEAR),
        })
    }

    fn run_mutant(
        &mut self,
        program: Option<&Program>,
        mutant: usize,
    ) -> Result<TrialResult, Abort> {
        let suite = self.suite;
        let usual = program.map_or(&suite.whole, |it| &it.usual);
        let mut loop_limits = usual.loop_limits(self.harness.context);
        loop_limits.usual.take_if(|_| program.is_none());
        let setting = Setting::Mutant(mutant, loop_limits);
        let mut limit = self.time_limit();
        let mut run = self.execute(self.command(program), setting, limit)?;
        let mut endless = self.harness.switch.stopped_loop().map_err(failure)?;
        if endless.is_none()
            && let Some(fair) = self.limit_for_retry(program, &run, limit)?
        {
            limit = fair;
            run = self.execute(self.command(program), setting, limit)?;
            endless = self.harness.switch.stopped_loop().map_err(failure)?;
        }
        let timeout = |reason| match suite.whole.is_optimised {
            true => Err(Abort::declined(OPTIMISED)),
            false => Ok(failed(FailureKind::TimedOut(reason), Vec::new())),
        };
        match (passes(program, &run), endless) {
            (Some(true), None) => Ok(TrialResult::default()),
            (Some(true), Some(_)) => Ok(TrialResult::in_doubt(UNCLEAR)),
            (_, Some(endless)) => timeout(endless.reason().to_owned()),
            _ if run.code.is_none() => timeout(format!("still running after {limit:.1?}")),
            (Some(false), _) if self.lacks_stack(program, &run, setting)? => {
                Err(Abort::declined(DEEP))
            }
            (Some(false), _) => Ok(read_failure(program, run)),
            (None, _) => Ok(TrialResult::in_doubt(UNCLEAR)),
        }
    }

    /// Whether a run that has failed by a fault passes with a much larger stack.
    fn lacks_stack(
        &mut self,
        program: Option<&Program>,
        run: &Finished,
        setting: Setting,
    ) -> Result<bool> {
        let tells = |word: &&str| run.output.contains(word);
        if run.code != Some(SEGMENTATION_FAULT) && !FAULT_WORDS.iter().any(tells) {
            return Ok(false);
        }
        let command = with_deep_stack(&self.command(program), program.is_some());
        let run = self.execute(command, setting, self.time_limit())?;
        Ok(passes(program, &run) == Some(true))
    }

    /// The time limit for another try, if the machine may be to blame for how `run` ended.
    fn limit_for_retry(
        &mut self,
        program: Option<&Program>,
        run: &Finished,
        limit: Duration,
    ) -> Result<Option<Duration>> {
        if let Some(code) = run.code {
            return Ok(os::is_from_outside(code).then_some(limit));
        }
        // A busy machine slows the original too, and then the mutant gets that much longer.
        let original = self
            .harness
            .survey(self.command(program), 10 * self.time_limit())?
            .run;
        self.harness.sandbox.reset()?;
        let fair = self.harness.context.limit_for(original.elapsed);
        Ok((passes(program, &original) == Some(true) && fair > limit.mul_f64(1.5)).then_some(fair))
    }

    fn time_limit(&self) -> Duration {
        self.harness.context.limit_for(self.suite.whole.elapsed)
    }

    fn command(&self, program: Option<&Program>) -> Command {
        program.map_or_else(
            || self.harness.test_command(),
            |it| it.command(&self.harness),
        )
    }

    fn execute(&mut self, command: Command, setting: Setting, limit: Duration) -> Result<Finished> {
        let run = self.harness.run(command, setting, limit)?;
        self.left_files |= self.harness.sandbox.reset_finds_changes()?;
        Ok(run)
    }
}

/// `None` if that is not sure.
fn passes(program: Option<&Program>, run: &Finished) -> Option<bool> {
    match program {
        Some(program) => program.passes(run),
        None => match read(run, false) {
            Outcome::Passed => Some(true),
            Outcome::Failed(..) => Some(false),
            _ => None,
        },
    }
}

fn read_failure(program: Option<&Program>, mut run: Finished) -> TrialResult {
    // A runner can fail a program by its output alone.
    run.code = run.code.map(|it| it.max(1));
    let Outcome::Failed(cause, mut names) = read(&run, false) else {
        return TrialResult::in_doubt(UNCLEAR);
    };
    if names.is_empty() {
        let culprit = program.and_then(|it| it.culprit(&run));
        names.extend(culprit.map(|it| TestId::new(&it)));
    }
    let output = run.output;
    failed(FailureKind::Failed { cause, output }, names)
}

fn failed(kind: FailureKind, names: Vec<TestId>) -> TrialResult {
    TrialResult {
        failures: vec![Failure::new(kind, None, names)],
        ..TrialResult::default()
    }
}
