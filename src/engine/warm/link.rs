//! A sandbox's worker: started when needed, asked against the clock, replaced when in doubt.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Warm;
use super::protocol::{Answer, Edit, Request};
use super::worker::{Heard, Worker};
use crate::engine::NoVerdict;
use crate::runner::Launch;
use crate::sandbox::{Checkpoint, Sandbox};
use crate::workspace::Context;

/// How often one request may be answered with `again`.
const MAX_AGAIN: usize = 50;
/// How many times the time limit a worker may take over anything but a mutant.
const PATIENCE: u32 = 10;
/// The same for a tally, in which several tests may hang.
const TALLY_PATIENCE: u32 = 4;
/// Holds the user's `timeout`, so that no process of a worker gives up on a loop before that.
const TIMEOUT_VARIABLE: &str = "MUTGRADE_TIMEOUT";

pub(super) struct Link<'a> {
    engine: &'a Warm<'a>,
    context: &'a Context<'a>,
    pub sandbox: &'a mut Sandbox,
    before_start: Checkpoint,
    launch: Launch,
    worker: Option<Worker>,
}

/// What came of a request.
pub(super) enum Exchange {
    Answered(Answer),
    /// The time ran out.
    Silent,
    Died(String),
}

impl<'a> Link<'a> {
    pub fn new(engine: &'a Warm<'a>, sandbox: &'a mut Sandbox) -> Result<Self, NoVerdict> {
        let context = engine.context;
        let test = context.commands.test.expanded(sandbox)?;
        let test = test.ok_or_else(|| NoVerdict::Unfit("its command cannot be expanded".into()))?;
        let launch = engine.worker.launch(&test, sandbox.with_runners()?);
        let mut launch = launch.map_err(NoVerdict::Unfit)?;
        if let Some(seconds) = context.config.timeout {
            let variable = (TIMEOUT_VARIABLE.to_owned(), seconds.to_string());
            launch.command.env.push(variable);
        }
        Ok(Self {
            engine,
            context,
            before_start: sandbox.checkpoint(),
            sandbox,
            launch,
            worker: None,
        })
    }

    pub fn is_up(&self) -> bool {
        self.worker.is_some()
    }

    /// Ends the worker.
    pub fn hang_up(&mut self) {
        self.worker.take().into_iter().for_each(Worker::retire);
    }

    /// Starts a worker and has it load the framework.
    pub fn start(&mut self) -> Result<(), NoVerdict> {
        self.hang_up();
        self.sandbox.return_to(&self.before_start)?;
        self.worker = Some(Worker::spawn(&self.launch.command, self.sandbox)?);
        let edits = self.context.mutants.iter().map(|mutant| Edit {
            file: &mutant.file,
            line: mutant.line,
            start: mutant.start_byte,
            end: mutant.end_byte,
            replacement: &mutant.replacement,
            replacement_base64: mutant.replacement_base64.as_deref(),
        });
        let root = self.sandbox.root().to_owned();
        let scratch = self.sandbox.scratch().to_owned();
        self.context.wait_for_repeats();
        let request = Request::Start {
            root: &root,
            scratch: &scratch,
            mutants: &edits.collect::<Vec<_>>(),
            setup: &self.launch.setup.clone(),
            plan: self.engine.plan(),
            excused: &Vec::from_iter(self.context.tests.distrusted().into_keys()),
        };
        expect_ready(self.exchange(&request, PATIENCE)?)?;
        Ok(self.sandbox.accept()?)
    }

    pub fn adopt(&mut self, notes: &Value) -> Result<(), NoVerdict> {
        expect_ready(self.ask_patiently(&Request::Adopt { notes })?)
    }

    /// Asks within the time limit of a mutant, and resets the sandbox.
    pub fn ask(&mut self, request: &Request) -> Result<Exchange, NoVerdict> {
        let is_tally = matches!(request, Request::Judge { tally: true, .. });
        self.ask_within(request, if is_tally { TALLY_PATIENCE } else { 1 })
    }

    pub fn ask_patiently(&mut self, request: &Request) -> Result<Exchange, NoVerdict> {
        self.ask_within(request, PATIENCE)
    }

    fn ask_within(&mut self, request: &Request, limits: u32) -> Result<Exchange, NoVerdict> {
        for _ in 0..MAX_AGAIN {
            let outcome = self.exchange(request, limits)?;
            self.sandbox.reset()?;
            if !matches!(outcome, Exchange::Answered(Answer::Again)) {
                return Ok(outcome);
            }
        }
        let reason = "its tests keep changing files".into();
        Ok(Exchange::Answered(Answer::Declined { reason }))
    }

    fn exchange(&mut self, request: &Request, limits: u32) -> Result<Exchange, NoVerdict> {
        let Some(mut worker) = self.worker.take() else {
            return Ok(Exchange::Died("it asked to be replaced".into()));
        };
        worker.send(request);
        let sent = Instant::now();
        // The true limit is known only when the baseline ends, and most replies come sooner.
        let mut heard = worker.listen(sent + self.context.limit_for(Duration::ZERO) * limits)?;
        if matches!(heard, Heard::Nothing) {
            heard = worker.listen(sent + self.context.time_limit()? * limits)?;
        }
        Ok(match heard {
            Heard::Reply(reply) => {
                self.worker = (!reply.dirty).then_some(worker);
                Exchange::Answered(reply.answer)
            }
            Heard::Nothing => Exchange::Silent,
            Heard::Died => Exchange::Died(self.sandbox.in_users_terms(&worker.last_words())),
        })
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.hang_up();
    }
}

fn expect_ready(outcome: Exchange) -> Result<(), NoVerdict> {
    match outcome {
        Exchange::Answered(Answer::Ready) => Ok(()),
        other => Err(other.unfit()),
    }
}

impl Exchange {
    /// The refusal for an outcome that was not the one needed.
    pub fn unfit(self) -> NoVerdict {
        NoVerdict::Unfit(match self {
            Self::Answered(Answer::Unfit { reason } | Answer::Declined { reason }) => reason,
            Self::Answered(_) => "its worker gave a wrong reply".into(),
            Self::Silent => "its worker did not reply".into(),
            Self::Died(words) => format!("its worker died: {words}"),
        })
    }
}
