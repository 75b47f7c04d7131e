//! Sandboxes in which the user's tests pass, for work other than judging.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::Terms;
use super::reference;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::engine::{Context, Inquiry, Plain, Reading, excerpt};
use crate::error::{Error, Result};
use crate::project::{Commands, TestLine};
use crate::sandbox::{Cancel, CompilerFlags, Confinement, Depth, Finished, Layout, Sandbox};
use crate::suite::Cause;

/// A project whose tests have passed, and the terms on which they did.
pub(crate) struct Bench {
    pub commands: Commands,
    /// How long the tests took.
    pub usual: Duration,
    root: PathBuf,
    depth: Depth,
    layout: Layout,
    confinement: Confinement,
}

/// How a run of the tests went.
pub(crate) enum Trial {
    Passed,
    /// These tests ran and failed, with this output.
    Failed(Vec<String>, String),
    /// The tests did not build, load or end.
    Broken(String),
}

impl Bench {
    /// Passes the baseline as a run does, and gives the sandbox in which it did.
    pub fn open(
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        cancel: &Cancel,
    ) -> Result<(Self, Sandbox)> {
        Self::open_with(root, config, catalog, cancel, &mut |_| Ok(()))
    }

    /// The same, and `prepare` sees each sandbox before any command runs in it.
    pub fn open_with(
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        cancel: &Cancel,
        prepare: &mut dyn FnMut(&Sandbox) -> Result<()>,
    ) -> Result<(Self, Sandbox)> {
        let root = &root
            .canonicalize()
            .map_err(|cause| Error::unreadable(root, &cause))?;
        let mut terms = Terms::new(root, config, 0);
        loop {
            let layout = Layout::of(root, catalog, config, terms.depth)?;
            let mut commands = Commands::of(root, config, catalog)?;
            commands.regenerate(&layout.cmake_folders());
            let confinement = terms.confinement(cancel.clone());
            let new_sandbox = || Sandbox::create(&layout, &confinement);
            Plain::sort_steps(&mut commands, root, catalog, &new_sandbox)?;
            let mut sandbox = new_sandbox()?;
            prepare(&sandbox)?;
            let context = Context {
                inquiry: &Inquiry::default(),
                config,
                catalog,
                commands: &commands,
                mutants: &[],
                note: &|_| {},
                baseline: OnceLock::new(),
                repeated: OnceLock::new(),
            };
            let plain = Plain::new(&context);
            plain.configure(&mut sandbox)?;
            match reference::measure(root, &terms, &context, &plain, &plain, &mut sandbox) {
                Ok(baseline) => {
                    let bench = Self {
                        commands,
                        usual: baseline.test_time,
                        root: root.clone(),
                        depth: terms.depth,
                        layout,
                        confinement,
                    };
                    return Ok((bench, sandbox));
                }
                Err(unsound) => terms.relax(unsound, root)?,
            }
        }
    }

    /// The same terms for other tests, which need not pass.
    pub fn with(&self, config: &Config, catalog: &Catalog) -> Result<Self> {
        Ok(Self {
            layout: Layout::of(&self.root, catalog, config, self.depth)?,
            commands: self.commands.clone(),
            root: self.root.clone(),
            confinement: self.confinement.clone(),
            ..*self
        })
    }

    pub fn unconfigured(&self) -> Result<Sandbox> {
        Sandbox::create(&self.layout, &self.confinement)
    }

    /// Whether `configure` passes.
    pub fn configure(&self, sandbox: &Sandbox) -> Result<bool> {
        match &self.commands.configure {
            Some(line) => Ok(run(sandbox, line, &[], Context::BASELINE_LIMIT)?.passed()),
            None => Ok(true),
        }
    }

    /// One more sandbox, configured. `None` if that fails.
    pub fn sandbox(&self) -> Result<Option<Sandbox>> {
        let mut sandbox = self.unconfigured()?;
        let is_sound = self.configure(&sandbox)?;
        sandbox.accept()?;
        Ok(is_sound.then_some(sandbox))
    }

    /// A copy for a program that the user trusts: it may write anywhere and take any memory.
    pub fn workspace(&self) -> Result<Sandbox> {
        let confinement = Confinement {
            memory_bytes: None,
            writable: vec!["/".into()],
            ..self.confinement.clone()
        };
        let sandbox = Sandbox::create(&self.layout, &confinement)?;
        self.configure(&sandbox)?;
        Ok(sandbox)
    }

    /// The output of the build, if it fails. `defaults` are for variables that are unset.
    pub fn build(&self, sandbox: &Sandbox, defaults: &[(&str, &str)]) -> Result<Option<String>> {
        let Some(line) = &self.commands.build else {
            return Ok(None);
        };
        let built = run(sandbox, line, defaults, Context::BASELINE_LIMIT)?;
        Ok((!built.passed()).then(|| output(sandbox, &built)))
    }

    pub fn test(&self, sandbox: &Sandbox, line: &str, defaults: &[(&str, &str)]) -> Result<Trial> {
        let limit = 10 * (Context::GRACE + self.usual);
        let run = run(sandbox, line, defaults, limit)?;
        Ok(
            match Plain::read(&TestLine::parse(line, sandbox.root()), &run) {
                Reading::Passed | Reading::Gate => Trial::Passed,
                Reading::Failed(cause, tests) if cause != Cause::Load => {
                    Trial::Failed(tests, output(sandbox, &run))
                }
                Reading::TimedOut => Trial::Broken(format!("still running after {limit:.0?}")),
                _ => Trial::Broken(output(sandbox, &run)),
            },
        )
    }

    /// Builds, and then tests.
    pub fn trial(&self, sandbox: &Sandbox, line: &str, defaults: &[(&str, &str)]) -> Result<Trial> {
        match self.build(sandbox, defaults)? {
            Some(output) => Ok(Trial::Broken(output)),
            None => self.test(sandbox, line, defaults),
        }
    }
}

fn output(sandbox: &Sandbox, run: &Finished) -> String {
    excerpt(&sandbox.in_users_terms(&run.output))
}

fn run(
    sandbox: &Sandbox,
    line: &str,
    defaults: &[(&str, &str)],
    limit: Duration,
) -> Result<Finished> {
    let mut command = sandbox.shell(line);
    let unset = defaults
        .iter()
        .filter(|it| std::env::var_os(it.0).is_none());
    command.envs(unset.copied());
    CompilerFlags::QUIET.add_to(&mut command, sandbox);
    sandbox.run(command, limit)
}
