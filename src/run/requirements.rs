//! The first two steps of `run --spec`: the tests pass, and each requirement has one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Bench;
use crate::catalog::{self, Catalog, Selection};
use crate::config::Config;
use crate::engine::{self, Context};
use crate::error::{Error, Result};
use crate::project::{Call, TestLine};
use crate::report::Report;
use crate::report::requirement::Trace;
use crate::sandbox::{self, Cancel, Sandbox};
use crate::shell::quoted;
use crate::spec::junit::{self, Case};
use crate::spec::{Spec, skip_expected_failures, spelling};
use crate::suite::TestStatus;

/// A spec, held against a run of the tests in a sandbox.
pub(crate) struct Requirements {
    spec: Spec,
    cases: Vec<Case>,
    pub trace: Trace,
}

impl Requirements {
    /// `None` if `config` names no spec. Red tests are an error, and an unmet spec is not.
    pub fn check(
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        cancel: &Cancel,
    ) -> Result<Option<Self>> {
        let Some(path) = &config.spec else {
            return Ok(None);
        };
        let spec = Spec::read(root, path, config.spec_pattern.as_deref())?;
        // The test command is found from the sources, of which `--since` may have kept none.
        let whole = (catalog.sources.is_empty())
            .then(|| catalog::gather(root, config, &Selection::default()));
        let whole = whole.transpose()?;
        let (bench, sandbox) =
            Bench::open(root, config, whole.as_ref().unwrap_or(catalog), cancel)?;
        let test = &bench.commands.test;
        let mut cases = match &config.junit[..] {
            [] => asked(test, &sandbox)?,
            paths => written(test, &sandbox, root, paths)?,
        };
        if cases.is_empty() {
            return Err(Error::cannot_judge(
                format!("`{}` does not say which tests it ran", test.given),
                "have it write JUnit XML, and name that file with `--junit`",
            ));
        }
        skip_expected_failures(sandbox.root(), &mut cases);
        let trace = spec.trace(&cases);
        Ok(Some(Self { spec, cases, trace }))
    }

    /// Puts the requirements in `report`, each with its mutants.
    pub fn add_to(mut self, root: &Path, report: &mut Report) -> Result<()> {
        let linked = self.spec.link(root, &self.cases, report, &mut self.trace);
        report.spec = Some(self.trace);
        let clues = linked?;
        if let Some(part) = &mut report.shard {
            part.clues = Some(clues);
        }
        Ok(())
    }
}

/// The tests in the JUnit files that the user's own command writes.
fn written(
    test: &TestLine,
    sandbox: &Sandbox,
    root: &Path,
    paths: &[PathBuf],
) -> Result<Vec<Case>> {
    let root = root.canonicalize().unwrap_or_default();
    let paths = Vec::from_iter(paths.iter().map(|it| it.strip_prefix(&root).unwrap_or(it)));
    let stamped = |path: &Path| {
        let files = junit::files(sandbox.root(), path).unwrap_or_default();
        files
            .into_iter()
            .map(|file| (file.metadata().and_then(|it| it.modified()).ok(), file))
    };
    // The project may hold the results of an earlier run, which prove nothing.
    let stale = HashSet::<_>::from_iter(paths.iter().flat_map(|it| stamped(it)));
    sandbox.run(sandbox.shell(&test.line()), Context::BASELINE_LIMIT)?;
    let mut files = Vec::new();
    for path in paths {
        let known = files.len();
        files.extend(
            stamped(path)
                .filter(|it| !stale.contains(it))
                .map(|it| it.1),
        );
        if files.len() == known {
            return Err(Error::usage(
                format!("`{}` does not write {}", test.given, path.display()),
                "give `--junit` the file that the test command writes, or leave it out",
            ));
        }
    }
    junit::read(sandbox.root(), &files)
}

/// The tests of each step, from a reporter that is added to it.
fn asked(test: &TestLine, sandbox: &Sandbox) -> Result<Vec<Case>> {
    let calls = test.work();
    let mut steps = Vec::from_iter(calls.iter().map(Some));
    if steps.is_empty() {
        steps.push(None);
    }
    let mut cases = Vec::new();
    for call in steps {
        // Only its JUnit XML has pytest's properties.
        let by_roll = call.filter(|it| !is_pytest(it));
        let roll = by_roll
            .map(|it| engine::outcomes(&it.alone(), sandbox))
            .transpose()?;
        cases.extend(match roll.flatten() {
            Some(tests) => tests
                .into_iter()
                .map(|(name, outcome)| Case {
                    name,
                    outcome,
                    tags: Vec::new(),
                })
                .collect(),
            None => with_junit(test, call, sandbox)?,
        });
    }
    Ok(cases)
}

fn is_pytest(call: &Call) -> bool {
    matches!(&*call.tool(), "pytest" | "py.test")
}

/// Runs `call` or else the whole line, with pytest, CTest and GoogleTest told to write JUnit XML.
fn with_junit(test: &TestLine, call: Option<&Call>, sandbox: &Sandbox) -> Result<Vec<Case>> {
    let folder = tempfile::tempdir_in(sandbox.scratch()).map_err(sandbox::failure)?;
    let (folder, is_ctest) = (
        folder.path(),
        call.is_some_and(|it| it.program() == "ctest"),
    );
    // It sorts before GoogleTest's folder.
    let file = quoted(&folder.join("all.xml").to_string_lossy());
    let mut command = sandbox.shell(&match call {
        Some(call) if is_pytest(call) => call.with_arguments(&format!("--junitxml={file}")),
        // Side by side, two programs could choose the same file.
        Some(call) if is_ctest => call.with_arguments(&format!("--output-junit {file} -j1")),
        Some(call) => call.with_arguments(""),
        None => test.line(),
    });
    command.env("GTEST_OUTPUT", format!("xml:{}/gtest/", folder.display()));
    let run = sandbox.run(command, Context::BASELINE_LIMIT)?;
    let mut cases = junit::read(
        folder,
        &junit::files(folder, Path::new("")).unwrap_or_default(),
    )?;
    if is_ctest {
        let mut seen = HashSet::new();
        cases.retain(|it| seen.insert((spelling(&it.name), it.outcome as u8, it.tags.clone())));
    }
    // A failure that leaves the command green is one that was expected.
    for case in cases
        .iter_mut()
        .filter(|it| it.outcome == TestStatus::Failed && run.passed())
    {
        case.outcome = TestStatus::Skipped;
    }
    Ok(cases)
}
