//! What became of each test of a program, read from the output in which it announces them.

use std::fs;
use std::io::Read;
use std::time::Duration;

use super::super::harness::{Harness, wrapped};
use super::super::switch::Setting;
use super::Program;
use crate::error::Result;
use crate::runner::Ending;
use crate::sandbox::failure;
use crate::shell::Finished;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

pub(in crate::engine::cpp) struct ProgramResults {
    pub run: Finished,
    /// In the order in which they ran.
    pub tests: Vec<(String, Ending)>,
}

impl Program {
    pub fn is_listed(&self) -> bool {
        self.name.is_some()
    }

    /// Runs these tests or, given none, all, and goes on after a failure.
    pub fn run_all(
        &self,
        harness: &mut Harness,
        tests: &[String],
        setting: Setting,
        limit: Duration,
    ) -> Result<ProgramResults> {
        let plain = harness.relaunch(&self.launch, &self.home);
        let Some((framework, _)) = &self.framework else {
            let (run, tests) = (harness.run(plain, setting, limit)?, Vec::new());
            harness.sandbox.reset()?;
            return Ok(ProgramResults { run, tests });
        };
        let path = harness.sandbox.scratch().join("outcomes");
        let mut command = wrapped(&plain, "exec \"$@\" >\"$0\"", &path, true);
        command.args(framework.announcing);
        if !tests.is_empty() {
            command.arg(framework.filter(tests.iter().map(String::as_str)));
        }
        let run = harness.run(command, setting, limit)?;
        harness.sandbox.reset()?;
        let mut output = Vec::new();
        let read = |file: fs::File| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut output);
        fs::File::open(path).and_then(read).map_err(failure)?;
        let tests = framework.endings(&output);
        Ok(ProgramResults { run, tests })
    }
}
