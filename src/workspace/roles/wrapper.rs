//! Which of the programs that a wrapper started can run in its place.
//!
//! A wrapper is opened only where nothing shows that it does more with its children than start
//! them and heed how they end. Otherwise it stays one step, which is slower and always right.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::regex;

use super::installs;
use super::steps::is_build_tool;
use super::trial::{Observation, Trial};
use crate::language::Runtime;
use crate::project::starts_runner;
use crate::runner::{self, text_of};
use crate::sandbox::Program;
use crate::shell::file_name;
use crate::workspace::baseline::steps::is_tool_cache;

const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh"];
/// Programs that fail when a command of theirs does, and only pass on its output.
const LAUNCHERS: &[&str] = &[
    "bun",
    "concurrently",
    "cross",
    "lerna",
    "npm",
    "npx",
    "nx",
    "pnpm",
    "run",
    "timeout",
    "turbo",
    "uv",
    "yarn",
];
/// Like those, but their settings can let a command fail.
const TASK_RUNNERS: &[&str] = &[
    "gmake", "hatch", "just", "make", "nox", "pdm", "task", "tox",
];

/// A program that takes its wrapper's place.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub program: usize,
    pub is_runner: bool,
    /// A program above it may check more of it than its exit code.
    pub is_overseen: bool,
    /// A program above it may let it fail.
    pub may_be_forgiven: bool,
}

/// The programs of one step, as a tree.
pub(super) struct Tree<'a> {
    pub programs: &'a [Program],
    children: Vec<Vec<usize>>,
    trial: &'a Trial<'a>,
    code_runners: &'a BTreeSet<Vec<String>>,
    /// The step's own shell text. The first program's has mutgrade's additions.
    text: &'a str,
    /// For each program, whether it or one below it can be affected by a mutant, or affect a test.
    matters: Vec<bool>,
    has_runner: Vec<bool>,
}

impl<'a> Tree<'a> {
    /// `None` if no program was seen.
    pub fn new(observed: &'a Observation, text: &'a str, trial: &'a Trial) -> Option<Self> {
        let programs = &observed.programs[..];
        programs.first()?;
        let sources = BTreeSet::from_iter(trial.sources());
        let is_product =
            |path: &PathBuf| trial.writers.contains_key(path) && !installs::is_installed(path);
        let is_input = |path: &PathBuf| sources.contains(path) || is_product(path);
        let matters = programs.iter().map(|it| {
            it.reads.iter().chain([&it.input]).any(is_input)
                || it
                    .writes
                    .iter()
                    .chain([&it.output])
                    .any(|it| is_lasting(it, trial) || *it == trial.marks())
                || it.listens
                || it.connects
        });
        let mut tree = Self {
            programs,
            children: vec![Vec::new(); programs.len()],
            trial,
            code_runners: &observed.code_runners,
            text,
            matters: matters.collect(),
            has_runner: programs.iter().map(is_runner).collect(),
        };
        // A child starts after its parent, so each program is complete before its parent takes from it.
        for (child, program) in programs.iter().enumerate().rev() {
            tree.matters[child] |= tree.has_runner[child];
            if let Some(parent) = program.parent {
                tree.children[parent].push(child);
                tree.matters[parent] |= tree.matters[child];
                tree.has_runner[parent] |= tree.has_runner[child];
            }
        }
        Some(tree)
    }

    /// The programs that take the step's place, in their order, and those that will not run again.
    pub fn open(&self) -> (Vec<Leaf>, Vec<&'a Program>) {
        let (mut leaves, mut others, mut has_checks) = (Vec::new(), Vec::new(), false);
        let mut pending = vec![Leaf {
            program: 0,
            is_runner: false,
            is_overseen: false,
            may_be_forgiven: false,
        }];
        while let Some(node) = pending.pop() {
            let at = node.program;
            if !self.can_open(at) {
                leaves.push(node);
                continue;
            }
            others.push(&self.programs[at]);
            let (children, dropped): (Vec<_>, Vec<_>) =
                (self.children[at].iter()).partition(|&&it| self.matters[it] && !self.is_fed(it));
            others.extend(dropped.iter().flat_map(|it| self.family(*it)));
            has_checks |= dropped.iter().any(|it| self.is_check(*it));
            let (only_heeds_exit, may_forgive) = self.habits(at);
            pending.extend(children.into_iter().map(|program: usize| {
                // make captures only what `$(shell …)` prints, and then uses it.
                let is_used =
                    name_of(&self.programs[at]).ends_with("make") && self.is_captured(program);
                let is_seen = !self.programs[program].replaces_parent;
                Leaf {
                    program,
                    is_runner: is_runner(&self.programs[program]),
                    is_overseen: node.is_overseen || is_used || is_seen && !only_heeds_exit,
                    may_be_forgiven: node.may_be_forgiven || is_seen && may_forgive,
                }
            }));
        }
        leaves.sort_by_key(|it| it.program);
        leaves
            .iter_mut()
            .for_each(|it| it.is_overseen |= has_checks);
        (leaves, others)
    }

