//! A project, opened once: its commands, its sandboxes and its baseline.
//!
//! Every feature that runs the user's tests gets its sandboxes here. A [`Setup`] whose baseline has
//! passed can be handed back, and then serves the next request if the project is still the same.

pub(crate) mod baseline;
mod conditions;
mod context;
pub(crate) mod reach;
mod roles;
mod setup;
mod test_list;
pub(crate) mod test_run;
mod trial;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use crate::catalog::Catalog;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::sandbox::{self, Cancel, Sandbox};
pub(crate) use baseline::Baseline;
pub(crate) use conditions::Conditions;
pub(crate) use context::{Context, MatrixRequest};
pub(crate) use setup::Setup;
pub(crate) use test_list::{ListedTest, TestList};
pub(crate) use test_run::outcome::{self, Outcome, excerpt};
pub(crate) use trial::Trial;

/// Hears how the work is going.
pub(crate) trait Observer: Sync {
    fn note(&self, _line: &str) {}
    fn progress(&self, _judged: usize, _total: usize) {}
}

impl Observer for () {}

/// A project with its settings, and whoever watches and may stop the work on it.
/// Its clones share the setup that was handed back.
#[derive(Clone)]
pub(crate) struct Workspace<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    pub observer: &'a dyn Observer,
    pub cancel: Cancel,
    pub reads: Arc<OutsideReads>,
    kept: Arc<Mutex<Option<(Setup, Sandbox)>>>,
}

/// What one workspace leaves for a later one on the same project.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    reads: Arc<OutsideReads>,
    baseline: Arc<Mutex<Option<(Setup, Sandbox)>>>,
}

/// The paths outside the sandboxes that a baseline has tried to open for reading.
pub(crate) struct OutsideReads(Mutex<Option<BTreeSet<PathBuf>>>);

type Prepare<'a> = &'a mut dyn FnMut(&mut Sandbox) -> Result<()>;

/// What a setup is wanted for.
pub(crate) struct Request<'a> {
    pub catalog: &'a Catalog,
    pub jobs: usize,
    /// Filled with what is learned of the tests.
    pub tests: Arc<TestList>,
    /// Whether a setup that was handed back will do.
    pub may_reuse: bool,
}

/// Why work on a setup ended early.
pub(crate) enum Failure {
    /// The baseline failed. It may pass under other conditions.
    Baseline(Error),
    /// The tests opened these files in the user's tree, so a mutant of them would go unseen.
    Leaks(BTreeSet<Arc<str>>),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl<'a> Workspace<'a> {
    pub fn new(
        root: &'a Path,
        config: &'a Config,
        observer: &'a dyn Observer,
        cancel: Cancel,
    ) -> Self {
        Self {
            root,
            config,
            observer,
            cancel,
            reads: Arc::default(),
            kept: Arc::default(),
        }
    }

    /// Shares its baseline with each other workspace that is given `kept`.
    pub fn keeping_in(self, kept: &Kept) -> Self {
        Self {
            reads: kept.reads.clone(),
            kept: kept.baseline.clone(),
            ..self
        }
    }

    pub fn with_config<'b>(&self, config: &'b Config) -> Workspace<'b>
    where
        'a: 'b,
    {
        Workspace {
            config,
            ..self.clone()
        }
    }

