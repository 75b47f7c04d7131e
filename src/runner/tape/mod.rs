//! tape, whose test files share one process.

use std::path::Path;

use super::narrowing::as_glob;
use super::path_in;
use super::{About, Detected, Narrowing, Output, Runner, javascript};
use crate::language::Runtime;
use crate::shell::ShellCommand;
use crate::shell::quoted;

static ABOUT: About = About {
    programs: &["tape"],
    output: Output {
        // A test's title is a comment before its assertions.
        failed_test: r"^# (.+)\n(?:ok .*\n)*not ok [0-9]+ [^-#\n][^#\n]*$|^not ok [0-9]+ ([^-\n].*)$",
        none_ran: r"^# tests 0\n# pass  0$",
        some_ran: r"^# pass  [1-9]",
        some_failed: r"^# fail  [1-9]",
        assertion: r"^  ---\n    operator: (?:[^e\n]|eq)",
        ..Output::NONE
    },
    value_flags: "-i -r --ignore --ignore-pattern --import --require",
    ..About::new("tape", "tape", Runtime::Node)
};

pub(super) struct Tape;

impl Runner for Tape {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        let folder = ["test", "tests"]
            .into_iter()
            .find(|it| root.join(it).is_dir());
        let files = folder.map_or("test.js".into(), |it| format!("'{it}/*.js'"));
        javascript::detect_declared(root, &format!("tape {files}"))
    }

    fn select_files(&self, narrowing: &mut Narrowing, files: &[&str]) -> Option<()> {
        narrowing.run_only(files.iter().map(|it| as_glob(it)));
        Some(())
    }

    fn hasten(&self, command: &mut ShellCommand, arguments: usize, folder: &Path) {
        let flag = quoted(&format!("--require={}", path_in(folder, "tape/bail.cjs")));
        command.words.insert(arguments, flag);
    }
}