    /// The program at `top` and all that it started.
    pub fn family(&self, top: usize) -> Vec<&'a Program> {
        let (mut all, mut pending) = (Vec::new(), vec![top]);
        while let Some(at) = pending.pop() {
            all.push(&self.programs[at]);
            pending.extend(&self.children[at]);
        }
        all
    }

    fn can_open(&self, at: usize) -> bool {
        let program = &self.programs[at];
        let (name, sandbox) = (name_of(program), &self.trial.sandbox);
        // Yarn starts a runner through a script in the temporary folder.
        let is_passing = sandbox.names_own_place(&program.argv[0]);
        let is_wrapper = self.has_runner[at]
            || LAUNCHERS.contains(&name)
            || TASK_RUNNERS.contains(&name)
            || program.parent.is_none_or(|it| it == 0)
            || self.children[at]
                .iter()
                .any(|it| self.programs[*it].replaces_parent && is_manager(&self.programs[*it]))
            || self.shell_text(at).is_some() && program.argv.iter().any(|it| it == "-c");
        (is_passing || is_wrapper && !is_runner(program))
            && self.children[at].iter().any(|it| self.matters[*it])
            && !self.code_runners.contains(&program.argv)
            && !(self.trial.is_compiled() && is_build_tool(file_name(&program.argv[0])))
            && !self.starts_server(at)
            && !self.writes_for_children(at)
            && self.only_starts_children(at)
    }

    /// Whether it leaves their output alone, and waits for each of them.
    fn only_starts_children(&self, at: usize) -> bool {
        let (program, mut children) = (&self.programs[at], self.children[at].iter().copied());
        if let Some(text) = self.shell_text(at) {
            let has_background_job = regex!(r"(?m)^[^#\n]*[^&>|<\n]&($|[^&>])").is_match(&text);
            let has_search =
                regex!(r"\b(if|elif|while|until) +(! +)?([ef]?grep|rg|cmp|diff) ").is_match(&text);
            let is_search = |it: usize| {
                regex!("^([ef]?grep|rg|cmp|diff)$").is_match(name_of(&self.programs[it]))
            };
            // What it runs may then depend on the mutant.
            let branches_on_text = |it: usize| has_search && self.matters[it] && is_search(it);
            return !has_background_job
                && children.all(|it| self.has_plain_streams(it) && !branches_on_text(it));
        }
        // A test of a plugin or a reporter starts a runner, and then looks at what that made.
        let reads_product = |it: &&Program| {
            (it.writes.iter()).any(|it| is_lasting(it, self.trial) && program.reads.contains(it))
        };
        is_manager(program)
            || !children.any(|it| self.matters[it] && self.is_captured(it))
                && !self.family(at)[1..].iter().any(reads_product)
    }

    fn is_captured(&self, at: usize) -> bool {
        let parent = self.programs[at].parent.unwrap_or(0);
        differs(&self.programs[at].output, &self.programs[parent].output)
    }

    /// Whether a program that opens none of the project's files may still check something.
    fn is_check(&self, at: usize) -> bool {
        let has_check =
            |text: String| regex!(r"(^|[\s;&|(])(\[\[?|test|grep|case)\s").is_match(&text);
        let program = &self.programs[at];
        matches!(file_name(&program.argv[0]), "[" | "test" | "ls" | "stat")
            || program.argv.iter().any(|it| it == "-c")
                && self.shell_text(at).is_some_and(has_check)
    }

    /// Whether the program looks only at its children's exit codes, and whether it may ignore one.
    fn habits(&self, at: usize) -> (bool, bool) {
        let name = name_of(&self.programs[at]);
        match self.shell_text(at) {
            Some(text) => (
                !regex!(r"(\[|\btest) +(! +)?-[defrsx] |\$\?|\bread\b").is_match(&text),
                text.trim()
                    .replace("&&", "")
                    .contains(['|', ';', '&', '!', '\n']),
            ),
            None => (is_manager(&self.programs[at]), !LAUNCHERS.contains(&name)),
        }
    }

    /// What the program runs, if it is a shell.
    fn shell_text(&self, at: usize) -> Option<String> {
        let Program { argv, folder, .. } = &self.programs[at];
        if at == 0 {
            return Some(self.text.to_owned());
        } else if !SHELLS.contains(&file_name(&argv[0])) {
            let head = crate::files::user_file::head(Path::new(&argv[0]), 64);
            // With `env` in its first line, the shell is the next program.
            let is_script = regex::bytes::regex!(r"^#! *\S*/(ba|da|k|z)?sh\b").is_match(&head);
            return is_script.then(|| text_of(Path::new(&argv[0])));
        }
        let operand = argv[1..]
            .iter()
            .position(|it| !it.starts_with('-') && it != "pipefail")?
            + 1;
        Some(match argv[1..operand].iter().any(|it| it.ends_with('c')) {
            true => argv[operand].clone(),
            false => text_of(&folder.join(&argv[operand])),
        })
    }

    /// Whether one child serves on a socket to which another may connect.
    fn starts_server(&self, at: usize) -> bool {
        let those = |does: fn(&Program) -> bool| {
            let children = self.children[at].iter().copied();
            Vec::from_iter(children.filter(|it| self.family(*it).into_iter().any(does)))
        };
        let (servers, clients) = (those(|it| it.listens), those(|it| it.connects));
        let serves_another =
            |server: &usize| !self.has_runner[*server] && clients.iter().any(|it| it != server);
        let serves_itself = self.programs[at].listens && !is_manager(&self.programs[at]);
        servers.iter().any(serves_another) || serves_itself && !clients.is_empty()
    }

    /// Whether it writes a file that a program below it reads, other than to install something.
    fn writes_for_children(&self, at: usize) -> bool {
        let is_own = |it: &&PathBuf| is_lasting(it, self.trial) && !installs::is_in_environment(it);
        let written = Vec::from_iter(self.programs[at].writes.iter().filter(is_own));
        self.family(at)[1..].iter().any(|program| {
            let is_data =
                |it: &&PathBuf| program.reads.contains(*it) && Path::new(&program.argv[0]) != **it;
            written.iter().any(is_data) && !installs::installs(program)
        })
    }

    /// Whether a shell's child may as well run with no pipe or redirection. A runner may, if its
    /// report is only kept or made prettier.
    fn has_plain_streams(&self, at: usize) -> bool {
        let program = &self.programs[at];
        let parent = program.parent.unwrap_or(0);
        let siblings = self.children[parent].iter().map(|it| &self.programs[*it]);
        let is_kept = |output: &Path| {
            output.is_absolute()
                || siblings
                    .clone()
                    .any(|it| it.input == output && is_formatter(it))
        };
        if !self.matters[at] {
            true
        } else if self.is_fed(at) {
            is_formatter(program)
        } else {
            !self.is_captured(at) || self.has_runner[at] && is_kept(&program.output)
        }
    }

    /// Whether a shell gives it input from a pipe or a file.
    fn is_fed(&self, at: usize) -> bool {
        let parent = self.programs[at].parent.unwrap_or(0);
        differs(&self.programs[at].input, &self.programs[parent].input)
            && self.shell_text(parent).is_some()
    }
}

