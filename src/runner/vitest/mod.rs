//! Vitest.

use std::path::Path;

use super::javascript::{self, ToolCall, is_among};
use super::narrowing::as_glob;
use super::{About, Detected, Launch, Narrowing, Output, Runner, Target, Worker, path_in, text_of};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand};

static ABOUT: About = About {
    programs: &["vitest"],
    output: Output {
        failed_test: r"^ FAIL +(.+ > .+)$",
        none_ran: r"^No test files found|^ +Tests +[0-9]+ skipped \(",
        some_ran: r"^ *Tests .*[1-9][0-9]* passed",
        some_failed: r"^ +(Tests|Test Files) +[1-9][0-9]* failed|^ +Errors +[1-9]",
        load: r"Failed Suites ",
        failure_start: r"^⎯+ Failed ",
        ..Output::NONE
    },
    settings: &["vitest.config.*", "vitest.setup.*", "vitest.workspace.*"],
    packages: &["vitest"],
    value_flags: "-c -r -t --config --dir --exclude --project --reporter --root",
    ..About::new("vitest", "Vitest", Runtime::Node)
};

/// Vitest reads these itself in the worker. They select the same tests whatever the mutant is.
const OPTIONS: &str = "run c config configLoader r root dir mode project workspace exclude shard \
    t testNamePattern tagsFilter passWithNoTests allowOnly environment dom globals u update \
    pool poolOptions isolate fileParallelism maxWorkers minWorkers maxConcurrency sequence \
    testTimeout hookTimeout teardownTimeout retry bail expect dangerouslyIgnoreUnhandledErrors \
    coverage typecheck reporter reporters outputFile silent color clearScreen cache diff \
    hideSkippedTests expandSnapshotDiff slowTestThreshold logHeapUsage printConsoleTrace \
    disableConsoleIntercept includeTaskLocation watch";

const OTHER_COMMANDS: &[&str] = &["bench", "dev", "doctor", "init", "list", "related", "watch"];

pub(super) struct Vitest;

impl Runner for Vitest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect(root, "vitest run")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        // It takes a path as any part of a path.
        let lower = Vec::from_iter(files.iter().map(|it| it.to_lowercase()));
        let is_alike = |path: &&String| lower.iter().any(|it| path.to_lowercase().contains(it));
        let alike = narrowing.files_other_than(files).filter(is_alike);
        let flags = Vec::from_iter(alike.map(|it| format!("--exclude={}", as_glob(it))));
        narrowing.run_only_with(flags, files);
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        (narrowing.command).add([format!("--testNamePattern={}", target.pattern())]);
        Some(())
    }

    fn only_checks(&self, command: &ShellCommand, arguments: usize) -> bool {
        command.word(arguments) == "typecheck" || command.has("--typecheck.only")
    }

    fn drop_checks(
        &self,
        command: &mut ShellCommand,
        folder: Option<&Path>,
    ) -> Option<&'static str> {
        let is_switch = |word: &String| {
            let name = word.split('=').next();
            matches!(name, Some("--typecheck" | "--typecheck.enabled"))
        };
        let is_asked = command.words.iter().any(is_switch);
        while let Some(at) = command.words.iter().position(is_switch) {
            let has_value = matches!(&*command.word(at + 1), "true" | "false");
            command.words.drain(at..=at + usize::from(has_value));
        }
        let is_configured = folder.is_some_and(may_have_type_tests);
        if is_configured {
            command.words.push("--typecheck.enabled=false".into());
        }
        (is_asked || is_configured).then_some("Vitest's type tests")
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let mut call = ToolCall::find(test, ABOUT.programs).ok()?;
        call.drop_options("bail reporter reporters", |it| !it.starts_with('-'));
        call.args = without_checks(&call.args);
        Some(call.with(&[
            "--coverage.enabled=false",
            "--typecheck.enabled=false",
            "--bail=0",
            "--reporter=default",
            &format!("--reporter={}", path_in(folder, "vitest/reporter.mjs")),
        ]))
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for Vitest {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        let call = ToolCall::find(test, ABOUT.programs)?;
        if let Some(command) = call.args.first().filter(|it| OTHER_COMMANDS.contains(it)) {
            return Err(format!("it does not know the command `vitest {command}`"));
        }
        call.check_options(OPTIONS)?;
        Ok(call.launch(path_in(folder, "vitest/worker/main.cjs")))
    }
}

/// Whether the settings in `folder` may turn on the type tests.
fn may_have_type_tests(folder: &Path) -> bool {
    let extensions = ["ts", "mts", "cts", "js", "mjs", "cjs"];
    let files = ["vitest", "vite"].map(|tool| extensions.map(|it| format!("{tool}.config.{it}")));
    (files.as_flattened().iter()).any(|it| text_of(&folder.join(it)).contains("typecheck"))
}

/// Takes out what switches coverage and type checks on or off. Their other settings do no harm.
fn without_checks<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let (mut kept, mut words) = (Vec::new(), args.iter().copied().peekable());
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or(word);
        if is_among(name, "coverage typecheck") && !name.trim_end_matches(".enabled").contains('.')
        {
            words.next_if(|it| matches!(*it, "true" | "false"));
        } else {
            kept.push(word);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_the_switches_of_checks_and_keeps_test_paths() {
        let line = "--coverage a --typecheck.enabled true b --coverage.provider v8 --no-coverage";
        let kept = without_checks(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(kept.join(" "), "a b --coverage.provider v8");
    }
}
