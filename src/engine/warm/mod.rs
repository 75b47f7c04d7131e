//! The driver that all warm engines share: it keeps a worker alive inside the test framework,
//! tells it which tests to try, and holds the clock.

mod adapter;
mod killers;
mod link;
mod map;
mod protocol;
mod session;
mod worker;

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::{Context, Engine, Judge, Refusal};
use crate::error;
use crate::project::Invocation;
use crate::sandbox::{self, Sandbox};
use crate::workspace::reach::{Reach, Ties};
pub(crate) use adapter::{Adapter, Launch};
use killers::Killers;
use map::ReachMap;
use session::Session;

/// The reason on a missed verdict that a run on disk could contradict with no sound test failing.
pub(crate) const READ_AS_TEXT: &str = "a test that looks at the text of its file kills nothing";

/// What each source file adds to the time that a rehearsal may take: less than a process would cost.
const REHEARSAL_PER_FILE: Duration = Duration::from_millis(15);

pub(super) struct Warm<'a> {
    adapter: &'static dyn Adapter,
    context: &'a Context<'a>,
    plan: OnceLock<Value>,
    /// Made by the first worker that is ready.
    map: OnceLock<Result<ReachMap, Refusal>>,
    killers: Mutex<Killers>,
}

impl<'a> Warm<'a> {
    pub fn new(adapter: &'static dyn Adapter, context: &'a Context<'a>) -> Self {
        Self {
            adapter,
            context,
            plan: OnceLock::new(),
            map: OnceLock::new(),
            killers: Mutex::default(),
        }
    }

    fn plan(&self) -> &Value {
        self.plan.get_or_init(|| self.adapter.plan(self.context))
    }

    /// Whether the tests run each mutant's code. `None` where the worker cannot say.
    pub fn survey(&self, sandbox: &mut Sandbox) -> Result<Vec<Option<bool>>, Refusal> {
        drop(Session::start(self, sandbox)?);
        let map = self.map.wait().as_ref().map_err(Refusal::clone)?;
        let answer = |mutant| {
            let reach = map.reach(mutant)?;
            let runs = reach.at_load || !reach.tests.is_empty();
            (runs || reach.declined.is_none()).then_some(runs)
        };
        Ok((0..self.context.mutants.len()).map(answer).collect())
    }
}

impl Engine for Warm<'_> {
    fn name(&self) -> &'static str {
        self.adapter.name()
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, Refusal> {
        Ok(Box::new(Session::start(self, sandbox)?))
    }

    fn reach(&self) -> Option<Reach> {
        Some(self.map.get()?.as_ref().ok()?.named(self.context.mutants))
    }

    fn ties(&self) -> Option<Ties> {
        Some(self.map.get()?.as_ref().ok()?.ties(self.context.mutants))
    }

    fn may_rehearse(&self) -> bool {
        self.adapter.may_rehearse()
    }

    fn rehearse(&self, sandbox: &mut Sandbox) -> error::Result<Option<Duration>> {
        let (scratch, adapter) = (sandbox.scratch(), self.adapter);
        let result = scratch.join("rehearsal");
        let test = Invocation::resolve(&self.context.commands.test, sandbox)?;
        let Some(rehearsal) = test.and_then(|it| adapter.rehearsal(&it, scratch, &result)) else {
            return Ok(None);
        };
        adapter.files().extract(scratch).map_err(sandbox::failure)?;
        let limit = Context::GRACE + REHEARSAL_PER_FILE * self.context.catalog.files_read as u32;
        let run = sandbox.run(rehearsal.command(sandbox), limit)?;
        sandbox.reset()?;
        let ms = std::fs::read_to_string(result)
            .ok()
            .filter(|_| run.passed());
        Ok(ms.and_then(|it| it.parse().ok()).map(Duration::from_millis))
    }
}