fn differs(stream: &Path, parents: &Path) -> bool {
    stream != parents && stream != "/dev/null"
}

/// Whether a write to `path` stays in the sandbox's copy or its temporary folder, and is no cache.
pub(super) fn is_lasting(path: &Path, trial: &Trial) -> bool {
    let sandbox = &trial.sandbox;
    let inside = path.strip_prefix(sandbox.folder());
    inside.is_ok_and(|it| !is_tool_cache(it) && !it.iter().any(|it| it == "__pycache__"))
        && !path.starts_with(sandbox.scratch())
}

/// The letters that begin the name of the program, or of the script or module that it interprets.
fn name_of(program: &Program) -> &str {
    let name = file_name(&program.argv[0]);
    let script = program.argv[1..].iter().find(|it| !it.starts_with('-'));
    let script = script.filter(|_| Runtime::of_interpreter(name).is_some());
    // A project's own `run.js` is no launcher.
    let is_tool = |it: &&String| {
        !it.contains('.')
            || ["/bin/", "/.bin/", "/releases/"]
                .iter()
                .any(|folder| it.contains(folder))
    };
    let name = script.filter(is_tool).map_or(name, |it| file_name(it));
    match name.ends_with(".sh") || name.ends_with(".py") {
        true => name,
        false => name
            .split(|it: char| !it.is_ascii_alphabetic())
            .next()
            .unwrap_or(name),
    }
}

fn is_manager(program: &Program) -> bool {
    let name = name_of(program);
    LAUNCHERS.contains(&name) || TASK_RUNNERS.contains(&name)
}

/// What a package manager starts is seen, and need not be read from its words.
fn is_runner(program: &Program) -> bool {
    runner::recognise_in(&program.argv, &program.folder).is_some()
        || !is_manager(program) && starts_runner(&program.argv)
}

fn is_formatter(program: &Program) -> bool {
    matches!(name_of(program), "cat" | "tee") || program.argv[0].contains("/node_modules/")
}
