//! Scores one candidate, in sandboxes of its own.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use super::result::{Outcome, Unscored, status_of};
use crate::catalog::{Catalog, MutantId, Overlay};
use crate::config::{Config, EngineChoice, Origin};
use crate::error::{Error, ErrorKind, Result, TestFault};
use crate::feedback::change::FileChange;
use crate::feedback::policy::Policy;
use crate::files::portable;
use crate::language;
use crate::project::Commands;
use crate::report::Report;
use crate::run::{self, Options};
use crate::text::phrase::some_of;
use crate::verdict::Status;
use crate::workspace::outcome::tells_of_port_clash;
use crate::workspace::{TestList, Workspace};

/// What stands for `{suite}` in a command. A candidate's own ID may be any text.
const SUITE_NAME: &str = "candidate";
/// How often the tests run first, once one of them has proved flaky.
const FLAKY_REPEATS: usize = 20;

/// What all candidates share.
pub(super) struct Judge<'a> {
    pub workspace: &'a Workspace<'a>,
    pub catalog: &'a Catalog,
    pub commands: Commands,
    pub policy: Policy,
    /// The project's files, in order.
    pub files: Vec<String>,
    /// The mutants that the project's own tests detect, if those pass.
    pub own: Option<HashSet<MutantId>>,
    /// For one run of the unmutated tests, and for all of a candidate.
    pub limits: [Duration; 2],
    /// Held for writing by a candidate that has to run alone.
    pub machine: RwLock<()>,
}

/// A run of a candidate, with what it has learned of the tests.
struct Attempt {
    report: Result<Report>,
    tests: Arc<TestList>,
}

