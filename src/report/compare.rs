//! What became of the kills between two reports.

use std::collections::HashMap;

use serde::Serialize;

use crate::catalog::Mutant;
use crate::report::{Judged, Report, Summary};
use crate::verdict::Status;

/// Reports A and B, matched by the mutants' IDs or, where code has moved, by their shapes.
#[derive(Serialize)]
pub(crate) struct Comparison<'a> {
    schema: &'static str,
    pub a: Side<'a>,
    pub b: Side<'a>,
    /// Detected in B, and in A missed or without a verdict.
    pub gained: Vec<Change<'a>>,
    /// Detected in A, and in B missed or without a verdict.
    pub lost: Vec<Change<'a>>,
    /// In both, and in the score of just one, such as a survivor that is now ignored.
    pub recounted: Vec<Change<'a>>,
    pub only_in_a: Vec<Change<'a>>,
    pub only_in_b: Vec<Change<'a>>,
    /// The score rose, and would not have if the mutants that left it had stayed.
    pub rose_by_shrinking: bool,
}

#[derive(Serialize)]
pub(crate) struct Side<'a> {
    pub operators: &'a str,
    pub summary: &'a Summary,
    /// Of the mutants that are in both scores.
    pub shared: Summary,
}

#[derive(Serialize)]
pub(crate) struct Change<'a> {
    /// Absent if either report holds it out.
    #[serde(flatten)]
    pub mutant: Option<&'a Mutant>,
    /// Its status in each report that has it.
    pub a: Option<Status>,
    pub b: Option<Status>,
}

fn counts(judged: &Judged) -> bool {
    judged.verdict.status.is_detected() || judged.verdict.status.is_missed()
}

fn by_id(report: &Report) -> HashMap<&str, &Judged> {
    report
        .mutants()
        .iter()
        .map(|it| (&*it.mutant.id.0, it))
        .collect()
}

impl<'a> Comparison<'a> {
    pub fn new(a: &'a Report, b: &'a Report) -> Self {
        let (mut in_a, mut in_b) = (by_id(a), by_id(b));
        for (then, now) in super::moves::between(a, b) {
            in_a.insert(&now.mutant.id.0, then);
            in_b.insert(&then.mutant.id.0, now);
        }
        let counts_in = |others: &HashMap<&str, &Judged>, it: &Judged| {
            others.get(&*it.mutant.id.0).is_some_and(|it| counts(it))
        };
        let side = |report: &'a Report, others| Side {
            operators: &report.operators,
            summary: report.summary(),
            shared: Summary::of(
                report
                    .mutants()
                    .iter()
                    .filter(|it| counts(it) && counts_in(others, it)),
            ),
        };
        let change = |judged: &'a Judged| {
            let status = |side: &HashMap<&str, &Judged>| {
                Some(side.get(&*judged.mutant.id.0)?.verdict.status)
            };
            let is_shown = |side: &HashMap<&str, &Judged>| {
                side.get(&*judged.mutant.id.0)
                    .is_none_or(|it| it.is_shown())
            };
            Change {
                mutant: (is_shown(&in_a) && is_shown(&in_b)).then_some(&judged.mutant),
                a: status(&in_a),
                b: status(&in_b),
            }
        };
        let left = a.mutants().iter().filter(|it| !counts_in(&in_b, it));
        let unshrunk = Summary::of(b.mutants().iter().chain(left)).score();
        let (before, after) = (a.summary().score(), b.summary().score());
        let mut all = Self {
            schema: "mutgrade-compare/1",
            a: side(a, &in_b),
            b: side(b, &in_a),
            gained: Vec::new(),
            lost: Vec::new(),
            recounted: Vec::new(),
            only_in_a: a
                .mutants()
                .iter()
                .map(change)
                .filter(|it| it.b.is_none())
                .collect(),
            only_in_b: Vec::new(),
            rose_by_shrinking: before.is_some() && after > before && unshrunk <= before,
        };
        // Only a mutant that the tests miss is proved equivalent.
        let is_at_large =
            |it: Status| it.is_missed() || it.fails_gate() || it == Status::Equivalent;
        for judged in b.mutants() {
            let (change, now) = (change(judged), judged.verdict.status);
            let list = match change.a {
                None => &mut all.only_in_b,
                Some(was) if was.is_detected() && is_at_large(now) => &mut all.lost,
                Some(was) if now.is_detected() && is_at_large(was) => &mut all.gained,
                Some(_) if counts(judged) != counts_in(&in_a, judged) => &mut all.recounted,
                Some(_) => continue,
            };
            list.push(change);
        }
        all
    }
}
