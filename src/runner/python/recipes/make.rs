//! The commands of a Makefile's test target, after those of the targets that it needs.

use std::collections::HashMap;
use std::path::Path;

use regex::{Captures, regex};

use super::{ROOT, Recipe, UNKNOWN, words_of};
use crate::runner::text_of;

/// How deep one variable may refer to another, and how long a value may grow.
const MAX_DEPTH: usize = 4;
const MAX_BYTES: usize = 4096;

#[derive(Default)]
struct Makefile<'a> {
    variables: HashMap<&'a str, String>,
    exported: Vec<&'a str>,
    /// For each target, those that it needs and its own lines.
    rules: HashMap<&'a str, (Vec<&'a str>, Vec<&'a str>)>,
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
        let wrapper = Some(format!("make {target}"));
        let mut recipe = Recipe {
            file,
            wrapper,
            ..Recipe::default()
        };
        makefile.add(target, &mut Vec::new(), &mut recipe.commands);
        let exported = makefile.exported.iter();
        let exported = exported.map(|it| (it.to_string(), makefile.expand(&format!("$({it})"))));
        recipe
            .start
            .variables
            .extend(exported.filter(|it| it.0 != "PATH"));
        if makefile.is_partial {
            recipe.commands.push(vec![UNKNOWN.into()]);
        }
        recipe
    };
    Vec::from(["test", "tests", "check"].map(recipe))
}

impl<'a> Makefile<'a> {
    fn parse(text: &'a str) -> Self {
        let (mut file, mut targets) = (Self::default(), Vec::new());
        let assignment = regex!(r"^(export +)?([A-Za-z_][A-Za-z0-9_]*)\s*([:?+!]*)=\s*([^#]*)");
        for line in text.lines() {
            if let Some(command) = line.strip_prefix('\t') {
                targets
                    .iter()
                    .for_each(|it| file.rules.entry(*it).or_default().1.push(command));
            } else if let Some(found) = assignment.captures(line) {
                let [name, sign, value] =
                    [2, 3, 4].map(|at| found.get(at).map_or("", |it| it.as_str().trim()));
                let old = file.variables.entry(name).or_default();
                match sign {
                    "+" => *old += &format!(" {value}"),
                    "!" => *old = UNKNOWN.into(),
                    "?" if std::env::var_os(name).is_some() => *old = UNKNOWN.into(),
                    _ => *old = value.into(),
                }
                file.exported.extend(found.get(1).map(|_| name));
            } else if regex!(r"^\s*(-?include|export|ifn?(eq|def)|\.ONESHELL)\b|^[^#=]*:[^#]*=")
                .is_match(line)
            {
                file.is_partial = true;
            } else if let Some((head, rest)) =
                line.split('#').next().and_then(|it| it.split_once(':'))
            {
                targets = head.split_whitespace().collect();
                targets.iter().for_each(|it| {
                    file.rules
                        .entry(*it)
                        .or_default()
                        .0
                        .extend(rest.split_whitespace())
                });
            }
        }
        file
    }

    fn add(&self, target: &'a str, seen: &mut Vec<&'a str>, commands: &mut Vec<Vec<String>>) {
        let Some((needed, lines)) = self.rules.get(target).filter(|_| !seen.contains(&target))
        else {
            return;
        };
        seen.push(target);
        needed.iter().for_each(|it| self.add(it, seen, commands));
        let lines = lines
            .iter()
            .map(|it| it.trim_start_matches(['@', '+', ' ', '\t']));
        commands.extend(
            lines
                .filter(|it| !it.starts_with('-'))
                .map(|it| words_of(&self.expand(it))),
        );
    }

    fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            let value = |found: &Captures| match (self.variables.get(&found[1]), &found[1]) {
                // Whichever interpreter it would find, the project's is meant.
                (_, "PYTHON" | "PYTHON3" | "PY") => "python".into(),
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
