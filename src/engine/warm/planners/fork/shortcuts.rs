//! The trials that may spare a run of the whole suite, and when they are worth it.

use std::collections::BTreeSet;

use super::scope::{Job, Scope};
use super::{ForkPlanner, Progress};
use crate::engine::judging::{
    Company, ProcessState, Proof, Review, Stage, Task, Trial, TrialEnd, TrialResult,
};

/// A search may take this long, or this share of the time of the tests that reach the mutant.
const SEARCH_MS: f64 = 6.0;
const SEARCH_SHARE: f64 = 0.25;
/// A test, or shared fixtures, this slow are not worth running again as proof.
const SLOW_MS: f64 = 50.0;
/// Shared fixtures count as that slow once this many more searches have been slow than quick.
const SLOW_SEARCHES: u32 = 3;
/// How long to go on searching among tests that stall.
const STALLS_MS: f64 = 1000.0;
/// A test that is run out of turn is traced and checked, and takes this many times as long.
const OUT_OF_TURN: f64 = 2.5;
/// What it costs to find out that a test uses a library, which ends its process.
const MISS_MS: f64 = 5.0;
/// After this many such misses in a row, shortcuts are tried more and more rarely.
const FREE_MISSES: u32 = 8;

impl ForkPlanner<'_> {
    pub(super) fn is_slow(&self, test: usize) -> bool {
        self.slow_searches >= SLOW_SEARCHES || self.ms(&[test]) > SLOW_MS
    }

    fn is_writer(&self, test: &usize) -> bool {
        self.suite.writers.binary_search(test).is_ok()
    }

    fn is_in_shared_fixture(&self, task: &Task) -> bool {
        let reach = task.mutant.and_then(|it| self.map.reach(it));
        reach.is_some_and(|it| it.in_shared_fixture)
    }

    fn search_budget(&self) -> f64 {
        SEARCH_MS.max(SEARCH_SHARE * self.ms(&self.progress.reaching))
    }

    /// The first of these tests, for as long as a search may take. There is at least one, if any.
    pub(super) fn affordable(&self, tests: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut budget = self.search_budget();
        let within = tests.enumerate().take_while(|&(count, test)| {
            budget -= self.ms(&[test]);
            budget >= 0.0 || count == 0
        });
        within.map(|(_, test)| test).collect()
    }

    pub(super) fn independent(&self, tests: &[usize]) -> impl Iterator<Item = usize> {
        (tests.iter().copied()).filter(|it| !self.dependent.contains(it))
    }

    /// The reaching tests, up to the first in which the mutant can leave state for those left out.
    fn leading(&self, task: &Task) -> &[usize] {
        let (tests, is_shared) = (&self.progress.reaching, self.is_in_shared_fixture(task));
        match tests.iter().position(|it| is_shared || self.is_writer(it)) {
            Some(at) => &tests[..=at],
            None => tests,
        }
    }

    /// These tests, which are in order, with the earlier ones whose state they may meet.
    pub(super) fn with_predecessors(&self, tests: &[usize]) -> Vec<usize> {
        let is_earlier = |it: &&usize| tests.last().is_some_and(|last| *it < last);
        let spreaders = self.suite.spreaders.iter().take_while(is_earlier);
        let mut open = Vec::from_iter(tests.iter().chain(spreaders).copied());
        let mut chosen = BTreeSet::new();
        while let Some(test) = open.pop() {
            if chosen.insert(test) {
                open.extend(&self.suite.preludes[test]);
            }
        }
        chosen.into_iter().collect()
    }

    fn before_library_user<'t>(&self, tests: &'t [usize]) -> &'t [usize] {
        let user = tests.iter().position(|it| self.library_users.contains(it));
        &tests[..user.unwrap_or(tests.len())]
    }

    pub(super) fn each_alone(&self, tests: Vec<usize>) -> Option<Trial<Scope>> {
        let prove = !self.is_slow(*tests.first()?);
        Some(self.trial(Some(0), Job::EachAlone { tests, prove }, false))
    }

    /// A search among the first tests that reach the mutant, if some of them cannot run alone.
    pub(super) fn in_order(&self, task: &Task) -> Option<Trial<Scope>> {
        let reaching = self.affordable(self.leading(task).iter().copied());
        let first = *reaching.first()?;
        if self.is_slow(first) || !reaching.iter().any(|it| self.dependent.contains(it)) {
            return None;
        }
        let tests = self.with_predecessors(&reaching);
        let tests = self.before_library_user(&tests).to_vec();
        if *tests.last()? < first || self.ms(&tests) > self.search_budget() + SLOW_MS {
            return None;
        }
        let job = Job::InOrder {
            prove: !self.is_slow(tests[0]),
            tests,
            reaching,
        };
        Some(self.trial(Some(0), job, false))
    }

    /// The test that the whole suite would stall in. Alone, a hang rests on far fewer functions.
    pub(super) fn await_stalled(&self) -> Option<Trial<Scope>> {
        let Progress {
            reaching, alone, ..
        } = &self.progress;
        let test = *reaching.iter().find(|it| alone.get(it) != Some(&false))?;
        (alone.contains_key(&test)).then(|| self.trial(Some(0), Job::Await { test }, false))
    }

    /// A run of the tests that reach the mutant, if that is quicker than the suite up to them.
    pub(super) fn subset(&self, task: &Task) -> Option<Stage<Scope>> {
        // What a test does once it has stalled goes unseen, so only the suite can show that it passes.
        if self.progress.alone.values().any(|has_stalled| *has_stalled) {
            return None;
        }
        let leading = self.leading(task);
        let all = self.with_predecessors(leading);
        let usable = self.before_library_user(&all);
        let last_usable = *usable.last()?;
        // The suite passes if these tests do, unless they can leave state for the others.
        let is_final = usable.len() == all.len()
            && !self.is_in_shared_fixture(task)
            && !leading.iter().any(|it| self.is_writer(it));
        let tests = &leading[..leading.partition_point(|&it| it <= last_usable)];
        let (first, last) = (*tests.first()?, *tests.last()?);
        let (until, proof) = match is_final {
            true => (self.map.tests.len() - 1, Proof::Complete),
            false => (last, Proof::Nothing),
        };
        let is_quicker = OUT_OF_TURN * self.ms(usable) < self.checkpoints.ms_until(first, until);
        if !is_quicker || task.wants_row && !is_final {
            return None;
        }
        let tests = self.with_predecessors(tests);
        let writers = tests.iter().copied().filter(|it| self.is_writer(it));
        let job = Job::Subset {
            writers: Some(writers.collect()),
            tests,
            is_final,
        };
        let trial = self.trial(Some(0), job, task.wants_row);
        Some(Stage::new([trial], proof))
    }

    /// A run of the suite that ends with the reaching tests, if that may spare enough later ones.
    pub(super) fn span(&self, task: &Task) -> Option<Job> {
        let reaching = &self.progress.reaching;
        let (first, last) = (*reaching.first()?, *reaching.last()?);
        let is_traced = !reaching.iter().any(|it| self.library_users.contains(it));
        let ms = |tests| self.checkpoints.ms_of(tests);
        let spares =
            ms(last + 1..self.map.tests.len()) > OUT_OF_TURN * ms(first..last + 1) + MISS_MS;
        let job = Job::Span {
            reaching: reaching.clone(),
            is_traced,
        };
        (spares
            && (is_traced || task.company == Company::Wanted)
            && !self.is_in_shared_fixture(task)
            && !reaching.iter().any(|it| self.is_writer(it)))
        .then_some(job)
    }

    pub(super) fn note_dependence(&mut self, test: usize, through_library: bool) {
        self.dependent.insert(test);
        if through_library {
            self.library_users.insert(test);
            self.misses += 1;
            self.pause_ms = MISS_MS * f64::from(self.misses.saturating_sub(FREE_MISSES)).powi(2);
        }
    }

    pub(super) fn review_search(
        &mut self,
        task: &Task,
        job: &Job,
        result: &TrialResult,
    ) -> Review<Scope> {
        let (Job::EachAlone { tests, prove } | Job::InOrder { tests, prove, .. }) = job else {
            return Review::Accept;
        };
        if *prove {
            // The survey timed the fixtures of the whole suite, of which one test may need few.
            // A search runs its test at least twice.
            self.slow_searches = match self.suite.shared_ms.min(result.ms / 2.0) > SLOW_MS {
                true => self.slow_searches + 1,
                false => self.slow_searches.saturating_sub(1),
            };
        }
        if let (Job::EachAlone { .. }, TrialEnd::Stalled { test: Some(test) }) =
            (job, &result.ending)
        {
            let passed = tests.iter().take_while(|it| *it != test);
            let met = passed.map(|&it| (it, false)).chain([(*test, true)]);
            self.progress.alone.extend(met);
            // To wait for the clock would cost seconds, so now every test is worth a try.
            let rest = task.tests.rsplit(|it| it == test).next().unwrap_or(&[]);
            let next = self.each_alone(self.independent(rest).collect());
            let next = next.filter(|_| self.progress.search_ms < STALLS_MS);
            return next.map_or(Review::Widen, Review::Instead);
        }
        if matches!(job, Job::EachAlone { .. }) && result.has_passed() {
            (self.progress.alone).extend(tests.iter().map(|&it| (it, false)));
        }
        let Some(failure) = result.failures.first().filter(|_| !result.is_proven) else {
            return Review::Accept;
        };
        let Some(at) = tests.iter().position(|&it| Some(it) == failure.test) else {
            return Review::Widen;
        };
        // A failure that is not proved may come from an earlier run, so a new process must show it.
        if !prove || failure.is_timeout() && at == 0 && result.process == ProcessState::New {
            return Review::Accept;
        }
        let again = match job {
            Job::InOrder { reaching, .. } => Job::InOrder {
                tests: tests[..=at].to_vec(),
                reaching: reaching.clone(),
                prove: false,
            },
            _ => Job::EachAlone {
                tests: vec![tests[at]],
                prove: false,
            },
        };
        Review::Instead(self.trial(Some(0), again, false))
    }
}
