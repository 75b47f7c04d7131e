//! Plans trials for a worker that forks a loaded process for each run.
//!
//! First comes a search for a kill among the likeliest tests, where only a test that depends on no
//! other counts. Then tests run in the suite's order. Those that do not reach the mutant are left
//! out for as long as that can change nothing: while the mutant has left no state, and no test that
//! ran has used a library. Whatever is in doubt is settled by the whole suite, which mutants can share
//! if they have passed their own tests there and left no state that can be seen.

mod checkpoints;
mod scope;
mod shortcuts;
mod text;

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;
use std::time::{Duration, Instant};

use crate::engine::NoVerdict;
use crate::engine::judging::{
    Abort, Belief, Company, Failure, Planner, Proof, Review, Stage, Task, Trial, TrialEnd,
    TrialResult, Trials,
};
use crate::engine::warm::protocol::ForkSuite;
use crate::engine::warm::reach_map::ReachMap;
use checkpoints::Checkpoints;
use scope::{Job, Scope};

/// For a row, how long to go on starting new processes after tests that hang or crash.
const RESUMING: Duration = Duration::from_secs(4);
/// For a row, how much longer than usual the import of a mutant may take.
const IMPORT_MS: f64 = 4000.0;

const EACH_ALONE: usize = 0;
const IN_ORDER: usize = 1;
const AWAIT: usize = 2;
const SUBSET: usize = 3;
const SPAN: usize = 4;
const FROM_CHECKPOINT: usize = 5;
const SUITE: usize = 6;
const FROM_IMPORT: usize = 7;

pub(super) struct ForkPlanner<'a> {
    map: &'a ReachMap,
    suite: &'a ForkSuite,
    checkpoints: Checkpoints,
    slowest_ms: f64,
    /// Whether the worker has collected the tests in order to swap a mutant in.
    has_swapped: bool,
    /// The tests that were seen to depend on others, and those that do so through a library.
    dependent: HashSet<usize>,
    library_users: HashSet<usize>,
    /// How many library users were met since a shortcut last gave a verdict.
    misses: u32,
    /// How much time must be lost for want of shortcuts before the next is tried.
    pause_ms: f64,
    slow_searches: u32,
    progress: Progress,
}

/// How far the present mutant has come.
#[derive(Default)]
struct Progress {
    /// The tests that reach it, in the suite's order.
    reaching: Vec<usize>,
    needs_import: bool,
    tries_shortcuts: bool,
    has_run_suite: bool,
    /// The time spent in shortcuts.
    search_ms: f64,
    /// The tests that it has met alone, and whether each stalled.
    alone: HashMap<usize, bool>,
    /// The checkpoint from which its suite runs.
    start: usize,
    /// The checkpoint whose run of the suite was not believed.
    suspect_checkpoint: Option<usize>,
    /// How its last trial failed while the tests could read only the original's text.
    unseen_failure: Option<Failure>,
    /// For a row: when a test first ended its process, and the tests that stalled.
    resuming_since: Option<Instant>,
    stalled: VecDeque<usize>,
}

impl<'a> ForkPlanner<'a> {
    pub fn new(map: &'a ReachMap, suite: &'a ForkSuite) -> Self {
        let test_ms = || map.tests.iter().map(|it| it.ms);
        Self {
            map,
            suite,
            checkpoints: Checkpoints::new(test_ms()),
            slowest_ms: test_ms().fold(0.0, f64::max),
            has_swapped: false,
            dependent: HashSet::new(),
            library_users: HashSet::new(),
            misses: 0,
            pause_ms: 0.0,
            slow_searches: 0,
            progress: Progress::default(),
        }
    }

