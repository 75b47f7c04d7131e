//! The terms on which the tests run, and how they change when a baseline fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::reference::{self, Unsound};
use crate::config::{self, Config, DEFAULT_MEMORY_MIB, Sanitizer};
use crate::error::{Error, Result};
use crate::sandbox::{
    Allowed, Cancel, Confinement, Depth, Fence, Refused, Scope, Usual, tells_of_eintr,
};

pub(super) struct Terms {
    pub jobs: usize,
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
    /// What may be written beside the sandboxes.
    writable: Vec<PathBuf>,
    allowed: Allowed,
    scope: Scope,
    usual: Usual,
    /// What the user should know of the confinement.
    pub notes: Vec<String>,
    /// How the baseline failed while other copies of the tests were running.
    pub failure_in_company: Option<Error>,
}

impl Terms {
    pub fn new(root: &Path, config: &Config, mutants: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let (writable, notes) = writable(root, config);
        Self {
            writable,
            allowed: Allowed::new(root, config),
            scope: Scope::Metadata,
            usual: Usual::default(),
            notes,
            // With a single mutant, a second worker still starts the engine during the baseline.
            jobs: config.jobs.unwrap_or_else(cores).clamp(1, mutants + 1),
            depth: Depth::Project,
            memory_mib: config.memory_limit.unwrap_or(DEFAULT_MEMORY_MIB),
            sanitized: !config.sanitize.is_empty(),
            sanitizers: config.sanitize.clone(),
            python_path: BTreeSet::new(),
            redirected: false,
            failure_in_company: None,
        }
    }

    pub fn confinement(&self, cancel: Cancel) -> Confinement {
        let mut env = Vec::new();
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
            allowed: self.allowed.clone(),
            scope: self.scope,
            usual: self.usual.clone(),
            env,
            sanitizers: self.sanitizers.clone(),
            cancel,
        }
    }

    /// What to tell of the writes that the unmutated tests were refused and did without.
    pub fn caveat(&self) -> Option<String> {
        let refused = self.usual.some();
        let (paths, setting) = (Refused::paths(&refused), Refused::setting(&refused));
        (!refused.is_empty()).then(|| {
            format!(
                "confinement: the unmutated tests were refused a write to {paths} and pass \
                 without it; if the code then takes another path, set `{setting}`"
            )
        })
    }

    /// Watches fewer calls, if watching may have caused this failure of the unmutated project.
    pub fn watch_less(&mut self, failure: &Error) -> bool {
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

    /// Changes the terms so that the baseline may do better, or fails if nothing is left to try.
    pub fn relax(&mut self, unsound: Unsound, root: &Path) -> Result<()> {
        let refused = std::mem::take(&mut self.usual).some();
        match unsound {
            Unsound::Failed(error) if self.watch_less(&error) => {}
            Unsound::Leaks(files) => {
                let roots = reference::import_roots(root, &files);
                if self.redirected && roots.is_subset(&self.python_path) {
                    return Err(reference::leak_error(root, &files));
                } else if files.iter().any(|it| !it.ends_with(".py")) {
                    self.depth = Depth::Repository;
                }
                self.python_path.extend(roots);
                self.redirected = true;
            }
            Unsound::Failed(error) if !self.sanitized && error.message().contains("Sanitizer") => {
                self.sanitized = true;
            }
            Unsound::Failed(_)
                if refused.iter().any(is_google_tests)
                    && !self.writable.contains(&"/tmp".into()) =>
            {
                self.writable.push("/tmp".into());
                let note =
                    "confinement: /tmp may be written, because GoogleTest captures output there";
                self.notes.push(note.into());
            }
            Unsound::Failed(error) if self.jobs > 1 => {
                self.jobs = 1;
                self.failure_in_company = Some(error);
            }
            Unsound::Failed(error) if !refused.is_empty() => {
                let (paths, setting) = (Refused::paths(&refused), Refused::setting(&refused));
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
                ));
            }
            Unsound::Failed(error) => return Err(error),
        }
        Ok(())
    }
}

/// Death tests and captured output go through this file, whatever TMPDIR says.
fn is_google_tests(refused: &Refused) -> bool {
    let path = refused.path.to_string_lossy();
    path.starts_with("/tmp/gtest_captured_stream") || path.starts_with("/tmp/captured_stream")
}

/// What may be written beside the sandboxes, and what the user should know of the confinement.
pub(crate) fn writable(root: &Path, config: &Config) -> (Vec<PathBuf>, Vec<String>) {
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
    notes.extend(Fence::shortcoming().map(str::to_owned));
    (writable, notes)
}
