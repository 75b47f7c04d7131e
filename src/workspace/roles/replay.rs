//! Putting the programs that wrappers started in their place, if they do the same there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::steps::{self, BUILD, Step};
use super::trial::{Observation, Trial};
use super::wrapper::{Leaf, Tree, is_lasting};
use super::{Sorting, command, installs};
use crate::error::Result;
use crate::project::{Commands, TestLine};
use crate::sandbox::{Checkpoint, Program};
use crate::shell::quoted;

/// Each test that its wrapper may let fail costs a run of that wrapper. With more, it stays whole.
const MAX_DOUBTFUL: usize = 8;
/// A program that takes this much longer than all the steps did is one that its wrapper had to stop.
const PATIENCE: (Duration, u32) = (Duration::from_secs(10), 5);

/// A test line whose wrappers are replaced.
pub(super) struct Opened {
    line: TestLine,
    /// For each step of the line that has come out of a wrapper, its origin.
    origins: Vec<Option<Origin>>,
    /// The wrappers that install something, each of which must run once in every sandbox.
    installers: Vec<String>,
    /// The files outside the sandbox that were read by programs which are no steps.
    reads: BTreeSet<PathBuf>,
    /// How long the steps took with their wrappers.
    elapsed: Duration,
}

#[derive(Clone)]
struct Origin {
    /// The shell line of the wrapper.
    wrapper: String,
    program: Program,
    /// How many programs like it the wrapper starts before it.
    earlier: usize,
    leaf: Leaf,
}

impl Opened {
    /// `None` if no step of `line` is a wrapper that can be opened.
    pub fn of(line: &TestLine, steps: &[Step], trial: &Trial, sorting: &Sorting) -> Option<Self> {
        let mut opened = Self {
            line: line.clone(),
            origins: Vec::new(),
            installers: Vec::new(),
            reads: BTreeSet::new(),
            elapsed: steps
                .iter()
                .flat_map(|it| &it.observed)
                .map(|it| it.run.elapsed)
                .sum(),
        };
        for (call, step) in line.work().iter().zip(steps) {
            let observed = step
                .observed
                .as_ref()
                .filter(|it| step.is_doubtful && it.run.passed());
            let text = call.text();
            let tree = observed.and_then(|it| Some((Tree::new(it, &text, trial)?, it)));
            let wrapper = call.alone().given;
            let added =
                tree.and_then(|(tree, it)| opened.add(&tree, it, wrapper, trial, sorting.root));
            if added.is_none() {
                opened.origins.push(None);
            }
        }
        sorting.know_programs(&mut opened.line);
        let missing = trial
            .stand_ins
            .iter()
            .map(|it| format!("{it} (not installed)"));
        opened.line.left_out.extend(missing);
        opened.line.is_watched.then_some(opened)
    }

    /// Replaces the next step by the leaves of its `tree`. `None` if they cannot stand for it.
    fn add(
        &mut self,
        tree: &Tree,
        observed: &Observation,
        wrapper: String,
        trial: &Trial,
        root: &Path,
    ) -> Option<()> {
        let (leaves, others) = tree.open();
        let installs = tree.programs.iter().any(installs::installs);
        let leaves = match installs {
            true => without_install(tree, leaves, trial)?,
            false => leaves,
        };
        let may_test = observed.runs_code || observed.minds_text;
        (leaves.iter().any(|it| it.is_runner) || leaves.len() > 1 && may_test).then_some(())?;
        let command_of = |it: &Leaf| {
            command::of(
                &tree.programs[it.program],
                &tree.programs[0],
                &trial.sandbox,
            )
        };
        let mut commands: Vec<_> = leaves.iter().map(command_of).collect::<Option<_>>()?;
        if installs {
            let roots = installs::import_roots(trial).into_iter();
            let entry = |it: PathBuf| quoted(root.join(it).to_string_lossy().trim_end_matches('/'));
            let paths = roots
                .map(|it| format!("PYTHONPATH={}\"${{PYTHONPATH:+:$PYTHONPATH}}\"", entry(it)));
            let paths = Vec::from_iter(paths);
            commands
                .iter_mut()
                .for_each(|it| it.assignments.extend(paths.clone()));
            self.installers.push(wrapper.clone());
            self.line.prefer_steps();
        }
        let counts = self.line.replace(self.origins.len(), &commands, root);
        for (leaf, count) in leaves.into_iter().zip(counts) {
            let (before, program) = (&tree.programs[..leaf.program], &tree.programs[leaf.program]);
            let origin = Origin {
                wrapper: wrapper.clone(),
                earlier: before.iter().filter(|it| it.is_like(program)).count(),
                program: program.clone(),
                leaf,
            };
            self.origins.extend(vec![Some(origin); count]);
        }
        let sources = BTreeSet::from_iter(trial.sources());
        for file in others.into_iter().flat_map(|it| &it.reads) {
            match file.strip_prefix(trial.sandbox.root()) {
                Ok(_) if sources.contains(file) || trial.writers.contains_key(file) => {}
                Ok(script) => self.line.scripts.push(script.to_owned()),
                Err(_) if file.starts_with(trial.sandbox.folder()) => {}
                Err(_) => drop(self.reads.insert(file.clone())),
            }
        }
        Some(())
    }

