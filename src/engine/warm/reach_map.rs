//! A survey, checked and indexed by mutant.

use serde_json::Value;

use super::protocol::{Isolation, Reach, Survey, Test};
use crate::catalog::Mutant;
use crate::engine::NoVerdict;
use crate::engine::judging::{Failure, FailureKind, TrialEnd, TrialResult};
use crate::suite::TestId;
use crate::workspace::reach;

pub(super) struct ReachMap {
    pub tests: Vec<Test>,
    /// For each test, one over the number of mutants that it reaches. A test that reaches little
    /// is more likely to be about what it reaches.
    pub focus: Vec<f64>,
    pub isolation: Isolation,
    pub notes: Value,
    shared: Vec<usize>,
    groups: Vec<Reach>,
    group_of: Vec<Option<usize>>,
}

impl ReachMap {
    pub fn new(mut survey: Survey, mutants: usize) -> Result<Self, NoVerdict> {
        if survey.tests.is_empty() {
            return Err(NoVerdict::Unfit("it found no test".into()));
        } else if !is_consistent(&survey, mutants) {
            return Err(NoVerdict::Unfit("its worker gave a wrong survey".into()));
        }
        // The names come from a worker, and so have no secret masked yet.
        for test in &mut survey.tests {
            test.name = TestId::new(&test.name);
        }
        let mut group_of = vec![None; mutants];
        let mut reached = vec![1.0; survey.tests.len()];
        for (index, group) in survey.reach.iter().enumerate() {
            for &mutant in &group.mutants {
                group_of[mutant] = Some(index);
            }
            for &test in &group.tests {
                reached[test] += group.mutants.len() as f64;
            }
        }
        Ok(Self {
            tests: survey.tests,
            focus: reached.into_iter().map(f64::recip).collect(),
            isolation: survey.isolation,
            notes: survey.notes,
            shared: survey.shared,
            groups: survey.reach,
            group_of,
        })
    }

    /// A worker's `result` with its tests named. `None` if it has one that does not exist.
    pub fn checked(&self, mut result: TrialResult) -> Option<TrialResult> {
        if let TrialEnd::Interrupted { test: Some(test) } | TrialEnd::Stalled { test: Some(test) } =
            result.ending
        {
            self.tests.get(test)?;
        }
        for failure in &mut result.failures {
            if let Some(test) = failure.test {
                failure.names.push(self.tests.get(test)?.name.clone());
            }
            failure
                .unit
                .take_if(|it| *it >= self.isolation.unit_count());
        }
        Some(result)
    }

    /// These tests, as the entries of a row whose results are not known.
    pub fn given_up(&self, tests: &[usize]) -> Vec<Failure> {
        let entry = |&test: &usize| {
            let name = self.tests[test].name.clone();
            Failure::new(FailureKind::GivenUp, Some(test), vec![name])
        };
        tests.iter().map(entry).collect()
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

    pub fn ties(&self, mutants: &[&Mutant], unseen: &[usize]) -> reach::Ties {
        let those = |wanted: fn(Option<&Reach>) -> bool| {
            let indices = (0..mutants.len()).filter(|&it| wanted(self.reach(it)));
            indices.map(|it| mutants[it].id.clone()).collect()
        };
        let spreaders = self.tests.iter().filter(|it| it.spreads);
        reach::Ties {
            at_load: those(|it| it.is_none_or(|it| it.at_load || it.declined.is_some())),
            spilling: those(|it| it.is_some_and(|it| it.spills && !it.tests.is_empty())),
            spreaders: spreaders.map(|it| it.name.clone()).collect(),
            shared: self.shared.iter().chain(unseen).copied().collect(),
        }
    }

    pub fn reach(&self, mutant: usize) -> Option<&Reach> {
        Some(&self.groups[self.group_of[mutant]?])
    }
}

/// Whether every index in the survey names something that exists.
fn is_consistent(survey: &Survey, mutants: usize) -> bool {
    let below = |indices: &[usize], count: usize| indices.iter().all(|&it| it < count);
    let (tests, units) = (survey.tests.len(), survey.isolation.unit_count());
    let is_model_right = match &survey.isolation {
        Isolation::Fork(suite) => {
            let mut lists = suite.preludes.iter().chain([&suite.spreaders]);
            suite.preludes.len() == tests && lists.all(|it| below(it, tests))
        }
        Isolation::Realm(suite) => suite.groups.iter().all(|it| below(it, units)),
        Isolation::Files(_) => true,
    };
    let is_right = |it: &Reach| {
        below(&it.mutants, mutants) && below(&it.tests, tests) && below(&it.loading_units, units)
    };
    is_model_right
        && survey.reach.iter().all(is_right)
        && survey.tests.iter().all(|it| it.unit < units)
}
