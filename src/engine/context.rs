//! What the engines of one run share.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::catalog::{Catalog, Mutant};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::project::Commands;

/// What the user's own commands did on the unmutated project.
pub(crate) struct Baseline {
    pub build_time: Duration,
    pub test_time: Duration,
    /// An engine ran the tests in one process, so `test_time` is an estimate from above.
    pub rehearsed: bool,
    /// The files to mutate that the build or the tests opened.
    pub opened: BTreeSet<Arc<str>>,
}

pub(crate) struct Context<'a> {
    pub config: &'a Config,
    pub catalog: &'a Catalog,
    pub commands: &'a Commands,
    /// The mutants that need a run.
    pub mutants: &'a [&'a Mutant],
    /// Tells the user something in one line.
    pub note: &'a (dyn Fn(&str) + Sync),
    /// Set by the worker that runs the baseline, while the others start. `None` if it failed.
    pub baseline: OnceLock<Option<Baseline>>,
}

impl Context<'_> {
    /// The part of the time limit that does not depend on the suite.
    pub const GRACE: Duration = Duration::from_secs(3);
    /// How long a command may take on the unmutated project.
    pub const BASELINE_LIMIT: Duration = Duration::from_secs(3600);

    /// Waits for the baseline.
    pub fn baseline(&self) -> Result<&Baseline> {
        self.baseline.wait().as_ref().ok_or_else(Error::interrupted)
    }

    /// How long tests that take `usual` on the original may take on a mutant.
    pub fn limit_for(&self, usual: Duration) -> Duration {
        let configured = self.config.timeout;
        let configured = configured.and_then(|it| Duration::try_from_secs_f64(it.min(1e9)).ok());
        configured.unwrap_or(Self::GRACE + 5 * usual)
    }

    /// How long the tests may take on a mutant. Waits for the baseline.
    pub fn time_limit(&self) -> Result<Duration> {
        Ok(self.limit_for(self.baseline()?.test_time))
    }

    /// The mutant's file before the mutation.
    pub fn source(&self, mutant: &Mutant) -> &[u8] {
        &self.catalog.sources[&mutant.file].bytes
    }
}
