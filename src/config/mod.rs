//! `mutgrade.toml`: its keys, and reading it.

mod peer;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::Result;
use crate::files::user_file::{self, Version};
pub(crate) use peer::{Host, Peer};

pub(crate) const FILE_NAME: &str = "mutgrade.toml";

/// The variable that adds to `allow_write`, for paths that belong to one machine.
const ALLOW_WRITE: &str = "MUTGRADE_ALLOW_WRITE";

/// Each job is a thread and a copy of the project.
pub(crate) const MAX_JOBS: usize = 1024;

pub(crate) const DEFAULT_MEMORY_MIB: u64 = 4096;
pub(crate) const MAX_REPEATS: usize = 1000;

/// Which engines may judge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EngineChoice {
    /// A warm engine where one fits, and `plain` for each mutant that it cannot judge.
    #[default]
    Auto,
    /// Apply each diff on disk and run the test command.
    Plain,
}

/// A check that the compiler builds into C++ code, and whose report kills a mutant.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Sanitizer {
    /// Accesses out of bounds or after a free, and leaks.
    Address,
    /// Overflows, bad shifts, null references and other undefined behaviour.
    Undefined,
    /// Data races.
    Thread,
}

impl Sanitizer {
    pub(crate) const CLASH: &str = "the `address` and `thread` sanitizers cannot share a build; give one, and run again with the other";

    pub(crate) fn can_share_a_build(all: &[Self]) -> bool {
        !(all.contains(&Self::Address) && all.contains(&Self::Thread))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Undefined => "undefined",
            Self::Thread => "thread",
        }
    }

    /// What g++ links for it.
    pub(crate) fn library(self) -> &'static str {
        match self {
            Self::Address => "asan",
            Self::Undefined => "ubsan",
            Self::Thread => "tsan",
        }
    }
}

