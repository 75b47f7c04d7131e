//! An engine as one suite needs it: in a sandbox that is set up for that suite, and perhaps with
//! only some of the run's mutants.

use super::{Engine, Judge, NoVerdict};
use crate::project::Suite;
use crate::sandbox::Sandbox;
use crate::shell::Invocation;
use crate::verdict::Verdict;
use crate::workspace::Context;
use crate::workspace::reach::{Reach, Ties};

pub(crate) struct SuiteEngine<'a> {
    pub engine: Box<dyn Engine + 'a>,
    pub context: &'a Context<'a>,
    pub suite: &'a Suite,
    /// The run's index of each mutant that `engine` was given, in ascending order.
    pub mutants: &'a [usize],
    /// Another engine may have left its files in the sandboxes.
    pub follows_another: bool,
    /// The suite is all of the tests, and their names give their files from the root.
    pub is_whole: bool,
}

impl Engine for SuiteEngine<'_> {
    fn name(&self) -> &'static str {
        self.engine.name()
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, NoVerdict> {
        if self.follows_another {
            self.context.setup.clear(sandbox)?;
        }
        if let Some(line) = &self.suite.setup {
            if !sandbox
                .run(sandbox.shell(line), Context::BASELINE_LIMIT)?
                .passed()
            {
                return Err(NoVerdict::Unfit("a step before the tests fails".into()));
            }
            sandbox.accept()?;
        }
        Ok(Box::new(Renumbered {
            judge: self.engine.start(sandbox)?,
            mutants: self.mutants,
            is_whole: self.is_whole,
        }))
    }

    fn reach(&self) -> Option<Reach> {
        self.engine.reach()
    }

    fn ties(&self) -> Option<Ties> {
        self.is_whole.then(|| self.engine.ties())?
    }

    fn quick_baseline(&self, sandbox: &Sandbox) -> Option<Invocation> {
        let is_only_step = self.context.setup.commands.test.roles().len() == 1;
        is_only_step.then(|| self.engine.quick_baseline(sandbox))?
    }
}

struct Renumbered<'a> {
    judge: Box<dyn Judge + 'a>,
    mutants: &'a [usize],
    is_whole: bool,
}

impl Judge for Renumbered<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict> {
        let own = self.mutants.binary_search(&mutant);
        let mut verdict = self
            .judge
            .judge(own.expect("only its own mutants are queued"))?;
        verdict.trace.take_if(|_| !self.is_whole);
        Ok(verdict)
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        self.judge.control()
    }
}
