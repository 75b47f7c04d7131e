//! The kills that are lost when assertions are weakened, measured for all of them in one run.
//!
//! A weakened assertion tries its strong form first, and leaves a mark where only the weak form
//! holds. A mutant that survives with one assertion's mark alone would survive the weakening of
//! just that assertion. One that survives with several marks is lost only if they all go.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Auditor;
use super::source::{Assertion, TestFile};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::report::Judged;
use crate::suite::Cause;
use crate::verdict::Status;
use crate::workspace::MatrixRequest;

/// An assertion that a test expects to fail is left as it is, and that may bring another to light.
const ATTEMPTS: usize = 3;

/// Assertions go by their places in the list that was given.
pub(super) struct Losses {
    /// For each assertion that was weakened, the kills that rest on it.
    pub of: BTreeMap<usize, Loss>,
    /// How many kills are lost with all of them weakened.
    pub total: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Loss {
    pub alone: usize,
    pub shared: usize,
}

/// `chosen` is in order of file. `catalog` is that of `mutants`.
pub(super) fn measure(
    auditor: &Auditor,
    mut catalog: Catalog,
    mutants: &[Judged],
    mut chosen: Vec<(&TestFile, &Assertion, usize)>,
) -> Result<Losses> {
    let at_risk = mutants.iter().filter(|it| rests_on_assertions(it));
    let at_risk: HashSet<_> = at_risk.map(|it| &it.mutant.id).collect();
    catalog.mutants.retain(|it| at_risk.contains(&it.id));
    catalog.mutants.retain(|_| !chosen.is_empty());
    for _ in 0..ATTEMPTS {
        let rewrite = |group: &[(&TestFile, &Assertion, usize)]| {
            let numbered = Vec::from_iter(group.iter().map(|it| (it.1, it.2)));
            (group[0].0.path.clone(), group[0].0.weakened(&numbered))
        };
        // Out of their order, tests could leave marks that the mutant did not cause.
        let request = MatrixRequest {
            tests: auditor.tests.clone(),
            rewritten: chosen
                .chunk_by(|a, b| a.0.path == b.0.path)
                .map(rewrite)
                .collect(),
            ..MatrixRequest::default()
        };
        let outcome = auditor.judge(&catalog, &request, 1);
        let failing = request
            .marks_on_original
            .into_inner()
            .expect("no worker panicked");
        if failing.is_empty() {
            return Ok(count(chosen.iter().map(|it| it.2), outcome?.mutants()));
        }
        chosen.retain(|it| !failing.contains(&it.2));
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

fn count(weakened: impl Iterator<Item = usize>, mutants: &[Judged]) -> Losses {
    let mut of: BTreeMap<_, _> = weakened.map(|it| (it, Loss::default())).collect();
    let lost = Vec::from_iter(mutants.iter().filter(|it| it.verdict.status.is_missed()));
    for row in lost.iter().filter_map(|it| it.verdict.row.as_ref()) {
        let marks: &BTreeSet<_> = &row.marks;
        for mark in marks {
            match (of.get_mut(mark), marks.len()) {
                (Some(loss), 1) => loss.alone += 1,
                (Some(loss), _) => loss.shared += 1,
                (None, _) => {}
            }
        }
    }
    let total = lost.len();
    Losses { of, total }
}