/// The settings of a project. Each field is the `mutgrade.toml` key of the same name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The version of this file's format. It is 1.
    #[serde(rename = "version")]
    #[schemars(with = "u32")]
    _version: Version,
    /// Files, folders or globs to mutate, from the project's root. `*` stays within one folder and
    /// `**/` crosses any number.
    ///
    /// A folder or glob still leaves out the tests, vendored and generated files beneath it. A file
    /// named in full is always taken, unless it is excluded or a symbolic link. An entry that
    /// matches nothing gets a warning. Default: every source file.
    pub mutate: Vec<String>,
    /// Files, folders or globs not to mutate. An entry that matches nothing gets a warning.
    pub exclude: Vec<String>,
    /// Operator sets and operator names, such as `["core", "drop-await"]`. A set without a version
    /// means its latest, and `default@1` pins one. Default: the `default` set and your custom
    /// operators.
    pub operators: Vec<String>,
    /// Folders of your own operators, laid out as `<language>/<name>.toml`.
    pub custom_operators: Vec<PathBuf>,
    /// Noise filters to turn off, or `["all"]`.
    pub no_filter: Vec<String>,
    /// The file that lists equivalent mutants. Default: `mutgrade-equivalents.toml`, if it exists.
    pub equivalents: Option<PathBuf>,
    /// Files of hand-written mutants, patches, and folders of patches.
    pub mutants: Vec<PathBuf>,
    /// A shell command to run once in each sandbox, such as `cmake -S . -B build`.
    #[serde(deserialize_with = "command")]
    pub configure: Option<String>,
    /// A shell command to run before the tests. A mutant that does not compile is `invalid`.
    #[serde(deserialize_with = "command")]
    pub build: Option<String>,
    /// The shell command that runs the tests. Default: detected from the project's files.
    #[serde(deserialize_with = "command")]
    pub test: Option<String>,
    /// A shell command that runs only the tests named `{target}`, for hand-written mutants that
    /// have a `target`. It is needed only for a runner that mutgrade cannot narrow itself.
    #[serde(deserialize_with = "target_command")]
    pub test_target: Option<String>,
    /// Which engines may judge mutants. Default: `auto`.
    pub engine: EngineChoice,
    /// How many sandboxes work at once, up to 1024. Default: one per core.
    #[serde(deserialize_with = "jobs")]
    pub jobs: Option<usize>,
    /// The lowest score that passes, in percent. Default: any score passes.
    #[serde(deserialize_with = "percent")]
    pub min_score: Option<f64>,
    /// The percentage of mutated lines to keep out of prompts and listings and to score separately.
    /// Default: 0.
    #[serde(deserialize_with = "share")]
    pub holdout: Option<f64>,
    /// A MiniJinja template that replaces the built-in one in every prompt.
    pub prompt_template: Option<PathBuf>,
    /// The lowest score for each file that a path or glob matches, such as `"src/core" = 90`. A
    /// file's own path wins over other entries that match it, and then the longest entry does.
    #[serde(deserialize_with = "gates")]
    pub gates: BTreeMap<String, f64>,
    /// Seconds that the tests may take, on a mutant and on the baseline. Default: 3 plus 5 times
    /// the baseline's time on a mutant, and an hour on the baseline.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<f64>,
    /// How many times to run the unmutated tests first, to find flaky ones; up to 1000. Default: 1,
    /// and 5 in `audit`.
    #[serde(deserialize_with = "repeats")]
    pub repeat: Option<usize>,
    /// Set apart the tests that fail with nothing mutated, and judge by the others. The runner must
    /// name its tests. Default: `false`, so that a failing test stops the run.
    pub skip_failing: bool,
    /// MiB of memory for each test process, or 0 for no limit. Under a sanitizer it limits resident
    /// memory. Default: 4096.
    pub memory_limit: Option<u64>,
    /// Globs of files and folders that the tests do not need. They are left out of the sandboxes,
    /// and editing them does not invalidate the cache.
    pub no_copy: Vec<String>,
    /// Existing files and folders outside the sandbox that the commands may write. A relative path
    /// starts at the project's root, `~` is your home folder, and `"/"` turns all confinement off.
    ///
    /// What is written there is shared by all workers and is not undone between mutants. Tools that
    /// ignore `TMPDIR`, installs during `configure` and GPU devices need
    /// this. `MUTGRADE_ALLOW_WRITE` adds more paths, separated by `:`.
    pub allow_write: Vec<PathBuf>,
    /// Servers that a mutant may connect to although the unmutated tests do not. An entry is
    /// `HOST:PORT`, with `*` for any host or port and IPv6 in brackets; the path of a Unix socket
    /// or of a folder of them; `@NAME` for an abstract socket; or `"*"`. A host name also allows
    /// name lookups.
    ///
    /// Tests need this if their server has a new address on each run and is not one of their own
    /// processes, such as a container on a random port.
    #[schemars(with = "Vec<String>")]
    pub(crate) allow_connect: Vec<Peer>,
    /// Programs outside its sandbox that a mutant may signal, named as `ps -e` shows them, or
    /// `"*"`. No entry allows a signal to mutgrade itself.
    #[serde(deserialize_with = "programs")]
    pub allow_signal: Vec<String>,
    /// Files and folders outside the project that the tests depend on, and that the cache cannot
    /// discover: data under `allow_write`, and files that the tests check for but never open. With
    /// confinement off or no seccomp listener, also list any outside file whose path the tests
    /// compute. If an entry does not exist, the cache is not used.
    pub cache_inputs: Vec<PathBuf>,
    /// Names or globs of environment variables that differ on each run and that no test reads, such
    /// as `MY_JOB_*`.
    #[serde(deserialize_with = "globs")]
    pub cache_ignore_env: Vec<String>,
    /// A spec whose requirements `run` checks before it judges any mutant.
    pub spec: Option<PathBuf>,
    /// A regular expression for requirement IDs, such as `'FR-\d+'`. Default: IDs like `AC-1`,
    /// `AC-1.2` and `AC-1b`.
    pub spec_pattern: Option<String>,
    /// JUnit XML files, or folders of them, that the tests write.
    pub junit: Vec<PathBuf>,
    /// Rebuild each missed C++ mutant with `-O2` and no inlining, and call it `equivalent` if every
    /// object file and program is identical to the original's. This costs one build per missed
    /// mutant.
    ///
    /// Code that the build never compiles is not called equivalent, nor is a `static` function in a
    /// header. For a template, the proof covers the instantiations in the build. Default: `false`.
    pub compare_objects: bool,
    /// Sanitizers to build and test C++ under. `address` and `thread` cannot be combined.
    #[serde(deserialize_with = "sanitizers")]
    pub sanitize: Vec<Sanitizer>,
    /// Where `mutgrade lock` finds the prompts and the grading cases.
    pub(crate) lock: Locked,
    /// No key: the canonical folder that this run's report goes to.
    #[serde(skip)]
    pub(crate) report_folder: Option<PathBuf>,
    /// No key: whose tests these are.
    #[serde(skip)]
    pub(crate) origin: Origin,
    /// No key: how long the unmutated tests may take, whatever `timeout` says.
    #[serde(skip)]
    pub(crate) baseline_limit: Option<Duration>,
}

/// Where the tests of a run come from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Origin {
    #[default]
    Project,
    /// A candidate of `run --suite`.
    Suite,
    /// One of the many candidates of `score`.
    Batch,
}

impl Origin {
    /// Whether the tests may have been written to earn a score by any means.
    pub fn is_candidate(self) -> bool {
        self != Self::Project
    }
}

/// The `[lock]` table: files, folders and globs. An absent key means the folder of its name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Locked {
    /// Files, folders or globs of prompts. Default: `prompts/`.
    pub prompts: Option<Vec<String>>,
    /// Files, folders or globs of grading cases. A `.json` file there is a case if it has the key
    /// `source_files` or `behavior`. Default: `cases/`.
    pub cases: Option<Vec<String>>,
}

