//! When it pays to keep a process paused partway through the unmutated suite.
//!
//! The tests before the first to reach a mutant do the same without it, whatever state they keep.
//! So a run of the whole suite can start from a fork of a process that has already run them. Such a
//! checkpoint is named by the number of tests that it has run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// The suite's time is cut into this many parts, each of which may start with a checkpoint.
const PARTS: f64 = 256.0;
/// Each is a process. Mutants come in the order of their files, and so need few at a time.
const MAX_KEPT: usize = 8;
/// What a checkpoint is taken to cost beside its tests, until one has been timed.
const FIRST_COST_MS: f64 = 50.0;
/// Each refusal on the way makes a checkpoint count as this many times as costly.
const BACKOFF: f64 = 4.0;

pub(super) struct Checkpoints {
    /// The time that the suite takes before each test, and last in all.
    elapsed_ms: Vec<f64>,
    /// Each with the number of its last use.
    made: BTreeMap<usize, usize>,
    uses: usize,
    refused: BTreeSet<usize>,
    /// Those that have been taken out, and whose processes are still there.
    unused: Vec<usize>,
    /// For each checkpoint that is not made, the time that it would have saved so far.
    lost_ms: HashMap<usize, f64>,
    cost_ms: f64,
}

impl Checkpoints {
    pub fn new(test_ms: impl Iterator<Item = f64>) -> Self {
        let sums = test_ms.scan(0.0, |sum, ms| {
            *sum += ms;
            Some(*sum)
        });
        Self {
            elapsed_ms: [0.0].into_iter().chain(sums).collect(),
            made: BTreeMap::new(),
            uses: 0,
            refused: BTreeSet::new(),
            unused: Vec::new(),
            lost_ms: HashMap::new(),
            cost_ms: FIRST_COST_MS,
        }
    }

    pub fn suite_ms(&self) -> f64 {
        self.elapsed_ms[self.elapsed_ms.len() - 1]
    }

    pub fn ms_of(&self, tests: Range<usize>) -> f64 {
        self.elapsed_ms[tests.end] - self.elapsed_ms[tests.start]
    }

    /// The last checkpoint at or before this test. There is always one at 0.
    pub fn nearest(&self, test: usize) -> usize {
        self.made.range(..=test).next_back().map_or(0, |it| *it.0)
    }

    /// What the suite takes up to the end of `last`, if it is needed only from `first` on.
    pub fn ms_until(&self, first: usize, last: usize) -> f64 {
        self.ms_of(self.nearest(first)..last + 1)
    }

    /// Notes a run that is needed only from this test on. Gives the checkpoint to make for it, once
    /// the lack of that has cost as much as making it will.
    pub fn due(&mut self, test: usize) -> Option<usize> {
        let (wanted, nearest) = (self.start_of_part(test), self.nearest(test));
        self.uses += 1;
        self.made.entry(nearest).and_modify(|it| *it = self.uses);
        if wanted <= nearest || self.refused.contains(&wanted) {
            return None;
        }
        let (gap_ms, refusals) = (
            self.ms_of(nearest..wanted),
            self.refused.range(nearest..wanted).count(),
        );
        let lost_ms = self.lost_ms.entry(wanted).or_default();
        *lost_ms += gap_ms;
        (*lost_ms > (gap_ms + self.cost_ms) * BACKOFF.powi(refusals as i32)).then_some(wanted)
    }

    /// Gives the checkpoints to end. If there is no room for another, the least recently used is one.
    pub fn make_room(&mut self) -> Vec<usize> {
        let oldest = self.made.iter().min_by_key(|it| it.1).map(|it| *it.0);
        if let Some(oldest) = oldest.filter(|_| self.made.len() >= MAX_KEPT) {
            self.take_out(oldest);
        }
        std::mem::take(&mut self.unused)
    }

    /// It has been made from the nearest, in this time.
    pub fn add(&mut self, checkpoint: usize, ms: f64) {
        let overhead_ms = ms - self.ms_of(self.nearest(checkpoint)..checkpoint);
        self.cost_ms = self.cost_ms.midpoint(overhead_ms.max(0.0));
        self.lost_ms.remove(&checkpoint);
        self.made.insert(checkpoint, self.uses);
    }

    /// It could not be made, or cannot be trusted.
    pub fn refuse(&mut self, checkpoint: usize) {
        self.take_out(checkpoint);
        self.refused.insert(checkpoint);
    }

    fn take_out(&mut self, checkpoint: usize) {
        (self.unused).extend(self.made.remove(&checkpoint).map(|_| checkpoint));
    }

    fn start_of_part(&self, test: usize) -> usize {
        let part_ms = (self.suite_ms() / PARTS).max(f64::MIN_POSITIVE);
        let start_ms = (self.elapsed_ms[test] / part_ms).floor() * part_ms;
        test.min(self.elapsed_ms.partition_point(|&it| it < start_ms))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn few_are_kept_and_none_replaces_the_one_that_it_is_made_from(
            needed in prop::collection::vec(0..40usize, 200),
        ) {
            let mut checkpoints = Checkpoints::new([100.0; 40].into_iter());
            let mut replaced = 0;
            for test in needed {
                if let Some(position) = checkpoints.due(test) {
                    let from = checkpoints.nearest(position);
                    let old = checkpoints.make_room();
                    prop_assert!(position <= test && !old.contains(&from));
                    replaced += old.len();
                    checkpoints.add(position, 0.0);
                }
                prop_assert!(checkpoints.made.len() <= MAX_KEPT);
            }
            prop_assert!(replaced > 0);
        }
    }
}
