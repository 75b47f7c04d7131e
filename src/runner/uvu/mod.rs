//! uvu, whose test files share one process.

use std::path::Path;

use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;
use crate::shell::quoted;

static ABOUT: About = About {
    programs: &["uvu"],
    output: Output {
        failed_test: r#"^   FAIL  (?:.*? )?"(.+)"$"#,
        none_ran: r"^  Total: +0\n  Passed: +0$",
        some_ran: r"^  Total: +[0-9]+\n  Passed: +[1-9]",
        some_failed: r#"^   FAIL  .*"$|^Exiting early before testing is finished"#,
        assertion: r"^    .*  \((is|ok|equal|not|type|instance|match|snapshot|throws)(\.[a-z]+)?\)$",
        failure_start: r#"^   FAIL  .*"$"#,
        ..Output::NONE
    },
    value_flags: "-C -i -r --cwd --ignore --require",
    ..About::new("uvu", "uvu", Runtime::Node)
};

pub(super) struct Uvu;

impl Runner for Uvu {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        javascript::arguments_at(words, ABOUT.programs, &["uvu/bin.js"])
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        javascript::detect_declared(root, "uvu")
    }

    /// Its operands are a folder, and a pattern for the paths from there.
    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        let (command, mut folder) = (&mut *narrowing.command, ".".to_owned());
        let moves = |it: &String| it == "-C" || it.starts_with("--cwd");
        (!command.plain_words().iter().any(moves)).then_some(())?;
        for at in (narrowing.arguments..command.words.len()).rev() {
            let (before, word) = (command.word(at - 1), command.word(at));
            if !word.starts_with('-') && !ABOUT.value_flags.split(' ').any(|it| it == before) {
                command.words.remove(at);
                folder = word;
            }
        }
        let top = folder.trim_start_matches("./").trim_start_matches('.');
        let names = files
            .iter()
            .map(|it| Path::new(it).strip_prefix(top).ok()?.to_str());
        let names: Option<Vec<_>> = names.map(|it| it.map(regex::escape)).collect();
        let operands = [folder.clone(), format!("^({})$", names?.join("|"))];
        let at = narrowing.arguments;
        command.words.splice(at..at, operands.map(|it| quoted(&it)));
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, _: usize, _: &Path) {
        command.add(["--bail"]);
    }
}
