//! Which runs to make for a mutant: its likeliest killer, the other files that reach it, and then
//! the whole suite unless those have settled it.

use super::probes::{File, Probes};
use super::reach_map::ReachMap;
use crate::engine::NoVerdict;
use crate::engine::judging::{
    Abort, Failure, Planner, Proof, Stage, Task, Trial, TrialResult, Trials,
};

/// More files than this might not fit on a command line.
const MAX_FILES: usize = 500;
/// Runs that the whole suite may have to follow get this share of its time.
const SEARCH_SHARE: f64 = 0.75;

/// What a run of the runner is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// The test files with these numbers, in the suite's order.
    Files(Vec<usize>),
    Suite,
}

pub(super) struct FilePlanner<'a> {
    pub probes: &'a Probes,
    pub map: &'a ReachMap,
}

impl FilePlanner<'_> {
    /// `ranked` are the witnesses, likeliest killer first.
    fn narrow_stage(&self, file: &File, site: usize, ranked: &[usize]) -> Stage<Scope> {
        let map = self.map;
        let Some((first, rest)) = ranked.split_at_checked(1) else {
            return Stage::skipped();
        };
        let mut groups = vec![map.with_companions(first, file)];
        let rest = Vec::from_iter(rest.iter().copied().filter(|it| !groups[0].contains(it)));
        groups.extend((!rest.is_empty()).then(|| map.with_companions(&rest, file)));
        let is_complete = map.is_complete(file, site) && ranked.len() <= MAX_FILES;
        if !is_complete {
            let mut left = map.whole_time().mul_f64(SEARCH_SHARE);
            groups.retain(|files| {
                let is_worth_it = files.len() <= MAX_FILES && !map.are_all(files);
                let after = left.checked_sub(map.time_of(files)).filter(|_| is_worth_it);
                after.inspect(|it| left = *it).is_some()
            });
        }
        let trials = (groups.into_iter()).map(|it| Trial::new(Scope::Files(it), false));
        match is_complete {
            true => Stage::new(trials, Proof::UnlessLeaked),
            false => Stage::new(trials, Proof::Nothing),
        }
    }
}

impl Planner for FilePlanner<'_> {
    type Scope = Scope;

    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        trials: &mut Trials<Scope>,
    ) -> Result<Option<Stage<Scope>>, Abort> {
        let place = task.mutant.and_then(|it| self.probes.place(it).ok());
        let Some((file, place)) = place.filter(|_| number < 2) else {
            return Ok(None);
        };
        let narrow = match task.has_waited() {
            true => Stage::skipped(),
            false => self.narrow_stage(file, place.site, task.tests),
        };
        if number == 0 {
            return Ok(Some(narrow));
        }
        let has_run = |number: &usize| {
            let mut scopes = narrow.trials.iter().map(|it| &it.scope);
            scopes
                .any(|it| matches!(it, Scope::Files(files) if files.binary_search(number).is_ok()))
        };
        let reaching = self.map.reaching(place.site);
        let is_searched = !reaching.is_empty() && reaching.iter().all(has_run);
        if is_searched && self.map.holds_every_test && !trials.have_left_files {
            return Err(NoVerdict::Postponed.into());
        }
        Ok(Some(Stage::new(
            [Trial::new(Scope::Suite, false)],
            Proof::Complete,
        )))
    }

    fn control(
        &self,
        trial: &Trial<Scope>,
        _: &TrialResult,
        failure: &Failure,
    ) -> Option<Trial<Scope>> {
        match &trial.scope {
            // The survey has run the suite, and each of its files alone.
            Scope::Files(files) if files.len() > 1 => {
                (!self.map.is_isolated || failure.names.is_empty()).then(|| trial.clone())
            }
            _ => None,
        }
    }
}
