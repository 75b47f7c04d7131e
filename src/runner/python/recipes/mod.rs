//! The test command that a project has written down for another tool, as direct calls of Python.
//!
//! To run tox or nox would install packages. Their commands are taken without the linters, the
//! installs and the options that only make reports.

mod make;
mod nox;
mod tasks;
mod tox;

use std::path::{Component, Path, PathBuf};

use regex::regex;

use super::command::{ROOT, with_programs};
use super::{Entry, Environment, PythonCall, TestCall};
use crate::runner::{self, Detected};
use crate::shell::{file_name, is_assignment};

/// Stands for text that only the tool itself can work out.
const UNKNOWN: char = '\u{3}';
/// The options for reports whose value may be the next word.
const WITH_VALUE: &str = "--basetemp --color --cov --cov-config --cov-context --cov-fail-under \
    --cov-report --dist --durations --html --junit-xml --junitxml --numprocesses -n";

/// What a tool would run.
#[derive(Default)]
struct Recipe {
    file: &'static str,
    /// The start of each call: its folder and variables.
    start: TestCall,
    commands: Vec<Vec<String>>,
    /// The tool's own command, if that can run in a sandbox.
    wrapper: Option<String>,
}

/// The tests of a recipe.
pub(in crate::runner) struct Declared {
    file: &'static str,
    /// The name of the first call's runner, unless that is a script of the project's own.
    pub runner: Option<&'static str>,
    calls: Vec<TestCall>,
    /// Given where the calls alone would not do the same.
    wrapper: Option<String>,
}

impl Declared {
    pub fn find(root: &Path) -> Option<Self> {
        (!super::is_only_tooling(root)).then_some(())?;
        let readers = [make::recipes, tasks::recipes, tox::recipes, nox::recipes];
        let mut recipes = readers.into_iter().flat_map(|it| it(root));
        recipes.find_map(|it| it.tests(root))
    }

    /// The command, in an environment that has `module`.
    pub fn detected(self, root: &Path, module: Option<&str>) -> Option<Detected> {
        let environment = Environment::of(root, module);
        let line = match self.wrapper {
            Some(wrapper) => {
                let path = with_programs(&environment, "".as_ref());
                Vec::from_iter(path.into_iter().chain([wrapper])).join(" ")
            }
            None => {
                Vec::from_iter(self.calls.iter().map(|it| it.line(root, &environment))).join(" && ")
            }
        };
        Detected::tested_by(line, self.file)
    }
}

impl Recipe {
    fn tests(self, root: &Path) -> Option<Declared> {
        let (mut found, mut is_exact, mut installs) = (Vec::new(), true, false);
        let mut is_readable = true;
        for command in &self.commands {
            let mut start = self.start.clone();
            for words in command.split(|it| it == "&&" || it == ";") {
                let text = words.join(" ");
                if let [program, folder] = words
                    && program == "cd"
                {
                    start.folder = subfolder(root, &start.folder.join(folder).to_string_lossy())?;
                } else if let Some((runner, call)) = test_call(root, start.clone(), words) {
                    is_readable &= can_run(root, &call);
                    found.push((runner, call));
                } else {
                    installs |= regex!(r"\b(install|sync|venv|virtualenv)\b").is_match(&text);
                    is_exact &= is_beside_tests(&text);
                }
            }
        }
        found.dedup();
        let wrapper = self
            .wrapper
            .filter(|_| !(installs || is_exact && is_readable));
        (is_readable || wrapper.is_some()).then_some(Declared {
            file: self.file,
            runner: found.first()?.0,
            calls: found.into_iter().map(|it| it.1).collect(),
            wrapper,
        })
    }
}

