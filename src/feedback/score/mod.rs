//! Scores many candidate suites on one catalog.
//!
//! Each candidate is a run of its own on one core, in sandboxes that no other has touched.

mod input;
mod judge;
mod result;
mod store;

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufRead};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, OnceLock, RwLock};
use std::time::Duration;

use super::policy::{self, Policy};
use crate::cache::{ProjectState, RunInputs};
use crate::catalog::{Catalog, Functions, MutantId, project_files};
use crate::error::{Error, ErrorKind, Result};
use crate::files::user_file;
use crate::language::{self, paths};
use crate::project::Commands;
use crate::run::{self, CacheMode, Options};
use crate::text::phrase::counted;
use crate::workspace::Workspace;
use input::Line;
use judge::Judge;
pub(crate) use result::Scored;
use store::Store;

/// How often a worker that waits for input looks whether the batch has been stopped.
const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Batch<'a> {
    /// What a message calls the input.
    pub name: &'a Path,
    pub input: Box<dyn BufRead + Send>,
    /// Globs of files that are tests, whatever they are called.
    pub tests: &'a [String],
    /// For one run of a candidate's unmutated tests, and for all of the candidate.
    pub limits: [Duration; 2],
    pub cache: CacheMode,
}

/// Gives `emit` each result as it is ready, until the input ends or `emit` says to stop.
pub(crate) fn score(
    workspace: &Workspace,
    catalog: &Catalog,
    batch: Batch,
    emit: impl Fn(Scored) -> Result<bool> + Sync,
) -> Result<()> {
    let (root, config) = (&workspace.real_root()?, workspace.config);
    let (commands, files) = (Commands::of(root, config, catalog)?, project_files(root));
    let declared = policy::declared(batch.tests)?;
    let own = detected_by_project(workspace, catalog, &commands, &files, batch.cache)?;
    let judge = Judge {
        policy: Policy::new(root, config, catalog, &commands, BTreeSet::new(), declared),
        workspace,
        catalog,
        commands,
        files,
        own,
        limits: batch.limits,
        machine: RwLock::default(),
    };
    let store = (batch.cache == CacheMode::Reuse).then(|| open_store(&judge, root, &batch));
    let store = match store.transpose() {
        Err(error) if error.kind() != ErrorKind::Interrupted => {
            workspace
                .observer
                .note(&format!("cache: not used: {}", error.message()));
            None
        }
        other => other?,
    };
    let (sender, receiver) = mpsc::sync_channel(0);
    // Nothing can end a read of standard input, so this thread is not waited for.
    std::thread::spawn(move || input::lines(batch.input).try_for_each(|it| sender.send(it).ok()));
    let workers = Workers {
        judge: &judge,
        store,
        name: batch.name,
        lines: Mutex::new(receiver),
        end: OnceLock::new(),
        counts: Default::default(),
    };
    std::thread::scope(|scope| {
        (0..config.jobs()).for_each(|_| _ = scope.spawn(|| workers.work(&emit)));
    });
    if let [reused @ (1..), all] = workers.counts.map(AtomicUsize::into_inner) {
        workspace.observer.note(&format!(
            "cache: reused {reused} of {}",
            counted(all, "result")
        ));
    }
    workers.end.into_inner().unwrap_or(Ok(()))
}

struct Workers<'a> {
    judge: &'a Judge<'a>,
    store: Option<Store<'a>>,
    name: &'a Path,
    lines: Mutex<Receiver<io::Result<Line>>>,
    /// Set by the first worker that stops before the input's end.
    end: OnceLock<Result<()>>,
    /// How many results were reused, and how many there are.
    counts: [AtomicUsize; 2],
}

