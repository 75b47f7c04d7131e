//! The mutants that changed tests have a say in: those that they reach, and those that they did.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use regex::bytes::Regex;

use super::{Bench, Observer, project_files};
use crate::cache::with_importers;
use crate::catalog::{self, Catalog, Mutant, MutantId, Selection};
use crate::config::Config;
use crate::engine::{self, Baseline, Context, Refusal};
use crate::error::Result;
use crate::language::paths::{self, Reason};
use crate::phrase::counted;
use crate::project::{Commands, TestLine};
use crate::sandbox::{self, Cancel, Openings, Sandbox};

/// Adds to `selection` what the tests that changed since its revision reach, now or then.
pub(crate) fn follow_tests(
    root: &Path,
    config: &Config,
    selection: &mut Selection,
    observer: &dyn Observer,
    cancel: &Cancel,
) -> Result<()> {
    selection.base = selection.base(root)?;
    let Some(base) = &selection.base else {
        return Ok(());
    };
    let before = catalog::changed_tests(root, base)?;
    let settings = catalog::changed_test_settings(root, config, base)?;
    let mut doctests = catalog::changed_doctests(root, config, base)?;
    doctests.retain(|it| !before.contains_key(it));
    let changed = Vec::from_iter(before.keys().cloned());
    let causes = Vec::from_iter(settings.iter().chain(&doctests).chain(&changed));
    if causes.is_empty() {
        return Ok(());
    }
    let mut unbounded = selection.clone();
    (unbounded.since, unbounded.sample) = (None, None);
    let mut catalog = catalog::gather(root, config, &unbounded)?;
    catalog.mutants.retain(|it| it.settled.is_none());
    if catalog.mutants.is_empty() {
        return Ok(());
    }
    // What a build opens says nothing of what a test runs.
    let has_build = Commands::of(root, config, &catalog)?.build.is_some();
    let is_built = |it: &Mutant| has_build || &*it.language == "cpp";
    let governed = Vec::from_iter(settings.iter().map(|it| governed_by(it, &catalog)));
    let taken = catalog.mutants.extract_if(.., |mutant| {
        let file = Path::new(&*mutant.file);
        // An old doctest cannot be run, since it is of one piece with the old code.
        !doctests.is_empty() && (&*mutant.language == "python" || is_built(mutant))
            || !changed.is_empty() && is_built(mutant)
            || governed.iter().any(|it| file.starts_with(it))
    });
    let mut reached = HashSet::from_iter(taken.map(|it| it.id));
    if !changed.is_empty() && !catalog.mutants.is_empty() {
        let (mut bench, sandbox) = Bench::open(root, config, &catalog, cancel)?;
        // A file that only one side has can still change what the other tests do there.
        let is_local = before.iter().all(|(file, then)| {
            let now = std::fs::read(root.join(file)).ok();
            let mut versions = [then.as_deref(), now.as_deref()].into_iter().flatten();
            versions.all(|text| holds_tests(file, text) && !silences_others(text))
        });
        let changed = is_local.then_some(&changed[..]);
        reached.extend(reached_by(changed, config, &catalog, &bench, sandbox)?);
        // A test that was weakened or removed may no longer reach what it killed.
        catalog.mutants.retain(|it| !reached.contains(&it.id));
        if !catalog.mutants.is_empty() && (!is_local || before.values().any(Option::is_some)) {
            catalog.overlay = before;
            bench = bench.with(config, &catalog)?;
            reached.extend(match bench.sandbox()? {
                Some(sandbox) => reached_by(changed, config, &catalog, &bench, sandbox)?,
                None => catalog.mutants.into_iter().map(|it| it.id).collect(),
            });
        }
    }
    let (mutants, first) = (counted(reached.len(), "mutant"), causes[0]);
    let more = if causes.len() > 1 { " and more" } else { "" };
    observer.note(&format!(
        "since: changed tests may reach {mutants} ({first}{more})"
    ));
    selection.also = reached;
    Ok(())
}

/// The nearest folder with sources around a file of settings. Any test of them may have been dropped.
fn governed_by<'a>(file: &'a str, catalog: &Catalog) -> &'a Path {
    let sources = || catalog.sources.keys().map(|it| Path::new(&**it));
    let mut folders = Path::new(file).ancestors().skip(1);
    let nearest = folders.find(|folder| sources().any(|it| it.starts_with(folder)));
    nearest.unwrap_or(Path::new(""))
}

/// What the tests reach that `changed` can affect, or without it all the tests.
fn reached_by(
    changed: Option<&[String]>,
    config: &Config,
    catalog: &Catalog,
    bench: &Bench,
    mut sandbox: Sandbox,
) -> Result<Vec<MutantId>> {
    let (mut commands, root) = (bench.commands.clone(), &sandbox.root().to_owned());
    let all = project_files(root);
    match changed.and_then(|it| affected(root, it, &all)) {
        Some(files) if files.is_empty() => return Ok(Vec::new()),
        Some(files) => {
            let line = commands.line_for(&files, &all, root);
            commands.test = line.map_or(commands.test, |it| TestLine::parse(&it, root));
        }
        None => {}
    }
    let baseline = Baseline {
        build_time: Duration::ZERO,
        test_time: bench.usual,
        rehearsed: false,
        opened: catalog.sources.keys().cloned().collect(),
    };
    let context = Context {
        inquiry: &engine::Inquiry::default(),
        config,
        catalog,
        commands: &commands,
        mutants: &Vec::from_iter(&catalog.mutants),
        note: &|_| {},
        baseline: OnceLock::from(Some(baseline)),
        repeated: OnceLock::from(()),
    };
    let start = sandbox.checkpoint();
    let answers = match engine::is_reached(&context, &mut sandbox) {
        Ok(answers) => answers,
        Err(Refusal::Stop(error)) => return Err(error),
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
        bench.trial(&sandbox, &commands.test.line(), &[])?;
    }
    let opened = openings.opened();
    let mutants = catalog.mutants.iter().zip(answers);
    let reached = mutants.filter(|(it, answer)| answer.unwrap_or(opened.contains(&it.file)));
    Ok(reached.map(|it| it.0.id.clone()).collect())
}

/// The files of tests that `changed` can affect. `None` if that may be any, since nothing shows
/// which tests use a helper or a file of data.
fn affected<'a>(root: &Path, changed: &[String], all: &'a [String]) -> Option<Vec<&'a str>> {
    let read = |file: &str| std::fs::read(root.join(file)).unwrap_or_default();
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
        .map(|it| holds_tests(it, &read(it)).then_some(&**it))
        .collect()
}

fn holds_tests(file: &str, text: &[u8]) -> bool {
    static DECLARES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(describe|it|suite|test)\(").expect("valid"));
    match paths::of_file(Path::new(file)) {
        Some(Reason::Test) => !file.ends_with("conftest.py"),
        _ => crate::language::for_path(Path::new(file)).is_some() && DECLARES.is_match(text),
    }
}

/// Under Mocha, one `.only` turns off the tests of every other file.
fn silences_others(text: &[u8]) -> bool {
    static ONLY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\b(describe|context|it|specify|suite|test)\s*\.only\b").expect("valid")
    });
    ONLY.is_match(text)
}
