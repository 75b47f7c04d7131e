//! Jest.

use std::path::Path;

use super::javascript::{self, ToolCall, is_among};
use super::{About, Detected, Launch, Narrowing, Output, Runner, Target, Worker, path_in};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand};

static ABOUT: About = About {
    programs: &["jest"],
    output: Output {
        failed_test: r"^  ● (.+)$",
        not_a_test: r"^(Console|Test suite failed to run|Validation Warning.*)$",
        none_ran: r"^No tests found|^Tests: +([0-9]+ (skipped|todo), )*[0-9]+ total$",
        some_ran: r"^ *Tests: .*[1-9][0-9]* passed",
        some_failed: r"^(Tests|Test Suites): .*[1-9][0-9]* failed",
        assertion: r"^ +expect\(.*\)\.",
        load: r"Test suite failed to run",
        failure_start: r"^  ● ",
        ..Output::NONE
    },
    settings: &["jest.config.*", "jest.setup.*"],
    packages: &["@jest/globals"],
    temp_caches: &["jest"],
    junit_placeholders: &["undefined"],
    value_flags: "-c -t --config --rootDir --roots --testPathIgnorePatterns",
    isolates_files: true,
    ..About::new("jest", "Jest", Runtime::Node)
};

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

pub(super) struct Jest;

impl Runner for Jest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect(root, "jest")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        narrowing.run_only_with(["--runTestsByPath"], files);
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        (narrowing.command).add([format!("--testNamePattern={}", target.pattern())]);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, _: usize, _: &Path) {
        let sets = |option| command.plain_words().iter().any(|it| is_among(it, option));
        // An option that is given twice becomes a list.
        let flags = [
            ("b bail", "--bail=1"),
            ("coverage collectCoverage", "--coverage=false"),
        ];
        let flags = Vec::from_iter(flags.into_iter().filter(|it| !sets(it.0)).map(|it| it.1));
        if !command.has("--") {
            command.add(flags);
        }
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let mut call = ToolCall::find(test, ABOUT.programs).ok()?;
        call.args = without_reporting(&call.args);
        call.drop_options("b bail", |it| it.parse::<u32>().is_ok());
        let reporter = path_in(folder, "jest/reporter.cjs");
        Some(call.with(&[
            "--bail=0",
            "--coverage=false",
            "--reporters",
            "default",
            &reporter,
        ]))
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for Jest {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        let mut call = ToolCall::find(test, ABOUT.programs)?;
        call.args = without_reporting(&call.args);
        call.check_options(OPTIONS)?;
        Ok(call.launch(path_in(folder, "jest/worker/main.cjs")))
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
