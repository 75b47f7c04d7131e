//! What all gradings of one command share, and grading many patches at once.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::case::{Case, Compile};
use super::grading::{Finding, Grade, Grading, Layer};
use super::lock::{self, Harness, Lock};
use super::patch::Patch;
use super::trial::Trial;
use super::{Operands, build, files};
use crate::catalog::{Catalog, Pattern};
use crate::config::{Config, DEFAULT_MEMORY_MIB};
use crate::error::{Error, Result};
use crate::sandbox::{Allowed, Cancel, Confinement, Depth, Layout, Sandbox, Usual};
use crate::workspace::{self, Observer, baseline::opened::import_roots};

pub(crate) struct Options<'a> {
    pub keep_going: bool,
    pub checks_lock: bool,
    pub observer: &'a dyn Observer,
    pub cancel: Cancel,
}

pub(crate) struct Grader<'a> {
    pub(super) root: PathBuf,
    pub(super) config: &'a Config,
    options: Options<'a>,
    harness: Harness,
    /// The lock layer of each case that the lock covers.
    lock: Finding,
    layout: Layout,
    writable: Vec<PathBuf>,
    pool: rayon::ThreadPool,
    /// The settings under which an empty program was seen to build and run.
    sound: Mutex<Vec<Compile>>,
}

impl<'a> Grader<'a> {
    pub fn new(
        root: &Path,
        config: &'a Config,
        cases: &[Case],
        options: Options<'a>,
    ) -> Result<Self> {
        let root = root
            .canonicalize()
            .map_err(|it| Error::unreadable(root, &it))?;
        let mut harness = Harness::survey(&root, config)?;
        for case in cases {
            harness.guard_case(&root, case)?;
        }
        let lock = match options.checks_lock {
            true => check_lock(&root, &harness.lock)?,
            false => Finding::skipped("`--no-lock`"),
        };
        let (writable, notes) = workspace::writable(&root, config);
        notes.iter().for_each(|it| options.observer.note(it));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(config.jobs.unwrap_or(0));
        let no_threads =
            |it| Error::cannot_judge(format!("cannot start threads: {it}"), "lower --jobs");
        Ok(Self {
            layout: Layout::of(&root, &Catalog::empty(), config, Depth::Project)?,
            pool: pool.build().map_err(no_threads)?,
            sound: Mutex::default(),
            root,
            config,
            options,
            harness,
            writable,
            lock,
        })
    }

    /// The hash of the harness as it is, whatever the lock file says.
    pub fn lock_hash(&self) -> String {
        self.harness.lock.hash()
    }

    /// Grades each patch on each case. `done` hears of each grading at once, in any order.
    pub fn grade(
        &self,
        operands: &Operands,
        done: &(dyn Fn(&Grading) + Sync),
    ) -> Result<Vec<Grading>> {
        let Operands { cases, patches } = operands;
        let pairs = cases
            .iter()
            .flat_map(|case| patches.iter().map(move |it| (case, it)));
        self.each(&pairs.collect::<Vec<_>>(), |(case, patch)| {
            self.grade_one(case, patch).inspect(done)
        })
    }

    fn grade_one(&self, case: &Case, patch: &Patch) -> Result<Grading> {
        let lock = match self.lock.grade {
            Grade::Pass if !self.harness.lock.has_case(&case.file) => {
                Finding::skipped("the case is not among those that the lock covers")
            }
            _ => self.lock.clone(),
        };
        if lock.stops() && !self.options.keep_going {
            return Ok(Grading::new(
                case,
                patch,
                BTreeMap::from([(Layer::Lock, lock)]),
            ));
        }
        Trial::new(self, case, patch)?.grade(lock, self.options.keep_going)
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
    pub(super) fn objection(&self, case: &Case, path: &str) -> Option<String> {
        let is_source = || {
            let mut sources = case
                .source_files
                .iter()
                .flat_map(|it| Pattern::new(&self.root, &it.0));
            sources.any(|it| it.covers(path))
        };
        // A script that the command names is a driver, whether the case calls it one or not.
        let mut words = case.behavior.cmd.iter().flat_map(|it| files::inside(it));
        let is_run = words.any(|it| it == path) && self.root.join(path).is_file() && !is_source();
        let as_driver =
            || format!("{path} is named by the case's command, and is none of its sources");
        self.harness
            .objection(path)
            .or_else(|| is_run.then(as_driver))
    }

    /// Fails if the case's compiler and flags work for no program at all.
    pub(super) fn probe(&self, case: &Case, compile: &Compile) -> Result<()> {
        let mut sound = self.sound.lock().expect("no worker panicked");
        if !sound.contains(compile) {
            build::probe(&self.sandbox(case, false)?, case, compile)?;
            sound.push(compile.clone());
        }
        Ok(())
    }

    /// Sanitizers map terabytes that they never touch, so they must hold the memory limit themselves.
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
            writable: self.writable.clone(),
            allowed: Allowed::new(&self.root, self.config),
            scope: crate::sandbox::Scope::Metadata,
            usual: Usual::default(),
            env,
            sanitizers: Vec::new(),
            cancel: self.options.cancel.clone(),
        };
        Sandbox::create(&self.layout, &confinement)
    }

    /// Puts the patched modules before an editable install, which would load the unpatched ones.
    fn python_path(&self, case: &Case) -> Result<Option<OsString>> {
        let mut sources = BTreeSet::new();
        for path in &case.source_files {
            let found = files::matching(&self.root, &Pattern::new(&self.root, &path.0)?)?;
            sources.extend(found.into_iter().map(Arc::from));
        }
        let roots = import_roots(&self.root, &sources);
        let own = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let own = std::env::split_paths(&own).filter(|it| it != "");
        let joined = std::env::join_paths(roots.iter().cloned().chain(own));
        Ok(joined.ok().filter(|_| !roots.is_empty()))
    }
}

fn check_lock(root: &Path, now: &Lock) -> Result<Finding> {
    let Some(locked) = Lock::read(root)? else {
        let fix = "run `mutgrade lock`, or grade with `--no-lock`";
        return Ok(Finding::fail(format!(
            "missing: {}\nfix: {fix}",
            lock::FILE_NAME
        )));
    };
    let lines = locked
        .thawed()
        .differences(now)
        .into_iter()
        .map(|it| it.to_string());
    Ok(match &lines.collect::<Vec<_>>()[..] {
        [] => Finding::pass(),
        all => Finding::fail(all.join("\n")),
    })
}