    /// Makes it the test line of `commands`, if a trial bears it out. Gives `reads` then.
    pub fn take_over(
        mut self,
        commands: &mut Commands,
        trial: &mut Trial,
        start: &Checkpoint,
        build: Option<&Observation>,
    ) -> Result<BTreeSet<PathBuf>> {
        let installs = !self.installers.is_empty();
        if !installs {
            trial.sandbox.return_to(start)?;
        }
        trial.forget_all_but(BUILD);
        trial.limit = trial.limit.min(PATIENCE.0 + PATIENCE.1 * self.elapsed);
        let stand_ins = std::mem::take(&mut trial.stand_ins);
        let mut steps = steps::observe(&self.line, trial, installs)?;
        trial.stand_ins = stand_ins;
        let is_open = trial.sandbox.may_write_outside();
        let is_sound = steps::assign(&mut self.line, &mut steps, build, is_open);
        let tests = steps.iter().zip(&self.origins).filter(|it| it.0.decides());
        let stands_alone = |(step, origin): (&Step, &Option<Origin>)| {
            origin.as_ref().is_none_or(|it| {
                (it.leaf.is_runner || !it.leaf.is_overseen)
                    && (!installs || step.did(|it| it.reads_source))
            })
        };
        // The engine for compiled code needs no help in finding a runner.
        let is_of_use = !trial.is_compiled() || self.line.left_out != commands.test.left_out;
        if !is_sound || !is_of_use || !tests.clone().all(stands_alone) {
            return Ok(BTreeSet::new());
        }
        let mut doubtful = Vec::from_iter(tests.clone().filter_map(|it| it.1.as_ref()));
        doubtful.retain(|it| it.leaf.may_be_forgiven);
        if doubtful.len() > MAX_DOUBTFUL {
            return Ok(BTreeSet::new());
        }
        for origin in doubtful {
            match trial.fails_without(&origin.wrapper, &origin.program, origin.earlier)? {
                true => {}
                // In `run-tests; echo done`, the tests would otherwise decide nothing.
                false if tests.clone().count() == 1 => self.line.prefer_steps(),
                false => return Ok(BTreeSet::new()),
            }
        }
        let earlier = commands.configure.take().map(|it| format!("(\n{it}\n)"));
        let configure = Vec::from_iter(earlier.into_iter().chain(self.installers));
        commands.configure = (!configure.is_empty()).then(|| configure.join(" && "));
        commands.test = self.line;
        Ok(self.reads)
    }
}

/// The leaves but for the installers and all that leads up to the first test. `None` if one of
/// those makes from the sources something that the others read.
fn without_install(tree: &Tree, leaves: Vec<Leaf>, trial: &Trial) -> Option<Vec<Leaf>> {
    let installs = |it: &Leaf| tree.family(it.program).into_iter().any(installs::installs);
    let first_test = leaves.iter().position(|it| it.is_runner)?;
    let installed = leaves[..first_test]
        .iter()
        .rposition(installs)
        .map_or(0, |it| it + 1);
    let (mut dropped, kept): (Vec<_>, Vec<_>) = leaves[installed..]
        .iter()
        .partition(|it| installs(it) && !it.is_runner);
    dropped.extend(&leaves[..installed]);
    let family =
        |leaves: &[Leaf]| Vec::from_iter(leaves.iter().flat_map(|it| tree.family(it.program)));
    let sources = BTreeSet::from_iter(trial.sources());
    let makers = family(&dropped)
        .into_iter()
        .filter(|it| !it.reads.is_disjoint(&sources));
    let mut products = makers.flat_map(|it| &it.writes).filter(|it| {
        is_lasting(it, trial) && !installs::is_metadata(it) && !installs::is_in_environment(it)
    });
    let readers = family(&kept);
    (!products.any(|file| readers.iter().any(|it| it.reads.contains(file)))).then_some(kept)
}
