//! The conditions under which the tests run, and how they change when a baseline fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Failure;
use super::baseline::opened;
use crate::config::{self, Config, DEFAULT_MEMORY_MIB, Sanitizer};
use crate::error::{Error, ErrorKind, Result, TestFault};
use crate::language::Runtime;
use crate::sandbox::{
    Allowlist, BaselineAccess, Cancel, Confinement, Depth, Layout, PrivatePlaces, RefusedWrite,
    WatchScope, tells_of_eintr,
};
use crate::{project, runner};

#[derive(Clone)]
pub(crate) struct Conditions {
    pub depth: Depth,
    /// 0 for no limit.
    memory_mib: u64,
    /// Sanitizers map terabytes that they never touch, so they must hold the limit themselves.
    sanitized: bool,
    /// Those that mutgrade adds. The project may have its own.
    sanitizers: Vec<Sanitizer>,
    /// Folders of the project that Python must search before an editable install elsewhere.
    python_path: BTreeSet<PathBuf>,
    pub redirected: bool,
    /// Names the project's environment, for a tool that would not find it from a copy.
    environment: Option<(&'static str, PathBuf)>,
    /// Whether the programs that a wrapper starts may run in its place.
    pub opens_wrappers: bool,
    /// What may be written beside the sandboxes.
    writable: Vec<PathBuf>,
    private: PrivatePlaces,
    allowed: Allowlist,
    scope: WatchScope,
    baseline: BaselineAccess,
    /// What the user should know of the confinement.
    pub notes: Vec<String>,
    /// How the baseline failed while other copies of the tests were running. Then there is one job.
    pub parallel_failure: Option<Error>,
}

impl Conditions {
    pub fn new(root: &Path, config: &Config) -> Self {
        let (writable, notes) = writable(root, config);
        Self {
            writable,
            private: PrivatePlaces::default(),
            allowed: Allowlist::new(root, config),
            scope: WatchScope::Metadata,
            baseline: BaselineAccess::default(),
            notes,
            depth: Depth::Project,
            memory_mib: config.memory_limit.unwrap_or(DEFAULT_MEMORY_MIB),
            sanitized: !config.sanitize.is_empty(),
            sanitizers: config.sanitize.clone(),
            python_path: BTreeSet::new(),
            redirected: false,
            environment: runner::active_in_copy(root),
            opens_wrappers: true,
            parallel_failure: None,
        }
    }

    /// The folders in which nothing keeps the tests from writing.
    pub fn may_write(&self) -> Vec<PathBuf> {
        let unconfined = Confinement::shortcoming().map(|_| "/".into());
        self.writable.iter().cloned().chain(unconfined).collect()
    }

    pub fn confinement(&self, cancel: Cancel) -> Confinement {
        let mut env = Vec::from_iter(
            self.environment
                .clone()
                .map(|it| (it.0.into(), it.1.into())),
        );
        let mut prepend = |name: &str, mut value: OsString| {
            if let Some(rest) = std::env::var_os(name).filter(|it| !it.is_empty()) {
                value.extend([":".into(), rest]);
            }
            env.push((name.into(), value));
        };
        if let (Ok(path), false) = (
            std::env::join_paths(&self.python_path),
            self.python_path.is_empty(),
        ) {
            prepend("PYTHONPATH", path);
        }
        if self.sanitized {
            let mut options = format!("hard_rss_limit_mb={}", self.memory_mib);
            if !self.sanitizers.is_empty() {
                // A signal fails a test even where the exit code is not looked at.
                options += ":halt_on_error=1:abort_on_error=1";
            }
            for name in [
                "ASAN_OPTIONS",
                "TSAN_OPTIONS",
                "MSAN_OPTIONS",
                "UBSAN_OPTIONS",
            ] {
                prepend(name, options.clone().into());
            }
        }
        let limited = self.memory_mib > 0 && !self.sanitized;
        Confinement {
            memory_bytes: limited.then(|| self.memory_mib.saturating_mul(1 << 20)),
            writable: self.writable.clone(),
            private: self.private.clone(),
            allowed: self.allowed.clone(),
            scope: self.scope,
            baseline: self.baseline.clone(),
            env,
            sanitizers: self.sanitizers.clone(),
            cancel,
        }
    }

    /// What to tell of the writes that the unmutated tests were refused and did without.
    pub fn caveat(&self) -> Option<String> {
        let refused = self.baseline.first_refused();
        let (paths, setting) = (
            RefusedWrite::paths(&refused),
            RefusedWrite::setting(&refused),
        );
        (!refused.is_empty()).then(|| {
            format!(
                "confinement: the unmutated tests were refused a write to {paths} and pass \
                 without it; if the code then takes another path, set `{setting}`"
            )
        })
    }

