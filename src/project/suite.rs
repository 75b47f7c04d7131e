//! Narrowing the commands to the test files of one candidate suite.

use std::path::Path;
use std::process::Command;

use super::Commands;
use super::step::Step;
use super::target::drop_paths;
use crate::config::Config;
use crate::language;
use crate::shell::quoted;

const FILES: &str = "{files}";
const NAME: &str = "{suite}";

impl Commands {
    /// Whether the user has said where a suite's files or name go.
    pub fn has_placeholders(&self) -> bool {
        let lines = [
            self.configure.as_ref(),
            self.build.as_ref(),
            Some(&self.test.given),
        ];
        lines
            .into_iter()
            .flatten()
            .any(|it| it.contains(FILES) || it.contains(NAME))
    }

    /// `config` with commands that run only `files`, among `all` the files of the project.
    /// `None` if the runner takes no files, or none of these.
    pub fn for_suite(
        &self,
        config: &Config,
        name: &str,
        files: &[&str],
        all: &[String],
        root: &Path,
    ) -> Option<Config> {
        let words = Vec::from_iter(files.iter().map(|it| quoted(&as_operand(it)))).join(" ");
        let fill = |line: &String| line.replace(NAME, name).replace(FILES, &words);
        let mut config = config.clone();
        config.configure = self.configure.as_ref().map(fill);
        config.build = self.build.as_ref().map(fill);
        config.test = Some(match self.has_placeholders() {
            true => fill(&self.test.given),
            false => self.line_for(files, all, root)?,
        });
        Some(config)
    }

