//! The terms on which the tests run, and how they change when a baseline fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::reference::{self, Unsound};
use crate::config::{Config, Sanitizer};
use crate::error::{Error, Result};
use crate::sandbox::{Cancel, Confinement, Depth};

const DEFAULT_MEMORY_MIB: u64 = 4096;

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
    redirected: bool,
    /// How the baseline failed while other copies of the tests were running.
    pub failure_in_company: Option<Error>,
}

impl Terms {
    pub fn new(config: &Config, mutants: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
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
            env,
            sanitizers: self.sanitizers.clone(),
            cancel,
        }
    }

    /// Changes the terms so that the baseline may do better, or fails if nothing is left to try.
    pub fn relax(&mut self, unsound: Unsound, root: &Path) -> Result<()> {
        match unsound {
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
            Unsound::Failed(error) if self.jobs > 1 => {
                self.jobs = 1;
                self.failure_in_company = Some(error);
            }
            Unsound::Failed(error) => return Err(error),
        }
        Ok(())
    }
}
