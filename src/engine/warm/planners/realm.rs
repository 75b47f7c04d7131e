//! Plans trials for a worker that loads the project's modules afresh for each run.
//!
//! First the units that reach the mutant run alone, likeliest killer first. Then, where units share
//! a process, the group that can share state with the mutant runs in its real order. Last comes the
//! whole suite.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use crate::engine::judging::{
    Abort, Failure, Planner, Proof, Review, Stage, Task, Trial, TrialResult, Trials,
};
use crate::engine::warm::protocol::RealmSuite;
use crate::engine::warm::reach_map::ReachMap;

/// Units are tried alone while that costs less than this share of running their group.
const ALONE_SHARE: f64 = 0.5;
/// With less than this before it in its group, a unit is not worth a run and a control of its own.
const MIN_SAVING_MS: f64 = 30.0;

const ALONE: usize = 0;
const GROUP: usize = 1;
const SUITE: usize = 2;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Scope {
    /// The units to run, in this order.
    units: Vec<usize>,
    /// There is one unit and no mutant. It passes only if it does alone what it does among the others.
    is_control: bool,
}

pub(super) struct RealmPlanner<'a> {
    map: &'a ReachMap,
    suite: &'a RealmSuite,
    stage: usize,
    /// For each unit, the number of the last failure that came from it.
    last_failure: Vec<usize>,
    failures: usize,
}

impl<'a> RealmPlanner<'a> {
    pub fn new(map: &'a ReachMap, suite: &'a RealmSuite) -> Self {
        Self {
            map,
            suite,
            stage: ALONE,
            last_failure: vec![0; suite.units.len()],
            failures: 0,
        }
    }

    /// The units that reach the mutant, likeliest killer first.
    fn reaching(&self, task: &Task) -> Vec<usize> {
        let reach = task.mutant.and_then(|it| self.map.reach(it));
        let mut loading = reach.map_or(Vec::new(), |it| it.loading_units.clone());
        // Neighbouring mutants come one after another, and tend to share a killer.
        loading.sort_by_key(|&unit| Reverse(self.last_failure[unit]));
        let testing = task.tests.iter().map(|&it| self.map.tests[it].unit);
        let mut seen = HashSet::new();
        Vec::from_iter(testing.chain(loading).filter(|&it| seen.insert(it)))
    }

    /// The units that can share a module's state with the mutant, if units share a process.
    fn group(&self, task: &Task) -> Option<&'a [usize]> {
        let reach = self.map.reach(task.mutant?)?;
        self.suite.groups.get(reach.group).map(Vec::as_slice)
    }

    /// Whether the units that reach the mutant can affect no other, but through what they leak.
    fn are_independent(&self, reaching: &[usize]) -> bool {
        self.suite.groups.is_empty() && !self.suite.needs_all_units && !reaching.is_empty()
    }

    fn alone_stage(&self, task: &Task, trials: &Trials<Scope>) -> Stage<Scope> {
        let mut units = self.reaching(task);
        let mut is_proof = self.are_independent(&units);
        if self.suite.groups.is_empty() {
            units.sort_by_key(|&it| self.suite.units[it].is_costly);
        } else {
            units = self.worth_trying_alone(units, self.group(task).unwrap_or_default());
        }
        let needs_others = |&unit: &usize| trials.known(&control_of(unit)) == Some(false);
        if let Some(at) = units.iter().position(needs_others) {
            units.truncate(at);
            is_proof = false;
        }
        let proof = match is_proof {
            true => Proof::UnlessLeaked,
            false => Proof::Nothing,
        };
        Stage::new(units.into_iter().map(|it| trial_of(vec![it], task)), proof)
    }

    fn worth_trying_alone(&self, mut reaching: Vec<usize>, group: &[usize]) -> Vec<usize> {
        let ms = |unit: &usize| self.suite.units[*unit].ms;
        let mut elapsed = 0.0;
        let early = group.iter().take_while(|unit| {
            let is_early = elapsed < MIN_SAVING_MS;
            elapsed += ms(unit);
            is_early
        });
        let early = HashSet::<_>::from_iter(early);
        let is_soon = reaching.first().is_some_and(|it| early.contains(it));
        if group.is_empty() || self.suite.needs_all_units || is_soon {
            return Vec::new();
        }
        let mut allowance = ALONE_SHARE * group.iter().map(ms).sum::<f64>();
        reaching.retain(|unit| !early.contains(unit));
        reaching.retain(|unit| {
            allowance -= ms(unit);
            allowance > 0.0
        });
        reaching
    }

    /// The units that show the whole suite's result unless they leak, if they are only some.
    fn part_of_suite(&self, task: &Task) -> Option<Vec<usize>> {
        let units = match self.group(task) {
            Some(group) => group.to_vec(),
            None if task.wants_row => {
                let mut reaching = self.reaching(task);
                reaching.sort_unstable();
                Some(reaching).filter(|it| self.are_independent(it))?
            }
            None => return None,
        };
        Some(units).filter(|it| it.len() < self.suite.units.len())
    }
}

fn trial_of(units: Vec<usize>, task: &Task) -> Trial<Scope> {
    let is_control = false;
    Trial::new(Scope { units, is_control }, task.wants_row)
}

fn control_of(unit: usize) -> Trial<Scope> {
    let (units, is_control) = (vec![unit], true);
    Trial::new(Scope { units, is_control }, false)
}

impl Planner for RealmPlanner<'_> {
    type Scope = Scope;

    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        trials: &mut Trials<Scope>,
    ) -> Result<Option<Stage<Scope>>, Abort> {
        // A stage runs the same tests again, and the worker does not see what they leave in `TMPDIR`.
        trials.reset()?;
        self.stage = number;
        Ok(Some(match number {
            ALONE if !task.wants_row => self.alone_stage(task, trials),
            // What a unit leaves on disk can decide another, even one that never reaches the mutant.
            GROUP if !trials.have_left_files => match self.part_of_suite(task) {
                Some(units) => Stage::new([trial_of(units, task)], Proof::UnlessLeaked),
                None => Stage::skipped(),
            },
            ALONE | GROUP => Stage::skipped(),
            SUITE => {
                let all = Vec::from_iter(0..self.suite.units.len());
                Stage::new([trial_of(all, task)], Proof::Complete)
            }
            _ => return Ok(None),
        }))
    }

    fn review(
        &mut self,
        task: &Task,
        trial: &Trial<Scope>,
        result: &mut TrialResult,
        trials: &mut Trials<Scope>,
    ) -> Result<Review<Scope>, Abort> {
        if let Some(unit) = result.failures.first().and_then(|it| it.unit) {
            self.failures += 1;
            self.last_failure[unit] = self.failures;
        }
        let is_alone = self.stage == ALONE;
        let Some(reason) = result.doubt(trial.keep_going) else {
            return Ok(match is_alone && result.has_passed() && result.left_files {
                true => Review::Widen,
                false => Review::Accept,
            });
        };
        // The doubt may come from running alone, unless the unit is known to do well so.
        let is_fit_alone = || trials.known(&control_of(trial.scope.units[0])) == Some(true);
        match is_alone && !(task.mutant.is_some() && is_fit_alone()) {
            true => Ok(Review::Widen),
            false => Err(Abort::declined(reason)),
        }
    }

    /// Units in their real order have passed in the survey.
    fn control(&self, trial: &Trial<Scope>, _: &TrialResult, _: &Failure) -> Option<Trial<Scope>> {
        (self.stage == ALONE).then(|| control_of(trial.scope.units[0]))
    }
}