impl Config {
    /// Whether a run with `other` does the same, but for where it writes its report.
    pub(crate) fn judges_like(&self, other: &Self) -> bool {
        let report_folder = self.report_folder.clone();
        *self
            == Self {
                report_folder,
                ..other.clone()
            }
    }

    /// How many sandboxes may work at once.
    pub(crate) fn jobs(&self) -> usize {
        (self.jobs).unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Reads `mutgrade.toml` in `root`. Without that file, every key has its default.
    pub fn load(root: &Path) -> Result<Self> {
        match root.join(FILE_NAME).symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Self::default()),
            _ => user_file::toml(root, Path::new(FILE_NAME)),
        }
    }
}

/// `allow_write` and the paths of [`ALLOW_WRITE`], with `~` as the home folder.
pub(crate) fn allowed_writes(config: &Config) -> Vec<PathBuf> {
    let more = std::env::var_os(ALLOW_WRITE).unwrap_or_default();
    let all = config.allow_write.iter().cloned();
    let all = all.chain(std::env::split_paths(&more));
    all.filter(|it| it != "").map(at_home).collect()
}

/// `path` with the home folder for a first `~`.
pub(crate) fn at_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

/// Reads a value and checks it at once, while the parser still knows its line.
fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de>, Field: From<T>>(
    input: D,
    is_valid: impl Fn(&T) -> bool,
    rule: &str,
) -> Result<Field, D::Error> {
    match T::deserialize(input)? {
        value if is_valid(&value) => Ok(value.into()),
        _ => Err(D::Error::custom(rule)),
    }
}

fn command<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let rule = "a command cannot be empty; give a shell line, or leave the key out";
    shell_line(input, |line| !line.trim().is_empty(), rule)
}

fn target_command<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let rule = "`test_target` must hold `{target}`, which stands for the test's name";
    shell_line(input, |line| line.contains("{target}"), rule)
}

fn shell_line<'de, D: Deserializer<'de>>(
    input: D,
    is_valid: fn(&String) -> bool,
    rule: &str,
) -> Result<Option<String>, D::Error> {
    let line: Option<String> = checked(input, is_valid, rule)?;
    let stray = line.as_deref().and_then(user_file::stray_space);
    stray.map_or(Ok(line), |it| Err(D::Error::custom(it)))
}

fn sanitizers<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Sanitizer>, D::Error> {
    let is_valid = |all: &Vec<Sanitizer>| Sanitizer::can_share_a_build(all);
    checked(input, is_valid, Sanitizer::CLASH)
}

fn globs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let is_valid = |all: &Vec<String>| all.iter().all(|it| globset::Glob::new(it).is_ok());
    let rule = "each of `cache_ignore_env` must be a name, or a glob such as `JOB_*`";
    checked(input, is_valid, rule)
}

fn programs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let is_name = |it: &String| {
        !it.is_empty() && it.trim() == it && !it.starts_with('/') && it.parse::<i64>().is_err()
    };
    let rule = "each of `allow_signal` must be a program's name as `ps -e` shows it, or `*`";
    checked(input, |all: &Vec<String>| all.iter().all(is_name), rule)
}

fn jobs<'de, D: Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    let rule = format!("`jobs` must be from 1 to {MAX_JOBS}");
    checked(input, |jobs| (1..=MAX_JOBS).contains(jobs), &rule)
}

fn repeats<'de, D: Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    let rule = format!("`repeat` must be from 1 to {MAX_REPEATS}");
    checked(input, |times| (1..=MAX_REPEATS).contains(times), &rule)
}

fn percent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let rule = "`min_score` must be from 0 to 100";
    checked(input, |score: &f64| (0.0..=100.0).contains(score), rule)
}

fn share<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let rule = "`holdout` must be a percentage from 0 to 100";
    checked(input, |share: &f64| (0.0..=100.0).contains(share), rule)
}

fn gates<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, f64>, D::Error> {
    #[derive(Deserialize)]
    struct Gate(#[serde(deserialize_with = "gate")] f64);
    let all = BTreeMap::<String, Gate>::deserialize(input)?;
    Ok(all.into_iter().map(|(name, it)| (name, it.0)).collect())
}

fn gate<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let value = serde_json::Value::deserialize(input)?;
    let rule = match value.as_f64() {
        Some(percent) if (0.0..=100.0).contains(&percent) => return Ok(percent),
        Some(_) => "each of `gates` must be from 0 to 100",
        None if value.is_object() => "a path with a dot needs quotes, as in `\"src/age.js\" = 80`",
        None => {
            "a gate is a number from 0 to 100, with no quotes and no `%`; any other key belongs above `[gates]`"
        }
    };
    Err(D::Error::custom(rule))
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let rule = "`timeout` must be a number of seconds above 0 and at most 1000000";
    checked(
        input,
        |seconds: &f64| *seconds > 0.0 && *seconds <= 1e6,
        rule,
    )
}
