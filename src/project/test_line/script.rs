//! The text that a call of a shell script stands for.

use std::collections::BTreeSet;
use std::path::Path;

use regex::regex;

use crate::files::user_file;
use crate::project::step::Step;
use crate::shell::quoted;

const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// The shell that some text is written for, and its options.
#[derive(Clone, Default)]
pub(super) struct Shell {
    pub is_bash: bool,
    /// `set -e`.
    pub stops: bool,
    has_pipefail: bool,
}

impl Shell {
    /// The shell that these words start, and how many of them that takes.
    pub fn started_by(words: &[String]) -> Option<(Self, usize)> {
        let start = usize::from(words.first()?.ends_with("/env"));
        let name = words.get(start)?.rsplit('/').next()?;
        let mut shell = matches!(name, "sh" | "dash" | "bash").then(Self::default)?;
        shell.is_bash = name == "bash";
        let is_option = |it: &&String| it.starts_with('-') && *it != "-c" || *it == "pipefail";
        let end = start + 1 + words[start + 1..].iter().take_while(is_option).count();
        shell.set(&words[start + 1..end])?.then_some((shell, end))
    }

    /// Takes the words after `set`. False for other options, and `None` if one is turned off again.
    pub fn set(&mut self, words: &[String]) -> Option<bool> {
        let mut is_known = true;
        for word in words {
            match (&**word, word.strip_prefix('-')) {
                ("errexit", _) => self.stops = true,
                ("pipefail", _) => self.has_pipefail = true,
                ("nounset" | "xtrace" | "verbose", _) => {}
                (_, Some(letters)) => {
                    self.stops |= letters.contains('e');
                    is_known &= letters.chars().all(|it| "euxvoE".contains(it));
                }
                _ if word.starts_with('+') && word.contains(['e', 'o']) => return None,
                _ => is_known = false,
            }
        }
        Some(is_known)
    }

    /// A command that runs `text` in such a shell.
    pub fn call(&self, text: &str) -> String {
        let program = if self.is_bash { "bash" } else { "/bin/sh" };
        let stops = if self.stops { " -e" } else { "" };
        let pipes = if self.has_pipefail {
            " -o pipefail"
        } else {
            ""
        };
        format!("{program}{stops}{pipes} -c {}", quoted(text))
    }
}

/// Whether `/bin/sh` may read `text` otherwise than bash does.
pub(super) fn needs_bash(text: &str) -> bool {
    regex!(r"\[\[|\$'|=\(|[^$]\{[^ ]*(,|\.\.)|\$\{[^}]*[/\[^,]|\bsource\b.*;").is_match(text)
}

/// Assignments that hand the variables of `setup` which `text` uses to another shell.
pub(super) fn shared_variables(setup: &str, text: &str) -> Vec<String> {
    let variable = regex!(r"\$\{?([A-Za-z_][A-Za-z_0-9]*)");
    let used = BTreeSet::from_iter(variable.captures_iter(text).map(|it| it[1].to_owned()));
    let shared = used.iter().filter(|it| setup.contains(&format!("{it}=")));
    shared.map(|it| format!("{it}=\"${it}\"")).collect()
}

/// The project's shell script that `step` runs: its path, its shell, and its text for this call.
pub(super) fn called(step: &Step, root: &Path) -> Option<(String, Shell, String)> {
    let words = step.command.plain_words();
    let (given, at) = Shell::started_by(&words).unzip();
    let (file, arguments) = (words.get(at.unwrap_or(0))?, at.unwrap_or(0) + 1);
    if given.is_some() && file == "-c" && words.len() == arguments + 1 {
        // The outer shell must have had nothing to expand.
        let is_literal =
            step.command.words[arguments].starts_with('\'') || !words[arguments].contains('$');
        return is_literal.then(|| {
            (
                String::new(),
                given.unwrap_or_default(),
                words[arguments].clone(),
            )
        });
    }
    let path = root.join(file);
    let is_own = Path::new(file).is_relative() && (given.is_some() || file.contains('/'));
    if !is_own || quoted(file) != *file || path.metadata().ok()?.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    let text = user_file::text(&path).ok()?;
    let shell = given.or_else(|| {
        let first = text.lines().next()?.strip_prefix("#!")?.split_whitespace();
        Some(Shell::started_by(&Vec::from_iter(first.map(str::to_owned)))?.0)
    })?;
    let own_path = regex!(r"\$0|\$\{0\}|\$BASH_SOURCE\b|\$\{BASH_SOURCE(\[0\])?\}");
    let text = own_path.replace_all(&text, regex::NoExpand(file));
    let arguments = step.command.words[arguments..].join(" ");
    let text = regex!(r#""\$@"|"\$\{@\}"|\$@"#).replace_all(&text, regex::NoExpand(&arguments));
    let uses_other_arguments = regex!(r"\$\{?([0-9#*@]|BASH_SOURCE)").is_match(&text);
    (!uses_other_arguments).then(|| (file.clone(), shell, text.into_owned()))
}
