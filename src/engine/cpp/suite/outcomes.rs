//! What became of each test of a program, read from the output in which it announces them.

use std::fs;
use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::super::rig::{Rig, wrapped};
use super::super::switch::Setting;
use super::Program;
use super::framework::Framework;
use crate::error::Result;
use crate::sandbox::{Finished, failure};
use crate::suite::Cause;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// A test's end, with a group for a failure and one for a skip.
static END: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"(\[  FAILED  \] |<OverallResult success="false"|test_case_success="false")"#,
        r#"|(\[  SKIPPED \] |<OverallResult success="true" skips="[1-9])"#,
        r#"|\[       OK \] |<OverallResult success="true"|test_case_success="true""#,
    );
    Regex::new(pattern).expect("the pattern is valid")
});

pub(in crate::engine::cpp) enum Ending {
    Passed,
    Skipped,
    Failed(Cause),
    /// The process ended, or was ended, during the test.
    Unfinished,
}

pub(in crate::engine::cpp) struct Outcomes {
    pub run: Finished,
    /// In the order in which they ran.
    pub tests: Vec<(String, Ending)>,
}

impl Program {
    pub fn is_in_ctest(&self) -> bool {
        self.name.is_some()
    }

    /// Runs these tests or, given none, all, and goes on after a failure.
    pub fn outcomes(
        &self,
        rig: &mut Rig,
        tests: &[String],
        setting: Setting,
        limit: Duration,
    ) -> Result<Outcomes> {
        let plain = rig.relaunch(&self.launch, &self.home);
        let Some((framework, _)) = &self.framework else {
            let (run, tests) = (rig.run(plain, setting, limit)?, Vec::new());
            rig.sandbox.reset()?;
            return Ok(Outcomes { run, tests });
        };
        let path = rig.sandbox.scratch().join("outcomes");
        let mut command = wrapped(&plain, "exec \"$@\" >\"$0\"", &path, true);
        command.args(framework.announcing());
        if !tests.is_empty() {
            command.arg(framework.filter(tests.iter().map(String::as_str)));
        }
        let run = rig.run(command, setting, limit)?;
        rig.sandbox.reset()?;
        let mut output = Vec::new();
        let read = |file: fs::File| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut output);
        fs::File::open(path).and_then(read).map_err(failure)?;
        let tests = endings(&output);
        Ok(Outcomes { run, tests })
    }
}

fn endings(output: &[u8]) -> Vec<(String, Ending)> {
    let announced = Framework::announced(output);
    let ends = announced.iter().skip(1).map(|it| it.offset);
    let ends: Vec<_> = ends.chain([output.len()]).collect();
    let ending = |text: &[u8]| match END.captures(text) {
        // The framework has caught a signal, and the process ends here.
        _ if text.contains_str("<FatalErrorCondition") || text.contains_str("crash=\"true\"") => {
            Ending::Unfinished
        }
        None => Ending::Unfinished,
        Some(end) if end.get(2).is_some() => Ending::Skipped,
        Some(end) if end.get(1).is_none() => Ending::Passed,
        Some(_)
            if text.contains_str("<Exception") || text.contains_str("unknown file: Failure") =>
        {
            Ending::Failed(Cause::Exception)
        }
        Some(_) => Ending::Failed(Cause::Assertion),
    };
    let tests = announced.into_iter().zip(ends);
    tests
        .map(|(test, end)| (test.name, ending(&output[test.offset..end])))
        .collect()
}
