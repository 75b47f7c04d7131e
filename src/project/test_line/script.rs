//! The text that a call of a shell script or of make stands for.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::files::user_file;
use crate::project::step::Step;
use crate::shell::quoted;

const MAX_SCRIPT_BYTES: u64 = 64 << 10;
/// A target that no makefile has.
const QUESTION: &str = "mutgrade-question";
/// Starts each part of make's answer.
const ANSWER: &str = "mutgrade-answer:";

static BASH_ONLY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[\[|\$'|=\(|[^$]\{[^ ]*(,|\.\.)|\$\{[^}]*[/\[^,]|\bsource\b.*;"));
static OWN_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$0|\$\{0\}|\$BASH_SOURCE\b|\$\{BASH_SOURCE(\[0\])?\}"));
static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r#""\$@"|"\$\{@\}"|\$@"#));
static OTHER_ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{?([0-9#*@]|BASH_SOURCE)"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{?([A-Za-z_][A-Za-z_0-9]*)"));
/// In a makefile, what makes a line's meaning depend on more than its text.
static BEYOND_LINES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^\.(ONESHELL|IGNORE)|^[^\t#=\n]+: *(export |(PATH|SHELL) *[:+?]?=)|^\t[@ ]*\+")
});
/// Captures a recipe's line that may fail.
static FORGIVEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\t[@ ]*-[@ ]*(.+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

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
    fn started_by(words: &[String]) -> Option<(Self, usize)> {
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
    BASH_ONLY.is_match(text)
}

/// Assignments that hand the variables of `setup` which `text` uses to another shell.
pub(super) fn shared_variables(setup: &str, text: &str) -> Vec<String> {
    let used = BTreeSet::from_iter(VARIABLE.captures_iter(text).map(|it| it[1].to_owned()));
    let shared = used.iter().filter(|it| setup.contains(&format!("{it}=")));
    shared.map(|it| format!("{it}=\"${it}\"")).collect()
}

/// The project's shell script that `step` runs: its path, its shell, and its text for this call.
pub(super) fn called(step: &Step, root: &Path) -> Option<(String, Shell, String)> {
    let words = Vec::from_iter((0..step.command.words.len()).map(|at| step.command.word(at)));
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
    let text = OWN_PATH.replace_all(&text, regex::NoExpand(file));
    let text = ARGUMENTS.replace_all(
        &text,
        regex::NoExpand(&step.command.words[arguments..].join(" ")),
    );
    (!OTHER_ARGUMENTS.is_match(&text)).then(|| (file.clone(), shell, text.into_owned()))
}

/// What a call of make would do.
pub(super) struct Recipes {
    pub files: Vec<String>,
    pub shell: Shell,
    pub exports: Vec<(String, String)>,
    /// Each with whether it may fail.
    pub lines: Vec<(String, bool)>,
}

/// Asks make itself. `None` unless its lines, run one after another, would do the same.
pub(super) fn recipes(
    words: &[String],
    ask: &mut dyn FnMut(&str) -> Option<String>,
) -> Option<Recipes> {
    let is_harmless = |it: &str| it.starts_with("-j") || matches!(it, "-s" | "--silent" | "-f");
    if words
        .iter()
        .any(|it| it.starts_with('-') && !is_harmless(it))
    {
        return None;
    }
    let is_kept = |at: &usize| {
        *at == 0 || words[*at].contains('=') || words[*at] == "-f" || words[at - 1] == "-f"
    };
    let without_targets = Vec::from_iter((0..words.len()).filter(is_kept).map(|at| &*words[at]));
    let rule = format!(
        "{QUESTION}: ; @echo {ANSWER}$(MAKEFILE_LIST); echo {ANSWER}$(SHELL) $(.SHELLFLAGS); \
         printf {ANSWER}; cat $(MAKEFILE_LIST); printf {ANSWER}; env -0"
    );
    let make = without_targets.join(" ");
    let answer = ask(&format!(
        "env -0; {make} -s --eval {} {QUESTION}",
        quoted(&rule)
    ))?;
    let [before, files, shell, text, after] = Vec::from_iter(answer.splitn(5, ANSWER))[..] else {
        return None;
    };
    let shell = shell.trim_end().strip_suffix('c')?.trim_end_matches('-');
    let shell = Shell::started_by(&Vec::from_iter(shell.split_whitespace().map(str::to_owned)))?.0;
    let forgiven = FORGIVEN.captures_iter(text);
    let forgiven = Vec::from_iter(forgiven.map(|it| it[1].trim().replace("$(RM)", "rm")));
    // In make's plan, a line with a variable cannot be found again.
    let is_lost = |line: &String| line.contains(['$', '\\']) && !line.starts_with("rm ");
    if BEYOND_LINES.is_match(text) || forgiven.iter().any(is_lost) {
        return None;
    }
    let before = BTreeSet::from_iter(before.split('\0'));
    let is_makes =
        |name: &str| name.starts_with("MAKE") || matches!(name, "MFLAGS" | "SHLVL" | "_");
    let exports = after.split('\0').filter(|it| !before.contains(it));
    let exports = exports
        .filter_map(|it| it.split_once('='))
        .filter(|it| !is_makes(it.0));
    let plan = ask(&format!(
        "{} -j1 --dry-run --print-directory 2>/dev/null",
        words.join(" ")
    ))?;
    let lines = planned_lines(&plan, &words[0])?.into_iter().map(|line| {
        let is_it =
            |it: &String| it == line.trim() || it.starts_with("rm ") && line.starts_with("rm ");
        let is_forgiven = forgiven.iter().any(is_it);
        (line, is_forgiven)
    });
    Some(Recipes {
        files: files.split_whitespace().map(str::to_owned).collect(),
        shell,
        exports: exports
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        lines: lines.collect(),
    })
}

/// `None` if make calls itself in another folder, or as a part of a longer line.
fn planned_lines(plan: &str, make: &str) -> Option<Vec<String>> {
    let (mut lines, mut folders) = (Vec::<String>::new(), BTreeSet::new());
    for line in plan.replace("\\\n", " ").lines() {
        let is_remark = [":", "["]
            .iter()
            .any(|it| line.starts_with(&format!("{make}{it}")));
        if let Some((_, folder)) = line.split_once(": Entering directory ") {
            folders.insert(folder.to_owned());
            // The lines that follow stand for the call.
            let is_bare =
                |call: String| call.starts_with(make) && !call.contains([';', '&', '|', '=']);
            lines.pop().is_none_or(is_bare).then_some(())?;
        } else if !is_remark && !line.trim().is_empty() && !line.trim().starts_with('#') {
            lines.push(line.to_owned());
        }
    }
    (folders.len() == 1).then_some(lines)
}
