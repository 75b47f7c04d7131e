//! AVA.

use std::path::Path;

use super::Target;
use super::narrowing::as_glob;
use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;

static ABOUT: About = About {
    programs: &["ava"],
    output: Output {
        failed_test: r"^  [✘✖] \[fail\]: (.+?)(?: (?:Error thrown in|Rejected promise returned by) test)?$",
        none_ran: r"^  [✘✖] (Couldn.t find any (files to test|matching tests)|No tests found in .*, make sure to import)",
        some_ran: r"^  [1-9][0-9]* tests? passed$",
        some_failed: r"^  [1-9][0-9]* ((tests?|hooks?) failed|uncaught exceptions?|unhandled rejections?|tests? remained pending)|^  [✘✖] (Timed out|Failed to exit|No tests found in |\S+ exited (with|due to) |Exiting due to)",
        assertion: r"^  (Difference( \(- actual, \+ expected\))?|Value is not (truthy|falsy|`true`|`false`)|Function (returned|threw unexpected exception)|Value must match expression):$",
        load: r"^  [✘✖] \S+ exited with a non-zero exit code: [0-9]+\n  ─\n\n  1 uncaught exception",
        stopped_early: r"^  `--fail-fast` is on",
        failure_start: r"^  [✘✖] \[fail\]: |^  Uncaught exception in ",
        ..Output::NONE
    },
    settings: &["ava.config.*"],
    value_flags: "-m --config --match --node-arguments",
    isolates_files: true,
    ..About::new("ava", "AVA", Runtime::Node)
};

pub(super) struct Ava;

impl Runner for Ava {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        javascript::arguments_at(
            words,
            ABOUT.programs,
            &[
                "ava/entrypoints/cli.mjs",
                "ava/entrypoints/cli.js",
                "ava/cli.js",
            ],
        )
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect(root, "ava")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        // What follows `--` is for the test files.
        (!narrowing.command.has("--")).then_some(())?;
        narrowing.run_only(files.iter().map(|it| as_glob(it)));
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        narrowing
            .command
            .add([format!("--match=*{}*", target.text)]);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, arguments: usize, _: &Path) {
        command.words.insert(arguments, "--fail-fast".into());
    }
}
