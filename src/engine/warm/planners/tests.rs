//! Each planner against a fake worker, which reads the requests as JSON like a real one.

use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::{Value, from_value, json};

use super::files::FilesPlanner;
use super::fork::ForkPlanner;
use super::realm::RealmPlanner;
use super::*;
use crate::engine::judging::{Company, Executor, Run, TrialResult};

const TESTS: usize = 8;

struct FakeWorker<F>(F);

impl<S: Serialize, F: FnMut(&Value) -> Value> Executor<S> for FakeWorker<F> {
    fn run(&mut self, run: Run<S>) -> Result<TrialResult, Abort> {
        Ok(from_value(self.0(&json!(run))).unwrap())
    }

    fn reset(&mut self) -> Result<(), Abort> {
        Ok(())
    }
}

/// The survey of a suite in which each test is a unit, and mutant 0 is reached by `reaching`.
fn survey(ms: &[u8], reaching: &[usize], isolation: Value) -> ReachMap {
    let unit = |at| if isolation["model"] == "fork" { 0 } else { at };
    let test = |at: usize| json!({"name": at.to_string(), "ms": ms[at], "unit": unit(at)});
    let tests = Vec::from_iter((0..ms.len()).map(test));
    let reach = json!([{"mutants": [0], "tests": reaching}]);
    let survey = json!({"tests": tests, "reach": reach, "isolation": isolation, "shared": []});
    ReachMap::new(from_value(survey).unwrap(), 1).ok().unwrap()
}

/// The tests that the loop finds to fail, each time that it judges the mutant.
fn failing(
    planner: impl Planner<Scope: Serialize>,
    (tests, wants_row): (&[usize], bool),
    worker: impl FnMut(&Value) -> Value,
) -> Vec<BTreeSet<usize>> {
    let (mut judging, mut worker) = (JudgingLoop::new(planner), FakeWorker(worker));
    let task = Task {
        mutant: Some(0),
        tests,
        wants_row,
        company: Company::Alone,
    };
    let judge = |_| match judging.judge(&task, &mut worker) {
        Ok(Conclusion::Passed) => BTreeSet::new(),
        Ok(Conclusion::Failed(failure)) => BTreeSet::from_iter(failure.test),
        Ok(Conclusion::Row(row)) => row.iter().filter_map(|it| it.test).collect(),
        Err(_) => panic!("it was declined"),
    };
    (0..6).map(judge).collect()
}

fn failed(test: usize) -> Value {
    json!({"is": "failed", "cause": "assertion", "test": test})
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Unrelated,
    /// It does not reach the mutant, but fails on the state that the mutant leaves.
    Victim,
    Reaches,
    Kills,
    Leaks,
    /// It reaches the mutant, and fails unless the first test has run, which the survey cannot see.
    NeedsFirst,
}

/// Runs these tests in one process. Gives those that fail, and whether state was left.
fn simulate(kinds: &[Kind], tests: &[usize], has_mutant: bool) -> (Vec<usize>, bool) {
    let mut has_leaked = false;
    let fails = |&test: &usize| {
        has_leaked |= has_mutant && kinds[test] == Kind::Leaks;
        match kinds[test] {
            Kind::NeedsFirst => tests[0] != 0,
            Kind::Kills => has_mutant,
            Kind::Victim => has_leaked,
            _ => false,
        }
    };
    (tests.iter().copied().filter(fails).collect(), has_leaked)
}