    /// The test line for only `files`, if the runner takes files and one of these.
    pub fn line_for(&self, files: &[&str], all: &[String], root: &Path) -> Option<String> {
        let steps = &self.test.steps;
        let at = steps.iter().rposition(|it| Runner::of(it).is_some())?;
        let (last, before) = (&steps[at], &steps[..at]);
        if before
            .iter()
            .any(|it| Runner::of(it).is_some() || it.word(0) == "cd")
        {
            return None;
        }
        let (runner, mut step) = (Runner::of(last)?, last.clone());
        let files = Vec::from_iter(files.iter().copied().filter(|it| runner.takes(it)));
        files.first()?;
        runner.name_files(&mut step, &files, all, root);
        // In this form the line is understood again, as a fast engine needs.
        let exports = step.assignments.iter().map(|it| format!("export {it}"));
        let parts = before
            .iter()
            .map(Step::line)
            .chain(exports)
            .chain([step.words.join(" ")]);
        Some(Vec::from_iter(parts).join(" && "))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Runner {
    Pytest,
    Unittest,
    Node,
    Jest,
    Vitest,
    Mocha,
}

impl Runner {
    pub fn of(step: &Step) -> Option<Self> {
        Some(match &*step.tool().0 {
            "pytest" | "py.test" => Self::Pytest,
            "unittest" => Self::Unittest,
            "node" | "tsx" if step.has("--test") => Self::Node,
            "jest" => Self::Jest,
            "vitest" => Self::Vitest,
            "mocha" | "_mocha" => Self::Mocha,
            _ => return None,
        })
    }

    /// Has `step` run just `files`, among `all` the files of the project, whatever their names hold.
    pub fn name_files(self, step: &mut Step, files: &[&str], all: &[String], root: &Path) {
        let arguments = step.tool().1;
        let mut paths = Vec::from_iter(files.iter().map(|it| as_operand(it)));
        let others = || all.iter().filter(|it| !files.contains(&&***it));
        let flags = match self {
            Self::Unittest => {
                without_discovery(step, arguments);
                Vec::new()
            }
            // Its settings add files to those that it is given.
            Self::Mocha => {
                let globs = paths.iter().chain(&paths[..1]).map(|it| as_glob(it));
                vec![format!("--ignore=!{{{}}}", Vec::from_iter(globs).join(","))]
            }
            // It takes a path as any part of a path.
            Self::Vitest => {
                let lower = Vec::from_iter(files.iter().map(|it| it.to_lowercase()));
                let is_alike =
                    |path: &&String| lower.iter().any(|it| path.to_lowercase().contains(it));
                let alike = others().filter(is_alike);
                alike
                    .map(|it| format!("--exclude={}", as_glob(it)))
                    .collect()
            }
            Self::Jest => vec!["--runTestsByPath".into()],
            // To pytest a bracket starts a test's parameters, so it gets the folder around instead.
            Self::Pytest => {
                let mut folders = Vec::new();
                for path in &mut paths {
                    if let Some((front, _)) = path.split_once('[') {
                        *path = front.rsplit_once('/').map_or(".", |it| it.0).to_owned();
                        folders.push(path.trim_start_matches("./").to_owned());
                    }
                }
                let is_near = |file: &str| {
                    (folders.iter()).any(|it| it == "." || Path::new(file).starts_with(it))
                };
                let unwanted = others().filter(|it| self.takes(it) && is_near(it));
                unwanted.map(|it| format!("--ignore={it}")).collect()
            }
            Self::Node => {
                let is_special = |path: &String| path.contains(|it| "[(*?{\\".contains(it));
                if paths.iter().any(is_special) && takes_globs(step, root) {
                    paths.iter_mut().for_each(|it| *it = as_node_glob(it));
                }
                Vec::new()
            }
        };
        drop_paths(step, arguments, root);
        paths.dedup();
        (step.words).extend(flags.iter().chain(&paths).map(|it| quoted(it)));
    }

    /// Whether it can be given this file, which may be data or a helper beside the tests.
    fn takes(self, file: &str) -> bool {
        let family = language::for_path(Path::new(file)).map(|it| it.family.name);
        match self {
            Self::Pytest | Self::Unittest => {
                let name = file.rsplit('/').next();
                family == Some("python") && !matches!(name, Some("__init__.py" | "conftest.py"))
            }
            _ => family.is_some_and(|it| it != "python" && it != "cpp") && !file.ends_with(".d.ts"),
        }
    }
}

/// Takes out the words that choose unittest's tests. The tests still find what discovery would
/// have let them import.
fn without_discovery(step: &mut Step, arguments: usize) {
    let is_discovery = step.has("discover");
    let mut words = step.words.split_off(arguments).into_iter();
    let (mut start, mut top) = (None, None);
    while let Some(word) = words.next() {
        let (flag, value) = word
            .split_once('=')
            .map_or((&*word, None), |it| (it.0, Some(it.1)));
        let mut value = || value.map(str::to_owned).or_else(|| words.next());
        match flag {
            "discover" => {}
            "-s" | "--start-directory" => start = value(),
            "-t" | "--top-level-directory" => top = value(),
            "-p" | "--pattern" => drop(value()),
            "-k" | "--durations" => step
                .words
                .extend([flag.to_owned()].into_iter().chain(value())),
            _ if flag.starts_with('-') => step.words.push(word.clone()),
            _ if is_discovery => start = start.or(Some(word.clone())),
            _ => {}
        }
    }
    let path = |folder| format!("PYTHONPATH=\"$PWD\"/{folder}\"${{PYTHONPATH:+:$PYTHONPATH}}\"");
    step.assignments.extend(top.or(start).map(path));
}

/// `path` in a form that is no option, and to pytest no file of arguments.
pub(super) fn as_operand(path: &str) -> String {
    match path.starts_with(['-', '@', '#', '!']) {
        true => format!("./{path}"),
        false => path.to_owned(),
    }
}

/// Whether the Node that `step` starts reads its operands as globs, as it does from version 21.
fn takes_globs(step: &Step, root: &Path) -> bool {
    let node = step.words[0].strip_suffix("tsx").map(|_| "node");
    let line = step.with_variables(&format!("{} --version", node.unwrap_or(&step.words[0])));
    let mut shell = Command::new("/bin/sh");
    let said = shell.args(["-c", &line]).current_dir(root).output();
    let major = |said: &[u8]| {
        str::from_utf8(said)
            .ok()?
            .strip_prefix('v')?
            .split('.')
            .next()?
            .parse()
            .ok()
    };
    (said.ok().and_then(|it| major(&it.stdout))).is_none_or(|it: u32| it > 20)
}

/// Node's globs have no escape but a set of one character, and expand braces even in that.
fn as_node_glob(path: &str) -> String {
    let each = path.chars().map(|it| match it {
        '[' | '(' | '*' | '?' => format!("[{it}]"),
        '{' | '}' | '\\' => "?".into(),
        _ => it.into(),
    });
    each.collect()
}

/// A glob for this path, in a syntax that has no one way to escape.
fn as_glob(path: &str) -> String {
    path.replace(|it| "*[]{}(),!+@#\\".contains(it), "?")
}
