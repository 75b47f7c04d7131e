//! Finding how a project runs its tests when nobody has said.

mod node;
mod outline;
mod script;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::language::Runtime;
use crate::runner::{self, Detected};
use crate::shell::quoted;
use outline::Outline;

/// What a search has turned up, in the top folder and in the projects below it.
struct Search<'a> {
    root: &'a Path,
    outline: Outline,
    found: Vec<(PathBuf, Detected)>,
    /// The projects with sources and no tests.
    untested: Vec<PathBuf>,
    /// The projects whose tests cannot run as they are, and why.
    unready: Vec<(PathBuf, Error)>,
}

/// Looks for a way to test each language of the catalog, and joins them.
pub(super) fn commands(root: &Path, catalog: &Catalog) -> Result<Detected> {
    let mut search = Search {
        root,
        outline: Outline::of(root),
        found: Vec::new(),
        untested: Vec::new(),
        unready: Vec::new(),
    };
    let runtimes = BTreeSet::from_iter(catalog.sources.values().map(|it| it.language.runtime()));
    for &runtime in &runtimes {
        match runtime {
            Runtime::Native => search.add_top(by_runner(runtime, root)),
            Runtime::Node => search.node()?,
            Runtime::Python => search.python(),
        }
    }
    // Under a project that is tested from its top, such a folder builds an extension.
    if runtimes.contains(&Runtime::Native) && !search.found.iter().any(|it| is_top(&it.0)) {
        search.add_parts(Runtime::Native);
    }
    if search.found.is_empty() {
        search.add_top(runner::make::test_target(root));
    }
    search.joined()
}

/// A failure of the unmutated tests, with its cause and its cure if something is not installed.
pub(crate) fn diagnosed(root: &Path, failure: Error) -> Error {
    let packages = [vec![PathBuf::new()], Outline::of(root).parts(Runtime::Node)].concat();
    let of_python = || {
        let lack = runner::python_lack(root, failure.message())?;
        Some(Error::usage(lack.cause, lack.fix))
    };
    match super::package::install::diagnose(root, &packages, failure.message()).or_else(of_python) {
        Some(cause) => cause.explaining(failure),
        None => failure,
    }
}

impl Search<'_> {
    fn add_top(&mut self, detected: Option<Detected>) {
        self.found.extend(detected.map(|it| (PathBuf::new(), it)));
    }

    fn add(&mut self, runtime: Runtime, folder: &Path, detected: Option<Detected>) {
        match detected {
            Some(detected) => self.found.push((folder.into(), detected)),
            None if self.outline.has_sources(runtime, folder) => self.untested.push(folder.into()),
            None => {}
        }
    }

    /// Tries each project below the top that has sources, and the ones inside it if it has no tests.
    fn add_parts(&mut self, runtime: Runtime) {
        let mut tested: Option<PathBuf> = None;
        for part in self.outline.parts(runtime) {
            let is_covered = tested.as_ref().is_some_and(|it| part.starts_with(it));
            if !is_covered && self.outline.has_sources(runtime, &part) {
                let detected = by_runner(runtime, &self.root.join(&part));
                tested = detected.is_some().then(|| part.clone());
                self.add(runtime, &part, detected);
            }
        }
    }

    /// The top's command holds, unless all that speaks for it lies in the projects below.
    fn python(&mut self) {
        let runtime = Runtime::Python;
        let (top, parts) = (by_runner(runtime, self.root), self.outline.parts(runtime));
        let is_below = |it: &Detected| {
            parts
                .iter()
                .any(|part| Path::new(&it.evidence).starts_with(part))
        };
        let before = self.found.len();
        if top.as_ref().is_none_or(is_below) && !self.outline.has_own_tests(runtime, Path::new(""))
        {
            self.add_parts(runtime);
        }
        if self.found.len() == before {
            self.untested.retain(|it| !parts.contains(it));
            self.add_top(top);
        }
    }

    fn joined(mut self) -> Result<Detected> {
        if self.found.is_empty() {
            return Err(self
                .unready
                .drain(..)
                .next()
                .map_or_else(nothing_found, |it| it.1));
        }
        let line = |of: fn(&Detected) -> Option<&String>| {
            let each = self.found.iter();
            let each =
                Vec::from_iter(each.filter_map(|(folder, it)| Some(within(folder, of(it)?))));
            (!each.is_empty()).then(|| each.join(" && "))
        };
        let files = self
            .found
            .iter()
            .map(|(folder, it)| folder.join(&it.evidence));
        let mut evidence = listed(files.collect());
        self.untested
            .retain(|part| !self.found.iter().any(|it| it.0.starts_with(part)));
        if !self.untested.is_empty() {
            evidence += &format!("; no tests were found in {}", listed(self.untested));
        }
        for (folder, error) in &self.unready {
            evidence += &format!(
                "; the tests of {} are left out, because {error}",
                shown(folder)
            );
        }
        Ok(Detected {
            configure: line(|it| it.configure.as_ref()),
            build: line(|it| it.build.as_ref()),
            test: line(|it| Some(&it.test)).unwrap_or_default(),
            evidence: evidence.replace('\n', " "),
        })
    }
}

fn by_runner(runtime: Runtime, folder: &Path) -> Option<Detected> {
    let found = runner::of(runtime).find_map(|it| it.detect(folder));
    found.or_else(|| (runtime == Runtime::Native).then(|| runner::make::detect(folder))?)
}

fn is_top(folder: &Path) -> bool {
    folder.as_os_str().is_empty()
}

/// A folder from the top, for a message.
fn shown(folder: &Path) -> String {
    match is_top(folder) {
        true => "the project".into(),
        false => folder.display().to_string(),
    }
}

/// `line` as it runs from the top.
fn within(folder: &Path, line: &str) -> String {
    let name = folder.to_string_lossy();
    match name.chars().next() {
        None => line.into(),
        Some('-') => format!("(cd {} && {line})", quoted(&format!("./{name}"))),
        Some(_) => format!("(cd {} && {line})", quoted(&name)),
    }
}

fn listed(paths: Vec<PathBuf>) -> String {
    const MAX_NAMED: usize = 4;
    let mut names = Vec::from_iter(paths.iter().take(MAX_NAMED).map(|it| shown(it)));
    names.extend((paths.len() > MAX_NAMED).then(|| format!("{} more", paths.len() - MAX_NAMED)));
    match names.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

fn nothing_found() -> Error {
    Error::usage(
        "found no way to run the tests: no `test` script in package.json, no known runner \
         in node_modules, no test file for Python or Node, no CMakeLists.txt or meson.build, and no \
         `test` or `check` target in a Makefile",
        "give the command with `--test`, or as `test` in mutgrade.toml",
    )
}
