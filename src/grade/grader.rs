//! What all gradings of one command share: the harness, the layout of sandboxes and the threads.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::build;
use super::case::{Case, Compile};
use super::grading::{Grade, LayerResult};
use super::lock::{self, Harness, Lock};
use crate::catalog::{Catalog, Pattern};
use crate::config::{Config, DEFAULT_MEMORY_MIB};
use crate::error::{Error, Result};
use crate::files::portable;
use crate::sandbox::{BaselineAccess, Cancel, Confinement, Depth, Layout, Sandbox};
use crate::workspace::{Conditions, Observer, baseline::opened::import_roots};

pub(crate) struct Options<'a> {
    pub keep_going: bool,
    pub checks_lock: bool,
    pub observer: &'a dyn Observer,
    pub cancel: Cancel,
}

pub(crate) struct Grader<'a> {
    pub(super) root: PathBuf,
    pub(super) config: &'a Config,
    pub(super) options: Options<'a>,
    harness: Harness,
    /// The lock layer of each case that the lock covers.
    lock: LayerResult,
    layout: Layout,
    confinement: Confinement,
    pool: rayon::ThreadPool,
    /// The settings under which an empty program was seen to build and run.
    probed: Mutex<Vec<Compile>>,
}

impl<'a> Grader<'a> {
    pub fn new(
        root: &Path,
        config: &'a Config,
        cases: &[Case],
        options: Options<'a>,
    ) -> Result<Self> {
        let root = (root.canonicalize()).map_err(|it| Error::unreadable(root, &it))?;
        let mut harness = Harness::survey(&root, config)?;
        for case in cases {
            harness.protect_case(&root, case)?;
        }
        let lock = match options.checks_lock {
            true => check_lock(&root, &harness.lock)?,
            false => LayerResult::skipped("`--no-lock`"),
        };
        let conditions = Conditions::new(&root, config);
        conditions
            .notes
            .iter()
            .for_each(|it| options.observer.note(it));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(config.jobs.unwrap_or(0));
        let no_threads =
            |it| Error::cannot_judge(format!("cannot start threads: {it}"), "lower --jobs");
        Ok(Self {
            layout: Layout::of(&root, &Catalog::empty(), config, Depth::Project)?,
            pool: pool.build().map_err(no_threads)?,
            confinement: conditions.confinement(options.cancel.clone()),
            probed: Mutex::default(),
            root,
            config,
            options,
            harness,
            lock,
        })
    }

    /// The hash of the harness as it is, whatever the lock file says.
    pub fn lock_hash(&self) -> String {
        self.harness.lock.hash()
    }

    /// The result of the lock layer, which no patch can change.
    pub(super) fn lock_layer(&self, case: &Case) -> LayerResult {
        match self.lock.grade {
            Grade::Pass if !self.harness.lock.has_case(&case.file) => {
                LayerResult::skipped("the case is not among those that the lock covers")
            }
            _ => self.lock.clone(),
        }
    }

    /// Does `work` on each item, on as many threads as there are jobs.
    pub(super) fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (done, observer) = (AtomicUsize::new(0), self.options.observer);
        let counted = |item| {
            let result = work(item)?;
            observer.progress(1 + done.fetch_add(1, Ordering::Relaxed), items.len());
            Ok(result)
        };
        self.pool
            .install(|| items.par_iter().with_max_len(1).map(counted).collect())
    }

    /// Why no patch for this case may touch `path`, if that is so.
    pub(super) fn protection(&self, case: &Case, path: &str) -> Option<String> {
        let mut sources = (case.source_files.iter()).flat_map(|it| Pattern::new(&self.root, &it.0));
        // A script that the command names is a driver, whether the case calls it one or not.
        let mut words = case.behavior.cmd.iter().flat_map(|it| portable::inside(it));
        let is_driver = words.any(|it| it == path)
            && self.root.join(path).is_file()
            && !sources.any(|it| it.covers(path));
        let cause = || format!("{path} is named by the case's command, and is none of its sources");
        (self.harness.protection(path)).or_else(|| is_driver.then(cause))
    }

    /// Fails if the case's compiler and flags work for no program at all.
    pub(super) fn probe(&self, case: &Case, compile: &Compile) -> Result<()> {
        let mut probed = self.probed.lock().expect("no worker panicked");
        if !probed.contains(compile) {
            build::probe(&self.sandbox(case, false)?, case, compile)?;
            probed.push(compile.clone());
        }
        Ok(())
    }

    /// A sanitizer maps terabytes that it never touches. It cannot run with `has_data_limit`, and
    /// enforces the memory limit itself.
    pub(super) fn sandbox(&self, case: &Case, has_data_limit: bool) -> Result<Sandbox> {
        let mib = self.config.memory_limit.unwrap_or(DEFAULT_MEMORY_MIB);
        // The user's own options would make a grade depend on who asks for it.
        let options =
            format!("halt_on_error=1:report_bugs=1:log_path=stderr:hard_rss_limit_mb={mib}");
        let tools = ["ASAN", "TSAN", "MSAN", "UBSAN", "LSAN"];
        let mut env =
            Vec::from(tools.map(|it| (format!("{it}_OPTIONS").into(), options.clone().into())));
        env.extend(self.python_path(case)?.map(|it| ("PYTHONPATH".into(), it)));
        let confinement = Confinement {
            memory_bytes: (has_data_limit && mib > 0).then(|| mib.saturating_mul(1 << 20)),
            // No patch may gain leave to touch something from another patch.
            baseline: BaselineAccess::default(),
            env,
            // The case's own flags name its sanitizers.
            sanitizers: Vec::new(),
            ..self.confinement.clone()
        };
        Sandbox::create(&self.layout, &confinement)
    }

    /// Puts the patched modules before an editable install, which would load the unpatched ones.
    fn python_path(&self, case: &Case) -> Result<Option<OsString>> {
        let sources = case.sources(&self.root)?.into_iter().map(Arc::from);
        let roots = import_roots(&self.root, &sources.collect());
        let own = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let own = std::env::split_paths(&own).filter(|it| it != "");
        let joined = std::env::join_paths(roots.iter().cloned().chain(own));
        Ok(joined.ok().filter(|_| !roots.is_empty()))
    }
}

fn check_lock(root: &Path, now: &Lock) -> Result<LayerResult> {
    let fix = "run `mutgrade lock`, or grade with `--no-lock`";
    Ok(match Lock::read(root)? {
        Some(locked) => LayerResult::unless_any(locked.without_catalog().differences(now)),
        None => LayerResult::fail(format!("missing: {}\nfix: {fix}", lock::FILE_NAME)),
    })
}
