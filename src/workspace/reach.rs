//! Which tests run the code of which mutants, with nothing mutated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::MutantId;
use crate::language::paths;
use crate::suite::TestId;
use crate::verdict::Trace;

/// What each test reaches.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reach {
    /// The tests' names, in order.
    pub tests: Vec<TestId>,
    /// A mutant that no test is known to reach is in none of these.
    groups: Vec<Group>,
}

/// How tests can be affected by code that they do not reach themselves.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ties {
    /// The mutants that run outside any test, or of which that is not known.
    pub at_load: Vec<MutantId>,
    /// Those whose effect can outlast a test, and so affect a test of another file.
    pub spilling: Vec<MutantId>,
    /// The tests that were seen to leave state for any later one.
    pub spreaders: Vec<TestId>,
    /// The functions that may leave state for a test that does not run them.
    pub shared: Trace,
}

/// Mutants that the same tests reach.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Group {
    /// Indices from 0 and ranges of them, such as `0-3,7`.
    tests: String,
    mutants: Vec<MutantId>,
}

impl Reach {
    /// Each of `groups` has indices of `names`, and the mutants that those tests reach.
    pub fn new(names: &[&str], groups: impl Iterator<Item = (Vec<usize>, Vec<MutantId>)>) -> Self {
        let names = Vec::from_iter(names.iter().map(|it| TestId::new(it)));
        let sorted = Vec::from_iter(BTreeSet::from_iter(&names));
        let places: Vec<_> = names
            .iter()
            .map(|name| sorted.partition_point(|it| *it < name))
            .collect();
        let mut merged: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (tests, mutants) in groups.filter(|it| !it.0.is_empty() && !it.1.is_empty()) {
            let tests = Vec::from_iter(BTreeSet::from_iter(tests.iter().map(|&it| places[it])));
            let runs = tests.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            merged
                .entry(Vec::from_iter(runs).join(","))
                .or_default()
                .extend(mutants);
        }
        let group = |(tests, mutants)| Group {
            tests,
            mutants: Vec::from_iter(mutants),
        };
        Self {
            tests: sorted.into_iter().cloned().collect(),
            groups: merged.into_iter().map(group).collect(),
        }
    }

    /// What several runs, each of its own mutants, found together. `None` if there were none.
    pub fn union(parts: &[Self]) -> Option<Self> {
        let names = BTreeSet::from_iter(parts.iter().flat_map(|it| &it.tests).map(|it| &**it));
        let names = Vec::from_iter(names);
        let groups = parts.iter().flat_map(|part| {
            let place = |name: &TestId| names.partition_point(|it| *it < &**name);
            let places = Vec::from_iter(part.tests.iter().map(place));
            part.groups().map(move |(tests, mutants)| {
                let tests = tests.into_iter().map(|it| places[it]);
                (tests.collect(), mutants.to_vec())
            })
        });
        (!parts.is_empty()).then(|| Self::new(&names, groups))
    }

    /// Those of `files` that are named as tests and in which no test ran, where the tests' names
    /// show their files.
    pub fn idle_files<'a>(&self, files: &'a [String]) -> Vec<&'a str> {
        let has_test = |file: &str| self.tests.iter().any(|it| it.is_in(file));
        let is_test = |it: &&str| paths::is_named_as_test(Path::new(it));
        let tests = files.iter().map(|it| &**it).filter(is_test);
        let (busy, idle): (Vec<_>, Vec<_>) = tests.partition(|it| has_test(it));
        if busy.is_empty() { Vec::new() } else { idle }
    }

    /// Indices of `tests`, each with the mutants that just those tests reach.
    pub fn groups(&self) -> impl Iterator<Item = (Vec<usize>, &[MutantId])> {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let last: usize = last.parse().ok()?;
            Some(first.parse().ok()?..last.saturating_add(1).min(self.tests.len()))
        };
        self.groups.iter().map(move |group| {
            let tests = group.tests.split(',').filter_map(range).flatten();
            (tests.collect(), &group.mutants[..])
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_stored_form_keeps_each_test(chosen in prop::collection::btree_set(0..8usize, 1..8)) {
            let names = ["h", "a", "g", "b", "f", "c", "e", "d"];
            let group = (Vec::from_iter(chosen.clone()), vec![MutantId("m".into())]);
            let reach = Reach::new(&names, [group].into_iter());
            let (tests, _) = reach.groups().next().unwrap();
            let found = BTreeSet::from_iter(tests.iter().map(|&it| &*reach.tests[it]));
            prop_assert_eq!(found, BTreeSet::from_iter(chosen.iter().map(|&it| names[it])));
        }
    }
}
