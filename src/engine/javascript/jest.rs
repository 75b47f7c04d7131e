//! The adapter for Jest.

use std::path::Path;

use include_dir::Dir;
use serde_json::Value;

use super::tool_call::{ToolCall, is_among};
use crate::engine::Context;
use crate::engine::warm::{Adapter, Launch};
use crate::project::Invocation;

const PROGRAM: &[&str] = &["jest", "jest.js"];

/// Jest reads these itself in the worker. They select the same tests whatever the mutant is.
const OPTIONS: &str = "c config rootDir roots projects selectProjects ignoreProjects preset \
    t testNamePattern testPathPattern testPathPatterns testPathIgnorePatterns testMatch testRegex \
    runTestsByPath passWithNoTests shard env testEnvironment testEnvironmentOptions testTimeout \
    setupFiles setupFilesAfterEnv globalSetup globalTeardown globals injectGlobals transform \
    transformIgnorePatterns moduleNameMapper moduleDirectories moduleFileExtensions modulePaths \
    modulePathIgnorePatterns automock clearMocks resetMocks restoreMocks resetModules \
    i runInBand w maxWorkers maxConcurrency workerIdleMemoryLimit b bail ci u updateSnapshot \
    forceExit detectOpenHandles openHandlesTimeout errorOnDeprecated randomize seed showSeed \
    cache cacheDirectory watchman color colors silent verbose e expand noStackTrace useStderr \
    logHeapUsage testLocationInResults json";

/// The worker measures no coverage and writes no report, so these and their values are dropped.
const LISTS_DROPPED: &str = "reporters coverageReporters coveragePathIgnorePatterns";
const VALUES_DROPPED: &str =
    "collectCoverageFrom coverageDirectory coverageProvider coverageThreshold outputFile";
const SWITCHES_DROPPED: &str = "coverage collectCoverage json";

pub(in crate::engine) struct Jest;

impl Adapter for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn recognises(&self, test: &Invocation) -> bool {
        ToolCall::find(test, PROGRAM).is_some()
    }

    fn files(&self) -> &'static Dir<'static> {
        &super::WORKER
    }

    fn plan(&self, context: &Context) -> Value {
        super::plan(context)
    }

    fn launch(
        &self,
        test: &Invocation,
        scratch: &Path,
        _context: &Context,
    ) -> Result<Launch, String> {
        let mut call = ToolCall::find(test, PROGRAM).ok_or("the command does not call Jest")?;
        call.args = without_reporting(&call.args);
        call.check_options(OPTIONS)?;
        Ok(call.launch(&scratch.join("jest/worker.cjs")))
    }

    fn roll_call(&self, test: &Invocation, scratch: &Path) -> Option<Invocation> {
        let mut call = ToolCall::find(test, PROGRAM)?;
        call.args = without_reporting(&call.args);
        call.drop_options("b bail", |it| it.parse::<u32>().is_ok());
        let reporter = scratch.join("roll/jest.cjs");
        let reporters = ["--reporters", "default", reporter.to_str()?];
        Some(call.with(&[&["--bail=0", "--coverage=false"], &reporters[..]].concat()))
    }
}

fn without_reporting<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut words = args.iter().copied().peekable();
    while let Some(word) = words.next() {
        let is_value = |it: &&str| !it.starts_with('-');
        if is_among(word, LISTS_DROPPED) {
            while words.next_if(is_value).is_some() {}
        } else if is_among(word, VALUES_DROPPED) {
            words.next_if(|it| !word.contains('=') && is_value(it));
        } else if is_among(word, SWITCHES_DROPPED) {
            words.next_if(|it| matches!(*it, "true" | "false"));
        } else if !matches!(word, "--watchAll=false" | "--watch=false" | "--no-watchAll") {
            kept.push(word);
            continue;
        }
        // The dropped option may have ended a list, which must not swallow a test's path now.
        kept.push("--no-json");
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_reporting_options_with_their_values_and_keeps_test_paths() {
        let line = "--roots a --coverage b --reporters c d --outputFile e f --outputFile=g h -i";
        let kept = without_reporting(&line.split(' ').collect::<Vec<_>>());
        let expected = "--roots a --no-json b --no-json --no-json f --no-json h -i";
        assert_eq!(kept.join(" "), expected);
    }
}
