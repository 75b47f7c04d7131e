//! The rules of a makefile, as far as its text shows them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use regex::{Captures, regex};

use crate::runner::text_of;

const MAX_INCLUDES: usize = 64;
/// How deep one variable may refer to another.
const MAX_NESTING: usize = 4;
const MAX_LINE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Rule {
    pub prerequisites: Vec<String>,
    /// Without the signs that may start a line, and with no variable expanded.
    pub recipe: Vec<String>,
}

#[derive(Default)]
pub(super) struct Makefile {
    rules: HashMap<String, Rule>,
    variables: HashMap<String, String>,
    includes: usize,
    /// It includes a file that is not there.
    pub lacks_include: bool,
}

pub(super) fn compiles(line: &str) -> bool {
    regex!(r"^(\$[({](CC|CXX|LD|LINK[.\w]*)[)}]|gcc|g\+\+|cc|c\+\+|clang(\+\+)?)\s").is_match(line)
}

impl Makefile {
    pub fn read(folder: &Path, file: &str) -> Self {
        let mut makefile = Self::default();
        makefile.add(folder, file);
        makefile
    }

    fn add(&mut self, folder: &Path, file: &str) {
        let text = text_of(&folder.join(file))
            .replace('\r', "")
            .replace("\\\n", " ");
        let mut targets = Vec::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            if let Some(command) = line.strip_prefix('\t') {
                self.add_command(&targets, command);
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some(found) =
                regex!(r"^(?:export\s+)?([\w.-]+)\s*([:?+]*)=\s*(.*)").captures(line)
            {
                let value = self.variables.entry(found[1].to_owned()).or_default();
                if &found[2] != "+" {
                    value.clear();
                }
                *value += &format!("{}{}", if value.is_empty() { "" } else { " " }, &found[3]);
            } else if let Some(found) = regex!(r"^(-|s)?include\s+(.*)").captures(line) {
                for name in self
                    .words(&found[2])
                    .iter()
                    .filter(|it| !it.contains(['$', ')']))
                {
                    self.lacks_include |= found.get(1).is_none() && !folder.join(name).exists();
                    self.includes += 1;
                    if self.includes <= MAX_INCLUDES {
                        self.add(folder, name);
                    }
                }
            } else if let Some(found) = regex!(r"^([^:=]+)::?([^;]*)(?:;(.*))?").captures(line) {
                // With an assignment outside any function's call, it only sets a variable.
                let sets = regex!(r"^[^$]*=").is_match(&found[2]);
                targets = if sets {
                    Vec::new()
                } else {
                    self.words(&found[1])
                };
                let prerequisites = self.words(&found[2]);
                for target in &targets {
                    let rule = self.rules.entry(target.clone()).or_default();
                    rule.prerequisites
                        .extend(prerequisites.iter().filter(|it| *it != "|").cloned());
                }
                found
                    .get(3)
                    .into_iter()
                    .for_each(|it| self.add_command(&targets, it.as_str()));
            }
        }
    }

    fn add_command(&mut self, targets: &[String], command: &str) {
        let command = command.trim().trim_start_matches(['@', '-', '+', ' ']);
        for target in targets
            .iter()
            .filter(|_| !command.is_empty() && !command.starts_with('#'))
        {
            self.rules
                .entry(target.clone())
                .or_default()
                .recipe
                .push(command.to_owned());
        }
    }

    /// A variable that it does not know stays as it is.
    fn words(&self, text: &str) -> Vec<String> {
        let value = |found: &Captures| {
            self.variables
                .get(&found[1])
                .map_or(&found[0], |it| it)
                .to_owned()
        };
        let mut text = text.to_owned();
        for _ in 0..MAX_NESTING {
            if text.len() <= MAX_LINE_BYTES {
                text = regex!(r"\$[({]([\w.-]+)[)}]")
                    .replace_all(&text, value)
                    .into();
            }
        }
        text.split_whitespace().map(str::to_owned).collect()
    }

    pub fn rule(&self, target: &str) -> Option<&Rule> {
        self.rules.get(target)
    }

    /// False only if the rule and all that it needs are seen to do no more than compile.
    pub fn runs_something(&self, rule: &Rule) -> bool {
        let is_passive = |line: &String| {
            let is_one_command = !line.contains([';', '&', '|']);
            is_one_command
                && (compiles(line)
                    || regex!(r"^(echo|mkdir|rm|ar|ranlib|\$\((AR|RM)\))\s").is_match(line))
        };
        let is_file = regex!(r"\.([cho]|cc|[ch]pp|cxx|a|so)$");
        let (mut open, mut seen) = (vec![rule], BTreeSet::new());
        while let Some(rule) = open.pop() {
            if !rule.recipe.iter().all(is_passive) {
                return true;
            }
            // What a program is made from is no run of it.
            if rule.recipe.iter().any(|it| compiles(it)) {
                continue;
            }
            for name in rule
                .prerequisites
                .iter()
                .filter(|it| !is_file.is_match(it) && seen.insert(*it))
            {
                match self.rule(name) {
                    Some(rule) => open.push(rule),
                    None => return true,
                }
            }
        }
        false
    }

    /// The programs that a rule links or, if it has no recipe, that its prerequisites do.
    pub fn programs(&self, target: &str, rule: &Rule) -> Vec<String> {
        let linked = |target: &str, rule: &Rule| {
            let lines = rule
                .recipe
                .iter()
                .filter(|it| compiles(it))
                .map(|it| self.words(it));
            let outputs = lines
                .filter(|it| !it.iter().any(|it| it == "-c" || it == "-shared"))
                .map(|words| {
                    let at = words.iter().position(|it| it == "-o");
                    at.and_then(|it| words.get(it + 1))
                        .map_or("a.out", |it| it)
                        .replace("$@", target)
                });
            Vec::from_iter(outputs)
        };
        let mut programs = linked(target, rule);
        if programs.is_empty() {
            let needed = rule
                .prerequisites
                .iter()
                .filter_map(|it| Some(linked(it, self.rule(it)?)));
            programs = needed.flatten().collect();
        }
        if programs.is_empty()
            && rule
                .prerequisites
                .iter()
                .any(|it| it.starts_with(&format!("{target}.")))
        {
            // One of make's own rules links it.
            programs.push(target.to_owned());
        }
        programs.retain(|it| !it.contains('$'));
        programs
    }
}
