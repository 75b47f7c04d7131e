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
use crate::runner::detection::test_files;
use crate::runner::{self, Detected};
use crate::shell::{file_name, is_assignment};

/// Stands for text that only the tool itself can work out.
const UNKNOWN: char = '\u{3}';
/// The options for reports whose value may be the next word.
const WITH_VALUE: &str = "--basetemp --color --cov --cov-config --cov-context --cov-fail-under \
    --cov-report --dist --durations --html --junit-xml --junitxml --numprocesses -n";

/// The options of `uv run` and its like whose value is the next word, and which change no test.
const LAUNCHER_VALUES: &str = "--extra --group --index --no-extra --no-group --only-group --package \
    --python --resolution --with --with-editable --with-requirements -p -w";
/// With more calls than this, the runner by itself is the better command.
const MAX_CALLS: usize = 12;

/// What a tool would run.
#[derive(Default)]
struct Recipe {
    file: &'static str,
    /// The words of each, after its folder and variables.
    commands: Vec<(TestCall, Vec<String>)>,
    /// The tool's own command, if that can run in a sandbox.
    wrapper: Option<String>,
}

/// The tests of a recipe.
pub(in crate::runner) struct Declared {
    /// The file, and what it runs beside the calls that may matter to the tests.
    evidence: String,
    /// The name of the first runner, unless all calls are of the project's own scripts.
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
        Detected::tested_by(line, self.evidence)
    }
}

impl Recipe {
    fn new(file: &'static str) -> Self {
        Self {
            file,
            ..Self::default()
        }
    }

    fn add(&mut self, start: &TestCall, commands: impl IntoIterator<Item = Vec<String>>) {
        self.commands
            .extend(commands.into_iter().map(|it| (start.clone(), it)));
    }

    /// This recipe if it has tests, even ones that cannot be read, since `other` may have fewer.
    fn or(self, root: &Path, other: Self) -> Self {
        let is_test = |it: &(TestCall, Vec<String>)| test_call(root, it.0.clone(), &it.1).is_some();
        if self.commands.iter().any(is_test) {
            self
        } else {
            other
        }
    }

    fn tests(self, root: &Path) -> Option<Declared> {
        let (mut found, mut others, mut installs) = (Vec::new(), Vec::new(), false);
        for (mut start, command) in self.commands {
            for words in command.split(|it| it == "&&" || it == ";") {
                let text = words.join(" ");
                if let [program, folder] = words
                    && program == "cd"
                {
                    start.folder = subfolder(root, &start.folder.join(folder).to_string_lossy())?;
                } else if let Some(call) = test_call(root, start.clone(), words) {
                    if !found.contains(&call) {
                        found.push(call);
                    }
                } else if regex!(r"\b(install|sync)\b|\b(venv|virtualenv)( |$)").is_match(&text) {
                    installs = true;
                } else if !is_beside_tests(&text) {
                    others.push(text);
                }
            }
        }
        let has_suite = found.iter().any(|it| is_suite(it.0, &it.1));
        if found.is_empty() || !has_suite && test_files(root, &["py"]).next().is_some() {
            return None;
        }
        let is_readable = found.len() <= MAX_CALLS && found.iter().all(|it| can_run(root, &it.1));
        let wrapper = self
            .wrapper
            .filter(|_| !(installs || others.is_empty() && is_readable));
        (is_readable || wrapper.is_some()).then(|| Declared {
            evidence: evidence(self.file, if wrapper.is_some() { &[] } else { &others }),
            runner: found.iter().find_map(|it| it.0),
            calls: found.into_iter().map(|it| it.1).collect(),
            wrapper,
        })
    }
}

fn evidence(file: &str, left_out: &[String]) -> String {
    let mut names = Vec::new();
    for command in left_out {
        let name = format!(
            "`{}`",
            command.replace(ROOT, ".").replace(char::is_control, "…")
        );
        if !names.contains(&name) {
            names.push(name);
        }
    }
    match names.is_empty() {
        true => file.into(),
        false => format!("{file}, leaving out its {}", names.join(", ")),
    }
}

/// Whether a call can stand for the project's test files, as one that tests its docs cannot.
fn is_suite(runner: Option<&str>, call: &TestCall) -> bool {
    let is_script = |it: &String| regex!(r"^(run_?|all_?)?tests?\.py$").is_match(file_name(it));
    let operands = call.words.iter().filter(|it| !it.starts_with('-')).skip(1);
    let mut are_docs = operands
        .map(|it| regex!(r"\.(md|rst)$").is_match(it))
        .peekable();
    match runner {
        Some(_) => are_docs.peek().is_none() || !are_docs.all(|it| it),
        None => call.words.iter().any(is_script),
    }
}

/// Whether an environment or a session of this name is for the usual tests.
fn is_for_tests(name: &str) -> bool {
    regex!(r"^(py(thon)?[0-9.]|py$|pytest$|(run_)?tests?($|[_-])|unit|integration|functional)")
        .is_match(name)
}

/// Whether one of this name has another purpose, even if it starts a test runner.
fn is_for_other_work(name: &str) -> bool {
    regex!(
        r"(^|[_-])(bench\w*|docs?|fuzz|lint|mypy|perf|profile|regen\w*|typing|update|watch)($|[_-])"
    )
    .is_match(name)
}

/// The call that these words make and its runner's name, if they may run tests.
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
                let takes_value = |it: &String| LAUNCHER_VALUES.split(' ').any(|name| name == it);
                let is_program = |at: &usize| {
                    !rest[*at].starts_with('-') && !rest[..*at].last().is_some_and(takes_value)
                };
                &rest[(0..rest.len()).find(is_program)?..]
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
    let may_test = |name| {
        regex!(r"(^|[^a-z]|all|doc|run|unit)test|^(behave|nose2?|robot|twisted\.trial|ward)$")
            .is_match(name)
    };
    call.words = python.options;
    call.words.extend(match (python.entry, runner) {
        (Entry::Module(name), _) if runner.is_some() || may_test(name) => {
            vec!["-m".into(), name.into()]
        }
        (Entry::Script(path), Some(name))
            if !path.ends_with(".py") || path.ends_with("django-admin.py") =>
        {
            vec!["-m".into(), name.into()]
        }
        (Entry::Script(path), _) if runner.is_some() || path.ends_with(".py") && may_test(path) => {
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
        r"(?x) ^$ | ^(echo|printf|rm)\b | ^find\b.*\s(-delete|rm)\b
        | (^|[\s/]) (black|check-manifest|codecov|coverage|coveralls|flake8|isort|mypy|pre-commit
            |pycodestyle|pyflakes|pylint|pyright|ruff|twine) (\s|$)"
    );
    tools.is_match(command) && !command.contains("coverage run")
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
