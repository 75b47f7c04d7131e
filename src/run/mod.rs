//! A catalog in, verdicts out.

mod attempt;
mod bench;
mod clerk;
mod confirm;
mod cross_check;
mod denial;
mod equivalence;
mod ledger;
mod marks;
mod recall;
mod reference;
mod requirements;
mod shift;
mod since;
mod suites;
mod terms;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

pub(crate) use crate::cache::Mode as CacheMode;
use crate::catalog::{Catalog, Mutant};
use crate::config::Config;
use crate::engine::Inquiry;
use crate::error::{Error, Result};
use crate::project::Commands;
use crate::report::{Checks, Report};
use crate::sandbox::{self, Cancel};
use crate::text::printable::shortened;
use attempt::Setback;
pub(crate) use bench::{Bench, Trial};
use ledger::Ledger;
use recall::Recall;
pub(crate) use reference::import_roots;
pub(crate) use requirements::Requirements;
pub(crate) use since::follow_tests;
pub(crate) use suites::Suites;
use terms::Terms;
pub(crate) use terms::writable;

/// The characters of a command that a note shows. A suite may put hundreds of files into one.
const MAX_COMMAND: usize = 200;

/// Hears how a run is going.
pub(crate) trait Observer: Sync {
    fn note(&self, _line: &str) {}
    fn progress(&self, _judged: usize, _total: usize) {}
}

impl Observer for () {}

/// How a run is watched and steered, beyond the configuration.
pub(crate) struct Controls<'a> {
    pub observer: &'a dyn Observer,
    pub cancel: Cancel,
    pub cross_check: Option<usize>,
    pub cache: CacheMode,
}

/// A run that did not finish.
pub(crate) struct Stopped {
    pub error: Error,
    /// The verdicts reached after the baseline had passed, if there are any.
    pub partial: Option<Box<Report>>,
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        let partial = None;
        Self { error, partial }
    }
}

struct Job<'a> {
    root: &'a Path,
    config: &'a Config,
    catalog: &'a Catalog,
    inquiry: &'a Inquiry,
    commands: Commands,
    /// The mutants that the catalog has not settled.
    mutants: Vec<&'a Mutant>,
    observer: &'a dyn Observer,
    cancel: Cancel,
    cross_check: Option<usize>,
    said: Mutex<HashSet<String>>,
    started: Instant,
}

/// Judges every mutant of `catalog` in copies of the project at `root`.
///
/// The unmutated tests must pass first. Nothing under `root` is written, and no cache is used.
pub fn run(root: &Path, config: &Config, catalog: &Catalog) -> Result<Report> {
    let controls = Controls {
        observer: &(),
        cancel: Cancel::new().map_err(sandbox::failure)?,
        cross_check: None,
        cache: CacheMode::Off,
    };
    run_with(root, config, catalog, controls).map_err(|stopped| stopped.error)
}

pub(crate) fn run_with(
    root: &Path,
    config: &Config,
    catalog: &Catalog,
    controls: Controls,
) -> Result<Report, Stopped> {
    inquire(root, config, catalog, controls, &Inquiry::default())
}

/// A run that also answers `inquiry`.
pub(crate) fn inquire(
    root: &Path,
    config: &Config,
    catalog: &Catalog,
    controls: Controls,
    inquiry: &Inquiry,
) -> Result<Report, Stopped> {
    let mutants: Vec<_> = catalog
        .mutants
        .iter()
        .filter(|it| it.settled.is_none())
        .collect();
    if mutants.is_empty() {
        return Ok(Report::new(catalog, None, Vec::new(), None));
    }
    let root = &root
        .canonicalize()
        .map_err(|cause| Error::unreadable(root, &cause))?;
    let job = Job {
        root,
        config,
        catalog,
        inquiry,
        commands: Commands::of(root, config, catalog)?,
        mutants,
        observer: controls.observer,
        cancel: controls.cancel,
        cross_check: controls.cross_check,
        said: Mutex::default(),
        started: Instant::now(),
    };
    job.announce();
    sandbox::remove_abandoned();
    let mut recall = Recall::open(&job, controls.cache)?;
    if let Some(report) = recall.report() {
        return Ok(report);
    }
    let ledger = Ledger::new(job.mutants.len(), job.observer);
    let outcome = recall.judge(&ledger, |recall| job.judge_on_best_terms(&ledger, recall));
    let reach = ledger.replace_reach(None);
    let report = |checks: Checks| {
        let verdicts = ledger.into_verdicts();
        let mut report = Report::new(catalog, Some(&job.commands), verdicts, checks.cross_check);
        report.confirmation = checks.confirmation;
        report.reach = reach;
        report.distrusted = inquiry.roster.distrusted();
        report
    };
    match outcome {
        Ok(check) => Ok(report(check)),
        Err(error) => {
            let partial = Some(Box::new(report(Checks::default())));
            let partial =
                partial.filter(|it| it.mutants().iter().any(|it| it.verdict.engine.is_some()));
            Err(Stopped { error, partial })
        }
    }
}

impl Job<'_> {
    /// Says a thing once, however many workers and attempts come upon it.
    fn note(&self, line: &str) {
        if self
            .said
            .lock()
            .expect("no worker panicked")
            .insert(line.to_owned())
        {
            self.observer.note(line);
        }
    }

    fn announce(&self) {
        let note = |line: String| self.note(&line);
        let Commands { test, .. } = &self.commands;
        let all = &self.catalog.mutants;
        let (mutants, files) = (all.len(), all.chunk_by(|a, b| a.file == b.file).count());
        let place = match all.first() {
            Some(only) if files == 1 => only.file.to_string(),
            _ => format!("{files} files"),
        };
        note(format!(
            "mutants: {mutants} in {place} ({})",
            self.catalog.operators
        ));
        for (step, line) in [
            ("configure", &self.commands.configure),
            ("build", &self.commands.build),
        ] {
            line.iter()
                .for_each(|line| note(format!("{step}: {}", shortened(line, MAX_COMMAND))));
        }
        if !self.config.sanitize.is_empty() {
            let names = Vec::from_iter(self.config.sanitize.iter().map(|it| it.name()));
            note(format!(
                "added to each compile: -fsanitize={}",
                names.join(",")
            ));
        }
        let origin = self.commands.detected_from.as_ref();
        let origin = origin.map(|file| format!(" (found from {file})"));
        note(format!(
            "test: {}{}",
            shortened(&test.given, MAX_COMMAND),
            origin.unwrap_or_default()
        ));
    }

    fn judge_on_best_terms(&self, ledger: &Ledger, recall: &Recall) -> Result<Checks> {
        let mut terms = Terms::new(self.root, self.config, self.mutants.len());
        loop {
            terms.notes.iter().for_each(|it| self.note(it));
            let setback = match attempt::judge_all(self, &terms, ledger, recall) {
                Ok(check) => {
                    terms.caveat().iter().for_each(|it| self.note(it));
                    return Ok(check);
                }
                Err(setback) if setback.is_interruption() => return Err(Error::interrupted()),
                Err(setback) => setback,
            };
            match setback {
                Setback::Stop(error) if terms.watch_less(&error) => ledger.withdraw_all(),
                Setback::Stop(error) => return Err(error),
                Setback::Baseline(unsound) => {
                    ledger.withdraw_all();
                    terms.relax(unsound, self.root)?;
                }
            }
        }
    }
}
