//! Mocha. Its worker has Mocha itself read the options.

use std::path::Path;

use serde_json::json;

use super::javascript::{self, ToolCall};
use super::narrowing::as_glob;
use super::{
    About, Detected, Launch, Narrowing, Output, Runner, Target, Worker, as_operand, path_in,
};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand};

static ABOUT: About = About {
    programs: &["mocha", "_mocha"],
    output: Output {
        failed_test: r"^  [0-9]+\) (.+(?:\n {6,}.+)*?):\n",
        none_ran: r"^Error: No test files found|^  0 passing .*\n(  [0-9]+ pending\n)?\n*\z",
        some_ran: r"^  [1-9][0-9]* passing",
        some_failed: r"^  [1-9][0-9]* failing",
        load: r"Exception during run",
        failure_start: r"^  [0-9]+ failing$",
        ..Output::NONE
    },
    settings: &["mocha.opts", ".mocharc.*"],
    junit_placeholders: &["Mocha Tests"],
    value_flags: "-f -g -r -t -R --config --exclude --fgrep --file --grep --ignore --import \
        --loader --reporter --require",
    ..About::new("mocha", "Mocha", Runtime::Node)
};

pub(super) struct Mocha;

impl Runner for Mocha {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect(root, "mocha")
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        // Its settings add files to those that it is given. Braces need two entries to be a list.
        let globs = files
            .iter()
            .chain(&files[..1])
            .map(|it| as_glob(&as_operand(it)));
        let others = format!("--ignore=!{{{}}}", Vec::from_iter(globs).join(","));
        narrowing.run_only_with([others], files);
        Some(())
    }

    fn select_named(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        narrowing.command.add([format!("--fgrep={}", target.text)]);
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, arguments: usize, _: &Path) {
        command.words.insert(arguments, "--bail".into());
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let (mut command, reporter) = (test.clone(), path_in(folder, "mocha/reporter.cjs"));
        command.argv.retain(|it| it != "-b" && it != "--bail");
        command
            .argv
            .extend(["--no-bail".into(), "--reporter".into(), reporter]);
        Some(command)
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for Mocha {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        let call = ToolCall::find(test, ABOUT.programs)?;
        if call.has_node_options() {
            return Err("`node` is given options of its own".into());
        } else if javascript::preloads(test) {
            return Err("NODE_OPTIONS loads code before Mocha".into());
        }
        Ok(Launch {
            command: javascript::realm_command(
                test,
                &[],
                &path_in(folder, "mocha/worker/main.cjs"),
            ),
            setup: json!({"program": call.program, "args": call.args, "flags": []}),
        })
    }
}