    pub fn with_observer<'b>(&self, observer: &'b dyn Observer) -> Workspace<'b>
    where
        'a: 'b,
    {
        Workspace {
            observer,
            ..self.clone()
        }
    }

    pub fn real_root(&self) -> Result<PathBuf> {
        (self.root.canonicalize()).map_err(|cause| Error::unreadable(self.root, &cause))
    }

    /// A setup whose baseline has passed, with the sandbox in which it did.
    pub fn open(&self, catalog: &Catalog) -> Result<(Setup, Sandbox)> {
        self.open_with(catalog, None)
    }

    /// The same. With `prepare`, the baseline runs anew, and that sees each sandbox before any
    /// command does.
    pub fn open_with(
        &self,
        catalog: &Catalog,
        mut prepare: Option<Prepare>,
    ) -> Result<(Setup, Sandbox)> {
        let request = Request {
            catalog,
            jobs: 1,
            tests: Arc::default(),
            may_reuse: prepare.is_none(),
        };
        self.attempt(&request, |setup, kept| {
            if let Some(sandbox) = kept {
                return Ok(sandbox);
            }
            let (mut sandbox, context) = (setup.unconfigured()?, setup.context(catalog));
            prepare.iter_mut().try_for_each(|it| it(&mut sandbox))?;
            context.configure(&mut sandbox)?;
            let baseline = baseline::measure(&context, None, &mut sandbox)?;
            setup.baseline.get_or_init(|| Some(baseline));
            Ok(sandbox)
        })
    }

    /// Does `work` on a setup, and again on another while the conditions can be relaxed for it.
    /// It gets the sandbox of a setup that was handed back.
    pub fn attempt<T>(
        &self,
        request: &Request,
        mut work: impl FnMut(&Setup, Option<Sandbox>) -> Result<T, Failure>,
    ) -> Result<(Setup, T)> {
        let (mut setup, mut sandbox) = match self.take_kept(request)? {
            Some((setup, sandbox)) => (setup, Some(sandbox)),
            None => {
                let conditions = Conditions::new(&self.real_root()?, self.config);
                (Setup::new(self, request, conditions)?, None)
            }
        };
        loop {
            let failure = match work(&setup, sandbox.take()) {
                Ok(result) => return Ok((setup, result)),
                Err(failure) => failure,
            };
            let mut conditions = setup.conditions;
            conditions.relax(
                failure,
                &setup.root,
                setup.jobs,
                setup.commands.test.is_watched,
            )?;
            tracing::info!("starting again under other conditions");
            setup = Setup::new(self, request, conditions)?;
        }
    }

    /// Hands back a setup and the sandbox of its baseline, to spare the next request one.
    pub fn keep(&self, opened: (Setup, Sandbox)) {
        *self.kept() = Some(opened);
    }

    /// From when on a change to a file may have gone unnoticed by a baseline.
    pub fn opened_at(&self) -> SystemTime {
        self.kept()
            .as_ref()
            .map_or_else(SystemTime::now, |it| it.0.made)
    }

    /// Forgets what rested on `file`. A change to a file that the sandboxes copy is seen anyway.
    pub fn file_changed(&self, file: &Path) {
        tracing::info!("{} has changed", file.display());
        *self.kept() = None;
        *self.reads.paths() = Some(BTreeSet::new());
    }

    /// Does `work` in this workspace, interrupts it after `time`, and says whether it had to.
    pub fn within<T>(
        &self,
        time: Duration,
        work: impl FnOnce(&Workspace) -> T,
    ) -> Result<(T, bool)> {
        /// Ends the watch even if `work` panics.
        struct Finish<'a>(&'a Cancel);
        impl Drop for Finish<'_> {
            fn drop(&mut self) {
                self.0.raise();
            }
        }
        let cancel = self.cancel.child().map_err(sandbox::failure)?;
        let limited = Workspace {
            cancel: cancel.clone(),
            ..self.clone()
        };
        Ok(std::thread::scope(|scope| {
            let watch = scope.spawn(|| {
                let is_late = !cancel.wait(time);
                cancel.raise();
                is_late
            });
            let finish = Finish(&cancel);
            let result = work(&limited);
            drop(finish);
            (result, watch.join().expect("it only waits"))
        }))
    }

    fn kept(&self) -> MutexGuard<'_, Option<(Setup, Sandbox)>> {
        self.kept.lock().expect("no worker panicked")
    }

    fn take_kept(&self, request: &Request) -> Result<Option<(Setup, Sandbox)>> {
        let kept = request.may_reuse.then(|| self.kept().take()).flatten();
        let Some((mut setup, mut sandbox)) = kept else {
            return Ok(None);
        };
        if !setup.serves(self.config, request.catalog)? {
            tracing::info!("the last baseline was of other files or settings");
            return Ok(None);
        } else if request.jobs_under(&setup.conditions) > 1 && !sandbox.has_shared_nothing() {
            tracing::info!("the tests may share a port or a file, so they must pass side by side");
            return Ok(None);
        }
        tracing::info!("using the sandbox of the last baseline");
        let cancel = self.cancel.child().map_err(sandbox::failure)?;
        setup.hand_over(&mut sandbox, request, cancel)?;
        Ok(Some((setup, sandbox)))
    }
}

impl Request<'_> {
    fn jobs_under(&self, conditions: &Conditions) -> usize {
        conditions
            .parallel_failure
            .as_ref()
            .map_or(self.jobs, |_| 1)
    }
}

impl OutsideReads {
    /// `None` if a baseline passed only while they were not noted.
    pub fn paths(&self) -> MutexGuard<'_, Option<BTreeSet<PathBuf>>> {
        self.0.lock().expect("no worker panicked")
    }
}

impl Default for OutsideReads {
    fn default() -> Self {
        Self(Mutex::new(Some(BTreeSet::new())))
    }
}
