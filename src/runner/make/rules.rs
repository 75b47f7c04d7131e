//! The rules of a makefile, as far as its text shows them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use regex::{Captures, Regex, regex};

use crate::runner::text_of;

const MAX_INCLUDES: usize = 64;
/// How deep one variable may refer to another.
const MAX_NESTING: usize = 4;
const MAX_LINE_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Rule {
    pub prerequisites: Vec<String>,
    /// Without the signs that may start a line, and with no variable expanded.
    pub recipe: Vec<String>,
}

#[derive(Default)]
pub(super) struct Makefile {
    folder: PathBuf,
    rules: HashMap<String, Rule>,
    variables: HashMap<String, String>,
    includes: usize,
    /// It includes a file that is not there.
    pub lacks_include: bool,
}

/// What making a target does.
#[derive(Debug, PartialEq)]
pub(super) enum Work {
    /// It may run tests.
    Runs,
    /// It links these programs and runs none.
    Links(Vec<String>),
    /// It runs no test, and links no program whose name is known.
    Other,
}

impl Makefile {
    pub fn read(folder: &Path, file: &str) -> Self {
        let mut makefile = Self {
            folder: folder.to_owned(),
            ..Self::default()
        };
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
                if &found[2] == "?" && self.variables.contains_key(&found[1]) {
                    continue;
                }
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

    /// Whether the command starts as `pattern` says, as it is written or with its variables' values.
    fn starts(&self, command: &str, pattern: &Regex) -> bool {
        let expanded = self.words(command).join(" ");
        pattern.is_match(command) || pattern.is_match(expanded.trim_start_matches(['@', ' ']))
    }

    pub fn compiles(&self, command: &str) -> bool {
        let compiler = regex!(
            r"(?x) ^(\$[({]\w+[)}])* (s?ccache\s+)?
            ( \$[({](CC|CXX|LD|(LINK|COMPILE)[.\w]*)[)}]
            | (\S*[/-])? (gcc|g\+\+|cc|c\+\+|clang(\+\+)?) (-[0-9.]+)? ) \s"
        );
        self.starts(command, compiler)
    }

    /// Whether the recipe does more than compile, lint, print and move files.
    fn runs(&self, rule: &Rule) -> bool {
        let passive = regex!(
            r"(?x) ^(\$\((AR|RM|info)\b | (\S*/)?(ar|chmod|cp|echo|ln|mkdir|printf|ranlib|rm|strip|touch|true
            | clang-format|clang-tidy|cppcheck|cpplint|flawfinder|splint) (-[0-9]+)? (\s|$))"
        );
        commands(rule).any(|it| !self.compiles(it) && !self.starts(it, passive))
    }

    /// The rule that makes `name`: its own, one with a pattern, or one that make has built in.
    fn rule_for(&self, name: &str) -> Option<Rule> {
        let own = self.rule(name);
        let is_phony = self
            .rule(".PHONY")
            .is_some_and(|it| it.prerequisites.iter().any(|it| it == name));
        if is_phony || own.is_some_and(|it| !it.recipe.is_empty()) {
            return own.cloned();
        }
        let exists = |file: &str| self.folder.join(file).exists();
        let has_source = ["c", "cc", "cpp", "cxx"]
            .iter()
            .any(|it| exists(&format!("{name}.{it}")));
        let by_pattern = self.rules.iter().filter_map(|(pattern, rule)| {
            let (before, after) = pattern.split_once('%')?;
            let stem = name.strip_prefix(before)?.strip_suffix(after)?;
            let can_be_had = |it: &String| {
                let file = it.replace('%', stem);
                let is_object =
                    file.ends_with(".o") && (has_source || own.is_none() && pattern != "%");
                !it.contains('%') || is_object || exists(&file) || self.rule(&file).is_some()
            };
            (!rule.recipe.is_empty() && rule.prerequisites.iter().all(can_be_had))
                .then_some((stem, pattern, rule))
        });
        if let Some((stem, _, rule)) = by_pattern.min_by_key(|it| (it.0.len(), it.1)) {
            let needed = rule
                .prerequisites
                .iter()
                .chain(own.into_iter().flat_map(|it| &it.prerequisites));
            return Some(Rule {
                prerequisites: needed.map(|it| it.replace('%', stem)).collect(),
                recipe: rule
                    .recipe
                    .iter()
                    .map(|it| it.replace("$*", stem))
                    .collect(),
            });
        }
        let is_own_source =
            |it: &String| is_file(it) && it.rsplit_once('.').is_some_and(|it| it.0 == name);
        match own.map_or(has_source, |it| it.prerequisites.iter().any(is_own_source)) {
            true => Some(Rule {
                recipe: vec!["cc -o $@".into()],
                ..Rule::default()
            }),
            false => own.cloned(),
        }
    }

    /// [`Work::Runs`] unless the target and all that it needs are seen to run nothing.
    pub fn work(&self, target: &str) -> Work {
        let is_computed = |name: &str| name.contains(['$', '%', ')']);
        let general = Vec::from_iter(
            self.rules
                .iter()
                .filter(|it| is_computed(it.0))
                .map(|it| it.1),
        );
        let only_builds = !general.is_empty() && !general.iter().any(|it| self.runs(it));
        let (mut open, mut seen, mut programs) =
            (vec![target.to_owned()], BTreeSet::new(), Vec::new());
        while let Some(name) = open.pop() {
            match self.rule_for(&name) {
                Some(rule) if self.runs(&rule) => return Work::Runs,
                // What a program is made from is no run of it.
                Some(rule) if commands(&rule).any(|it| self.compiles(it)) => {
                    programs.extend(commands(&rule).filter_map(|it| self.output(it, &name)));
                }
                Some(rule) => {
                    let needed = rule.prerequisites.into_iter().rev();
                    open.extend(needed.filter(|it| !is_file(it) && seen.insert(it.clone())));
                }
                None if is_computed(&name) && only_builds => programs.push(name),
                None => return Work::Runs,
            }
        }
        match programs.is_empty() || programs.iter().any(|it| is_computed(it)) {
            true => Work::Other,
            false => Work::Links(programs),
        }
    }

    /// The program that a command links.
    fn output(&self, command: &str, target: &str) -> Option<String> {
        let line = self.words(command).join(" ");
        (self.compiles(command) && !regex!(r" -(c|E|S|shared|fsyntax-only)( |$)").is_match(&line))
            .then_some(())?;
        let named = regex!(r" -o ?(\S+)").captures(&line);
        let (folder, file) = target.rsplit_once('/').unwrap_or((".", target));
        let part = |found: &Captures| match found.get(1).map(|it| it.as_str()) {
            Some("D") => folder,
            Some("F") => file,
            _ => target,
        };
        let name = named
            .as_ref()
            .map_or("a.out", |it| it[1].trim_matches(['"', '\'']));
        Some(
            regex!(r"\$(?:@|[({]@([DF]?)[)}])")
                .replace_all(name, part)
                .into(),
        )
    }
}

/// The simple commands in the lines of a recipe.
fn commands(rule: &Rule) -> impl Iterator<Item = &str> {
    let command = regex!(r#"("[^"]*"|'[^']*'|>&|[^;&|])+"#);
    let all = rule.recipe.iter().flat_map(|it| command.find_iter(it));
    all.map(|it| it.as_str().trim()).filter(|it| !it.is_empty())
}

fn is_file(name: &str) -> bool {
    regex!(r"\.([cho]|cc|[ch]pp|cxx|a|so)$").is_match(name)
}
