//! Which tests of a slow program reach which mutant.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use bstr::ByteSlice;

use super::super::harness::{Harness, build_limit, wrapped};
use super::super::switch::{Flag, Setting};
use super::Program;
use crate::error::Result;
use crate::runner::Announced;
use crate::sandbox::failure;

/// A quicker program stands for all of its tests.
const WORTH_TRACING: Duration = Duration::from_millis(100);

pub(in crate::engine::cpp) struct Trace {
    /// In the order in which they run.
    tests: Vec<Test>,
}

struct Test {
    name: String,
    reached: BTreeSet<Flag>,
}

impl Trace {
    /// Runs the program once, whole and in its own order.
    pub(super) fn take(harness: &mut Harness, program: &Program) -> Result<Option<Self>> {
        let Some((framework, count)) = &program.framework else {
            return Ok(None);
        };
        // A spec's requirements are tied to mutants by what each test reaches.
        let is_wanted =
            program.usual.elapsed >= WORTH_TRACING || harness.context.config.spec.is_some();
        if !is_wanted || count == "1" {
            return Ok(None);
        }
        let (path, plain) = (
            harness.switch.blank_output().map_err(failure)?,
            program.command(harness),
        );
        let mut command = wrapped(&plain, "exec \"$@\" 1<>\"$0\"", &path, true);
        command.args(framework.announcing);
        let run = harness.run(command, Setting::Trace, build_limit(harness.context)?)?;
        harness.sandbox.reset()?;
        let output = fs::read(path).map_err(failure)?;
        let announced = framework.announced(&output[..output.find_byte(0).unwrap_or(0)]);
        let hits = harness.switch.hits().map_err(failure)?;
        Ok(run.passed().then(|| Self::new(announced, &hits)))
    }

    fn new(announced: Vec<Announced>, hits: &[(usize, Flag)]) -> Self {
        let mut reached = vec![BTreeSet::new(); announced.len() + 1];
        for &(offset, flag) in hits {
            reached[announced.partition_point(|it| it.offset < offset)].insert(flag);
        }
        let test = |(it, reached): (Announced, _)| Test {
            name: it.name,
            reached,
        };
        // The first set is of what runs before any test.
        let tests = announced.into_iter().zip(reached.into_iter().skip(1));
        let tests = tests.map(test).collect();
        Self { tests }
    }

    pub(super) fn reaching(&self, flag: Flag) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter();
        tests.filter_map(move |it| it.reached.contains(&flag).then_some(&*it.name))
    }

    /// Each test's name, with the flags that it reaches.
    pub fn reach(&self) -> impl Iterator<Item = (&str, &BTreeSet<Flag>)> {
        self.tests.iter().map(|it| (&*it.name, &it.reached))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_belongs_to_the_test_that_was_running() {
        let output = "[ RUN      ] A.quick\n[       OK ] A.quick (2 ms)\n\
                      [ RUN      ] A.other\n[       OK ] A.other (0 ms)\n\
                      [ RUN      ] A.slow\n[       OK ] A.slow (900 ms)\n";
        let during = |test| output.find(&format!("[       OK ] A.{test}")).unwrap();
        let hits = [
            (0, 1),
            (during("quick"), 7),
            (during("other"), 8),
            (during("slow"), 7),
        ];
        let summary = "[==========] 3 tests from 1 test suite ran.";
        let (framework, _) = crate::runner::Framework::of(summary).unwrap();
        let trace = Trace::new(framework.announced(output.as_bytes()), &hits);
        assert_eq!(Vec::from_iter(trace.reaching(7)), ["A.quick", "A.slow"]);
        assert_eq!(trace.reaching(1).count(), 0);
    }
}
