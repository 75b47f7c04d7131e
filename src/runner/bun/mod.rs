//! `bun test`, whose test files share one process.

use std::path::Path;

use super::Target;
use super::detection::test_files;
use super::text_of;
use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;
use crate::shell::file_name;

static ABOUT: About = About {
    output: Output {
        failed_test: r"^(?:\(fail\)|✗) (.+?)(?: \[[0-9.]+m?s\])$|^\(fail\) (.+)$",
        none_ran: r"^ *0 pass\n(.*\n){0,2} *0 fail\n(.*\n)?Ran [0-9]+ tests? across|^error: 0 test files matching|^The following filters did not match any test files",
        some_ran: r"^ *[1-9][0-9]* pass$",
        some_failed: r"^ *[1-9][0-9]* fail$|^# Unhandled error between tests|^Bailed out after ",
        assertion: r"^error: expect\(",
        load: r"^# Unhandled error between tests",
        stopped_early: r"^Bailed out after ",
        ..Output::NONE
    },
    settings: &["bunfig.toml"],
    value_flags: "-c -r -t --config --coverage-dir --cwd --env-file --path-ignore-patterns \
        --preload --reporter-outfile --require --test-name-pattern --tsconfig-override",
    ..About::new("bun", "`bun test`", Runtime::Node)
};

pub(super) struct Bun;

impl Runner for Bun {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        let verb = 1 + words[1..].iter().position(|it| !it.starts_with('-'))?;
        let is_bun = matches!(file_name(&words[0]), "bun" | "bun.exe");
        (is_bun && words[verb] == "test").then_some(verb + 1)
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        let mut files = test_files(root, &["js", "jsx", "mjs", "ts", "tsx", "mts"]);
        let file = files.find(|it| text_of(&root.join(it)).contains("bun:test"))?;
        javascript::detect(root, "bun test")
            .or_else(|| Detected::tested_by("bun test", file.to_string_lossy()))
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        // Any other word is a filter, which selects each path that holds it.
        narrowing.run_only(files.iter().map(|it| format!("./{it}")));
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        (narrowing.command).add([format!("--test-name-pattern={}", target.pattern())]);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, arguments: usize, _: &Path) {
        command.words.insert(arguments, "--bail=1".into());
    }
}