/// The call that these words make and its runner's name, if they run tests.
fn test_call(
    root: &Path,
    mut call: TestCall,
    words: &[String],
) -> Option<(Option<&'static str>, TestCall)> {
    let mut words = words;
    loop {
        words = match words {
            [first, rest @ ..] if is_assignment(first) => {
                call.variables
                    .extend(first.split_once('=').map(|it| (it.0.into(), it.1.into())));
                rest
            }
            [first, rest @ ..] if matches!(&**first, "env" | "exec" | "time") => rest,
            [tool, run, rest @ ..]
                if run == "run" && regex!("^(poetry|uv|pdm|pipenv|hatch|rye)$").is_match(tool) =>
            {
                let is_program = regex!(r"^(py|coverage|django-admin)|\.py$");
                &rest[rest.iter().position(|it| is_program.is_match(it))?..]
            }
            _ => break,
        };
    }
    let located = Vec::from_iter(
        words
            .iter()
            .map(|it| it.replace(ROOT, &root.to_string_lossy())),
    );
    let (python, folder) = (PythonCall::parse(words)?, root.join(&call.folder));
    let runner = runner::recognise_in(&located, &folder).map(|it| it.runner.about().name);
    let is_test_script = regex!(r"^(run_?|all_?)?tests?\.py$");
    call.words = python.options;
    call.words.extend(match (python.entry, runner) {
        (Entry::Module(name), Some(_)) | (Entry::Module(name @ "doctest"), None) => {
            vec!["-m".into(), name.into()]
        }
        (Entry::Script(path), Some(name))
            if !path.ends_with(".py") || path.ends_with("django-admin.py") =>
        {
            vec!["-m".into(), name.into()]
        }
        (Entry::Script(path), _)
            if runner.is_some() || is_test_script.is_match(file_name(path)) =>
        {
            vec![path.trim_start_matches("./").into()]
        }
        _ => return None,
    });
    call.words.extend(without_reports(
        &words[python.arguments..],
        runner == Some("pytest"),
    ));
    let is_for_reports = regex!("^(COVERAGE|PIP|UV|VIRTUALENV)_|^PYTHONDONTWRITEBYTECODE$|COLOR");
    call.variables
        .retain(|it| !it.1.contains(UNKNOWN) && !is_for_reports.is_match(&it.0));
    Some((runner, call))
}

/// Such options decide no test's result, and their plugin may not be installed.
fn without_reports(arguments: &[String], has_plugins: bool) -> Vec<String> {
    let of_pytest = regex!(
        r"^--((no-)?cov|junit|html|basetemp|color|durations|dist|numprocesses)|^-n($|[0-9a])"
    );
    let (mut kept, mut words) = (Vec::new(), arguments.iter().peekable());
    while let Some(word) = words.next() {
        if word == "--testrunner" && words.next_if(|it| it.starts_with("xmlrunner")).is_some() {
            continue;
        } else if !(has_plugins && of_pytest.is_match(word)
            || word.starts_with("--testrunner=xmlrunner"))
        {
            kept.push(word.clone());
        } else if WITH_VALUE.split(' ').any(|it| it == word) {
            words.next_if(|it| !it.starts_with('-'));
        }
    }
    kept
}

/// Whether all of its words are known, and the files that it names are there.
fn can_run(root: &Path, call: &TestCall) -> bool {
    call.words.iter().all(|word| {
        let is_path = regex!(r"^[\w./\x01][\w./-]*(/[\w.-]*|\.py|\.rst|\.md)$").is_match(word);
        let path = root
            .join(&call.folder)
            .join(word.replace(ROOT, &root.to_string_lossy()));
        let is_shell = regex!(r"^([|&]|[0-9]?>)|[`$]").is_match(word);
        !word.contains(UNKNOWN) && !is_shell && (!is_path || path.exists())
    })
}

/// Whether a command only checks, reports or tidies, so that the tests do the same without it.
fn is_beside_tests(command: &str) -> bool {
    let tools = regex!(
        r"^$|^(echo|printf|rm|find)\b|\b(black|coverage|flake8|isort|mypy|pre-commit|pycodestyle|pyflakes|pylint|pyright|ruff)\b"
    );
    tools.is_match(command)
}

/// `path` from the root, if it is the root or a folder in it.
fn subfolder(root: &Path, path: &str) -> Option<PathBuf> {
    let path = PathBuf::from(path.replace(ROOT, "."));
    let folder = PathBuf::from_iter(path.components().filter(|it| *it != Component::CurDir));
    let is_inside = folder
        .components()
        .all(|it| matches!(it, Component::Normal(_)));
    (is_inside && root.join(&folder).is_dir()).then_some(folder)
}

/// The words of a shell line. One that cannot be split is unknown.
fn words_of(line: &str) -> Vec<String> {
    shlex::split(&line.replace("; ", " ; ")).unwrap_or_else(|| vec![UNKNOWN.into()])
}

#[cfg(test)]
mod tests;
