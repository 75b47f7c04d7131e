//! One command, in the words that were typed.

use super::{file_name, quoted, unquoted};

/// A command whose words keep their quotes, variables and globs.
#[derive(Clone, Debug, Default)]
pub(crate) struct ShellCommand {
    /// The folder that it starts in, if that is not where the shell is.
    pub folder: Option<String>,
    /// The variables that it does not inherit.
    pub unset: Vec<String>,
    /// `NAME=value` words that hold for it, in order.
    pub assignments: Vec<String>,
    /// The program and its arguments or, if it is compound, all of its text as one.
    pub words: Vec<String>,
    pub is_compound: bool,
}

impl ShellCommand {
    /// Empty for a compound command, whose words are not known.
    pub fn word(&self, index: usize) -> String {
        let word = self.words.get(index).filter(|_| !self.is_compound);
        word.map_or_else(String::new, |it| unquoted(it))
    }

    /// The program's file name.
    pub fn program(&self) -> String {
        file_name(&self.word(0)).to_owned()
    }

    /// The tool that it runs, be it as `tool` or as `python -m tool`, and where its arguments start.
    pub fn tool(&self) -> (String, usize) {
        let module = self.words.iter().position(|it| it == "-m");
        match module.filter(|_| self.program().starts_with("python")) {
            Some(flag) => (self.word(flag + 1), flag + 2),
            None => (self.program(), 1),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|it| unquoted(it) == word)
    }

    /// Its words without their quotes, and with nothing expanded. A compound command has none.
    pub fn plain_words(&self) -> Vec<String> {
        let words = self.words.iter().filter(|_| !self.is_compound);
        words.map(|it| unquoted(it)).collect()
    }

    /// Adds arguments, each of which stays one word whatever it holds.
    pub fn add(&mut self, arguments: impl IntoIterator<Item: AsRef<str>>) {
        let words = arguments.into_iter().map(|it| quoted(it.as_ref()));
        self.words.extend(words);
    }

    /// Shell text that enters its folder, sets its variables and then runs `command`.
    pub fn with_variables(&self, command: &str) -> String {
        let exports = self.assignments.iter().map(|assignment| {
            let name = assignment.split('=').next().unwrap_or_default();
            format!("{assignment}; export {name}; ")
        });
        let moves = self
            .folder
            .iter()
            .map(|it| format!("cd {} || exit; ", quoted(it)));
        let unsets = (!self.unset.is_empty()).then(|| format!("unset {}; ", self.unset.join(" ")));
        format!(
            "({}{command})",
            String::from_iter(moves.chain(unsets).chain(exports))
        )
    }
}
