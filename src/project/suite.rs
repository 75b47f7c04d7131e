//! Narrowing the commands to the test files of one candidate suite.

use std::path::Path;

use super::Commands;
use super::shell::quoted;
use super::step::Step;
use super::target::drop_paths;
use crate::config::Config;
use crate::language;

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
        let words = Vec::from_iter(files.iter().map(|it| quoted(it))).join(" ");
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
        let (last, before) = self.test.steps.split_last()?;
        if before
            .iter()
            .any(|it| Runner::of(it).is_some() || it.word(0) == "cd")
        {
            return None;
        }
        let (runner, mut step) = (Runner::of(last)?, last.clone());
        let files = Vec::from_iter(files.iter().copied().filter(|it| runner.takes(it)));
        files.first()?;
        let arguments = step.tool().1;
        let flags = match runner {
            Runner::Unittest => {
                without_discovery(&mut step, arguments);
                Vec::new()
            }
            // Its settings add files to those that it is given.
            Runner::Mocha => {
                let globs = files.iter().chain(&files[..1]).map(|it| as_glob(it));
                vec![format!("--ignore=!{{{}}}", Vec::from_iter(globs).join(","))]
            }
            // It takes a path as any part of a path.
            Runner::Vitest => {
                let lower = Vec::from_iter(files.iter().map(|it| it.to_lowercase()));
                let is_alike = |path: &&String| {
                    lower.iter().any(|it| path.to_lowercase().contains(it))
                        && !files.contains(&&***path)
                };
                all.iter()
                    .filter(is_alike)
                    .map(|it| format!("--exclude={}", as_glob(it)))
                    .collect()
            }
            Runner::Jest => vec!["--runTestsByPath".into()],
            Runner::Pytest | Runner::Node => Vec::new(),
        };
        drop_paths(&mut step, arguments, root);
        let added = flags.iter().map(|it| &**it).chain(files).map(quoted);
        step.words.extend(added);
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
enum Runner {
    Pytest,
    Unittest,
    Node,
    Jest,
    Vitest,
    Mocha,
}

impl Runner {
    fn of(step: &Step) -> Option<Self> {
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

/// A glob for this path, in a syntax that has no one way to escape.
fn as_glob(path: &str) -> String {
    path.replace(|it| "*[]{}(),!+@#\\".contains(it), "?")
}
