//! What the engines of one run share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use super::Roster;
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

/// What a run is to find out beyond its verdicts, and what it has found.
#[derive(Default)]
pub(crate) struct Inquiry {
    /// Whether to learn of each mutant which tests fail on it.
    pub wants_rows: bool,
    pub roster: Arc<Roster>,
    /// Files of tests with the text to run in their place. They append numbers to a file of marks.
    pub rewritten: Vec<(String, Vec<u8>)>,
    /// The marks that they left with nothing mutated, which stop the run.
    pub marks_on_original: Mutex<BTreeSet<usize>>,
    /// The paths outside the sandbox that the baseline has tried to open for reading. `None` if
    /// nothing will use them, or if the baseline passed only while they were not noted.
    pub opened_outside: Mutex<Option<BTreeSet<PathBuf>>>,
}

impl Inquiry {
    /// In a rewritten file, this stands for the quoted path of the file of marks.
    pub const MARKS: &'static str = "\"MUTGRADE_MARKS\"";

    pub fn opened(&self) -> MutexGuard<'_, Option<BTreeSet<PathBuf>>> {
        self.opened_outside.lock().expect("no worker panicked")
    }
}

pub(crate) struct Context<'a> {
    pub inquiry: &'a Inquiry,
    pub config: &'a Config,
    pub catalog: &'a Catalog,
    pub commands: &'a Commands,
    /// The mutants that need a run.
    pub mutants: &'a [&'a Mutant],
    /// Tells the user something in one line.
    pub note: &'a (dyn Fn(&str) + Sync),
    /// Set by the worker that runs the baseline, while the others start. `None` if it failed.
    pub baseline: OnceLock<Option<Baseline>>,
    /// Set by the same worker once it has repeated the tests, which it does with no company.
    pub repeated: OnceLock<()>,
}

impl Context<'_> {
    /// The part of the time limit that does not depend on the suite.
    pub const GRACE: Duration = Duration::from_secs(3);
    /// How long a command may take on the unmutated project.
    pub const BASELINE_LIMIT: Duration = Duration::from_secs(3600);

    pub fn repeats(&self) -> usize {
        self.config.repeat.unwrap_or(1)
    }

    /// Whether the tests are run before the baseline, to list them or to find the flaky ones.
    pub fn starts_with_repeats(&self) -> bool {
        self.repeats() > 1 || self.inquiry.wants_rows && self.inquiry.rewritten.is_empty()
    }

    pub fn wait_for_repeats(&self) {
        if self.starts_with_repeats() {
            self.repeated.wait();
        }
    }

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
