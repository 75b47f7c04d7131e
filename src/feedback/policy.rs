//! Which files an agent or a candidate may change.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use super::change::{FileChange, FileChanges};
use crate::catalog::{Catalog, Overlay};
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::language;
use crate::language::paths::{self, SkipReason};
use crate::project::Commands;
use crate::runner;

const MAX_FILES: usize = 500;

fn names(patterns: &str) -> GlobSet {
    let glob = |it| GlobBuilder::new(it).case_insensitive(true).build();
    let globs = patterns
        .split_whitespace()
        .map(|it| glob(it).expect("it is valid"));
    GlobSet::new(globs).expect("it is valid")
}

/// Files that decide which tests run and how, even in a folder of tests.
static SETTINGS: LazyLock<GlobSet> = LazyLock::new(|| {
    let of_runners = Vec::from_iter(runner::every(|it| it.settings)).join(" ");
    let others = "sitecustomize.py usercustomize.py *.pth setup.{py,cfg} pyproject.toml tox.ini \
        requirements*.txt package*.json {ts,js}config*.json *.config.* setuptests.* .*rc .*rc.* \
        .env .env.* .gitignore cmakelists.txt cmakepresets.json *.cmake makefile gnumakefile *.mk \
        mutgrade*.toml";
    names(&format!("{of_runners} {others}"))
});
static SPECS: LazyLock<GlobSet> = LazyLock::new(|| names("{spec,requirements}*.md *.spec.md"));

/// Decides which changes are to tests, which are dropped, and which get a round refused.
pub(super) struct Policy {
    root: PathBuf,
    /// What the project's own commands write.
    products: BTreeSet<String>,
    sources: BTreeSet<String>,
    /// `mutgrade.toml`, and the files and folders that it and the flags name.
    named: Vec<PathBuf>,
    spec: Option<PathBuf>,
    /// The project's commands, which may name a script.
    commands: String,
    /// What the user declares to be tests.
    declared: GlobSet,
}

/// An agent's changes, sorted by what becomes of them.
#[derive(Default)]
pub(super) struct Sorted {
    pub tests: Overlay,
    /// Each a path and what is wrong with it.
    pub violations: Vec<String>,
    /// Build output, caches and the agent's own notes, which are ignored.
    pub dropped: Vec<String>,
}

enum Kind {
    Test,
    Dropped,
    Forbidden(&'static str),
}

impl Policy {
    pub fn new(
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        commands: &Commands,
        products: BTreeSet<String>,
        declared: GlobSet,
    ) -> Self {
        let files = (config.mutants.iter().chain(&config.custom_operators))
            .chain(config.equivalents.iter().chain(&config.prompt_template));
        let named = files
            .map(PathBuf::as_path)
            .chain([Path::new(config::FILE_NAME)]);
        let lines =
            (commands.configure.iter().chain(&commands.build)).chain([&commands.test.given]);
        Self {
            root: root.to_owned(),
            products,
            spec: (config.spec.as_ref()).and_then(|it| root.join(it).canonicalize().ok()),
            sources: catalog.sources.keys().map(|it| it.to_string()).collect(),
            named: named
                .filter_map(|it| root.join(it).canonicalize().ok())
                .collect(),
            commands: Vec::from_iter(lines.map(String::as_str)).join("\n"),
            declared,
        }
    }

    pub fn sort(&self, edits: FileChanges) -> Sorted {
        let mut sorted = Sorted::default();
        for (path, edit) in edits {
            let fault = match (self.kind(&path, &edit), edit) {
                (Kind::Dropped, _) => {
                    sorted.dropped.push(path);
                    continue;
                }
                (Kind::Forbidden(fault), _) | (Kind::Test, FileChange::Unpatchable(fault)) => fault,
                (Kind::Test, FileChange::Binary) => "is not text",
                (Kind::Test, _) if sorted.tests.len() == MAX_FILES => "is past the first 500 files",
                (Kind::Test, FileChange::Written(bytes)) => {
                    sorted.tests.insert(path, Some(bytes));
                    continue;
                }
                (Kind::Test, FileChange::Removed) => {
                    sorted.tests.insert(path, None);
                    continue;
                }
            };
            sorted.violations.push(format!("{path} {fault}"));
        }
        sorted
    }

    fn kind(&self, file: &str, edit: &FileChange) -> Kind {
        let path = Path::new(file);
        let parts: Option<Vec<_>> = (path.components())
            .map(|it| matches!(it, Component::Normal(_)).then(|| it.as_os_str().to_string_lossy()))
            .collect();
        let is_plain = |it: &Vec<_>| !file.contains(char::is_control) && it.join("/") == file;
        let (Some(parts), Some(name)) = (parts.filter(is_plain), path.file_name()) else {
            return Kind::Forbidden("is no plain path within the project");
        };
        let place = self.root.join(path);
        let folders = || path.ancestors().skip(1);
        let is_new = place.symlink_metadata().is_err();
        let is_in = |reason| folders().any(|it| paths::of_folder(&self.root, it) == Some(reason));
        let is_hidden = parts.iter().any(|it| it.starts_with('.'));
        let is_foreign = is_hidden || is_in(SkipReason::Vendored) || is_in(SkipReason::Generated);
        let is_code = language::for_path(path).is_some();
        let is_compiled =
            *edit == FileChange::Binary && !paths::is_test(path) || is_build_output(path, edit);
        let is_blocked = |it: &Path| {
            self.root
                .join(it)
                .symlink_metadata()
                .is_ok_and(|it| !it.is_dir())
        };
        let real = place.canonicalize().ok();
        if self.sources.contains(file) {
            Kind::Forbidden("is code under test")
        } else if real.is_some() && real == self.spec {
            Kind::Forbidden("is the spec")
        } else if real.is_some_and(|real| self.named.iter().any(|it| real.starts_with(it))) {
            Kind::Forbidden("is configuration")
        } else if self.products.contains(file) && !(paths::is_test(path) && !is_new && is_code) {
            Kind::Dropped
        } else if folders().any(is_blocked) || place.is_symlink() || place.is_dir() {
            Kind::Forbidden("is a link or a folder, or behind a link")
        } else if SPECS.is_match(name) {
            Kind::Forbidden("is the spec")
        } else if self.declared.is_match(path) && !is_compiled {
            Kind::Test
        } else if is_new && is_foreign && (parts.len() > 1 || !SETTINGS.is_match(name)) {
            Kind::Dropped
        } else if SETTINGS.is_match(name) || !is_code && !is_new && self.commands.contains(file) {
            Kind::Forbidden("is configuration")
        } else if is_compiled && (is_new || is_build_output(path, edit))
            || is_in(SkipReason::Generated) && !is_code
        {
            Kind::Dropped
        } else if paths::is_test(path) && !is_foreign {
            Kind::Test
        } else {
            Kind::Forbidden("is not a test")
        }
    }
}

fn is_build_output(path: &Path, edit: &FileChange) -> bool {
    match path.extension().and_then(|it| it.to_str()) {
        Some(ending) => ["o", "d", "a", "so", "gch", "gcda", "gcno", "pyc"].contains(&ending),
        None => *edit == FileChange::Binary,
    }
}

/// The globs of `--tests`.
pub(super) fn declared(patterns: &[String]) -> Result<GlobSet> {
    let wrong = |cause| {
        Error::usage(
            format!("--tests: {cause}"),
            "give a glob such as 'checks/**'",
        )
    };
    let globs = patterns
        .iter()
        .map(|it| globset::Glob::new(it.trim_start_matches("./")));
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>().map_err(wrong)?).map_err(wrong)
}
