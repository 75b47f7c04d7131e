//! The lines that a call of make stands for.

use std::collections::BTreeSet;

use regex::regex;

use super::script::Shell;
use crate::shell::quoted;

/// A target that no makefile has.
const QUESTION: &str = "mutgrade-question";
/// Starts each part of make's answer.
const ANSWER: &str = "mutgrade-answer:";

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
    // A `-` before a recipe's line lets it fail.
    let forgiven = regex!(r"(?m)^\t[@ ]*-[@ ]*(.+)").captures_iter(text);
    let forgiven = Vec::from_iter(forgiven.map(|it| it[1].trim().replace("$(RM)", "rm")));
    // In make's plan, a line with a variable cannot be found again.
    let is_lost = |line: &String| line.contains(['$', '\\']) && !line.starts_with("rm ");
    // These make a line's meaning depend on more than its text.
    let beyond_lines = regex!(
        r"(?m)^\.(ONESHELL|IGNORE)|^[^\t#=\n]+: *(export |(PATH|SHELL) *[:+?]?=)|^\t[@ ]*\+"
    );
    if beyond_lines.is_match(text) || forgiven.iter().any(is_lost) {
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
