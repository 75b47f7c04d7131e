//! One command of a test line, and what kind of work it does.

use crate::runner::{self, Recognised};
use crate::shell::{Part, ShellCommand, file_name, is_assignment, quoted};

/// Programs that neither read the code nor run it.
const UTILITIES: &[&str] = &["cp", "echo", "mkdir", "rm", "sleep", "touch", "true"];

/// Beside the known runners, the programs that a launcher or a coverage tool may be told to start.
const LAUNCHED: &[&str] = &[
    "ava",
    "cross-env",
    "jasmine",
    "node",
    "npm",
    "npx",
    "pnpm",
    "tape",
    "ts-mocha",
    "tsx",
    "uvu",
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

/// What a step needs beside the project's own files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependence {
    /// A test needs no build of the sources, and any other step does the same for every mutant.
    None,
    /// It builds something from the sources, or uses such a build. Any step may, until it is watched.
    Build,
    /// It is of use only in one run with the other steps, as a server is, or a check of their output.
    OtherSteps,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub command: ShellCommand,
    /// Its failure does not fail the line, as with `a` in `a; b`.
    pub is_forgiven: bool,
    pub role: Role,
    pub dependence: Dependence,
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
            command: ShellCommand {
                assignments: [outer, &words[..count]].concat(),
                words: words[count..].to_vec(),
                ..ShellCommand::default()
            },
            is_forgiven: false,
            role: Role::Unknown,
            dependence: Dependence::Build,
        };
        if step.runner().is_some() {
            step.role = Role::Runner;
        } else if UTILITIES.contains(
            &step
                .command
                .word(0)
                .trim_start_matches("/usr")
                .trim_start_matches("/bin/"),
        ) {
            step.role = Role::Support;
            if step.command.program() != "cp" {
                step.dependence = Dependence::None;
            }
        }
        step
    }

    pub fn compound(outer: &[String], text: String) -> Self {
        let mut step = Self::new(outer, &[]);
        (step.command.words, step.command.is_compound) = (vec![text], true);
        step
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

    /// Whether it only sets variables or the folder for the steps after it.
    pub fn is_preamble(&self) -> bool {
        self.command.words.is_empty()
            || matches!(
                &*self.command.word(0),
                "export" | "unset" | "." | "source" | "cd"
            )
    }

    /// The known runner that it starts, be it behind a coverage tool that has to stay.
    pub fn runner(&self) -> Option<Recognised> {
        let words = self.command.plain_words();
        let starts = match &*self.command.program() {
            "nyc" => 0..words.len(),
            _ => 0..1,
        };
        starts.into_iter().find_map(|start| {
            let Recognised { runner, arguments } = runner::recognise(&words[start..])?;
            let arguments = start + arguments;
            Some(Recognised { runner, arguments })
        })
    }

    /// Whether its own words say that it only checks types, or reports on coverage.
    pub fn only_reports(&self) -> bool {
        let (tool, arguments) = self.command.tool();
        match (&*tool, &*self.command.word(arguments)) {
            ("coverage", verb) => verb != "run",
            ("c8" | "nyc", verb) => matches!(verb, "report" | "check-coverage"),
            ("tsc" | "tsgo" | "vue-tsc", _) => {
                let flag = self.command.words.iter().position(|it| it == "--noEmit");
                flag.is_some_and(|at| self.command.word(at + 1) != "false")
            }
            _ => {
                (self.runner()).is_some_and(|it| it.runner.only_checks(&self.command, it.arguments))
            }
        }
    }

    /// The step that a launcher or a coverage tool would start. `has_venv` is about `.venv`.
    pub fn unwrapped(&self, has_venv: bool) -> Option<Unwrapped> {
        let from = |index: usize, path: Option<&str>| {
            let path = path.map(|folder| format!("PATH=\"$PWD/{folder}:$PATH\""));
            let outer: Vec<_> = self
                .command
                .assignments
                .iter()
                .cloned()
                .chain(path)
                .collect();
            let inner = Self::new(&outer, self.command.words.get(index..)?);
            (!inner.command.words.is_empty() && !inner.command.word(0).starts_with('-'))
                .then_some(inner)
        };
        let (tool, arguments) = self.command.tool();
        let bin = Some("node_modules/.bin");
        match (&*tool, &*self.command.word(arguments)) {
            ("env" | "cross-env" | "exec", _) => from(1, None).map(Unwrapped::Same),
            ("npx", "--no-install" | "--no") => from(2, bin).map(Unwrapped::Same),
            ("npx", _) => from(1, bin).map(Unwrapped::Same),
            ("pnpm" | "yarn", "exec") => from(2, bin).map(Unwrapped::Same),
            ("pnpm" | "yarn", runner) if is_launched(runner) => from(1, bin).map(Unwrapped::Same),
            ("uv" | "poetry" | "pdm", "run") if has_venv => {
                let inner = from(2, Some(".venv/bin"))?;
                // To PDM, any other word may name one of the project's scripts.
                (tool != "pdm" || inner.runner().is_some()).then_some(Unwrapped::Same(inner))
            }
            ("c8" | "nyc", _) => {
                let is_runner = |at: &usize| is_launched(file_name(&self.command.word(*at)));
                let runner = (1..self.command.words.len()).find(is_runner)?;
                // The tests need what it preloads, so it stays, and its threshold is read past.
                let preloads = |it: &String| it.starts_with("--require") || it == "-i";
                if self.command.words[..runner].iter().any(preloads) {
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
        let module =
            (arguments..self.command.words.len()).find(|&at| self.command.words[at] == "-m")?;
        let python = match self.command.words[0].strip_suffix("/coverage") {
            Some(folder) => vec![format!("{folder}/python")],
            None => self.command.words[..arguments.checked_sub(2)?].to_vec(),
        };
        let words = [&python, &self.command.words[module..]].concat();
        Some(Self::new(&self.command.assignments, &words))
    }

    pub fn line(&self) -> String {
        let line = match (self.role, self.command.is_compound) {
            (Role::Setup, true) => format!("{{ {}; }}", self.command.words.concat()),
            (Role::Setup, false) => [&self.command.assignments[..], &self.command.words]
                .concat()
                .join(" "),
            // Two brackets in a row would start a sum.
            (_, true) => self
                .command
                .with_variables(&format!(" {}", self.command.words.concat())),
            (_, false) => self.command.with_variables(&self.command.words.join(" ")),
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

/// Whether these words start a known runner, perhaps by way of a launcher or a coverage tool.
pub(crate) fn starts_runner(argv: &[String]) -> bool {
    let step = Step::new(&[], &Vec::from_iter(argv.iter().map(|it| quoted(it))));
    let inner = |step: &Step| {
        step.unwrapped(false)
            .map(|(Unwrapped::Same(it) | Unwrapped::Ungated(it))| it)
    };
    std::iter::successors(Some(step), inner).any(|it| it.runner().is_some())
}

fn is_launched(program: &str) -> bool {
    LAUNCHED.contains(&program) || runner::is_node_program(program)
}
