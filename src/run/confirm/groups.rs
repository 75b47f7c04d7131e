//! Which missed mutants go on disk together, and in which order.

use std::collections::HashMap;
use std::ops::Range;

/// Survivors can hide or set off each other, and a larger group would more often fail for that.
const MAX_SURVIVORS: usize = 32;

/// A missed mutant that has yet to be confirmed.
#[derive(Clone, Debug)]
pub(super) struct Candidate<'a> {
    /// Its index among the run's mutants.
    pub mutant: usize,
    pub file: &'a str,
    pub bytes: Range<usize>,
    /// The first byte of its function.
    pub function: usize,
    pub reach: Reached<'a>,
    /// From 0 to 2: how surprising it is that the tests missed it.
    pub doubt: f64,
}

/// The tests that run a mutant, according to the engine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reached<'a> {
    Never,
    By(&'a [usize]),
    ByAny,
}

/// The candidates that no group has taken yet.
pub(super) struct Groups<'a> {
    unreached: Vec<Candidate<'a>>,
    survivors: Vec<Candidate<'a>>,
}

impl<'a> Groups<'a> {
    pub fn new(candidates: Vec<Candidate<'a>>) -> Self {
        let (mut unreached, mut survivors): (Vec<_>, Vec<_>) =
            (candidates.into_iter()).partition(|it| it.reach == Reached::Never);
        // Taking the one that ends first leaves room for the most others.
        unreached.sort_by_key(|it| (it.file, it.bytes.end, it.mutant));
        survivors.sort_by(|a, b| b.doubt.total_cmp(&a.doubt));
        // Every function has its turn before any has a second, and among those so has every file.
        let by_function = in_turns(survivors, |it| (it.file, it.function));
        let mut survivors = in_turns(by_function, |(turn, it)| (*turn, it.file));
        survivors.sort_by_key(|(in_file, (in_function, _))| (*in_function, *in_file));
        Self {
            unreached,
            survivors: survivors.into_iter().map(|(_, (_, it))| it).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.unreached.is_empty() && self.survivors.is_empty()
    }

    /// Takes survivors that no test of a file runs together, and the unreached mutants that fit
    /// beside them. No two of the group overlap.
    pub fn take(&mut self) -> Group {
        let mut taken = HashMap::<_, Vec<Candidate>>::new();
        let mut survivors = Vec::new();
        self.survivors.retain(|candidate| {
            let others = taken.entry(candidate.file).or_default();
            let fits = survivors.len() < MAX_SURVIVORS
                && others.iter().all(|it| it.is_apart_from(candidate));
            if fits {
                survivors.push(candidate.mutant);
                others.push(candidate.clone());
            }
            !fits
        });
        let (mut unreached, mut last) = (Vec::new(), None);
        self.unreached.retain(|candidate| {
            // A survivor may lead the tests into the unreached code of its own function.
            let fits = (taken.get(candidate.file).into_iter().flatten())
                .all(|it| it.function != candidate.function && !it.touches(candidate))
                && last.is_none_or(|it| it < (candidate.file, candidate.bytes.start));
            if fits {
                unreached.push(candidate.mutant);
                last = Some((candidate.file, candidate.bytes.end));
            }
            !fits
        });
        Group {
            unreached,
            survivors,
        }
    }
}

impl Candidate<'_> {
    fn touches(&self, other: &Self) -> bool {
        self.bytes.start <= other.bytes.end && other.bytes.start <= self.bytes.end
    }

    fn is_apart_from(&self, other: &Self) -> bool {
        let (Reached::By(ours), Reached::By(theirs)) = (self.reach, other.reach) else {
            return false;
        };
        let is_shared = |test| theirs.binary_search(test).is_ok();
        self.function != other.function && !self.touches(other) && !ours.iter().any(is_shared)
    }
}

/// Each item with the number of earlier ones that have its key.
fn in_turns<T, K: std::hash::Hash + Eq>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<(usize, T)> {
    let mut seen = HashMap::<K, usize>::new();
    let turn = |item| {
        let count = seen.entry(key(&item)).or_default();
        *count += 1;
        (*count - 1, item)
    };
    items.into_iter().map(turn).collect()
}

/// Mutants for one run of the tests.
#[derive(Debug, Default)]
pub(super) struct Group {
    unreached: Vec<usize>,
    survivors: Vec<usize>,
}

impl Group {
    pub fn mutants(&self) -> Vec<usize> {
        [&self.unreached[..], &self.survivors].concat()
    }

    /// Parts the survivors from the unreached mutants or, with only one kind, halves them.
    pub fn split(mut self) -> [Self; 2] {
        let mut other = Self::default();
        match (self.unreached.len(), self.survivors.len()) {
            (0, count) => other.survivors = self.survivors.split_off(count / 2),
            (count, 0) => other.unreached = self.unreached.split_off(count / 2),
            _ => other.survivors = std::mem::take(&mut self.survivors),
        }
        [self, other]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    const FILES: [&str; 3] = ["a.py", "b.py", "c.py"];
    const REACHES: [Reached; 5] = [
        Reached::Never,
        Reached::ByAny,
        Reached::By(&[0]),
        Reached::By(&[1]),
        Reached::By(&[1, 2]),
    ];

    fn candidate(
        mutant: usize,
        file: usize,
        bytes: Range<usize>,
        reach: usize,
    ) -> Candidate<'static> {
        Candidate {
            mutant,
            file: FILES[file],
            function: bytes.start / 20,
            bytes,
            reach: REACHES[reach],
            doubt: 0.0,
        }
    }

    #[test]
    fn the_most_doubtful_survivor_of_each_file_comes_first() {
        let mut all =
            Vec::from_iter((0..6).map(|it| candidate(it, it / 3, 30 * it..30 * it + 1, 1)));
        (all[2].doubt, all[4].doubt) = (1.5, 0.5);
        assert_eq!(Groups::new(all).take().mutants(), [2, 4]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_candidate_is_in_one_group_where_it_overlaps_no_other(
            shapes in prop::collection::vec((0..3usize, 0..100usize, 0..12usize, 0..5usize), 1..60),
        ) {
            let shapes = shapes.into_iter().enumerate();
            let all = Vec::from_iter(shapes.map(|(index, (file, start, length, reach))| {
                candidate(index, file, start..start + length, reach)
            }));
            let (mut groups, mut seen) = (Groups::new(all.clone()), HashSet::new());
            while !groups.is_empty() {
                let group = groups.take();
                let mutants = group.mutants();
                prop_assert!(!mutants.is_empty());
                for (at, &one) in mutants.iter().enumerate() {
                    prop_assert!(seen.insert(one));
                    let others = mutants[..at].iter().map(|&it| &all[it]);
                    for other in others.filter(|it| it.file == all[one].file) {
                        prop_assert!(!other.touches(&all[one]));
                    }
                }
                if mutants.len() > 1 {
                    let parts = group.split().map(|it| it.mutants());
                    prop_assert!(parts.iter().all(|it| !it.is_empty()));
                    prop_assert_eq!(parts.concat(), mutants);
                }
            }
            prop_assert_eq!(seen.len(), all.len());
        }
    }
}