impl Judge<'_> {
    /// Fails only if the batch is stopped.
    pub fn score(&self, files: &BTreeMap<String, String>) -> Result<Outcome> {
        let overlay = match self.overlay(files) {
            Ok(overlay) => overlay,
            Err(reason) => return Ok(Outcome::unscored(Unscored::Refused, reason)),
        };
        let code = overlay
            .iter()
            .filter(|it| language::for_path(Path::new(it.0)).is_some());
        if code
            .flat_map(|it| it.1)
            .all(|it| it.trim_ascii().is_empty())
        {
            let reason = "it has no file of tests that holds anything".into();
            return Ok(Outcome::faulty(
                TestFault::NoTests,
                reason,
                &TestList::default(),
            ));
        }
        let own = Vec::from_iter(overlay.keys().cloned());
        let all = Vec::from_iter(
            BTreeSet::from_iter(self.files.iter().chain(&own))
                .into_iter()
                .cloned(),
        );
        let config = match self.config(&own, &all) {
            Ok(config) => config,
            Err(error) => return Ok(Outcome::unscored(Unscored::Error, error.to_string())),
        };
        let Attempt { report, tests } = self.settle(config, &self.with_decoys(overlay))?;
        let report = report.and_then(|it| run::check_alone(&own, &all, &it).map(|()| it));
        Ok(self.outcome(report, &tests))
    }

    /// The candidate's files, or why it may not have them.
    fn overlay(&self, files: &BTreeMap<String, String>) -> Result<Overlay, String> {
        let change = |(path, text): (&String, &String)| {
            Ok((
                portable::inside(&path.replace('\\', "/"))?,
                FileChange::of(text.as_bytes()),
            ))
        };
        let sorted = self
            .policy
            .sort(files.iter().map(change).collect::<Result<_, String>>()?);
        let is_folder_too = |path: &&String| {
            sorted
                .tests
                .keys()
                .any(|it| it.starts_with(&format!("{path}/")))
        };
        match (
            &sorted.violations[..],
            sorted.tests.keys().find(is_folder_too),
        ) {
            ([], None) => Ok(sorted.tests),
            ([], Some(path)) => Err(format!("{path} is both a file and a folder")),
            (violations, _) => Err(some_of(violations)),
        }
    }

    /// The settings that run only these of `all` the files.
    fn config(&self, files: &[String], all: &[String]) -> Result<Config> {
        let (files, Workspace { root, config, .. }) =
            (Vec::from_iter(files.iter().map(|it| &**it)), self.workspace);
        let mut config = (self
            .commands
            .for_suite(config, SUITE_NAME, &files, all, root))
        .ok_or_else(|| {
            Error::usage(
                format!(
                    "there is no known way to have `{}` run only {}",
                    self.commands.test.given, files[0]
                ),
                "put `{files}` in the test or build command, where a candidate's files go",
            )
        })?;
        (config.origin, config.skip_failing) = (Origin::Batch, true);
        (config.jobs, config.baseline_limit) = (Some(1), Some(self.limits[0]));
        Ok(config)
    }

    /// The catalog, and after it one mutant of each function that changes nothing. A fast engine
    /// switches that on like any other, so only a test that watches the engine can fail on it.
    fn with_decoys(&self, overlay: Overlay) -> Catalog {
        let (mut catalog, mut seen) = (self.catalog.clone(), HashSet::new());
        let judged = self
            .catalog
            .mutants
            .iter()
            .filter(|it| it.settled.is_none() && !it.needs_plain());
        let firsts = judged.filter(|it| !it.scope.is_empty() && seen.insert((&it.file, &it.scope)));
        (catalog.mutants).extend(firsts.map(|it| it.decoy(&self.catalog.sources[&it.file].bytes)));
        catalog.overlay = overlay;
        catalog
    }

    /// Judges the candidate, and again by a slower way for each doubt that comes up.
    fn settle(&self, mut config: Config, catalog: &Catalog) -> Result<Attempt> {
        let mut is_alone = false;
        loop {
            let attempt = self.attempt(&config, catalog, is_alone)?;
            if !is_alone && attempt.may_have_lost_a_port() {
                is_alone = true;
            } else if config.engine != EngineChoice::Plain && self.kills_a_decoy(&attempt.report) {
                config.engine = EngineChoice::Plain;
            } else if config.repeat < Some(FLAKY_REPEATS) && self.is_flaky(&attempt.report) {
                config.repeat = Some(FLAKY_REPEATS);
            } else {
                return Ok(attempt);
            }
        }
    }

    fn attempt(&self, config: &Config, catalog: &Catalog, is_alone: bool) -> Result<Attempt> {
        let _alone = is_alone.then(|| self.machine.write());
        let _shared = (!is_alone).then(|| self.machine.read());
        let (batch, tests, limit) = (self.workspace, Arc::<TestList>::default(), self.limits[1]);
        let workspace = Workspace::new(batch.root, config, &(), batch.cancel.clone());
        // They serve only the cache of verdicts, which a candidate does not use.
        *workspace.reads.paths() = None;
        let options = Options {
            tests: tests.clone(),
            ..Options::default()
        };
        let (report, is_late) =
            workspace.within(limit, |it| Ok(run::judge(it, catalog, options)?))?;
        batch.cancel.check()?;
        let report = report.map_err(|error: Error| match error.kind() {
            ErrorKind::Interrupted if is_late => {
                let message = format!("it was not scored in {limit:.0?}");
                Error::cannot_judge(message, "raise `--time-limit`")
                    .with_test_fault(TestFault::Timeout)
            }
            _ => error,
        });
        Ok(Attempt { report, tests })
    }

    fn kills_a_decoy(&self, report: &Result<Report>) -> bool {
        let mut decoys = report
            .iter()
            .flat_map(|it| it.mutants().iter().skip(self.catalog.mutants.len()));
        decoys.any(|it| it.verdict.status.is_detected())
    }

    fn is_flaky(&self, report: &Result<Report>) -> bool {
        self.kills_a_decoy(report)
            || report
                .as_ref()
                .is_err_and(|it| it.test_fault() == Some(TestFault::Flaky))
    }

    fn outcome(&self, report: Result<Report>, tests: &TestList) -> Outcome {
        let (mutants, own) = (&self.catalog.mutants, self.own.as_ref());
        if self.kills_a_decoy(&report) {
            return Outcome::faulty(
                TestFault::Flaky,
                "the tests fail now and then with nothing mutated".into(),
                tests,
            );
        }
        let error = match report {
            Ok(report) => {
                let statuses =
                    Vec::from_iter(report.mutants().iter().take(mutants.len()).map(status_of));
                return Outcome::scored(&statuses, tests, own);
            }
            Err(error) => error,
        };
        match error.test_fault() {
            // The tests pass, and can detect nothing by what it does.
            Some(TestFault::LoadsNoSource | TestFault::ReadsSource) => {
                let statuses = mutants.iter().map(|it| {
                    (
                        &it.id,
                        it.settled
                            .as_ref()
                            .map_or(Status::NoCoverage, |it| it.status),
                    )
                });
                let mut outcome = Outcome::scored(&Vec::from_iter(statuses), tests, own);
                outcome.reason = Some(error.message().into());
                outcome
            }
            Some(fault) => Outcome::faulty(fault, error.message().into(), tests),
            None => Outcome::unscored(Unscored::Error, error.to_string()),
        }
    }
}

impl Attempt {
    /// Whether another candidate may have held a port that this one needed.
    fn may_have_lost_a_port(&self) -> bool {
        match &self.report {
            Ok(report) => {
                let mut outputs = report.mutants().iter().map(|it| it.verdict.printed());
                self.tests.command().has_met_used_port || outputs.any(tells_of_port_clash)
            }
            Err(error) => tells_of_port_clash(error.message()),
        }
    }
}
