//! Plans trials for a worker that runs one unit at a time in the runner's own environment.
//!
//! Such a realm is costly, so it is kept between runs, and a result from one that has served before
//! needs a check. A unit is never cut down to the tests that reach the mutant: what one test
//! stores, another reads.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem::take;

use serde::Serialize;

use crate::engine::judging::{
    Abort, Belief, Failure, Planner, ProcessState, Proof, Review, Stage, Task, Trial, TrialResult,
    Trials,
};
use crate::engine::warm::protocol::FilesSuite;
use crate::engine::warm::reach_map::ReachMap;

/// How many files of a large unit are tried alone before all of them run together.
const MAX_FILES_ALONE: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Scope {
    unit: usize,
    /// The one file of the unit to run. Without it, all of them run.
    file: Option<String>,
    /// The units whose realms are to be thrown away first.
    discard: Vec<usize>,
}

pub(super) struct FilesPlanner<'a> {
    map: &'a ReachMap,
    suite: &'a FilesSuite,
    /// The units that were seen to pass again in a realm where they had already run.
    repeatable: HashSet<usize>,
    /// The units that were seen not to, which get a new realm for every run.
    fragile: HashSet<usize>,
    /// The units whose realm may hold something of a mutant. The next stage discards them.
    contaminated: BTreeSet<usize>,
    progress: Progress,
}

/// What the present stage has shown.
#[derive(Default)]
struct Progress {
    /// For each unit, the first of its tests that reaches the mutant.
    first_reaching: HashMap<usize, usize>,
    /// The units that passed in a tainted realm, where a package may still hold what the original
    /// gave it and so hide the mutant.
    unproven: Vec<usize>,
    /// Those are now being run again in new realms.
    is_rechecking: bool,
    has_failed: bool,
    left_running: bool,
    /// The last failure would count even if its control failed.
    is_credible: bool,
}

impl<'a> FilesPlanner<'a> {
    pub fn new(map: &'a ReachMap, suite: &'a FilesSuite) -> Self {
        Self {
            map,
            suite,
            repeatable: HashSet::new(),
            fragile: HashSet::new(),
            contaminated: BTreeSet::new(),
            progress: Progress::default(),
        }
    }

    fn trial(&self, unit: usize, file: Option<&String>, keep_going: bool) -> Trial<Scope> {
        let scope = Scope {
            unit,
            file: file.cloned(),
            discard: Vec::from_iter(self.fragile.get(&unit).copied()),
        };
        Trial::new(scope, keep_going)
    }

    fn control_of(&self, Trial { scope, .. }: &Trial<Scope>) -> Trial<Scope> {
        self.trial(scope.unit, scope.file.as_ref(), false)
    }

    /// A search for a quick kill in single files, where a unit has many.
    fn files_alone(&self, task: &Task, trials: &Trials<Scope>) -> Vec<Trial<Scope>> {
        let mut seen = HashSet::new();
        let tests = task.tests.iter().map(|&it| &self.map.tests[it]);
        tests
            .filter(|test| test.file.as_ref().is_some_and(|it| seen.insert(it)))
            .map(|test| self.trial(test.unit, test.file.as_ref(), false))
            .filter(|trial| trials.known(trial) != Some(false))
            .take(MAX_FILES_ALONE)
            .collect()
    }

    /// The units that reach the mutant. Those that load an addon come last, as they spend the worker.
    fn whole_units(&mut self, task: &Task) -> Vec<Trial<Scope>> {
        let mut units = Vec::new();
        for &test in task.tests {
            let unit = self.map.tests[test].unit;
            let first = self.progress.first_reaching.entry(unit).or_insert_with(|| {
                units.push(unit);
                test
            });
            *first = test.min(*first);
        }
        if units.is_empty() {
            units.extend(0..self.suite.units.len());
        }
        units.sort_by_key(|&it| self.suite.units[it].loads_addon);
        let trial = |unit| self.trial(unit, None, task.wants_row);
        units.into_iter().map(trial).collect()
    }

    /// Whether another unit may meet what this one has left in a native addon.
    fn shares_addon(&self, unit: usize, result: &TrialResult) -> bool {
        let mut units = self.suite.units.iter().enumerate();
        result.loaded_addon
            && self.suite.shares_addons
            && units.any(|(other, it)| other != unit && it.loads_addon)
    }

    /// Whether a control would let a realm that the mutant has tainted serve the next mutant.
    fn is_worth_keeping(&self, unit: usize, result: &TrialResult) -> bool {
        result.left_state && result.is_reusable && !self.fragile.contains(&unit)
    }