    /// Watches fewer calls, if watching may have caused this failure of the unmutated project.
    fn watch_less(&mut self, failure: &Error) -> bool {
        let is_confined = !self.writable.contains(&"/".into());
        let narrowed = self.scope.narrowed().filter(|_| is_confined);
        let Some((scope, freedom)) = narrowed.filter(|_| tells_of_eintr(failure.message())) else {
            return false;
        };
        self.scope = scope;
        self.notes.push(format!(
            "confinement: a mutant may {freedom}, because the unmutated tests failed with EINTR \
             while such calls were watched"
        ));
        true
    }

    /// Gives the refused writes a place in the sandboxes. False if none of them gains one.
    fn make_room(&mut self, root: &Path, refused: &[RefusedWrite]) -> bool {
        let is_linked = |it: &RefusedWrite| Layout::only_links(root, &it.path);
        let goes_deeper = self.depth == Depth::Project && refused.iter().any(is_linked);
        if goes_deeper {
            self.depth = Depth::Repository;
        }
        self.private.add(refused) || goes_deeper
    }

    /// Changes the conditions so that the baseline may do better, or fails if nothing is left to try.
    /// `is_watched` says that the test line had a wrapper replaced.
    pub fn relax(
        &mut self,
        failure: Failure,
        root: &Path,
        jobs: usize,
        is_watched: bool,
    ) -> Result<()> {
        if let Failure::Other(error) = failure {
            return self.watch_less(&error).then_some(()).ok_or(error);
        }
        let refused = std::mem::take(&mut self.baseline).first_refused();
        let needs_tmp = runner::all().find(|it| writes_in_tmp(it.about(), &refused));
        match failure {
            Failure::Baseline(error)
                if error.kind() == ErrorKind::Interrupted
                    || jobs == 1
                        && !is_watched
                        && error.test_fault() == Some(TestFault::Timeout) =>
            {
                return Err(error);
            }
            Failure::Baseline(error) if self.watch_less(&error) => {}
            Failure::Leaks(files) => {
                let roots = opened::import_roots(root, &files);
                if self.redirected && roots.is_subset(&self.python_path) {
                    return Err(opened::leak_error(root, &files));
                } else if files.iter().any(|it| !Runtime::Python.runs(&**it)) {
                    self.depth = Depth::Repository;
                }
                self.python_path.extend(roots);
                self.redirected = true;
            }
            Failure::Baseline(error)
                if !self.sanitized && error.message().contains("Sanitizer") =>
            {
                self.sanitized = true;
            }
            Failure::Baseline(_)
                if needs_tmp.is_some() && !self.writable.contains(&"/tmp".into()) =>
            {
                self.writable.push("/tmp".into());
                self.notes.extend(needs_tmp.map(|it| {
                    let title = it.about().title;
                    format!(
                        "confinement: /tmp may be written, because {title} captures output there"
                    )
                }));
            }
            Failure::Baseline(_) if self.make_room(root, &refused) => {}
            Failure::Baseline(error) if jobs > 1 => self.parallel_failure = Some(error),
            // The wrapper itself has passed, so it gives the tests something that was not seen.
            Failure::Baseline(_) if is_watched => {
                (self.opens_wrappers, self.parallel_failure) = (false, None);
            }
            Failure::Baseline(error) if !refused.is_empty() => {
                let (paths, setting) = (
                    RefusedWrite::paths(&refused),
                    RefusedWrite::setting(&refused),
                );
                return Err(Error::new(
                    error.kind(),
                    format!(
                        "{}\nconfinement refused a write to {paths}",
                        error.message()
                    ),
                    format!(
                        "if that is the cause, write only in the project and in TMPDIR, or set \
                         `{setting}` in mutgrade.toml"
                    ),
                )
                .with_test_fault(error.test_fault()));
            }
            Failure::Baseline(error) => return Err(project::diagnosed(root, error)),
            Failure::Other(error) => return Err(error),
        }
        Ok(())
    }
}

fn writes_in_tmp(runner: &runner::About, refused: &[RefusedWrite]) -> bool {
    let mut paths = refused.iter().map(|it| it.path.to_string_lossy());
    paths.any(|path| (runner.fixed_temp_files.iter()).any(|it| path.starts_with(it)))
}

/// What may be written beside the sandboxes, and what the user should know of the confinement.
fn writable(root: &Path, config: &Config) -> (Vec<PathBuf>, Vec<String>) {
    let (mut writable, mut notes) = (Vec::new(), Vec::new());
    for path in config::allowed_writes(config) {
        match root.join(&path).canonicalize() {
            Ok(real) => writable.push(real),
            Err(cause) => notes.push(format!(
                "`allow_write` has no effect on {}: {cause}",
                path.display()
            )),
        }
    }
    notes.extend(Confinement::shortcoming().map(str::to_owned));
    (writable, notes)
}
