//! What a runner needs to narrow a command to some of its tests.

use std::path::Path;

use crate::language::Runtime;
use crate::shell::ShellCommand;

/// A command that starts a runner, and that is being narrowed.
pub(crate) struct Narrowing<'a> {
    pub command: &'a mut ShellCommand,
    /// The index of the runner's first argument.
    pub arguments: usize,
    /// As in [`About`](super::About).
    pub value_flags: &'static str,
    pub root: &'a Path,
    /// Every file of the project, from its root.
    pub project_files: &'a [String],
}

/// The tests that a hand-written mutant names: `FILE`, `FILE::NAME` or a part of a name.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub text: &'a str,
    pub file: Option<&'a str>,
}

impl<'a> Target<'a> {
    pub fn new(text: &'a str, root: &Path) -> Self {
        let file = text.split("::").next();
        let file = file.filter(|it| root.join(it).is_file() || Runtime::Python.runs(it));
        Self { text, file }
    }

    /// A regular expression that matches its text, in the syntax that runners share.
    pub fn pattern(&self) -> String {
        regex::escape(self.text).replace("\\-", "-")
    }
}

impl Narrowing<'_> {
    /// Gives the runner these paths in place of those that it had.
    pub fn run_only(&mut self, paths: impl IntoIterator<Item: AsRef<str>>) {
        self.drop_paths();
        let operands = paths.into_iter().map(|it| as_operand(it.as_ref()));
        self.command.add(operands);
    }

    /// Takes out the arguments that select test files, but no flag's value.
    pub fn drop_paths(&mut self) {
        for at in (self.arguments..self.command.words.len()).rev() {
            let (before, word) = (self.command.word(at - 1), self.command.word(at));
            if is_path_operand(&before, &word, self.value_flags, self.root) {
                self.command.words.remove(at);
            }
        }
    }

    /// The same as `run_only`, with these flags before the paths.
    pub fn run_only_with(&mut self, flags: impl IntoIterator<Item: AsRef<str>>, paths: &[&str]) {
        self.drop_paths();
        self.command.add(flags);
        self.command.add(paths.iter().map(|it| as_operand(it)));
    }

    /// The files of the project that are not among `files`.
    pub fn files_other_than(&self, files: &[&str]) -> impl Iterator<Item = &String> {
        (self.project_files.iter()).filter(|it| !files.contains(&it.as_str()))
    }
}

/// Whether `word`, after `before` in a command that starts in `folder`, selects test files.
pub(crate) fn is_path_operand(before: &str, word: &str, value_flags: &str, folder: &Path) -> bool {
    !word.starts_with('-')
        && (word.contains(['*', '?', '[', '{']) || folder.join(word).exists())
        && !value_flags.split_whitespace().any(|flag| flag == before)
}

/// `path` in a form that is no option, and no file of arguments.
pub(crate) fn as_operand(path: &str) -> String {
    match path.starts_with(['-', '@', '#', '!']) {
        true => format!("./{path}"),
        false => path.to_owned(),
    }
}

/// A glob for this path, in a syntax that has no one way to escape.
pub(super) fn as_glob(path: &str) -> String {
    path.replace(|it| "*[]{}(),!+@#\\".contains(it), "?")
}
