//! Keeps one sandbox's worker: starts it, holds the clock on its replies, and replaces it.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Warm;
use super::process::{NoReply, WorkerProcess};
use super::protocol::{Answer, MutantSpec, Request, Survey};
use super::reach_map::ReachMap;
use super::tracer::Tracer;
use crate::engine::NoVerdict;
use crate::engine::judging::{Abort, Executor, Run, TrialResult};
use crate::error::Result;
use crate::language::Runtime;
use crate::runner::Launch;
use crate::sandbox::{self, Checkpoint, Sandbox};

/// How many times the time limit a worker may take over anything but a mutant.
pub(super) const LIMITS_FOR_ORIGINAL: u32 = 10;
/// The same for a row of the kill matrix, in which several tests may hang.
pub(super) const LIMITS_FOR_ROW: u32 = 4;
/// Holds the user's `timeout`, so that no process of a worker gives up on a loop before that.
const TIMEOUT_VARIABLE: &str = "MUTGRADE_TIMEOUT";

pub(super) struct Supervisor<'a> {
    engine: &'a Warm<'a>,
    pub sandbox: &'a mut Sandbox,
    before_start: Checkpoint,
    launch: Launch,
    worker: Option<WorkerProcess>,
    /// The worker's last reply asked for it to be replaced.
    is_dirty: bool,
    /// What the last worker to die had printed about it.
    last_words: String,
    /// How many times the time limit the present task may take.
    pub limits: u32,
    /// No trial has run since the last reset.
    was_reset: bool,
    pub tracer: Tracer,
}

impl<'a> Supervisor<'a> {
    pub fn new(engine: &'a Warm<'a>, sandbox: &'a mut Sandbox) -> Result<Self, NoVerdict> {
        let context = engine.context;
        let test = engine.line.expanded(sandbox)?;
        let test = test.ok_or_else(|| NoVerdict::Unfit("its command cannot be expanded".into()))?;
        let launch = engine.worker.launch(&test, sandbox.with_runners()?);
        let mut launch = launch.map_err(NoVerdict::Unfit)?;
        if let Some(seconds) = context.config.timeout {
            let variable = (TIMEOUT_VARIABLE.to_owned(), seconds.to_string());
            launch.command.env.push(variable);
        }
        Ok(Self {
            engine,
            before_start: sandbox.checkpoint(),
            tracer: Tracer::new(sandbox.scratch(), context.functions).map_err(sandbox::failure)?,
            sandbox,
            launch,
            worker: None,
            is_dirty: false,
            last_words: String::new(),
            limits: 1,
            was_reset: true,
        })
    }

    pub fn has_worker(&self) -> bool {
        self.worker.is_some()
    }

