//! Jasmine, whose spec files share one process.

use std::path::Path;

use super::Target;
use super::narrowing::as_glob;
use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;

static ABOUT: About = About {
    programs: &["jasmine"],
    output: Output {
        failed_test: r"^[0-9]+\) (.+)\n  Message:$",
        none_ran: r"^Incomplete: No specs found",
        some_ran: r"^[1-9][0-9]* specs?, [0-9]+ failures?",
        some_failed: r"^[0-9]+ specs?, [1-9][0-9]* failures?|^Incomplete: ",
        assertion: r"^  Message:\n    Expected ",
        failure_start: r"^Failures:$",
        ..Output::NONE
    },
    settings: &["jasmine.json", "jasmine.mjs"],
    ..About::new("jasmine", "Jasmine", Runtime::Node)
};

pub(super) struct Jasmine;

impl Runner for Jasmine {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect(root, "jasmine")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        (!narrowing.command.has("--")).then_some(())?;
        narrowing.run_only(files.iter().map(|it| as_glob(it)));
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        narrowing
            .command
            .add([format!("--filter={}", target.pattern())]);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, arguments: usize, _: &Path) {
        command.words.insert(arguments, "--fail-fast".into());
    }
}
