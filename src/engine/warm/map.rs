//! A survey, checked and indexed by mutant.

use serde_json::Value;

use super::protocol::{Reach, Survey, Test};
use crate::catalog::Mutant;
use crate::suite::TestId;
use crate::workspace::reach;

pub(super) struct ReachMap {
    pub tests: Vec<Test>,
    /// For each test, one over the number of mutants that it reaches.
    pub focus: Vec<f64>,
    pub notes: Value,
    groups: Vec<Reach>,
    group_of: Vec<Option<usize>>,
}

impl ReachMap {
    /// `None` if the survey names a test or a mutant that does not exist.
    pub fn new(mut survey: Survey, mutants: usize) -> Option<Self> {
        // The names come from a worker, and so have no secret masked yet.
        for test in &mut survey.tests {
            test.name = TestId::new(&test.name);
        }
        let mut group_of = vec![None; mutants];
        let mut reached = vec![1.0; survey.tests.len()];
        for (index, group) in survey.reach.iter().enumerate() {
            for &mutant in &group.mutants {
                *group_of.get_mut(mutant)? = Some(index);
            }
            for &test in &group.tests {
                *reached.get_mut(test)? += group.mutants.len() as f64;
            }
        }
        Some(Self {
            tests: survey.tests,
            focus: reached.into_iter().map(f64::recip).collect(),
            notes: survey.notes,
            groups: survey.reach,
            group_of,
        })
    }

    /// As a report keeps it.
    pub fn named(&self, mutants: &[&Mutant]) -> reach::Reach {
        let names = Vec::from_iter(self.tests.iter().map(|it| &*it.name));
        let groups = self.groups.iter().map(|group| {
            let ids = group.mutants.iter().map(|&it| mutants[it].id.clone());
            (group.tests.clone(), ids.collect())
        });
        reach::Reach::new(&names, groups)
    }

    pub fn ties(&self, mutants: &[&Mutant]) -> reach::Ties {
        let those = |wanted: fn(Option<&Reach>) -> bool| {
            let indices = (0..mutants.len()).filter(|&it| wanted(self.reach(it)));
            indices.map(|it| mutants[it].id.clone()).collect()
        };
        let spreaders = self.tests.iter().filter(|it| it.spreads);
        reach::Ties {
            at_load: those(|it| it.is_none_or(|it| it.at_load || it.declined.is_some())),
            spilling: those(|it| it.is_some_and(|it| it.spills && !it.tests.is_empty())),
            spreaders: spreaders.map(|it| it.name.clone()).collect(),
        }
    }

    pub fn reach(&self, mutant: usize) -> Option<&Reach> {
        Some(&self.groups[self.group_of[mutant]?])
    }
}
