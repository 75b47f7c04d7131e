//! Node's own test runner.

mod command_line;

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::detection::test_files;
use super::{
    About, Detected, Launch, Narrowing, Output, Runner, Target, Worker, as_operand, javascript,
    path_in, text_of,
};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand, file_name, quoted};
use command_line::{CommandLine, Treatment};

static ABOUT: About = About {
    output: Output {
        failed_test: r"^ *not ok [0-9]+ - (.+)$|^ *✖ (.+?) \([0-9.]+ms\)$",
        not_a_test: r"\.[cm]?[jt]sx?$|# (TODO|SKIP)",
        none_ran: r"^(#|ℹ) pass 0\n(#|ℹ) fail 0\n(#|ℹ) cancelled 0$",
        some_ran: r"^(#|ℹ) pass [1-9]",
        some_failed: r"^(#|ℹ) (fail|cancelled) [1-9]",
        stopped_early: r"^Bail out!",
        failure_start: r"^ *not ok |^✖ failing tests",
        ..Output::NONE
    },
    passes_empty_filter: true,
    junit_placeholders: &["test"],
    value_flags: javascript::NODE_VALUE_FLAGS,
    isolates_files: true,
    ..About::new("node:test", "`node --test`", Runtime::Node)
};

/// The options that decide what the tests do.
const KEPT: [Treatment; 2] = [Treatment::Inherited, Treatment::NeedsRealRunner];

pub(super) struct NodeTest;

impl Runner for NodeTest {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        let is_node = Runtime::of_interpreter(file_name(&words[0])) == Some(Runtime::Node);
        (is_node && words.iter().any(|it| it == "--test")).then_some(1)
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        let mut files = test_files(root, &["js", "mjs", "cjs", "ts", "mts", "cts"]);
        let file = files.find(|it| text_of(&root.join(it)).contains("node:test"))?;
        Detected::tested_by("node --test", file.to_string_lossy())
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        let is_special = |path: &&str| path.contains(|it| "[(*?{\\".contains(it));
        match files.iter().any(is_special) && takes_globs(narrowing.command, narrowing.root) {
            true => narrowing.run_only(files.iter().map(|it| as_node_glob(&as_operand(it)))),
            false => narrowing.run_only(files),
        }
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        let flag = quoted(&format!("--test-name-pattern={}", target.pattern()));
        narrowing.command.words.insert(narrowing.arguments, flag);
        Some(())
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let line = CommandLine::parse(&test.argv[1..]).ok()?;
        let reporter = path_in(folder, "node_test/reporter.cjs");
        let reporters = ["tap", &reporter].map(|it| {
            [
                "--test-reporter",
                it,
                "--test-reporter-destination",
                "stdout",
            ]
        });
        let words = [
            &[test.argv[0].as_str()][..],
            &line.options(&KEPT),
            &["--test"],
            // How many files run at once may matter to the tests.
            &line.concurrency(),
            reporters.as_flattened(),
        ];
        let operands = line.operands.iter().map(String::as_str);
        Some(test.with_argv(words.concat().into_iter().chain(operands)))
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for NodeTest {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        let line = CommandLine::parse(&test.argv[1..])?;
        let inherited = line.options(&[Treatment::Inherited]);
        let command = [
            &[test.argv[0].as_str()],
            &line.options(&KEPT)[..],
            &["--test"],
        ]
        .concat();
        let main = path_in(folder, "node_test/worker/main.cjs");
        Ok(Launch {
            command: javascript::realm_command(test, &inherited, &main),
            setup: json!({
                "command": command,
                "flags": inherited,
                "operands": line.operands,
                "needs_real_runner": line.needs_real_runner(test),
            }),
        })
    }

    fn quick_baseline(
        &self,
        test: &Invocation,
        folder: &Path,
        result: &Path,
    ) -> Option<Invocation> {
        let line = CommandLine::parse(&test.argv[1..]).ok()?;
        let script = path_in(folder, "node_test/worker/quick-baseline.cjs");
        let options = line.options(&[Treatment::Inherited]);
        let words = [
            &[test.argv[0].as_str()],
            &options[..],
            &[&script, result.to_str()?],
        ]
        .concat();
        let operands = line.operands.iter().map(String::as_str);
        (!line.needs_real_runner(test)).then(|| test.with_argv(words.into_iter().chain(operands)))
    }
}

/// Whether the Node that `command` starts reads its operands as globs, as it does from version 21.
fn takes_globs(command: &ShellCommand, root: &Path) -> bool {
    let node = command.words[0].strip_suffix("tsx").map(|_| "node");
    let line = command.with_variables(&format!("{} --version", node.unwrap_or(&command.words[0])));
    let mut shell = Command::new("/bin/sh");
    let said = shell.args(["-c", &line]).current_dir(root).output();
    let major = |said: &[u8]| {
        str::from_utf8(said)
            .ok()?
            .strip_prefix('v')?
            .split('.')
            .next()?
            .parse()
            .ok()
    };
    (said.ok().and_then(|it| major(&it.stdout))).is_none_or(|it: u32| it > 20)
}

/// Node's globs have no escape but a set of one character, and expand braces even in that.
fn as_node_glob(path: &str) -> String {
    let each = path.chars().map(|it| match it {
        '[' | '(' | '*' | '?' => format!("[{it}]"),
        '{' | '}' | '\\' => "?".into(),
        _ => it.into(),
    });
    each.collect()
}
