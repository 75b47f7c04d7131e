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

use super::{Context, Engine, Judge, Refusal};
use crate::sandbox::Sandbox;
pub(crate) use adapter::{Adapter, Launch};
use killers::Killers;
use map::ReachMap;
use session::Session;

pub(super) struct Warm<'a> {
    adapter: &'static dyn Adapter,
    context: &'a Context<'a>,
    /// Made by the first worker that is ready.
    map: OnceLock<Result<ReachMap, Refusal>>,
    killers: Mutex<Killers>,
}

impl<'a> Warm<'a> {
    pub fn new(adapter: &'static dyn Adapter, context: &'a Context<'a>) -> Self {
        Self {
            adapter,
            context,
            map: OnceLock::new(),
            killers: Mutex::default(),
        }
    }
}

impl Engine for Warm<'_> {
    fn name(&self) -> &'static str {
        self.adapter.name()
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, Refusal> {
        Ok(Box::new(Session::start(self, sandbox)?))
    }
}
