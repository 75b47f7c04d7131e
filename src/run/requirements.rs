//! The first two steps of `run --spec`: the tests pass, and each requirement has one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::catalog::{self, Catalog, Selection};
use crate::error::{Error, Result};
use crate::project::{Call, TestLine};
use crate::report::Report;
use crate::report::requirement::Trace;
use crate::runner;
use crate::sandbox::{self, Sandbox};
use crate::shell::quoted;
use crate::spec::junit::{self, Case};
use crate::spec::{Spec, skip_expected_failures, test_key};
use crate::suite::TestStatus;
use crate::workspace::{Context, Workspace, test_run};

/// A spec, checked against a run of the tests in a sandbox.
pub(crate) struct Requirements {
    spec: Spec,
    cases: Vec<Case>,
    pub trace: Trace,
}

impl Requirements {
    /// `None` if `config` names no spec. Red tests are an error, and an unmet spec is not.
    pub fn check(workspace: &Workspace, catalog: &Catalog) -> Result<Option<Self>> {
        let Workspace { root, config, .. } = *workspace;
        let Some(path) = &config.spec else {
            return Ok(None);
        };
        let spec = Spec::read(root, path, config.spec_pattern.as_deref())?;
        // The test command is found from the sources, of which `--since` may have kept none.
        let whole = (catalog.sources.is_empty())
            .then(|| catalog::build_allowing_empty(root, config, &Selection::default()));
        let whole = whole.transpose()?;
        let (setup, sandbox) = workspace.open(whole.as_ref().unwrap_or(catalog))?;
        let test = &setup.commands.test;
        let mut cases = match &config.junit[..] {
            [] => from_added_reporter(test, &sandbox)?,
            paths => from_own_junit(test, &sandbox, root, paths)?,
        };
        if cases.is_empty() {
            return Err(Error::cannot_judge(
                format!("`{}` does not say which tests it ran", test.given),
                "have it write JUnit XML, and name that file with `--junit`",
            ));
        }
        skip_expected_failures(sandbox.root(), &mut cases);
        workspace.keep((setup, sandbox));
        let trace = spec.trace(&cases);
        Ok(Some(Self { spec, cases, trace }))
    }

    /// Puts the requirements in `report`, each with its mutants.
    pub fn add_to(mut self, root: &Path, report: &mut Report) -> Result<()> {
        let linked = self.spec.link(root, &self.cases, report, &mut self.trace);
        report.spec = Some(self.trace);
        let links = linked?;
        if let Some(part) = &mut report.shard {
            part.clues = Some(links);
        }
        Ok(())
    }
}

/// The tests in the JUnit files that the user's own command writes.
fn from_own_junit(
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
fn from_added_reporter(test: &TestLine, sandbox: &Sandbox) -> Result<Vec<Case>> {
    let calls = test.work();
    let mut steps = Vec::from_iter(calls.iter().map(Some));
    if steps.is_empty() {
        steps.push(None);
    }
    let mut cases = Vec::new();
    for call in steps {
        let writes_junit = |it: &Call| {
            it.runner()
                .is_some_and(|it| it.junit_arguments("").is_some())
        };
        let by_reporter = call.filter(|it| !writes_junit(it));
        let results = by_reporter
            .map(|it| test_run::statuses(&it.alone(), sandbox))
            .transpose()?;
        cases.extend(match results.flatten() {
            Some(tests) => tests.into_iter().map(|it| Case::new(it.0, it.1)).collect(),
            None => with_junit(test, call, sandbox)?,
        });
    }
    Ok(cases)
}

/// Runs `call` or else the whole line, with each runner that can told to write JUnit XML.
fn with_junit(test: &TestLine, call: Option<&Call>, sandbox: &Sandbox) -> Result<Vec<Case>> {
    let folder = tempfile::tempdir_in(sandbox.scratch()).map_err(sandbox::failure)?;
    let (folder, runner) = (folder.path(), call.and_then(Call::runner));
    // It sorts before the folders of the libraries.
    let file = quoted(&folder.join("all.xml").to_string_lossy());
    let arguments = runner
        .and_then(|it| it.junit_arguments(&file))
        .unwrap_or_default();
    let mut command =
        sandbox.shell(&call.map_or_else(|| test.line(), |it| it.with_arguments(&arguments)));
    command.envs(runner::all().filter_map(|it| it.junit_variable(folder)));
    let run = sandbox.run(command, Context::BASELINE_LIMIT)?;
    let mut cases = junit::read(
        folder,
        &junit::files(folder, Path::new("")).unwrap_or_default(),
    )?;
    // A runner of whole programs reports the tests that the libraries in them report too.
    if runner.is_some_and(|it| it.listing_arguments(&[]).is_some()) {
        let mut seen = HashSet::new();
        cases.retain(|it| seen.insert((test_key(&it.name), it.outcome as u8, it.tags.clone())));
    }
    // A failure that leaves the command green is one that was expected.
    for case in &mut cases {
        if case.outcome == TestStatus::Failed && run.passed() {
            case.outcome = TestStatus::Skipped;
        }
    }
    Ok(cases)
}
