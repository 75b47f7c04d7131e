//! Telling the mutants that do not compile from those whose region did not.
//!
//! Suspects are written into the original as they are, many at once, each in a statement of its
//! own. One is invalid only if an error then lies in its statement.

use std::collections::BTreeMap;

use super::super::harness::Harness;
use super::Compilation;
use super::diagnostics::errors;
use super::unit::Unit;
use crate::error::Result;
use crate::verdict::{Status, Verdict};

/// Takes every suspect off the plans. Gives the verdicts of those that are invalid.
pub(super) fn confirm(
    harness: &mut Harness,
    units: &mut [Unit],
    steps: &[String],
) -> Result<BTreeMap<usize, Verdict>> {
    let mut verdicts = BTreeMap::new();
    // For a last one, this is no cheaper than the build that it would get anyway.
    while units.iter().map(|it| it.plan.suspects.len()).sum::<usize>() > 1 {
        let batches: Vec<_> = units.iter().map(batch).collect();
        for (unit, batch) in units.iter().zip(&batches).filter(|it| !it.1.is_empty()) {
            harness
                .sandbox
                .write_to_build(&*unit.file, &unit.plan.verbatim(batch, &unit.alias))?;
        }
        let before = verdicts.len();
        let failure = Compilation::first_failure(harness, steps)?;
        harness.sandbox.reset()?;
        if let Some(failure) = failure {
            for (unit, batch) in units.iter().zip(&batches) {
                verdicts.extend(invalid_in(harness, unit, batch, &failure));
            }
        }
        // A failure may have hidden the errors of the others, so they are tried again.
        let is_exhausted = verdicts.len() == before;
        for (unit, batch) in units.iter_mut().zip(&batches) {
            let is_done =
                |it: &usize| verdicts.contains_key(it) || is_exhausted && batch.contains(it);
            unit.plan.suspects.retain(|mutant, _| !is_done(mutant));
        }
    }
    Ok(verdicts)
}

/// As many suspects as affect no common line, in order.
fn batch(unit: &Unit) -> Vec<usize> {
    let suspects = unit.plan.suspects.iter();
    let mut spans: Vec<_> = suspects
        .filter_map(|(&mutant, it)| Some((unit.plan.lines_of(it.affected.as_ref()?), mutant)))
        .collect();
    spans.sort_by_key(|(lines, _)| *lines.end());
    let mut taken = 0;
    spans.retain(|(lines, _)| {
        let is_free = *lines.start() > taken;
        taken = if is_free { *lines.end() } else { taken };
        is_free
    });
    spans.into_iter().map(|(_, mutant)| mutant).collect()
}

fn invalid_in(
    harness: &Harness,
    unit: &Unit,
    batch: &[usize],
    failure: &Compilation,
) -> Vec<(usize, Verdict)> {
    let mut found = Vec::new();
    // A value that fails in one statement may come from a suspect in any other.
    let errors = errors(&failure.run.output).into_iter();
    for error in errors.filter(|it| !it.is_of_a_value) {
        let culprit = error
            .trail
            .iter()
            .filter(|it| it.file == unit.alias)
            .find_map(|place| {
                let lines = |it: &usize| unit.plan.lines_of(&unit.plan.suspects[it].statement);
                batch.iter().find(|it| lines(it).contains(&place.line))
            });
        if let Some(&mutant) = culprit {
            let message = error.message.replace(&unit.alias, &unit.file);
            let verdict = Verdict::because(Status::Invalid, format!("`{}` fails", failure.line));
            found.push((
                mutant,
                verdict.with_output(harness.sandbox.for_display(&message)),
            ));
        }
    }
    // Of several errors the first says most, and the last entry is the one that is kept.
    found.reverse();
    found
}