    fn review_unit(
        &mut self,
        trial: &Trial<Scope>,
        result: &TrialResult,
        trials: &mut Trials<Scope>,
    ) -> Result<Review<Scope>, Abort> {
        let unit = trial.scope.unit;
        if (result.has_passed() || trial.keep_going) && self.shares_addon(unit, result) {
            return Err(Abort::declined(
                "test files share the state of a native addon",
            ));
        } else if let Some(reason) = result.doubt(trial.keep_going) {
            return Err(Abort::declined(reason));
        }
        let Some(failure) = result.failures.first() else {
            if result.process == ProcessState::Tainted {
                self.progress.unproven.push(unit);
            }
            self.progress.left_running |= result.left_running;
            return Ok(Review::Accept);
        };
        let first_reaching = self.progress.first_reaching.get(&unit).unwrap_or(&0);
        if let Some(test) = failure
            .test
            .filter(|it| it < first_reaching && !failure.is_late)
        {
            self.contaminated.insert(unit);
            let name = &self.map.tests[test].name;
            let reason = format!("{name} failed before the mutant was reached");
            return Err(Abort::declined(&reason));
        }
        self.progress.has_failed = true;
        self.progress.is_credible = result.process == ProcessState::New
            || result.process == ProcessState::Reset && self.repeatable.contains(&unit);
        // The control is about this realm as it is now, so an earlier one does not do.
        trials.forget(&self.control_of(trial));
        Ok(Review::Accept)
    }
}

impl Planner for FilesPlanner<'_> {
    type Scope = Scope;

    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        trials: &mut Trials<Scope>,
    ) -> Result<Option<Stage<Scope>>, Abort> {
        // A stage runs the same tests again, and the worker does not see the files that they leave.
        trials.reset()?;
        self.progress = Progress::default();
        let mut stage = match number {
            0 if task.mutant.is_none() || task.wants_row => Stage::skipped(),
            0 => Stage::new(self.files_alone(task, trials), Proof::Nothing),
            1 => Stage::new(self.whole_units(task), Proof::Complete),
            _ => return Ok(None),
        };
        if let Some(first) = stage.trials.first_mut() {
            first.scope.discard.extend(take(&mut self.contaminated));
        }
        Ok(Some(stage))
    }

    fn review(
        &mut self,
        task: &Task,
        trial: &Trial<Scope>,
        result: &mut TrialResult,
        trials: &mut Trials<Scope>,
    ) -> Result<Review<Scope>, Abort> {
        let unit = trial.scope.unit;
        if task.mutant.is_none() {
            if result.has_passed() || result.process == ProcessState::New {
                return Ok(Review::Accept);
            }
            self.fragile.insert(unit);
            return Ok(Review::Instead(self.control_of(trial)));
        }
        if result.left_state {
            self.contaminated.insert(unit);
        }
        if trial.scope.file.is_none() && !self.progress.is_rechecking {
            return self.review_unit(trial, result, trials);
        }
        Ok(match result.failures.first() {
            _ if result.has_passed() => Review::Accept,
            _ if self.progress.is_rechecking => {
                self.fragile.insert(unit);
                Review::Restart
            }
            Some(Failure { test: Some(_), .. }) if result.doubt(false).is_none() => {
                if result.left_state {
                    trials.forget(&self.control_of(trial));
                }
                Review::Accept
            }
            _ => Review::Widen,
        })
    }

    fn control(
        &self,
        trial: &Trial<Scope>,
        result: &TrialResult,
        _: &Failure,
    ) -> Option<Trial<Scope>> {
        let is_needless =
            self.progress.is_credible && !self.is_worth_keeping(trial.scope.unit, result);
        (!is_needless).then(|| self.control_of(trial))
    }

    fn after_control(&mut self, Trial { scope, .. }: &Trial<Scope>, passes: bool) -> Belief {
        if passes {
            self.contaminated.remove(&scope.unit);
            if scope.file.is_none() {
                self.repeatable.insert(scope.unit);
            }
            return Belief::Believe;
        } else if scope.file.is_some() {
            return Belief::Widen;
        }
        self.fragile.insert(scope.unit);
        self.contaminated.insert(scope.unit);
        match self.progress.is_credible {
            true => Belief::Believe,
            false => Belief::Restart,
        }
    }

    /// Once every unit has run, those that passed in a tainted realm run again in new ones.
    fn follow_up(
        &mut self,
        task: &Task,
        _: &Trial<Scope>,
        _: &TrialResult,
        queue: &mut VecDeque<Trial<Scope>>,
    ) -> Result<Vec<Failure>, Abort> {
        if queue.is_empty() && !self.progress.is_rechecking {
            if self.progress.left_running && !self.progress.has_failed {
                return Err(Abort::declined("the tests leave something running"));
            }
            let units = take(&mut self.progress.unproven);
            queue.extend(units.iter().map(|&it| self.trial(it, None, task.wants_row)));
            if let Some(first) = queue.front_mut() {
                first.scope.discard = units;
                self.progress.is_rechecking = true;
            }
        }
        Ok(Vec::new())
    }
}
