//! Which tests of a slow program reach which mutant, and which of them to try first.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use bstr::ByteSlice;

use super::super::build;
use super::super::rig::Rig;
use super::super::switch::{Flag, Setting};
use super::Program;
use super::framework::{Announced, Framework};
use super::outcomes::redirected;
use crate::error::Result;
use crate::sandbox::failure;

/// A quicker program is run whole: starting it twice would cost what a selection saves.
const WORTH_SELECTING: Duration = Duration::from_millis(100);
/// What a test costs beside its own time, in milliseconds.
const OVERHEAD: f64 = 0.3;
/// For each try, the most tests, and the largest share of the program's time.
const TRIES: [(usize, f64); 2] = [(12, 0.05), (400, 0.4)];

pub(in crate::engine::cpp) struct Selection {
    tests: Vec<Test>,
    /// The flags that are reached before the first test.
    on_start: BTreeSet<Flag>,
    /// The tests, by their index, from the cheapest.
    by_cost: Vec<usize>,
    milliseconds: f64,
}

struct Test {
    name: String,
    milliseconds: f64,
    reached: BTreeSet<Flag>,
}

impl Selection {
    /// Runs the program once, whole and in its own order.
    pub(super) fn trace(rig: &mut Rig, program: &Program) -> Result<Option<Self>> {
        let Some((framework, count)) = &program.framework else {
            return Ok(None);
        };
        // A spec's requirements are tied to mutants by what each test reaches.
        let is_wanted =
            program.usual.elapsed >= WORTH_SELECTING || rig.context.config.spec.is_some();
        if !is_wanted || count == "1" {
            return Ok(None);
        }
        let (path, plain) = (
            rig.switch.blank_output().map_err(failure)?,
            program.command(rig, &[]),
        );
        let mut command = redirected(&plain, "exec \"$@\" 1<>\"$0\"", &path);
        command.args(framework.announcing());
        let run = rig.run(command, Setting::Trace, build::limit(rig.context)?)?;
        rig.sandbox.reset()?;
        let output = fs::read(path).map_err(failure)?;
        let announced = Framework::announced(&output[..output.find_byte(0).unwrap_or(0)]);
        let sightings = rig.switch.sightings().map_err(failure)?;
        Ok(run.passed().then(|| Self::new(announced, &sightings)))
    }

    fn new(announced: Vec<Announced>, sightings: &[(usize, Flag)]) -> Self {
        let mut reached = vec![BTreeSet::new(); announced.len() + 1];
        for &(offset, flag) in sightings {
            reached[announced.partition_point(|it| it.offset < offset)].insert(flag);
        }
        let on_start = reached.remove(0);
        let test = |(it, reached): (Announced, _)| Test {
            name: it.name,
            milliseconds: it.milliseconds + OVERHEAD,
            reached,
        };
        let tests: Vec<_> = announced.into_iter().zip(reached).map(test).collect();
        let mut by_cost = Vec::from_iter(0..tests.len());
        by_cost.sort_by(|&a, &b| tests[a].milliseconds.total_cmp(&tests[b].milliseconds));
        Self {
            milliseconds: tests.iter().map(|it| it.milliseconds).sum(),
            tests,
            on_start,
            by_cost,
        }
    }

    pub(super) fn name(&self, test: usize) -> &str {
        &self.tests[test].name
    }

    pub(super) fn reaching(&self, flag: Flag) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter();
        tests.filter_map(move |it| it.reached.contains(&flag).then_some(&*it.name))
    }

    /// Each test's name, with the flags that it reaches.
    pub fn reach(&self) -> impl Iterator<Item = (&str, &BTreeSet<Flag>)> {
        self.tests.iter().map(|it| (&*it.name, &it.reached))
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.tests.iter().position(|it| it.name == name)
    }

    /// Sets of tests to run before the whole program, the likeliest for their cost first.
    /// `killer` has killed a mutant nearby.
    pub fn tries(&self, flag: Flag, killer: Option<usize>) -> Vec<Vec<usize>> {
        let reaches = |test: &usize| self.tests[*test].reached.contains(&flag);
        let mut tries = Vec::from_iter(killer.filter(reaches).map(|it| vec![it]));
        let mut left = self.by_cost.iter().copied().filter(reaches).peekable();
        for (most, share) in TRIES {
            let mut budget = share * self.milliseconds;
            let mut fits = |test: &usize| {
                budget -= self.tests[*test].milliseconds;
                budget >= 0.0
            };
            let tests: Vec<_> = std::iter::from_fn(|| left.next_if(&mut fits))
                .take(most)
                .collect();
            if !tests.is_empty() && !tries.contains(&tests) {
                tries.push(tests);
            }
        }
        tries
    }

    /// Whether these tests, run apart and reaching `reached`, took no path that they do not take
    /// among the others. If they did, they rely on state that other tests leave.
    pub fn behave_alike(&self, tests: &[usize], reached: &BTreeSet<Flag>) -> bool {
        let in_company = |flag: &Flag| {
            tests
                .iter()
                .any(|&it| self.tests[it].reached.contains(flag))
        };
        reached
            .iter()
            .all(|flag| self.on_start.contains(flag) || in_company(flag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cheap_tests_that_reach_a_flag_come_first_and_slow_ones_are_left() {
        let output = "[ RUN      ] A.slow\n[       OK ] A.slow (900 ms)\n\
                      [ RUN      ] A.other\n[       OK ] A.other (0 ms)\n\
                      [ RUN      ] A.quick\n[       OK ] A.quick (2 ms)\n";
        let during = |test| output.find(&format!("[       OK ] A.{test}")).unwrap();
        let sightings = [
            (0, 1),
            (during("slow"), 7),
            (during("other"), 8),
            (during("quick"), 7),
        ];
        let selection = Selection::new(Framework::announced(output.as_bytes()), &sightings);
        let quick = selection.find("A.quick").unwrap();
        assert_eq!(selection.tries(7, None), [[quick]]);
        assert_eq!(selection.tries(7, Some(0)), [[0], [quick]]);
        assert!(selection.behave_alike(&[quick], &[1, 7].into()));
        assert!(!selection.behave_alike(&[quick], &[7, 8].into()));
    }
}
