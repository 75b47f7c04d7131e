//! One command of a test line, and what kind of work it does.

use super::shell::{is_assignment, unquoted};

/// Programs that only read the code. Their failure is no test's failure.
const CHECKERS: &[&str] = &[
    "attw",
    "bandit",
    "biome",
    "black",
    "clang-format",
    "clang-tidy",
    "codespell",
    "cppcheck",
    "cpplint",
    "dtslint",
    "eslint",
    "flake8",
    "flow",
    "isort",
    "jshint",
    "knip",
    "mypy",
    "oxlint",
    "prettier",
    "publint",
    "pycodestyle",
    "pydocstyle",
    "pyflakes",
    "pylint",
    "pyright",
    "ruff",
    "semistandard",
    "standard",
    "ts-standard",
    "tsd",
    "tslint",
    "tstyche",
    "ty",
    "xo",
];

/// Programs that a coverage tool may be told to start.
const RUNNERS: &[&str] = &[
    "_mocha",
    "ava",
    "cross-env",
    "jasmine",
    "jest",
    "mocha",
    "node",
    "npm",
    "npx",
    "pnpm",
    "tape",
    "ts-mocha",
    "tsx",
    "uvu",
    "vitest",
    "yarn",
];

/// What a step's failure says of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It only sets up the shell for the steps after it.
    Setup,
    /// A known test runner, whose report decides.
    Runner,
    /// Another program that runs the code, so that its exit code decides.
    Program,
    /// The tests may need it, but its failure is no test's.
    Support,
    /// It may hold anything, a runner and a linter too.
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    /// `NAME=value` words that hold for this step, in order.
    pub assignments: Vec<String>,
    /// The program and its arguments, as typed.
    pub words: Vec<String>,
}

/// What a step is once one layer is taken off it.
pub(super) enum Unwrapped {
    /// The same command, without a launcher that changes no outcome.
    Same(Step),
    /// The command without the coverage tool, whose threshold could fail it.
    Ungated(Step),
}

impl Step {
    pub fn new(outer: &[String], words: &[String]) -> Self {
        let count = words.iter().take_while(|it| is_assignment(it)).count();
        Self {
            assignments: [outer, &words[..count]].concat(),
            words: words[count..].to_vec(),
        }
    }

    pub fn word(&self, index: usize) -> String {
        self.words
            .get(index)
            .map_or_else(String::new, |it| unquoted(it))
    }

    /// The program's file name.
    pub fn program(&self) -> String {
        file_name(&self.word(0)).to_owned()
    }

    /// The tool that it runs, be it as `tool` or as `python -m tool`, and where its arguments start.
    pub fn tool(&self) -> (String, usize) {
        let module = self.words.iter().position(|it| it == "-m");
        match module.filter(|_| self.program().starts_with("python")) {
            Some(flag) => (self.word(flag + 1), flag + 2),
            None => (self.program(), 1),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|it| unquoted(it) == word)
    }

    /// Whether it only sets up the shell for the steps after it.
    pub fn is_preamble(&self) -> bool {
        self.words.is_empty() || matches!(&*self.word(0), "export" | "unset" | "." | "source")
    }

    /// Whether it is a linter, a type check or a coverage gate.
    pub fn is_checker(&self) -> bool {
        let (tool, arguments) = self.tool();
        match (&*tool, &*self.word(arguments)) {
            ("tsc" | "tsgo" | "vue-tsc", _) => {
                let flag = self.words.iter().position(|it| it == "--noEmit");
                flag.is_some_and(|at| self.word(at + 1) != "false")
            }
            ("coverage", verb) => verb != "run",
            ("c8" | "nyc", verb) => matches!(verb, "report" | "check-coverage"),
            (tool, _) => CHECKERS.contains(&tool),
        }
    }

    /// The step that a launcher or a coverage tool would start. `has_venv` is about `.venv`.
    pub fn unwrapped(&self, has_venv: bool) -> Option<Unwrapped> {
        let from = |index: usize, path: Option<&str>| {
            let path = path.map(|folder| format!("PATH=\"$PWD/{folder}:$PATH\""));
            let outer: Vec<_> = self.assignments.iter().cloned().chain(path).collect();
            let inner = Self::new(&outer, self.words.get(index..)?);
            (!inner.words.is_empty() && !inner.word(0).starts_with('-')).then_some(inner)
        };
        let (tool, arguments) = self.tool();
        let bin = Some("node_modules/.bin");
        match (&*tool, &*self.word(arguments)) {
            ("env" | "cross-env" | "exec", _) => from(1, None).map(Unwrapped::Same),
            ("npx", "--no-install" | "--no") => from(2, bin).map(Unwrapped::Same),
            ("npx", _) => from(1, bin).map(Unwrapped::Same),
            ("pnpm" | "yarn", "exec") => from(2, bin).map(Unwrapped::Same),
            ("pnpm" | "yarn", runner) if RUNNERS.contains(&runner) => {
                from(1, bin).map(Unwrapped::Same)
            }
            ("uv" | "poetry" | "pdm", "run") if has_venv => {
                from(2, Some(".venv/bin")).map(Unwrapped::Same)
            }
            ("c8" | "nyc", _) => {
                let is_runner = |at: &usize| RUNNERS.contains(&file_name(&self.word(*at)));
                let runner = (1..self.words.len()).find(is_runner)?;
                // The tests need what it preloads, so it stays, and its threshold is read past.
                let preloads = |it: &String| it.starts_with("--require") || it == "-i";
                if self.words[..runner].iter().any(preloads) {
                    return None;
                }
                from(runner, None).map(Unwrapped::Ungated)
            }
            ("coverage", "run") => self.without_coverage(arguments).map(Unwrapped::Same),
            _ => None,
        }
    }

    /// `coverage run -m tool` as `python -m tool`, with the Python that holds `coverage`.
    fn without_coverage(&self, arguments: usize) -> Option<Self> {
        let module = (arguments..self.words.len()).find(|&at| self.words[at] == "-m")?;
        let python = match self.words[0].strip_suffix("/coverage") {
            Some(folder) => vec![format!("{folder}/python")],
            None => self.words[..arguments.checked_sub(2)?].to_vec(),
        };
        Some(Self {
            assignments: self.assignments.clone(),
            words: [&python, &self.words[module..]].concat(),
        })
    }

    /// Shell text that sets the step's variables and then runs `command`.
    pub fn with_variables(&self, command: &str) -> String {
        let exports = self.assignments.iter().map(|assignment| {
            let name = assignment.split('=').next().unwrap_or_default();
            format!("{assignment}; export {name}; ")
        });
        format!("({}{command})", exports.collect::<String>())
    }

    pub fn line(&self) -> String {
        if self.is_preamble() || self.word(0) == "cd" {
            [&self.assignments[..], &self.words].concat().join(" ")
        } else {
            self.with_variables(&self.words.join(" "))
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