    fn begin(&mut self, task: &Task) {
        let last = take(&mut self.progress);
        if last.search_ms > 0.0 && !last.has_run_suite {
            self.misses = 0;
        }
        let mut reaching = task.tests.to_vec();
        reaching.sort_unstable();
        let needs_import = match task.mutant.and_then(|it| self.map.reach(it)) {
            Some(reach) => reach.at_load,
            None => !self.has_swapped,
        };
        if let (Some(_), [first, ..], false) = (task.mutant, &reaching[..], needs_import) {
            self.pause_ms -= self.checkpoints.ms_until(*first, task.tests[0]);
            self.progress.tries_shortcuts =
                self.pause_ms <= 0.0 && !task.wants_row && !task.has_waited();
        }
        (self.progress.reaching, self.progress.needs_import) = (reaching, needs_import);
    }

    fn trial(&self, checkpoint: Option<usize>, job: Job, keep_going: bool) -> Trial<Scope> {
        let with_prelude = |&test: &usize| self.ms(&[test]) + self.ms(&self.suite.preludes[test]);
        let usual_ms = match &job {
            _ if keep_going => Some(self.slowest_ms),
            Job::EachAlone { tests, .. } | Job::InOrder { tests, .. } => {
                Some(tests.iter().map(with_prelude).sum())
            }
            Job::Single { tests } => Some(self.ms(tests)),
            _ => None,
        };
        let load_ms = match checkpoint {
            Some(_) => 0.0,
            None if keep_going => 1.5 * self.suite.load_ms + IMPORT_MS,
            None => 1.5 * self.suite.load_ms,
        };
        let patience = |ms: f64| {
            let tests_ms = ms.min(self.checkpoints.suite_ms()) + self.suite.shared_ms;
            (1000.0 + 4.0 * tests_ms + load_ms) as u64
        };
        let scope = Scope {
            checkpoint,
            job,
            patience_ms: usual_ms.map(patience),
            shows_text: false,
        };
        Trial::new(scope, keep_going)
    }

    fn single(&self, checkpoint: Option<usize>, test: usize) -> Trial<Scope> {
        let tests = [&self.suite.preludes[test][..], &[test]].concat();
        self.trial(checkpoint, Job::Single { tests }, false)
    }

    fn ms(&self, tests: &[usize]) -> f64 {
        tests.iter().map(|&it| self.map.tests[it].ms).sum()
    }

    /// The tests that are to pass on the original. To watch their state would cost a scan a test.
    fn original_subset(&self) -> Stage<Scope> {
        let job = Job::Subset {
            tests: self.with_predecessors(&self.progress.reaching),
            writers: None,
            is_final: true,
        };
        Stage::new([self.trial(Some(0), job, false)], Proof::Complete)
    }

    fn suite_from(&self, checkpoint: Option<usize>, task: &Task) -> Stage<Scope> {
        let others = task.others().to_vec();
        let trial = self.trial(checkpoint, Job::Suite { others }, task.wants_row);
        Stage::new([trial], Proof::Complete)
    }

    /// The unmutated suite, at least as far as `test`. Few lengths are used, so each serves often.
    fn original_until(&self, checkpoint: Option<usize>, test: Option<usize>) -> Trial<Scope> {
        let last = checkpoint
            .zip(test)
            .map(|(start, test)| start + (test.saturating_sub(start) + 1).next_power_of_two() - 1);
        let job = match last.filter(|it| it + 1 < self.map.tests.len()) {
            Some(last) => Job::Until { last },
            None => Job::SUITE,
        };
        self.trial(checkpoint, job, false)
    }

    /// The checkpoint from which to run the mutant, made if it is due.
    fn checkpoint(&mut self, trials: &mut Trials<Scope>) -> Result<usize, Abort> {
        let first = self.progress.reaching.first().map_or(0, |it| *it);
        if let Some(position) = self.checkpoints.due(first) {
            let from = Some(self.checkpoints.nearest(position));
            let replaces = self.checkpoints.make_room();
            let make = self.trial(from, Job::Checkpoint { position, replaces }, false);
            trials.reset()?;
            match trials.control(&make)? {
                made if made.has_passed() => self.checkpoints.add(position, made.ms),
                _ => self.checkpoints.refuse(position),
            }
            trials.forget(&make);
        }
        Ok(self.checkpoints.nearest(first))
    }

