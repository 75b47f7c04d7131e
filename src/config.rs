//! `mutgrade.toml`: its keys, and reading it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result};

pub(crate) const FILE_NAME: &str = "mutgrade.toml";

/// Which engines may judge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EngineChoice {
    /// A warm engine where one fits, and `plain` for each mutant that it cannot judge.
    #[default]
    Auto,
    /// Apply each diff on disk and run the test command.
    Plain,
}

/// The settings of a project. Each field is the `mutgrade.toml` key of the same name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The version of the file's format.
    version: Option<u32>,
    /// Globs of the files to mutate. Empty means every source file found.
    pub mutate: Vec<String>,
    /// Globs of files not to mutate.
    pub exclude: Vec<String>,
    /// Operator sets and operator names. Empty means the `default` set.
    pub operators: Vec<String>,
    /// Files of hand-written mutants.
    pub mutants: Vec<PathBuf>,
    /// A shell line run once in each sandbox.
    pub configure: Option<String>,
    /// A shell line run before the tests. A mutant that fails it is `invalid`.
    pub build: Option<String>,
    /// The shell line that runs the tests. Detected when absent.
    pub test: Option<String>,
    /// A shell line that runs only the tests named `{target}`.
    pub test_target: Option<String>,
    /// Which engines may judge.
    pub engine: EngineChoice,
    /// How many mutants to judge at once. One a core when absent.
    pub jobs: Option<usize>,
    /// The lowest score that passes, in percent.
    pub min_score: Option<f64>,
    /// Seconds that the tests may take on a mutant. Worked out from the baseline when absent.
    pub timeout: Option<f64>,
    /// MiB of memory that each test process may take, or 0 for no limit.
    pub memory_limit: Option<u64>,
    /// Globs of files and folders that the tests do not need, left out of the sandboxes.
    pub no_copy: Vec<String>,
    /// Whether to prove missed C++ mutants equivalent by comparing optimised object files.
    pub compare_objects: bool,
}

impl Config {
    /// Reads `mutgrade.toml` in `root`. Without that file, every key has its default.
    pub fn load(root: &Path) -> Result<Self> {
        let text = match std::fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(cause) => return Err(Error::unreadable(Path::new(FILE_NAME), &cause)),
        };
        toml::from_str(&text)
            .map_err(|cause| Error::usage(format!("{FILE_NAME}: {cause}"), "correct that line"))
    }
}
