//! A planner for each way in which a warm worker can isolate one run from the next.

mod files;
mod fork;
mod realm;
#[cfg(test)]
mod tests;

use serde::Serialize;

use super::protocol::Isolation;
use super::reach_map::ReachMap;
use super::supervisor::Supervisor;
use crate::engine::judging::{Abort, Conclusion, JudgingLoop, Planner, Task};

/// The judging loop with any one of the planners.
pub(super) type WarmLoop<'a> =
    Box<dyn FnMut(&Task, &mut Supervisor) -> Result<Conclusion, Abort> + 'a>;

/// A loop for a new worker of the kind that made this survey.
pub(super) fn loop_for(map: &ReachMap) -> WarmLoop<'_> {
    fn with<'a>(planner: impl Planner<Scope: Serialize> + 'a) -> WarmLoop<'a> {
        let mut judging = JudgingLoop::new(planner);
        Box::new(move |task, executor| judging.judge(task, executor))
    }
    match &map.isolation {
        Isolation::Fork(suite) => with(fork::ForkPlanner::new(map, suite)),
        Isolation::Realm(suite) => with(realm::RealmPlanner::new(map, suite)),
        Isolation::Files(suite) => with(files::FilesPlanner::new(map, suite)),
    }
}