impl Workers<'_> {
    fn work(&self, emit: &impl Fn(Scored) -> Result<bool>) {
        while self.end.get().is_none() {
            let next = self
                .lines
                .lock()
                .expect("no worker panicked")
                .recv_timeout(POLL);
            let goes_on = match next {
                Ok(Ok(line)) => self.score(&line).and_then(emit),
                Ok(Err(cause)) => Err(Error::unreadable(self.name, &cause)),
                Err(RecvTimeoutError::Timeout) => {
                    self.judge.workspace.cancel.check().map(|()| true)
                }
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if !matches!(goes_on, Ok(true)) {
                self.end.get_or_init(|| goes_on.map(drop));
                self.judge.workspace.cancel.raise();
            }
        }
    }

    fn score(&self, line: &Line) -> Result<Scored> {
        let [reused, all] = &self.counts;
        all.fetch_add(1, Ordering::Relaxed);
        let candidate = match line.parse() {
            Ok(candidate) => candidate,
            Err(refusal) => return Ok(*refusal),
        };
        if let Some(outcome) = self.store.as_ref().and_then(|it| it.get(&candidate.files)) {
            reused.fetch_add(1, Ordering::Relaxed);
            return Ok(Scored::new(candidate.id, line.number, outcome));
        }
        let outcome = self.judge.score(&candidate.files)?;
        if let Some(Err(cause)) = (self.store.as_ref()).map(|it| it.put(&candidate.files, &outcome))
        {
            tracing::info!("cache: the result cannot be kept: {cause}");
        }
        Ok(Scored::new(candidate.id, line.number, outcome))
    }
}

/// The mutants that the project's own tests detect. `None` if those cannot be scored.
fn detected_by_project(
    workspace: &Workspace,
    catalog: &Catalog,
    commands: &Commands,
    files: &[String],
    cache: CacheMode,
) -> Result<Option<HashSet<MutantId>>> {
    let is_test =
        |it: &&str| language::for_path(Path::new(it)).is_some() && paths::is_test(Path::new(it));
    let tests = Vec::from_iter(files.iter().map(|it| &**it).filter(is_test));
    if tests.is_empty() {
        return Ok(Some(HashSet::new()));
    }
    let filled = commands
        .has_placeholders()
        .then(|| commands.for_suite(workspace.config, "project", &tests, files, workspace.root))
        .flatten();
    let own = workspace.with_config(filled.as_ref().unwrap_or(workspace.config));
    match run::judge(
        &own,
        catalog,
        Options {
            cache,
            ..Options::default()
        },
    )
    .map_err(Error::from)
    {
        Ok(report) => {
            let detected = report
                .into_mutants()
                .into_iter()
                .filter(|it| it.verdict.status.is_detected());
            Ok(Some(detected.map(|it| it.mutant.id).collect()))
        }
        Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
        Err(error) => {
            let cause = error.message().lines().next().unwrap_or_default();
            workspace.observer.note(&format!(
                "warning: `adds` is null, because the project's own tests have no score: {cause}"
            ));
            Ok(None)
        }
    }
}

fn open_store<'a>(judge: &'a Judge, root: &'a Path, batch: &Batch) -> Result<Store<'a>> {
    let Judge {
        workspace,
        catalog,
        commands,
        own,
        limits,
        ..
    } = judge;
    let given = RunInputs {
        root,
        config: workspace.config,
        catalog,
        functions: Functions::NONE,
        commands,
        cancel: &workspace.cancel,
    };
    // The output of the batch that was stopped may lie in the project.
    let start = format!(r#"{{"schema":"{}""#, result::SCHEMA);
    let is_output =
        move |file: &str| user_file::head(root.join(file), start.len() as u64) == start.as_bytes();
    let mutants = catalog.mutants.iter().map(|it| {
        (
            &it.id,
            it.settled.as_ref().map(|it| it.status),
            own.as_ref().map(|own| own.contains(&it.id)),
        )
    });
    let asked = format!(
        "{:?}",
        (
            &catalog.digest,
            Vec::from_iter(mutants),
            limits,
            batch.tests
        )
    );
    let state = ProjectState::take(given, is_output)?;
    Store::open(root, state, asked).map_err(|cause| Error::cannot_judge(cause, ""))
}
