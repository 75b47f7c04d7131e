//! One command of a test line, and what kind of work it does.

use crate::shell::{Part, is_assignment, unquoted};

/// Programs that neither read the code nor run it.
const UTILITIES: &[&str] = &["cp", "echo", "mkdir", "rm", "sleep", "touch", "true"];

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
    /// The program and its arguments as typed or, if it is compound, all of its text as one.
    pub words: Vec<String>,
    pub is_compound: bool,
    /// Its failure does not fail the line, as with `a` in `a; b`.
    pub is_forgiven: bool,
    pub role: Role,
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
        let mut step = Self {
            assignments: [outer, &words[..count]].concat(),
            words: words[count..].to_vec(),
            is_compound: false,
            is_forgiven: false,
            role: Role::Unknown,
        };
        if step.is_runner() {
            step.role = Role::Runner;
        } else if UTILITIES.contains(&&*step.word(0)) {
            step.role = Role::Support;
        }
        step
    }

    pub fn compound(outer: &[String], text: String) -> Self {
        Self {
            words: vec![text],
            is_compound: true,
            ..Self::new(outer, &[])
        }
    }

    pub fn of(outer: &[String], part: &Part) -> Self {
        let mut step = match part.is_compound {
            true => Self::compound(outer, part.words.concat()),
            false => Self::new(outer, &part.words),
        };
        if part.sets_up {
            step.role = Role::Setup;
        }
        step
    }

    /// Empty for a compound step, whose words are not known.
    pub fn word(&self, index: usize) -> String {
        let word = self.words.get(index).filter(|_| !self.is_compound);
        word.map_or_else(String::new, |it| unquoted(it))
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

    /// Whether it only sets variables for the steps after it.
    pub fn is_preamble(&self) -> bool {
        self.words.is_empty() || matches!(&*self.word(0), "export" | "unset" | "." | "source")
    }

    pub fn is_pytest(&self) -> bool {
        matches!(&*self.tool().0, "pytest" | "py.test" | "pytest-3")
    }

    fn is_runner(&self) -> bool {
        let (tool, arguments) = self.tool();
        let is_node_runner = |name: &str| {
            let name = name.trim_end_matches(".js").trim_end_matches(".mjs");
            matches!(name, "jest" | "vitest" | "mocha" | "_mocha")
        };
        let mut operands = (arguments..self.words.len()).map(|at| self.word(at));
        match &*tool {
            "unittest" | "ctest" => true,
            "meson" => self.word(arguments) == "test",
            "node" | "tsx" if self.has("--test") => true,
            "node" => operands
                .find(|it| !it.starts_with('-'))
                .is_some_and(|it| it.contains("node_modules/") && is_node_runner(file_name(&it))),
            "nyc" => operands.any(|it| is_node_runner(file_name(&it))),
            tool => self.is_pytest() || is_node_runner(tool),
        }
    }

    /// Whether its own words say that it only checks types, or reports on coverage.
    pub fn only_reports(&self) -> bool {
        let (tool, arguments) = self.tool();
        match (&*tool, &*self.word(arguments)) {
            ("coverage", verb) => verb != "run",
            ("c8" | "nyc", verb) => matches!(verb, "report" | "check-coverage"),
            ("vitest", verb) => verb == "typecheck" || self.has("--typecheck.only"),
            ("tsc" | "tsgo" | "vue-tsc", _) => {
                let flag = self.words.iter().position(|it| it == "--noEmit");
                flag.is_some_and(|at| self.word(at + 1) != "false")
            }
            _ => false,
        }
    }

    /// Turns off Vitest's type tests. False if neither its words nor `is_configured` ask for them.
    pub fn drop_type_tests(&mut self, is_configured: bool) -> bool {
        if self.role != Role::Runner || !self.words.iter().any(|it| it.contains("vitest")) {
            return false;
        }
        let is_switch = |word: &str| {
            let name = word.split('=').next();
            matches!(name, Some("--typecheck" | "--typecheck.enabled"))
        };
        let is_asked = self.words.iter().any(|it| is_switch(it));
        while let Some(at) = self.words.iter().position(|it| is_switch(it)) {
            let has_value = matches!(&*self.word(at + 1), "true" | "false");
            self.words.drain(at..=at + usize::from(has_value));
        }
        if is_configured {
            self.words.push("--typecheck.enabled=false".into());
        }
        is_asked || is_configured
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
        let words = [&python, &self.words[module..]].concat();
        Some(Self::new(&self.assignments, &words))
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
        let line = match (self.role, self.is_compound) {
            (Role::Setup, true) => format!("{{ {}; }}", self.words.concat()),
            (Role::Setup, false) => [&self.assignments[..], &self.words].concat().join(" "),
            // Two brackets in a row would start a sum.
            (_, true) => self.with_variables(&format!(" {}", self.words.concat())),
            (_, false) => self.with_variables(&self.words.join(" ")),
        };
        match self.is_forgiven {
            true => format!("{{ {line} || true; }}"),
            false => line,
        }
    }

    /// The step that `line` wrote as `text`.
    pub fn read_back(outer: &[String], text: &str) -> Option<Self> {
        let lists = crate::shell::split(text.strip_prefix('(')?.strip_suffix(')')?)?;
        let (last, before) = lists.split_last()?;
        let mut assignments = outer.to_vec();
        for pair in before.chunks(2) {
            let [[set], [export]] = [&pair[0][..], pair.get(1)?] else {
                return None;
            };
            let name = set.words[0].split('=').next()?;
            if set.is_compound || set.words.len() > 1 || export.words != ["export", name] {
                return None;
            }
            assignments.push(set.words[0].clone());
        }
        match &last[..] {
            [part] if !part.sets_up && !part.is_compound => Some(Self::of(&assignments, part)),
            _ => None,
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