/// Serves the `fork` and `realm` models.
fn answer(kinds: &[Kind], request: &Value) -> Value {
    let listed = request.get("tests").or(request.get("units"));
    let mut tests: Vec<usize> =
        listed.map_or((0..TESTS).collect(), |it| from_value(it.clone()).unwrap());
    if request["job"] == "each-alone" {
        tests.truncate(1);
    }
    let span = request["reaching"].as_array().filter(|_| listed.is_none());
    let last = span.map_or(request.get("last"), |it| it.last());
    if let Some(last) = last.and_then(Value::as_u64) {
        tests.truncate(last as usize + 1);
    }
    let (mut failures, has_leaked) = simulate(kinds, &tests, !request["mutant"].is_null());
    if request["keep_going"] == false {
        failures.truncate(1);
    }
    if has_leaked && request["writers"].is_array() {
        return json!({"ending": {"is": "doubt", "reason": "state was left"}});
    }
    if has_leaked && failures.is_empty() && request["job"] == "span" {
        return json!({"ending": {"is": "unsettled"}, "left_state": true});
    }
    json!({"failures": Vec::from_iter(failures.into_iter().map(failed)), "left_state": has_leaked})
}

fn kinds() -> impl Strategy<Value = Vec<Kind>> {
    use Kind::*;
    let pool = [
        Unrelated, Unrelated, Unrelated, Victim, Victim, Reaches, Kills, Leaks, NeedsFirst,
    ];
    prop::collection::vec(prop::sample::select(pool.to_vec()), TESTS)
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_shortcut_never_disagrees_with_the_whole_suite(
        kinds in kinds(),
        ms in prop::collection::vec(prop::sample::select(&[0u8, 1, 40, 200][..]), TESTS),
        wants_row: bool,
    ) {
        let all = Vec::from_iter(0..TESTS);
        let truth = BTreeSet::from_iter(simulate(&kinds, &all, true).0);
        let reaches = |it: &usize| !matches!(kinds[*it], Kind::Unrelated | Kind::Victim);
        let reaching = Vec::from_iter((0..TESTS).rev().filter(reaches));
        prop_assume!(!reaching.is_empty());
        let group = BTreeSet::from_iter(reaching.iter().chain(&[0]));
        let units = Vec::from_iter(ms.iter().map(|it| json!({"ms": it})));
        let preludes = vec![[0; 0]; TESTS];
        for isolation in [
            json!({"model": "realm", "units": units, "groups": [group]}),
            json!({
                "model": "fork", "writers": [], "spreaders": [], "preludes": preludes,
                "shared_ms": 0, "load_ms": 0,
            }),
        ] {
            let map = survey(&ms, &reaching, isolation);
            let (task, worker) = ((&reaching[..], wants_row), |it: &Value| answer(&kinds, it));
            let found = match &map.isolation {
                Isolation::Realm(suite) => failing(RealmPlanner::new(&map, suite), task, worker),
                Isolation::Fork(suite) => failing(ForkPlanner::new(&map, suite), task, worker),
                Isolation::Files(_) => unreachable!(),
            };
            for tests in found {
                prop_assert!(tests.is_subset(&truth) && tests.is_empty() == truth.is_empty());
                prop_assert!(!wants_row || tests == truth);
            }
        }
    }
}

/// Judges against one unit whose realm is `used` unless it has just been discarded.
fn with_kept_realm(used: &str, fails: fn(bool, bool) -> bool) -> Vec<BTreeSet<usize>> {
    let isolation = json!({"model": "files", "units": [{}], "shares_addons": false});
    let map = survey(&[1], &[0], isolation);
    let Isolation::Files(suite) = &map.isolation else {
        unreachable!()
    };
    failing(FilesPlanner::new(&map, suite), (&[0], false), |request| {
        let is_new = request["discard"][0] == 0;
        let failures = fails(is_new, !request["mutant"].is_null()).then(|| failed(0));
        json!({"process": if is_new { "new" } else { used }, "failures": Vec::from_iter(failures)})
    })
}

#[test]
fn a_unit_that_fails_in_a_used_realm_kills_nothing() {
    let found = with_kept_realm("reset", |is_new, _| !is_new);
    assert!(found.iter().all(BTreeSet::is_empty));
}

#[test]
fn a_tainted_realm_does_not_hide_a_mutant() {
    let found = with_kept_realm("tainted", |is_new, has_mutant| is_new && has_mutant);
    assert!(found.iter().all(|it| it.contains(&0)));
}
