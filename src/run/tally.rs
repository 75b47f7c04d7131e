//! What each of several suites has made of a mutant. One kill settles it, but it is missed only
//! once every suite that loads its file has missed it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::verdict::{Status, Verdict};

/// For each mutant, the suites that load its file, with the verdict of each that has missed it.
pub(super) struct Tally(Mutex<Vec<BTreeMap<usize, Option<Verdict>>>>);

impl Tally {
    /// `shares` has the mutants of each suite.
    pub fn new(mutants: usize, shares: &[Vec<usize>]) -> Self {
        let mut all = vec![BTreeMap::new(); mutants];
        for (suite, share) in shares.iter().enumerate() {
            for &mutant in share {
                all[mutant].insert(suite, None);
            }
        }
        Self(Mutex::new(all))
    }

    /// Takes one suite's verdict, and gives the mutant's own if that is now known.
    pub fn count(&self, mutant: usize, suite: usize, verdict: Verdict) -> Option<Verdict> {
        if !verdict.status.is_missed() {
            return Some(verdict);
        }
        let suites = &mut self.0.lock().expect("no worker panicked")[mutant];
        suites.insert(suite, Some(verdict));
        let all: Vec<_> = suites.values().map(Option::as_ref).collect::<Option<_>>()?;
        let most_telling = |it: &&Verdict| (it.status == Status::Survived, it.reason.is_some());
        all.into_iter().max_by_key(most_telling).cloned()
    }

    /// Takes back all that `suite` has missed.
    pub fn forget(&self, suite: usize) {
        for suites in self.0.lock().expect("no worker panicked").iter_mut() {
            suites.entry(suite).and_modify(|it| *it = None);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        /// `None` stands for a suite whose engine declines.
        #[test]
        fn a_mutant_is_missed_only_if_every_suite_missed_it(
            answers in prop::collection::vec(
                select(&[None, Some(Status::Killed), Some(Status::Survived), Some(Status::NoCoverage)]),
                1..5,
            ),
        ) {
            let tally = Tally::new(1, &vec![vec![0]; answers.len()]);
            let mut suites = answers.iter().enumerate();
            let found = suites.find_map(|(suite, it)| tally.count(0, suite, Verdict::new((*it)?)));
            let strongest = [Some(Status::Killed), None, Some(Status::Survived), Some(Status::NoCoverage)];
            let expected = strongest.into_iter().find(|it| answers.contains(it)).flatten();
            prop_assert_eq!(found.map(|it| it.status), expected);
        }
    }
}