    pub fn stop_worker(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.stop();
        }
    }

    /// Starts a worker and has it load the runner.
    pub fn start_worker(&mut self) -> Result<(), NoVerdict> {
        let context = self.engine.context;
        self.stop_worker();
        self.sandbox.return_to(&self.before_start)?;
        self.worker = Some(WorkerProcess::spawn(&self.launch.command, self.sandbox)?);
        let mutants = context.mutants.iter().map(|mutant| MutantSpec {
            file: &mutant.file,
            line: mutant.line,
            start: mutant.start_byte,
            end: mutant.end_byte,
            replacement: &mutant.replacement,
            replacement_base64: mutant.replacement_base64.as_deref(),
        });
        let root = self.sandbox.root().to_owned();
        let scratch = self.sandbox.scratch().to_owned();
        context.wait_for_repeats();
        self.prepare(&Request::Start {
            root: &root,
            scratch: &scratch,
            mutants: &mutants.collect::<Vec<_>>(),
            setup: &self.launch.setup.clone(),
            plan: self.engine.plan(self.sandbox),
            distrusted: &Vec::from_iter(context.tests.distrusted().into_keys()),
            is_candidate: context.config.origin.is_candidate(),
        })?;
        Ok(self.sandbox.accept()?)
    }

    pub fn survey(&mut self) -> Result<Survey, NoVerdict> {
        let answer = self.prepare(&Request::Survey)?;
        self.reset_sandbox()?;
        answer.ok_or_else(wrong_reply)
    }

    pub fn adopt(&mut self, map: &ReachMap) -> Result<(), NoVerdict> {
        self.prepare(&Request::Adopt { notes: &map.notes })?;
        Ok(self.reset_sandbox()?)
    }

    /// Sends a request that the engine cannot do without. Gives the survey, if that is the reply.
    fn prepare(&mut self, request: &Request) -> Result<Option<Survey>, NoVerdict> {
        let reason = match self.ask(request, LIMITS_FOR_ORIGINAL)? {
            Ok(Answer::Ready) => return Ok(None),
            Ok(Answer::Survey(survey)) => return Ok(Some(survey)),
            Ok(Answer::Unfit { reason } | Answer::Declined { reason }) => reason,
            Ok(_) => return Err(wrong_reply()),
            Err(NoReply::OutOfTime) => "its worker did not reply".into(),
            Err(NoReply::Died) => {
                let words = self.sandbox.for_display(&self.last_words);
                format!("its worker died: {words}")
            }
        };
        self.reset_sandbox()?;
        Err(NoVerdict::Unfit(reason))
    }

    /// Resets the sandbox, having first ended a worker that asked to be replaced.
    fn reset_sandbox(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_dirty) {
            self.worker = None;
        }
        self.was_reset = true;
        self.sandbox.reset()
    }

    fn is_over_limit(&self, time: Duration) -> Result<bool> {
        let context = self.engine.context;
        Ok(time > context.limit_for(Duration::ZERO) * self.limits
            && time > context.time_limit()? * self.limits)
    }

    /// Waits for the reply for `limits` times the time limit.
    fn ask<S: Serialize>(
        &mut self,
        request: &Request<S>,
        limits: u32,
    ) -> Result<Result<Answer, NoReply>> {
        let Some(mut worker) = self.worker.take() else {
            return Ok(Err(NoReply::Died));
        };
        let context = self.engine.context;
        let sent = Instant::now();
        worker.send(request);
        // The true limit is known only when the baseline ends, and most replies come sooner.
        let mut reply = worker.receive(sent + context.limit_for(Duration::ZERO) * limits)?;
        if matches!(reply, Err(NoReply::OutOfTime)) {
            reply = worker.receive(sent + context.time_limit()? * limits)?;
        }
        tracing::debug!("worker: {:.1?} for {}", sent.elapsed(), request.in_short());
        Ok(match reply {
            Ok(reply) => {
                (self.worker, self.is_dirty) = (Some(worker), reply.dirty);
                Ok(reply.answer)
            }
            Err(NoReply::OutOfTime) => Err(NoReply::OutOfTime),
            Err(NoReply::Died) => {
                self.last_words = worker.last_words();
                Err(NoReply::Died)
            }
        })
    }
}

impl Drop for Supervisor<'_> {
    fn drop(&mut self) {
        self.stop_worker();
    }
}

fn wrong_reply() -> NoVerdict {
    NoVerdict::Unfit("its worker gave a wrong reply".into())
}

/// Each trial has the whole time limit, since the real command may run a stage's tests side by side.
/// If it runs them in turn, their sum may be too long, which only that command can show.
impl<S: Serialize> Executor<S> for Supervisor<'_> {
    fn run(&mut self, run: Run<S>) -> Result<TrialResult, Abort> {
        let was_reset = std::mem::take(&mut self.was_reset);
        let (engine, mutant, keeps_going) = (self.engine, run.mutant, run.trial.keep_going);
        let (spent, started) = (run.spent, Instant::now());
        let map = engine.map()?;
        let reach = mutant.and_then(|it| map.reach(it));
        let reach = reach.filter(|it| !it.at_load && engine.about.runtime == Runtime::Node);
        let request = Request::Run {
            run,
            was_reset,
            reaching: reach.map(|it| &it.tests[..]),
        };
        self.tracer.before_trial();
        let answer = self.ask(&request, self.limits)?;
        if mutant.is_some() {
            self.tracer.after_trial();
        }
        let is_late = self.is_over_limit(spent + started.elapsed())?;
        match answer {
            Ok(Answer::Ran(_)) if is_late && keeps_going => Err(Abort::OutOfTime),
            Ok(Answer::Ran(result)) if is_late && result.has_passed() => {
                Err(Abort::declined("its tests outlast the time limit in turn"))
            }
            Ok(Answer::Ran(result)) => Ok(map.checked(result).ok_or_else(wrong_reply)?),
            Ok(Answer::Invalid { output }) => Err(Abort::Invalid(output)),
            Ok(Answer::Declined { reason }) => Err(Abort::declined(&reason)),
            Ok(Answer::Unfit { reason }) => Err(NoVerdict::Unfit(reason).into()),
            Ok(_) => Err(wrong_reply().into()),
            Err(NoReply::OutOfTime) => Err(Abort::OutOfTime),
            Err(NoReply::Died) => Err(Abort::declined("it ended the worker")),
        }
    }

    fn reset(&mut self) -> Result<(), Abort> {
        self.was_reset = true;
        Ok(self.sandbox.reset()?)
    }

    fn finish(&mut self) -> Result<(), Abort> {
        Ok(self.reset_sandbox()?)
    }
}
