//! The seam between the warm driver and one test framework.

use std::path::Path;

use include_dir::Dir;
use serde_json::Value;

use crate::engine::Context;
use crate::project::Invocation;

/// Knows a framework's command line, and how to start a worker inside that framework.
pub(crate) trait Adapter: Sync {
    /// The engine's name in messages and reports.
    fn name(&self) -> &'static str;

    /// Whether `test` calls this framework.
    fn recognises(&self, test: &Invocation) -> bool;

    /// The worker's source files, which the driver unpacks into each sandbox's scratch folder.
    fn files(&self) -> &'static Dir<'static>;

    /// What every worker has to know of the sources. It is worked out once for a run.
    fn plan(&self, _context: &Context) -> Value {
        Value::Null
    }

    /// How to start the worker, or in one line why this command cannot be served.
    fn launch(
        &self,
        test: &Invocation,
        scratch: &Path,
        context: &Context,
    ) -> Result<Launch, String>;

    /// `test`, made to run every test whatever fails and to write its roll to `scratch`.
    fn roll_call(&self, test: &Invocation, scratch: &Path) -> Option<Invocation>;

    /// Whether there is a `rehearsal` for some commands.
    fn may_rehearse(&self) -> bool {
        false
    }

    /// A command that runs every test on the real framework much sooner than `test` does.
    ///
    /// It stands for the baseline if it passes and writes to `result` about how many milliseconds
    /// `test` takes. Whatever it cannot show, the survey must.
    fn rehearsal(&self, _test: &Invocation, _scratch: &Path, _result: &Path) -> Option<Invocation> {
        None
    }
}

/// How to start a worker.
pub(crate) struct Launch {
    pub command: Invocation,
    /// Sent to the worker with `start`.
    pub setup: Value,
}
