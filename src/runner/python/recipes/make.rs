//! The commands of a Makefile's test target, after those of the targets that it needs.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use regex::{Captures, regex};

use super::{ROOT, Recipe, TestCall, UNKNOWN, words_of};
use crate::runner::text_of;

/// How deep one variable may refer to another, and how long a value may grow.
const MAX_DEPTH: usize = 4;
const MAX_BYTES: usize = 4096;
/// How long a chain of targets is followed.
const MAX_CHAIN: usize = 64;

#[derive(Default)]
struct Makefile<'a> {
    variables: HashMap<&'a str, String>,
    exported: Vec<&'a str>,
    /// For each target, those that it needs and its own lines.
    rules: HashMap<&'a str, (Vec<&'a str>, Vec<String>)>,
    /// It has a part that is not read, such as a condition or another file.
    is_partial: bool,
}

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let Some(file) = names.into_iter().find(|it| root.join(it).exists()) else {
        return Vec::new();
    };
    let text = text_of(&root.join(file));
    let text = regex!(r"\\\r?\n").replace_all(text.trim_start_matches('\u{feff}'), " ");
    let makefile = Makefile::parse(&text);
    let recipe = |target| {
        let (mut start, mut commands) = (TestCall::default(), Vec::new());
        makefile.add(target, 0, &mut HashSet::new(), &mut commands);
        commands.extend(makefile.is_partial.then(|| vec![UNKNOWN.into()]));
        let exported = makefile.exported.iter();
        let exported = exported.map(|it| (it.to_string(), makefile.expand(&format!("$({it})"))));
        start.variables.extend(exported.filter(|it| it.0 != "PATH"));
        let mut recipe = Recipe::new(file);
        recipe.wrapper = Some(format!("make {target}"));
        recipe.add(&start, commands);
        recipe
    };
    Vec::from(["test", "tests", "check"].map(recipe))
}

impl<'a> Makefile<'a> {
    fn parse(text: &'a str) -> Self {
        let (mut file, mut targets) = (Self::default(), Vec::new());
        let assignment = regex!(
            r"^\s*(?:override +)?(export +)?([A-Za-z_][A-Za-z0-9_]*)\s*([:?+!]*)=\s*([^#]*)"
        );
        let mut conditions = 0_usize;
        for line in text.lines() {
            // Only make knows whether what is under a condition holds.
            let doubted = |text: &str| match conditions {
                0 => text.to_owned(),
                _ => format!("{text} {UNKNOWN}"),
            };
            if let Some(command) = line.strip_prefix('\t').filter(|_| !targets.is_empty()) {
                for target in &targets {
                    file.rules
                        .entry(*target)
                        .or_default()
                        .1
                        .push(doubted(command));
                }
            } else if let Some(found) = assignment.captures(line) {
                let [name, sign, value] =
                    [2, 3, 4].map(|at| found.get(at).map_or("", |it| it.as_str().trim()));
                let is_set = file.variables.contains_key(name);
                let old = file.variables.entry(name).or_default();
                match sign {
                    "+" => *old += &format!(" {}", doubted(value)),
                    "!" => *old = UNKNOWN.into(),
                    "?" if is_set => {}
                    "?" if std::env::var_os(name).is_some() => *old = UNKNOWN.into(),
                    _ => *old = doubted(value),
                }
                file.exported.extend(found.get(1).map(|_| name));
            } else if regex!(r"^\s*ifn?(eq|def)\b").is_match(line) {
                (conditions, file.is_partial) = (conditions + 1, true);
            } else if regex!(r"^\s*endif\b").is_match(line) {
                conditions = conditions.saturating_sub(1);
            } else if regex!(r"^\s*(-?include|export|\.ONESHELL)\b|^[^#=]*:[^#]*=").is_match(line) {
                file.is_partial = true;
            } else if let Some((head, rest)) =
                line.split('#').next().and_then(|it| it.split_once(':'))
            {
                targets = head.split_whitespace().collect();
                targets
                    .iter()
                    .for_each(|it| file.rules.entry(*it).or_default().0.push(rest));
            }
        }
        file
    }

    fn add(
        &self,
        target: &str,
        depth: usize,
        seen: &mut HashSet<String>,
        commands: &mut Vec<Vec<String>>,
    ) {
        if depth > MAX_CHAIN || target.contains(UNKNOWN) {
            return commands.push(vec![UNKNOWN.into()]);
        }
        let Some((needed, lines)) = self
            .rules
            .get(target)
            .filter(|_| seen.insert(target.into()))
        else {
            return;
        };
        for name in self.expand(&needed.join(" ")).split_whitespace() {
            self.add(name, depth + 1, seen, commands);
        }
        let lines = lines
            .iter()
            .map(|it| it.trim_start_matches(['@', '+', ' ', '\t']));
        for line in lines.filter(|it| !it.starts_with('-')) {
            let words = words_of(&self.expand(line));
            match &words[..] {
                [make, names @ ..]
                    if make == "make"
                        && !names.is_empty()
                        && names.iter().all(|it| self.rules.contains_key(&**it)) =>
                {
                    names
                        .iter()
                        .for_each(|it| self.add(it, depth + 1, seen, commands));
                }
                _ => commands.push(words),
            }
        }
    }

    fn expand(&self, text: &str) -> String {
        let has_settings = regex!(r"^(env\s+)?\w+=|^\S*python[0-9.]*\s+-");
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            let value = |found: &Captures| match (self.variables.get(&found[1]), &found[1]) {
                // Whichever interpreter it would find, the project's is meant.
                (value, "PYTHON" | "PYTHON3" | "PY")
                    if !value.is_some_and(|it| has_settings.is_match(it)) =>
                {
                    "python".into()
                }
                (None, "MAKE") => "make".into(),
                (Some(value), _) => value.clone(),
                (None, "CURDIR" | "PWD" | "shell pwd") => ROOT.into(),
                (None, name) if name.contains(' ') || std::env::var_os(name).is_some() => {
                    UNKNOWN.into()
                }
                (None, _) => String::new(),
            };
            text = regex!(r"\$[({]([^$(){}]+)[)}]")
                .replace_all(&text, value)
                .into_owned();
            if text.len() > MAX_BYTES {
                return UNKNOWN.into();
            }
        }
        text.replace('$', &UNKNOWN.to_string())
    }
}
