//! Which functions ran, as a set of their numbers.

use serde::{Deserialize, Serialize};

/// Sorted ranges of numbers, each a start and an end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trace(Box<[[usize; 2]]>);

impl Trace {
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&[start, end]| start..end)
    }
}

impl FromIterator<usize> for Trace {
    fn from_iter<T: IntoIterator<Item = usize>>(numbers: T) -> Self {
        let mut numbers = Vec::from_iter(numbers);
        numbers.sort();
        let runs = numbers.chunk_by(|a, b| b - a <= 1);
        Self(runs.map(|it| [it[0], it[it.len() - 1] + 1]).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn it_holds_just_its_numbers(numbers in prop::collection::vec(0..20usize, 0..30)) {
            let trace = Trace::from_iter(numbers.clone());
            prop_assert!(trace.numbers().eq(BTreeSet::from_iter(numbers)));
        }
    }
}
