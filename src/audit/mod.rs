//! What each test and each assertion contributes.

mod assertions;
mod emptied;
mod findings;
mod matrix;
mod novelty;
mod places;
mod weakened;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{self, Catalog, Mutant, Revision, Selection};
use crate::error::{Error, ErrorKind, Result};
use crate::files::own_folder;
use crate::report::{Judged, Report, Summary};
use crate::suite::Distrust;
use crate::workspace::{ListedTest, MatrixRequest, TestList, Workspace};
use emptied::Bodies;
pub(crate) use findings::{Assertion, Audit, Rating, Score, Test};
use matrix::Matrix;
use places::Places;

/// How often the unmutated tests run, unless the user says.
const REPEATS: usize = 5;

/// What to audit.
pub(crate) struct Request<'a> {
    pub workspace: &'a Workspace<'a>,
    /// Its `since` chooses tests, not mutants: a new test may well be one of old code.
    pub selection: &'a Selection,
    pub weakens: bool,
}

pub(crate) fn audit(request: Request) -> Result<Audit> {
    let workspace = request.workspace;
    let Workspace {
        root,
        config,
        observer,
        ..
    } = *workspace;
    let warn = |message: &str| observer.note(&format!("warning: {message}"));
    let mut selection = request.selection.clone();
    let since = selection.since.take();
    let revision = since.map(|it| Revision::find(root, &it)).transpose()?;
    let mut catalog = catalog::build(root, config, &selection)?;
    catalog.warnings.iter().for_each(|it| warn(it));
    let bodies = Bodies::add_to(&mut catalog, root, config, &selection)?;

    if bodies.added() > 0 {
        let note = format!(
            "mutants added to empty each function, in no score: {}",
            bodies.added()
        );
        observer.note(&note);
    }

    let whole = MatrixRequest::default();
    let report = matrix::judge(
        workspace,
        &catalog,
        &whole,
        config.repeat.unwrap_or(REPEATS),
    )?;
    let mut mutants = report.into_mutants();
    let hidden = held_out_lines(root, &catalog);
    let is_shown = |it: &Mutant| !hidden.contains(&(it.file.clone(), it.line));
    let emptied = bodies.unnoticed(&mut mutants, is_shown);
    let summary = Summary::of(&mutants);
    if summary.counted() == 0 {
        return Err(Error::cannot_judge(
            "no mutant counts towards a score, so no test can be credited",
            "see what `mutgrade run` makes of them",
        ));
    }

    let listed = whole.tests.tests();
    let matrix = Matrix::new(&listed, &mutants);
    let places = Places::find(root, &catalog, &listed, &warn);
    let mut tests = rate(&whole.tests, &listed, &matrix, &places);
    if let Some(revision) = &revision {
        let novelty = novelty::new_tests(revision, &listed, &places);
        for (test, is_new) in tests.iter_mut().zip(novelty) {
            test.new = Some(is_new);
        }
    }
    let mut assertions = assertions::list(&places, &tests);
    let measure = || weakened::measure(workspace, &whole.tests, catalog, &mutants, &mut assertions);
    let lost = match request.weakens.then(measure).transpose() {
        Err(error) if error.kind() != ErrorKind::Interrupted => {
            let cause = error.message();
            warn(&format!("weakened assertions were not measured: {cause}"));
            None
        }
        lost => lost?,
    };
    drop_groups(&mut tests);

    let dominators = matrix.dominators();
    // The mutants that only fail to load count as one dominator, unless any other kill subsumes
    // them.
    let hard = dominators.len().max(summary.detected().min(1));
    let missed = summary.counted() - summary.detected();
    let rows = mutants.into_iter().zip(matrix.killers).enumerate();
    let rows = rows.filter(|(_, (it, _))| is_shown(&it.mutant));
    let rows = rows.map(|(at, (it, killers))| row(it, &killers, &listed, dominators.contains(&at)));
    Ok(Audit {
        schema: findings::SCHEMA,
        dominators: Score::new(hard, hard + missed),
        weakened: lost.map(|it| Score::new(summary.detected() - it, summary.counted())),
        summary,
        tests,
        emptied,
        assertions: assertions.listed,
        mutants: rows.collect(),
    })
}

/// The lines that the settings hold out, or that the last run did, which may have had the key.
fn held_out_lines(root: &Path, catalog: &Catalog) -> HashSet<(Arc<str>, usize)> {
    let last = Report::read(&root.join(own_folder::REPORT)).ok();
    let judged = last.iter().flat_map(Report::mutants);
    let known = HashSet::<_>::from_iter(judged.filter(|it| !it.is_shown()).map(|it| &it.mutant.id));
    let all = catalog.mutants.iter();
    let held = all.filter(|it| catalog.is_held_out(it) || known.contains(&it.id));
    held.map(|it| (it.file.clone(), it.line)).collect()
}

/// Says what each of the `listed` tests is worth.
fn rate(tests: &TestList, listed: &[ListedTest], matrix: &Matrix, places: &Places) -> Vec<Test> {
    let (redundant, distrusted) = (matrix.redundant(), tests.distrusted());
    let rate = |(at, test): (usize, &ListedTest)| {
        let (credit, is_redundant) = (&matrix.credits[at], redundant.contains(&at));
        let (file, line) = places.of(at).unzip();
        let covering_test = is_redundant.then(|| matrix.covering_test(at, &redundant));
        Test {
            name: test.name.clone(),
            file: file.or(places::file_of(test)).map(str::to_owned),
            line: line.or(test.line),
            status: match distrusted.get(&*test.name) {
                Some(Distrust::Flaky) => Rating::Flaky,
                Some(Distrust::ReadsSource) => Rating::ReadsSource,
                Some(_) => Rating::Failing,
                None if is_redundant => Rating::Redundant,
                None if !credit.kills.is_empty() => Rating::Needed,
                None if test.is_skipped => Rating::Skipped,
                None => Rating::KillsNothing,
            },
            kills: credit.kills.len(),
            unique_kills: matrix.unique_kills(at),
            assertion_kills: credit.by_assertion,
            unknown: credit.unknown,
            covered_by: covering_test.flatten().map(|it| listed[it].name.clone()),
            new: None,
        }
    };
    listed.iter().enumerate().map(rate).collect()
}

/// Leaves out each test that only holds subtests, since it is a group by another name.
fn drop_groups(tests: &mut Vec<Test>) {
    let groups = tests.iter().filter_map(|it| it.name.group());
    let groups = HashSet::<_>::from_iter(groups.map(str::to_owned));
    tests.retain(|it| it.status != Rating::KillsNothing || !groups.contains(&*it.name));
}

fn row(judged: Judged, killers: &[usize], tests: &[ListedTest], dominator: bool) -> findings::Row {
    let Judged {
        mutant, verdict, ..
    } = judged;
    findings::Row {
        id: mutant.id,
        file: mutant.file,
        line: mutant.line,
        operator: mutant.operator,
        status: verdict.status,
        cause: verdict.cause,
        engine: verdict.engine,
        killed_by: killers.iter().map(|it| tests[*it].name.clone()).collect(),
        unknown: verdict.row.map(|it| it.unknown).unwrap_or_default(),
        dominator,
    }
}
