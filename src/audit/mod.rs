//! What each test and each assertion contributes.

mod assertions;
mod emptied;
mod findings;
mod matrix;
mod novelty;
mod places;
mod source;
mod weakened;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{self, Catalog, Mutant, Revision, Selection};
use crate::error::{Error, ErrorKind, Result};
use crate::files::own_folder;
use crate::report::{Judged, Report, Summary};
use crate::run::{self, Options};
use crate::suite::Distrust;
use crate::workspace::{ListedTest, MatrixRequest, TestList, Workspace};
use emptied::Bodies;
pub(crate) use findings::{Assertion, Audit, Score, Standing, Test};
use matrix::Matrix;
use places::Places;
use source::INSIDE;

/// How often the unmutated tests run, unless the user says.
const REPEATS: usize = 5;

/// What to audit.
pub(crate) struct Request<'a> {
    pub workspace: &'a Workspace<'a>,
    /// Its `since` chooses tests, not mutants: a new test may well be one of old code.
    pub selection: &'a Selection,
    pub weakens: bool,
}

/// A request, and what its runs have learned of the tests.
struct Auditor<'a> {
    request: Request<'a>,
    tests: Arc<TestList>,
}

pub(crate) fn audit(request: Request) -> Result<Audit> {
    let Workspace { root, config, .. } = *request.workspace;
    let mut selection = request.selection.clone();
    let since = selection.since.take();
    let revision = since.map(|it| Revision::find(root, &it)).transpose()?;
    let mut catalog = catalog::build(root, config, &selection)?;
    let tests = Arc::default();
    let auditor = Auditor { request, tests };
    catalog.warnings.iter().for_each(|it| auditor.warn(it));
    let bodies = Bodies::add_to(&mut catalog, root, config, &selection)?;

    if bodies.added() > 0 {
        let note = format!(
            "mutants added to empty each function, in no score: {}",
            bodies.added()
        );
        auditor.request.workspace.observer.note(&note);
    }

    let request = MatrixRequest {
        tests: auditor.tests.clone(),
        ..MatrixRequest::default()
    };
    let report = auditor.judge(&catalog, &request, config.repeat.unwrap_or(REPEATS))?;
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

    let listed = auditor.tests.tests();
    let matrix = Matrix::new(&listed, &mutants);
    let places = Places::find(root, &catalog, &listed, &|it| auditor.warn(it));
    let mut tests = auditor.rate(&listed, &matrix, &places);
    if let Some(revision) = &revision {
        let novelty = novelty::new_tests(revision, &listed, &places);
        tests
            .iter_mut()
            .zip(novelty)
            .for_each(|(test, is_new)| test.new = Some(is_new));
    }
    let mut assertions = assertions::survey(&places, &tests);
    let lost = auditor.weaken(catalog, &mutants, &mut assertions)?;
    drop_groups(&mut tests);

    let dominators = matrix.dominators();
    // Mutants that only fail to load are as one, and any other kill subsumes them.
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

impl Auditor<'_> {
    fn warn(&self, message: &str) {
        self.request
            .workspace
            .observer
            .note(&format!("warning: {message}"));
    }

    fn judge(&self, catalog: &Catalog, matrix: &MatrixRequest, repeat: usize) -> Result<Report> {
        let mut config = self.request.workspace.config.clone();
        config.repeat = Some(repeat);
        let options = Options {
            matrix: Some(matrix),
            ..Options::default()
        };
        Ok(run::judge(
            &self.request.workspace.with_config(&config),
            catalog,
            options,
        )?)
    }

    fn rate(&self, listed: &[ListedTest], matrix: &Matrix, places: &Places) -> Vec<Test> {
        let (redundant, distrusted) = (matrix.redundant(), self.tests.distrusted());
        let rate = |(at, test): (usize, &ListedTest)| {
            let (credit, is_redundant) = (&matrix.credits[at], redundant.contains(&at));
            let place = places
                .of(at)
                .map(|(file, test)| (&places.files[file], test));
            let stand_in = is_redundant.then(|| matrix.stand_in(at, &redundant));
            Test {
                name: test.name.clone(),
                file: place
                    .map(|it| &*it.0.path)
                    .or(places::file_of(test))
                    .map(str::to_owned),
                line: place
                    .map(|(file, it)| file.line_of(file.outline.tests[it].span.start))
                    .or(test.line),
                status: match distrusted.get(&*test.name) {
                    Some(Distrust::Flaky) => Standing::Flaky,
                    Some(Distrust::ReadsSource) => Standing::ReadsSource,
                    None if is_redundant => Standing::Redundant,
                    None if !credit.kills.is_empty() => Standing::Needed,
                    None if test.is_skipped => Standing::Skipped,
                    None => Standing::KillsNothing,
                },
                kills: credit.kills.len(),
                unique_kills: matrix.unique_kills(at),
                assertion_kills: credit.by_assertion,
                unknown: credit.unknown,
                covered_by: stand_in.flatten().map(|it| listed[it].name.clone()),
                new: None,
            }
        };
        listed.iter().enumerate().map(rate).collect()
    }

    /// Fills in what each assertion loses. Gives the kills lost in all, if that was measured.
    fn weaken(
        &self,
        catalog: Catalog,
        mutants: &[Judged],
        assertions: &mut assertions::Assertions,
    ) -> Result<Option<usize>> {
        let mut chosen = std::mem::take(&mut assertions.strong);
        // An edit in a mutated file would move its mutants.
        chosen.retain(|it| !catalog.sources.contains_key(&*it.0.path));
        if !self.request.weakens {
            return Ok(None);
        }
        let note = format!("assertions to weaken: {}", chosen.len());
        self.request.workspace.observer.note(&note);
        let losses = match weakened::measure(self, catalog, mutants, chosen) {
            Ok(losses) => losses,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                self.warn(&format!(
                    "weakened assertions were not measured: {}",
                    error.message()
                ));
                return Ok(None);
            }
        };
        for (at, loss) in losses.of {
            let assertion = &mut assertions.listed[at];
            (assertion.lost_kills, assertion.shared_kills) = (Some(loss.alone), Some(loss.shared));
        }
        Ok(Some(losses.total))
    }
}

/// A test that only holds subtests is a suite by another name.
fn drop_groups(tests: &mut Vec<Test>) {
    let parents = tests
        .iter()
        .filter_map(|it| Some(it.name.rsplit_once(INSIDE)?.0.to_owned()));
    let parents: HashSet<_> = parents.collect();
    tests.retain(|it| it.status != Standing::KillsNothing || !parents.contains(&*it.name));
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
