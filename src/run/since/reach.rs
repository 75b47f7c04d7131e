//! The mutants whose verdicts changed tests can affect: those that they reach, and those that they
//! did.

use std::collections::HashSet;
use std::path::Path;

use crate::catalog::{Catalog, Functions, MutantId, Overlay, project_files};
use crate::engine::{self, NoVerdict};
use crate::error::Result;
use crate::files::user_file;
use crate::language::paths;
use crate::project::{Commands, TestLine};
use crate::sandbox::{self, Openings, Sandbox};
use crate::suite::{TestFile, with_importers};
use crate::workspace::{Context, Setup, Workspace};

/// The mutants that the changed test files reach, now or as they were `before` at the revision.
pub(super) fn of_tests(
    workspace: &Workspace,
    mut catalog: Catalog,
    before: &Overlay,
) -> Result<HashSet<MutantId>> {
    let (root, (setup, mut sandbox)) = (workspace.root, workspace.open(&catalog)?);
    // A file that only one side has can still change what the other tests do there.
    let is_local = before.iter().all(|(file, then)| {
        let now = user_file::bytes(root.join(file)).ok();
        let mut versions = [then.as_deref(), now.as_deref()].into_iter().flatten();
        let is_local = |it: TestFile| it.holds_tests() && !it.may_skip_other_files();
        versions.all(|text| TestFile::new(file, text.into()).is_some_and(is_local))
    });
    let changed = Vec::from_iter(before.keys().cloned());
    let changed = is_local.then_some(&changed[..]);
    let mut reached = HashSet::from_iter(reached_by(changed, &catalog, &setup, &mut sandbox)?);
    // A test that was weakened or removed may no longer reach what it killed.
    catalog.mutants.retain(|it| !reached.contains(&it.id));
    if !catalog.mutants.is_empty() && (!is_local || before.values().any(Option::is_some)) {
        catalog.overlay = before.clone();
        let setup = setup.with(&catalog)?;
        reached.extend(match setup.sandbox()? {
            Some(mut sandbox) => reached_by(changed, &catalog, &setup, &mut sandbox)?,
            None => catalog.mutants.into_iter().map(|it| it.id).collect(),
        });
    }
    workspace.keep((setup, sandbox));
    Ok(reached)
}

/// The mutants reached by the tests that the `changed` files can affect. `None` means all tests.
fn reached_by(
    changed: Option<&[String]>,
    catalog: &Catalog,
    setup: &Setup,
    sandbox: &mut Sandbox,
) -> Result<Vec<MutantId>> {
    let root = &sandbox.root().to_owned();
    let all = project_files(root);
    let files = changed.and_then(|it| affected(root, it, &all));
    if files.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let narrowed = files.and_then(|it| Some((setup.commands.line_for(&it, &all, root)?, it)));
    if let Some((line, files)) = narrowed {
        let mut commands = setup.commands.clone();
        commands.test = TestLine::parse(&line, root);
        let named = Openings::watch(files.iter().map(|it| (root.join(it), it)));
        let named = named.map_err(sandbox::failure)?;
        let reached = reached_under(&commands, catalog, setup, sandbox)?;
        // A runner that takes a path for a pattern, or passes over it, says nothing of that file.
        if named.opened().len() == files.len() {
            return Ok(reached);
        }
    }
    reached_under(&setup.commands, catalog, setup, sandbox)
}

fn reached_under(
    commands: &Commands,
    catalog: &Catalog,
    setup: &Setup,
    sandbox: &mut Sandbox,
) -> Result<Vec<MutantId>> {
    let root = &sandbox.root().to_owned();
    let mutants = &Vec::from_iter(&catalog.mutants);
    let context = Context {
        commands,
        mutants,
        functions: &Functions::of(catalog, mutants),
        ..setup.context(catalog)
    };
    let start = sandbox.checkpoint();
    let answers = match engine::is_reached(&context, sandbox) {
        Ok(answers) => answers,
        Err(NoVerdict::Stop(error)) => return Err(error),
        Err(_) => vec![None; catalog.mutants.len()],
    };
    // Where the engine cannot say, a mutant counts if the tests open its file.
    sandbox.return_to(&start)?;
    let watched = catalog
        .sources
        .keys()
        .map(|file| (root.join(&**file), file.clone()));
    let openings = Openings::watch(watched).map_err(sandbox::failure)?;
    if answers.contains(&None) {
        setup.trial(sandbox, &commands.test.line(), &[])?;
    }
    let opened = openings.opened();
    sandbox.return_to(&start)?;
    let mutants = catalog.mutants.iter().zip(answers);
    let reached = mutants.filter(|(it, answer)| answer.unwrap_or(opened.contains(&it.file)));
    Ok(reached.map(|it| it.0.id.clone()).collect())
}

/// The files of tests that `changed` can affect. `None` if that may be any, since nothing shows
/// which tests use a helper or a file of data.
fn affected<'a>(root: &Path, changed: &[String], all: &'a [String]) -> Option<Vec<&'a str>> {
    let read = |file: &str| user_file::bytes(root.join(file)).unwrap_or_default();
    let mut present = changed.to_vec();
    present.retain(|it| all.binary_search(it).is_ok());
    // One file's tests may inherit from another's, and those from a third's.
    let is_test_code = |file: &&String| {
        let path = Path::new(file);
        crate::language::for_path(path).is_some() && paths::is_test_in(root, path)
    };
    let texts = Vec::from_iter(all.iter().filter(is_test_code).map(|it| (it, read(it))));
    let affected = with_importers(&present, &texts);
    let files = all.iter().filter(|it| affected.contains(*it));
    files
        .map(|it| TestFile::new(it, read(it))?.holds_tests().then_some(&**it))
        .collect()
}
