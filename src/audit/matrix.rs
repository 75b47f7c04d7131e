//! The kill matrix, and what follows from it alone: credit, redundancy and dominators.

use std::collections::{BTreeSet, HashMap};

use crate::catalog::Catalog;
use crate::error::Result;
use crate::report::{Judged, Report};
use crate::run::{self, Options};
use crate::suite::Cause;
use crate::workspace::{ListedTest, MatrixRequest, Workspace};

/// Judges `catalog` with every test on every mutant, after `repeat` runs of the unmutated tests.
pub(super) fn judge(
    workspace: &Workspace,
    catalog: &Catalog,
    request: &MatrixRequest,
    repeat: usize,
) -> Result<Report> {
    let mut config = workspace.config.clone();
    config.repeat = Some(repeat);
    let options = Options {
        matrix: Some(request),
        ..Options::default()
    };
    Ok(run::judge(
        &workspace.with_config(&config),
        catalog,
        options,
    )?)
}

/// Which tests kill which mutants. Both are given by their index in the lists that it was made
/// from.
pub(super) struct Matrix {
    /// For each mutant, the tests that fail on it, in order.
    pub killers: Vec<Vec<usize>>,
    pub credits: Vec<Credit>,
}

/// What one test did to the mutants.
#[derive(Clone, Default)]
pub(super) struct Credit {
    /// The mutants that it kills, in order.
    pub kills: Vec<usize>,
    pub by_assertion: usize,
    /// On how many mutants it could not be run to its end.
    pub unknown: usize,
}

impl Matrix {
    pub fn new(tests: &[ListedTest], mutants: &[Judged]) -> Self {
        let places: HashMap<_, _> = tests.iter().map(|it| &it.name).zip(0..).collect();
        let mut credits = vec![Credit::default(); tests.len()];
        let mut killers = vec![Vec::new(); mutants.len()];
        for (mutant, judged) in mutants.iter().enumerate() {
            let Some(row) = &judged.verdict.row else {
                continue;
            };
            // A mutant can give a test another name, or make a new one. Such a failure is credited
            // to no test.
            for (name, cause) in row.failures.iter().filter(|it| it.1 != Some(Cause::Load)) {
                let Some(&test) = places.get(name) else {
                    continue;
                };
                let credit: &mut Credit = &mut credits[test];
                if credit.kills.last() != Some(&mutant) {
                    credit.kills.push(mutant);
                    credit.by_assertion += usize::from(*cause == Some(Cause::Assertion));
                    killers[mutant].push(test);
                }
            }
            killers[mutant].sort_unstable();
            for &test in row.unknown.iter().filter_map(|it| places.get(it)) {
                credits[test].unknown += 1;
            }
        }
        Self { killers, credits }
    }

    pub fn unique_kills(&self, test: usize) -> usize {
        let kills = self.credits[test].kills.iter();
        kills.filter(|it| self.killers[**it].len() == 1).count()
    }

    /// Tests that kill something, and can all go together without the loss of a kill.
    ///
    /// The weakest go first, and of two equals the later.
    pub fn redundant(&self) -> BTreeSet<usize> {
        let mut order = Vec::from_iter((0..self.credits.len()).rev());
        order.sort_by_key(|&it| (self.credits[it].by_assertion, self.credits[it].kills.len()));
        let mut remaining = Vec::from_iter(self.killers.iter().map(Vec::len));
        let can_go = |test: &usize| {
            let kills = &self.credits[*test].kills;
            let is_covered = !kills.is_empty() && kills.iter().all(|it| remaining[*it] > 1);
            if is_covered {
                kills.iter().for_each(|it| remaining[*it] -= 1);
            }
            is_covered
        };
        order.into_iter().filter(can_go).collect()
    }

    /// A test that is not among the `redundant`, and kills all that `test` does.
    pub fn covering_test(&self, test: usize, redundant: &BTreeSet<usize>) -> Option<usize> {
        let kills = &self.credits[test].kills;
        let hardest = kills
            .iter()
            .map(|it| &self.killers[*it])
            .min_by_key(|it| it.len())?;
        let mut kept = hardest.iter().copied().filter(|it| !redundant.contains(it));
        kept.find(|it| is_subset(kills, &self.credits[*it].kills))
    }

    /// The killed mutants that no other subsumes, with one for each set of killers.
    ///
    /// One mutant subsumes another if every test that kills it kills the other too.
    pub fn dominators(&self) -> BTreeSet<usize> {
        let mut order = Vec::from_iter(0..self.killers.len());
        order.retain(|it| !self.killers[*it].is_empty());
        order.sort_by_key(|it| self.killers[*it].len());
        let mut by_first_killer = vec![Vec::<usize>::new(); self.credits.len()];
        for mutant in order {
            let killers = &self.killers[mutant];
            let mut rivals = killers.iter().flat_map(|it| &by_first_killer[*it]);
            if !rivals.any(|it| is_subset(&self.killers[*it], killers)) {
                by_first_killer[killers[0]].push(mutant);
            }
        }
        by_first_killer.into_iter().flatten().collect()
    }
}

fn is_subset(part: &[usize], sorted_whole: &[usize]) -> bool {
    part.iter().all(|it| sorted_whole.binary_search(it).is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TESTS: usize = 6;

    fn matrix(rows: Vec<BTreeSet<usize>>) -> Matrix {
        let mut credits = vec![Credit::default(); TESTS];
        for (mutant, row) in rows.iter().enumerate() {
            row.iter().for_each(|it| credits[*it].kills.push(mutant));
        }
        let killers = rows.into_iter().map(Vec::from_iter).collect();
        Matrix { killers, credits }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_kept_tests_and_the_dominators_are_enough_and_none_is_spare(
            rows in prop::collection::vec(prop::collection::btree_set(0..TESTS, 0..4), 0..12),
        ) {
            let matrix = matrix(rows);
            let (redundant, dominators) = (matrix.redundant(), matrix.dominators());
            let mut needed = BTreeSet::<&usize>::new();
            for (mutant, killers) in matrix.killers.iter().enumerate().filter(|it| !it.1.is_empty()) {
                let kept = Vec::from_iter(killers.iter().filter(|it| !redundant.contains(it)));
                prop_assert!(!kept.is_empty());
                needed.extend(kept.first().filter(|_| kept.len() == 1).copied());
                let above = dominators.iter().filter(|it| is_subset(&matrix.killers[**it], killers));
                let above = Vec::from_iter(above);
                prop_assert!(!above.is_empty());
                prop_assert!(!dominators.contains(&mutant) || above == [&mutant]);
            }
            for (test, credit) in matrix.credits.iter().enumerate() {
                prop_assert!(credit.kills.is_empty() || redundant.contains(&test) != needed.contains(&test));
            }
        }
    }
}
