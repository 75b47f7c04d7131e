//! The kills that are lost when assertions are weakened, measured for all of them in one run.
//!
//! A weakened assertion tries its strong form first, and leaves a mark where only the weak form
//! holds. A mutant that survives with one assertion's mark alone would survive the weakening of
//! just that assertion. One that survives with several marks is lost only if they all go.

mod rewrite;

use std::collections::HashSet;
use std::sync::Arc;

use super::assertions::Assertions;
use super::matrix;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::report::Judged;
use crate::suite::Cause;
use crate::verdict::Status;
use crate::workspace::{MatrixRequest, TestList, Workspace};

/// An assertion that fails on the unmutated code, as a test may expect it to, cannot be weakened.
/// Leaving it out may uncover another such assertion, so the run is tried this often.
const ATTEMPTS: usize = 3;

/// Fills in the kills that rest on each strong assertion, and gives how many are lost with all of
/// them weakened. `catalog` is that of `mutants`.
pub(super) fn measure(
    workspace: &Workspace,
    tests: &Arc<TestList>,
    mut catalog: Catalog,
    mutants: &[Judged],
    Assertions { listed, strong }: &mut Assertions,
) -> Result<usize> {
    // An edit in a mutated file would move its mutants.
    strong.retain(|it| !catalog.sources.contains_key(&*it.0.path));
    (workspace.observer).note(&format!("assertions to weaken: {}", strong.len()));
    let at_risk = mutants.iter().filter(|it| rests_on_assertions(it));
    let at_risk: HashSet<_> = at_risk.map(|it| &it.mutant.id).collect();
    catalog
        .mutants
        .retain(|it| at_risk.contains(&it.id) && !strong.is_empty());
    for _ in 0..ATTEMPTS {
        let rewritten = strong.chunk_by(|a, b| a.0.path == b.0.path).map(|chosen| {
            let (file, marked) = (chosen[0].0, chosen.iter().map(|it| (it.1, it.2)));
            (file.path.clone(), rewrite::weakened(file, marked))
        });
        // Out of their order, tests could leave marks that the mutant did not cause.
        let request = MatrixRequest {
            tests: tests.clone(),
            rewritten: rewritten.collect(),
            ..MatrixRequest::default()
        };
        let report = matrix::judge(workspace, &catalog, &request, 1);
        let failing = request.marks_on_original.into_inner();
        let failing = failing.expect("no worker panicked");
        if !failing.is_empty() {
            strong.retain(|it| !failing.contains(&it.2));
            continue;
        }
        let mut lost = report?.into_mutants();
        lost.retain(|it| it.verdict.status.is_missed());
        for &(.., mark) in &*strong {
            (listed[mark].lost_kills, listed[mark].shared_kills) = (Some(0), Some(0));
        }
        for row in lost.iter().filter_map(|it| it.verdict.row.as_ref()) {
            for &mark in &row.marks {
                let count = listed.get_mut(mark).and_then(|it| match row.marks.len() {
                    1 => it.lost_kills.as_mut(),
                    _ => it.shared_kills.as_mut(),
                });
                count.into_iter().for_each(|it| *it += 1);
            }
        }
        return Ok(lost.len());
    }
    Err(Error::cannot_judge(
        "some of them fail with nothing mutated",
        "",
    ))
}

/// A weaker assertion cannot take away a crash, an exception or a hang.
fn rests_on_assertions(judged: &Judged) -> bool {
    let can_be_assertion = |cause| matches!(cause, Some(Cause::Assertion | Cause::Exit));
    let verdict = &judged.verdict;
    let mut failures = verdict.row.iter().flat_map(|it| &it.failures);
    // C's `assert` ends the process.
    let is_compiled = judged.mutant.is_compiled();
    verdict.status == Status::Killed
        && verdict.cause != Some(Cause::Load)
        && (is_compiled || failures.all(|it| can_be_assertion(it.1)))
}
