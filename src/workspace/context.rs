//! What the workers of one run share, and may only read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Baseline, Setup, TestList};
use crate::catalog::{Catalog, Functions, Mutant, MutantId};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::project::Commands;

/// Asks a run for the kill matrix: which tests fail on each mutant.
#[derive(Default)]
pub(crate) struct MatrixRequest {
    /// The run lists its tests here.
    pub tests: Arc<TestList>,
    /// Files of tests with the text to run in their place. They append numbers to a file of marks.
    pub rewritten: Vec<(String, Vec<u8>)>,
    /// The marks that they left with nothing mutated, which stop the run.
    pub marks_on_original: Mutex<BTreeSet<usize>>,
}

impl MatrixRequest {
    /// In a rewritten file, this stands for the quoted path of the file of marks.
    pub const MARKS: &'static str = "\"MUTGRADE_MARKS\"";
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub setup: &'a Setup,
    pub config: &'a Config,
    pub catalog: &'a Catalog,
    pub commands: &'a Commands,
    pub tests: &'a TestList,
    /// The mutants that need a run.
    pub mutants: &'a [&'a Mutant],
    /// The functions of their files.
    pub functions: &'a Functions,
    /// For some of them, a test that killed it in an earlier run.
    pub last_killers: &'a BTreeMap<MutantId, String>,
    pub matrix: Option<&'a MatrixRequest>,
    /// Tells the user something in one line.
    pub note: &'a (dyn Fn(&str) + Sync),
}

impl Context<'_> {
    /// The part of the time limit that does not depend on the suite.
    pub const GRACE: Duration = Duration::from_secs(3);
    /// How long a command may take on the unmutated project.
    pub const BASELINE_LIMIT: Duration = Duration::from_secs(3600);

    /// Whether to learn of each mutant which tests fail on it.
    pub fn wants_rows(&self) -> bool {
        self.matrix.is_some()
    }

    pub fn rewritten(&self) -> &[(String, Vec<u8>)] {
        self.matrix.map_or(&[], |it| &it.rewritten)
    }

    pub fn repeats(&self) -> usize {
        self.config.repeat.unwrap_or(1)
    }

    /// Whether the tests are run before the baseline, to list them or to find those that fail.
    pub fn starts_with_repeats(&self) -> bool {
        self.repeats() > 1
            || self.config.skip_failing
            || self.wants_rows() && self.rewritten().is_empty()
    }

    pub fn wait_for_repeats(&self) {
        if self.starts_with_repeats() {
            self.setup.repeated.wait();
        }
    }

    /// Waits for the baseline.
    pub fn baseline(&self) -> Result<&Baseline> {
        self.setup
            .baseline
            .wait()
            .as_ref()
            .ok_or_else(Error::interrupted)
    }

    /// This run's files that `baseline` opened. It may have watched more.
    pub fn opened<'b>(&'b self, baseline: &'b Baseline) -> impl Iterator<Item = &'b Arc<str>> {
        (baseline.opened.iter()).filter(|it| self.catalog.sources.contains_key(*it))
    }

    /// How long tests that take `usual` on the original may take on a mutant.
    pub fn limit_for(&self, usual: Duration) -> Duration {
        Self::configured_limit(self.config).unwrap_or(Self::GRACE + 5 * usual)
    }

    pub(super) fn configured_limit(config: &Config) -> Option<Duration> {
        Duration::try_from_secs_f64(config.timeout?.min(1e9)).ok()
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
