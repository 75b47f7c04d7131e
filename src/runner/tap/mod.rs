//! node-tap.

use std::path::Path;

use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;

static ABOUT: About = About {
    programs: &["tap"],
    output: Output {
        failed_test: r"^ *# Subtest: (.+)\n(?: +ok .*\n| *\n)* +not ok [^#\n]*$|^ *not ok [0-9]+ - (.+?) # time=[0-9.]+m?s",
        some_ran: r"^# time=[0-9.]+m?s$",
        some_failed: r"^# failed [0-9]+ (of [0-9]+ )?tests?|^# \{ total: .*fail: [1-9]",
        assertion: r"^ +(compare: ===|diff: [|>]-?)$",
        ..Output::NONE
    },
    settings: &[".taprc"],
    leftovers: &[".tap"],
    value_flags: "-R -o --after --before --coverage-map --exclude --include --node-arg \
        --output-file --rcfile --reporter --reporter-file --serial --test-arg --tsconfig",
    isolates_files: true,
    ..About::new("tap", "tap", Runtime::Node)
};

pub(super) struct Tap;

impl Runner for Tap {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        javascript::arguments_at(
            words,
            ABOUT.programs,
            &["tap/dist/esm/run.mjs", "tap/bin/run.js"],
        )
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect_declared(root, "tap")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        narrowing.run_only(files);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, _: usize, _: &Path) {
        // A version that lacks one of these would refuse it as an option.
        let variables = [
            "TAP_BAIL=1",
            "TAP_DISABLE_COVERAGE=1",
            "TAP_ALLOW_EMPTY_COVERAGE=1",
        ];
        command.assignments.extend(variables.map(String::from));
    }
}
