//! Finding out which steps of a test line are tests, which the tests need, and which only check
//! the code's text. What a step does decides that, and never its name.
//!
//! A step that is not a known runner runs once in a `trial`. If it is a wrapper, such as make, tox
//! or a shell script, `wrapper` picks the programs that it was seen to start, and they take its
//! place in the line. `steps` then gives each step its role.

mod command;
mod installs;
mod replay;
mod steps;
mod trial;
mod wrapper;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::catalog::Catalog;
use crate::config::Config;
use crate::error::Result;
use crate::project::{Call, Commands, Role, TestLine};
use crate::sandbox::{BaselineAccess, Confinement, Layout, Sandbox, is_binary};
use crate::workspace::{Context, baseline};
use steps::{BUILD, Step, is_doubtful};
use trial::{Observation, Trial, is_mostly_compiled};

/// How many programs of a wrapper may be missing.
const MAX_MISSING: usize = 5;

/// What the roles are found from.
pub(super) struct Sorting<'a> {
    pub root: &'a Path,
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    /// Whether the programs that a wrapper starts may take its place.
    pub opens_wrappers: bool,
    pub layout: &'a Layout,
    pub confinement: &'a Confinement,
}

impl Sorting<'_> {
    /// The commands with a role for each step of the test line, and without the steps that are no
    /// tests. With them come the files outside the project that were read by wrappers.
    pub fn sorted(&self, given: &Commands) -> Result<(Commands, BTreeSet<PathBuf>)> {
        let mut commands = given.clone();
        commands.regenerate(&self.layout.cmake_folders());
        let reads = self.sort(&mut commands)?;
        Ok((commands, reads))
    }

    fn new_sandbox(&self) -> Result<Sandbox> {
        // What a step touches must count for nothing if that step is then left out.
        let on_trial = Confinement {
            baseline: BaselineAccess::default(),
            ..self.confinement.clone()
        };
        Sandbox::create(self.layout, &on_trial)
    }

    fn sort(&self, commands: &mut Commands) -> Result<BTreeSet<PathBuf>> {
        self.know_programs(&mut commands.test);
        let (line, is_compiled) = (commands.test.with_steps(), is_mostly_compiled(self.catalog));
        let (calls, may_open) = (
            line.work(),
            self.opens_wrappers && !self.catalog.sources.is_empty(),
        );
        if !calls.iter().any(|it| is_doubtful(it, is_compiled)) || calls.len() == 1 && !may_open {
            return Ok(BTreeSet::new());
        }
        let Some((mut trial, build)) = prepare(commands, self.catalog, self.new_sandbox()?)? else {
            return Ok(BTreeSet::new());
        };
        trial.limit = baseline::steps::limit(self.config);
        let start = trial.sandbox.checkpoint();
        let mut observed = steps::observe(&line, &mut trial, false)?;
        let mut opened = replay::Opened::of(&line, &observed, &trial, self).filter(|_| may_open);
        let mut missing = missing_tools(&calls, &observed);
        if calls.len() > 1 {
            let is_open = trial.sandbox.may_write_outside();
            steps::assign(&mut commands.test, &mut observed, build.as_ref(), is_open);
        }
        // A linter that is not installed stops a wrapper before it comes to the tests.
        while may_open
            && !missing.is_subset(&trial.stand_ins)
            && trial.stand_ins.len() < MAX_MISSING
        {
            trial.stand_ins.append(&mut missing);
            trial.sandbox.return_to(&start)?;
            trial.forget_all_but(BUILD);
            let observed = steps::observe(&line, &mut trial, false)?;
            missing = missing_tools(&calls, &observed);
            opened = replay::Opened::of(&line, &observed, &trial, self);
        }
        match opened {
            Some(opened) => opened.take_over(commands, &mut trial, &start, build.as_ref()),
            None => Ok(BTreeSet::new()),
        }
    }

    fn know_programs(&self, line: &mut TestLine) {
        if self
            .catalog
            .sources
            .values()
            .any(|it| it.language.is_compiled())
        {
            know_programs(line, self.root);
        }
    }
}

/// The programs that wrappers among the steps did not find.
fn missing_tools(calls: &[Call], steps: &[Step]) -> BTreeSet<String> {
    let missing = |(call, step): (&Call, &Step)| {
        let name = step
            .observed
            .as_ref()
            .filter(|_| step.is_doubtful)?
            .missing_tool()?;
        (name != call.program()).then_some(name)
    };
    calls.iter().zip(steps).filter_map(missing).collect()
}

/// A program in the project that is compiled, or is yet to be, is no linter.
fn know_programs(line: &mut TestLine, root: &Path) {
    let role = |call: &Call| {
        let (word, path) = (&call.words[0], root.join(&call.words[0]));
        let is_own = word.contains('/') && !word.contains([' ', '$']) && path.starts_with(root);
        match call.role() {
            Role::Unknown if is_own && (is_binary(&path) || !path.exists()) => Role::Program,
            role => role,
        }
    };
    line.assign(&Vec::from_iter(line.work().iter().map(|it| Some(role(it)))));
}

/// `None` if `configure` or `build` fails, which the baseline will explain.
fn prepare<'a>(
    commands: &Commands,
    catalog: &'a Catalog,
    sandbox: Sandbox,
) -> Result<Option<(Trial<'a>, Option<Observation>)>> {
    if let Some(line) = &commands.configure
        && !(sandbox.run(sandbox.shell(line), Context::BASELINE_LIMIT)?).passed()
    {
        return Ok(None);
    }
    let mut trial = Trial::new(sandbox, catalog)?;
    let build = commands.build.as_ref();
    let build = build.map(|it| trial.observe(BUILD, it, true)).transpose()?;
    let is_built = build.as_ref().is_none_or(|it| it.run.passed());
    Ok(is_built.then_some((trial, build)))
}
