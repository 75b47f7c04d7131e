//! The mutants that have passed the tests that reach them, and wait for a run of the whole suite.
//!
//! Such a run nearly always passes, so mutants that no test meets together share one.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Company;
use crate::catalog::Mutant;

/// A larger group would more often fail, and then each of its mutants needs a run of its own.
const MAX_GROUP: usize = 32;

#[derive(Default)]
pub(in crate::engine) struct Postponed {
    /// Each mutant, with the numbers of what it can share with no other, such as its tests.
    waiting: BTreeMap<usize, Vec<usize>>,
    /// The mutants that were taken from there, each with whether its group passed.
    waited: HashMap<usize, bool>,
}

impl Postponed {
    pub fn add(&mut self, mutant: usize, claims: Vec<usize>) {
        self.waiting.insert(mutant, claims);
    }

    pub fn note_run(&mut self, group: Vec<usize>, has_passed: bool) {
        (self.waited).extend(group.into_iter().map(|it| (it, has_passed)));
    }

    /// How to judge the mutant now. `None` if it has survived in its group, which counts once.
    pub fn company(&mut self, mutant: usize) -> Option<Company<'static>> {
        match self.waited.get_mut(&mutant).map(std::mem::take) {
            Some(true) => None,
            Some(false) => Some(Company::Waited(&[])),
            None => Some(Company::Wanted),
        }
    }

    /// Takes out `first` and the mutants that can join it. Empty if it is not waiting.
    pub fn take_group(&mut self, first: usize, mutants: &[&Mutant]) -> Vec<usize> {
        let Some(claims) = self.waiting.remove(&first) else {
            return Vec::new();
        };
        let (mut group, mut taken) = (vec![first], HashSet::<_>::from_iter(claims));
        self.waiting.retain(|&mutant, claims| {
            let fits = group.len() < MAX_GROUP
                && !claims.iter().any(|it| taken.contains(it))
                && group
                    .iter()
                    .all(|&it| are_apart(mutants[it], mutants[mutant]));
            if fits {
                group.push(mutant);
                taken.extend(&*claims);
            }
            !fits
        });
        group
    }
}

fn are_apart(one: &Mutant, other: &Mutant) -> bool {
    one.file != other.file || one.end_byte < other.start_byte || other.end_byte < one.start_byte
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_mutant_is_in_one_group_and_shares_no_claim_or_byte_there(
            waiting in vec((0..20usize, btree_set(0..12usize, 1..3)), 1..30),
        ) {
            let mutant = |start: usize| serde_json::from_value::<Mutant>(json!({
                "id": "", "file": "", "language": "", "scope": "", "operator": "", "line": 1,
                "column": 1, "start_byte": start, "end_byte": start + 1, "original": "",
                "replacement": "",
            }));
            let mutants = Vec::from_iter(waiting.iter().map(|it| mutant(it.0).unwrap()));
            let (mutants, mut postponed) = (Vec::from_iter(&mutants), Postponed::default());
            for (index, (_, claims)) in waiting.iter().enumerate() {
                postponed.add(index, claims.iter().copied().collect());
            }
            let mut all = Vec::new();
            for first in 0..waiting.len() {
                let group = postponed.take_group(first, &mutants);
                for (at, one) in group.iter().map(|&it| &waiting[it]).enumerate() {
                    for other in group[..at].iter().map(|&it| &waiting[it]) {
                        prop_assert!(one.1.is_disjoint(&other.1) && one.0.abs_diff(other.0) > 1);
                    }
                }
                all.extend(group);
            }
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..waiting.len()));
        }
    }
}
