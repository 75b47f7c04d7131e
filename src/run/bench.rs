//! Sandboxes in which the user's tests pass, for work other than judging.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use super::Terms;
use super::reference;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::engine::{Context, Plain, Reading, read};
use crate::error::{Error, Result};
use crate::project::Commands;
use crate::sandbox::{Cancel, CompilerFlags, Confinement, Depth, Finished, Layout, Sandbox};

/// A project whose tests have passed, and the terms on which they did.
pub(crate) struct Bench {
    pub commands: Commands,
    /// How long the tests took.
    pub usual: Duration,
    layout: Layout,
    depth: Depth,
    confinement: Confinement,
}

impl Bench {
    /// Passes the baseline as a run does, and gives the sandbox in which it did.
    pub fn open(
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        cancel: &Cancel,
    ) -> Result<(Self, Sandbox)> {
        let root = &root
            .canonicalize()
            .map_err(|cause| Error::unreadable(root, &cause))?;
        let mut terms = Terms::new(root, config, 0);
        loop {
            let layout = Layout::plan(root, catalog, &config.no_copy, terms.depth)?;
            let mut commands = Commands::of(root, config, catalog)?;
            commands.regenerate(&layout.cmake_folders());
            let confinement = terms.confinement(cancel.clone());
            let mut sandbox = Sandbox::create(&layout, &confinement)?;
            let context = Context {
                config,
                catalog,
                commands: &commands,
                mutants: &[],
                note: &|_| {},
                baseline: OnceLock::new(),
            };
            let plain = Plain::new(&context);
            plain.configure(&mut sandbox)?;
            match reference::measure(root, &context, &plain, &plain, &mut sandbox) {
                Ok(baseline) => {
                    let bench = Self {
                        commands,
                        usual: baseline.test_time,
                        layout,
                        depth: terms.depth,
                        confinement,
                    };
                    return Ok((bench, sandbox));
                }
                Err(unsound) => terms.relax(unsound, root)?,
            }
        }
    }

    /// Has later sandboxes hold the overlay of `catalog`.
    pub fn lay_out(&mut self, root: &Path, config: &Config, catalog: &Catalog) -> Result<()> {
        let root = root
            .canonicalize()
            .map_err(|it| Error::unreadable(root, &it))?;
        self.layout = Layout::plan(&root, catalog, &config.no_copy, self.depth)?;
        Ok(())
    }

    /// One more sandbox, configured. `None` if that fails.
    pub fn sandbox(&self) -> Result<Option<Sandbox>> {
        let mut sandbox = Sandbox::create(&self.layout, &self.confinement)?;
        if let Some(line) = &self.commands.configure {
            if !run(&sandbox, line, &[], Context::BASELINE_LIMIT)?.passed() {
                return Ok(None);
            }
            sandbox.accept()?;
        }
        Ok(Some(sandbox))
    }

    /// Whether what is in `sandbox` builds and passes `line`. `defaults` are for unset variables.
    pub fn passes(&self, sandbox: &Sandbox, line: &str, defaults: &[(&str, &str)]) -> Result<bool> {
        if let Some(build) = &self.commands.build
            && !run(sandbox, build, defaults, Context::BASELINE_LIMIT)?.passed()
        {
            return Ok(false);
        }
        let run = run(sandbox, line, defaults, 10 * (Context::GRACE + self.usual))?;
        Ok(matches!(
            read(&run, true),
            Reading::Passed | Reading::CoverageGate
        ))
    }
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