    /// Refuses the checkpoint that gave no verdict, if the original fails from there too.
    fn check_checkpoint(&mut self, trials: &mut Trials<Scope>) -> Result<(), Abort> {
        if let Some(position) = self.progress.suspect_checkpoint.take() {
            let control = self.trial(Some(position), Job::SUITE, false);
            if !trials.control(&control)?.has_passed() {
                self.checkpoints.refuse(position);
            }
        }
        Ok(())
    }

    /// A test that stalled in a row has been given more time. If it uses that up too, it and the
    /// other such tests stay unknown.
    fn review_stalled(&mut self, test: usize, result: &mut TrialResult) {
        let is_its_own = |it: &Failure| it.test == Some(test);
        if result.ending != TrialEnd::Finished || !result.failures.iter().all(is_its_own) {
            self.progress.stalled.push_front(test);
            let stalled = Vec::from(take(&mut self.progress.stalled));
            (result.ending, result.failures) = (TrialEnd::Finished, self.map.given_up(&stalled));
        }
    }
}

impl Planner for ForkPlanner<'_> {
    type Scope = Scope;

    fn stage(
        &mut self,
        number: usize,
        task: &Task,
        trials: &mut Trials<Scope>,
    ) -> Result<Option<Stage<Scope>>, Abort> {
        if number == EACH_ALONE {
            self.begin(task);
        }
        self.check_checkpoint(trials)?;
        self.progress.resuming_since = None;
        self.progress.stalled.clear();
        let tries_shortcuts = self.progress.tries_shortcuts;
        let wants_verdict = task.mutant.is_some() && !task.wants_row;
        let has_waited = task.has_waited();
        let search = |trial: Trial<Scope>| Stage::new([trial], Proof::Nothing);
        let stage = match number {
            SUITE.. if !task.others().is_empty() => return Ok(None),
            FROM_IMPORT if self.progress.needs_import => Some(self.suite_from(None, task)),
            FROM_IMPORT.. => return Ok(None),
            _ if self.progress.needs_import => None,
            EACH_ALONE if tries_shortcuts => match task.tests {
                [only] if self.is_slow(*only) => None,
                tests => (self.each_alone(self.affordable(self.independent(tests)))).map(search),
            },
            IN_ORDER if tries_shortcuts => self.in_order(task).map(search),
            AWAIT => self.await_stalled().map(search),
            SUBSET if tries_shortcuts || task.wants_row => self.subset(task),
            SUBSET if task.mutant.is_none() && !task.tests.is_empty() => {
                Some(self.original_subset())
            }
            SPAN if wants_verdict => {
                self.progress.start = self.checkpoint(trials)?;
                let job = self.span(task).filter(|_| !has_waited);
                let trial = job.map(|it| self.trial(Some(self.progress.start), it, false));
                trial.map(|it| Stage::new([it], Proof::Complete))
            }
            FROM_CHECKPOINT if wants_verdict && (self.progress.start > 0 || has_waited) => {
                let start = self.progress.start;
                self.progress.suspect_checkpoint = Some(start).filter(|&it| it > 0);
                Some(self.suite_from(Some(start), task))
            }
            SUITE => Some(self.suite_from(Some(0), task)),
            _ => None,
        };
        Ok(Some(stage.unwrap_or_else(Stage::skipped)))
    }

    fn review(
        &mut self,
        task: &Task,
        trial @ Trial { scope, .. }: &Trial<Scope>,
        result: &mut TrialResult,
        _: &mut Trials<Scope>,
    ) -> Result<Review<Scope>, Abort> {
        if let Some(again) = self.review_text(task, trial, result)? {
            return Ok(Review::Instead(again));
        }
        if let Job::Single { tests } = &scope.job {
            self.review_stalled(tests[tests.len() - 1], result);
            return Ok(Review::Accept);
        }
        match result.ending {
            // A mutant that cannot be swapped into a later checkpoint may still fit the first.
            TrialEnd::NeedsImport => {
                self.progress.needs_import |= scope.checkpoint == Some(0);
                return Ok(Review::Widen);
            }
            TrialEnd::Dependent {
                test,
                through_library,
            } => self.note_dependence(test, through_library),
            _ => self.has_swapped |= scope.checkpoint.is_some(),
        }
        match scope.job {
            Job::Span { .. } | Job::Suite { .. } => self.progress.has_run_suite = true,
            _ if task.mutant.is_some() => self.progress.search_ms += result.ms,
            _ => {}
        }
        if result.ending == TrialEnd::Unsettled {
            return match task.company == Company::Wanted && !result.left_state {
                true => Err(NoVerdict::Postponed.into()),
                false => Ok(Review::Widen),
            };
        }
        let is_unnamed = result.failures.iter().any(|it| it.test.is_none());
        Ok(match scope.job {
            // Only the whole suite can show that a failure outside the tests is the mutant's.
            Job::Subset { .. } | Job::Span { .. } if is_unnamed => Review::Widen,
            _ => self.review_search(task, &scope.job, result),
        })
    }

    fn control(
        &self,
        Trial { scope, .. }: &Trial<Scope>,
        result: &TrialResult,
        failure: &Failure,
    ) -> Option<Trial<Scope>> {
        let ended_process = result.ending == TrialEnd::Interrupted { test: failure.test };
        match &scope.job {
            _ if result.is_proven || failure.is_given_up() => None,
            Job::Span { .. } | Job::Suite { .. } if failure.is_timeout() => None,
            // A part of the suite may fail as it ends, as when a fixture checks that all has run.
            Job::Suite { .. } if scope.checkpoint == Some(0) => {
                Some(self.trial(scope.checkpoint, Job::SUITE, false))
            }
            Job::Span { .. } | Job::Suite { .. } => {
                Some(self.original_until(scope.checkpoint, failure.test))
            }
            _ if ended_process => None,
            // Without its predecessors a test may fail on the original too, which tells nothing.
            Job::Resume { .. } => Some(Trial::new(scope.clone(), true)),
            _ => Some(self.single(scope.checkpoint, failure.test?)),
        }
    }

    fn after_control(&mut self, _: &Trial<Scope>, passes: bool) -> Belief {
        match (passes, self.progress.resuming_since) {
            (true, _) => Belief::Believe,
            (false, Some(_)) => Belief::Unknown,
            (false, None) => Belief::Widen,
        }
    }

    /// For a row: runs the tests after one that ended its process, and last those that stalled.
    fn follow_up(
        &mut self,
        _: &Task,
        Trial { scope, .. }: &Trial<Scope>,
        result: &TrialResult,
        queue: &mut VecDeque<Trial<Scope>>,
    ) -> Result<Vec<Failure>, Abort> {
        let mut given_up = Vec::new();
        if let TrialEnd::Interrupted { test } | TrialEnd::Stalled { test } = result.ending {
            let progress = &mut self.progress;
            let since = *progress.resuming_since.get_or_insert_with(Instant::now);
            if matches!(result.ending, TrialEnd::Stalled { .. }) {
                progress.stalled.extend(test);
            }
            let mut tests = match &scope.job {
                Job::Resume { tests } => tests.clone(),
                _ => progress.reaching.clone(),
            };
            tests.retain(|&it| Some(it) > test);
            if test.is_none() || tests.is_empty() || since.elapsed() > RESUMING {
                given_up = self.map.given_up(&tests);
            } else {
                queue.push_back(self.trial(scope.checkpoint, Job::Resume { tests }, true));
            }
        }
        if queue.is_empty()
            && let Some(test) = self.progress.stalled.pop_front()
        {
            queue.push_back(self.single(scope.checkpoint, test));
        }
        Ok(given_up)
    }
}
