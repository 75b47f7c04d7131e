//! How one mutant is judged: by `plain`, which is the reference, or by a faster engine.

mod context;
mod cpp;
mod javascript;
mod plain;
mod python;
mod roster;
mod warm;

use std::time::Duration;

use crate::error::{Error, Result};
use crate::project::Invocation;
use crate::sandbox::Sandbox;
use crate::verdict::Verdict;
use crate::workspace::reach::{Reach, Ties};
pub(crate) use context::{Baseline, Context, Inquiry};
pub(crate) use cpp::same_objects;
pub(crate) use plain::{
    OnDisk, Plain, Reading, disk_is_full, excerpt, outcomes, sanitizer_lines, tells_of_no_room,
    unchecked,
};
pub(crate) use roster::{Listed, Roster};
pub(crate) use warm::READ_AS_TEXT;
use warm::{Adapter, Warm};

/// The test frameworks that have a warm engine.
const ADAPTERS: &[&dyn Adapter] = &[
    &javascript::Jest,
    &javascript::Mocha,
    &javascript::NodeTest,
    &javascript::Vitest,
    &python::Framework::Pytest,
    &python::Framework::Unittest,
];

/// A way to judge mutants. All workers of a run share one.
pub(crate) trait Engine: Sync {
    /// Its name in messages and reports.
    fn name(&self) -> &'static str;

    /// Gets ready to judge in `sandbox`, where the `configure` command has run.
    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, Refusal>;

    /// What each test reaches, if it has found that out.
    fn reach(&self) -> Option<Reach> {
        None
    }

    /// What the same survey showed of how the tests bear on each other.
    fn ties(&self) -> Option<Ties> {
        None
    }

    fn may_rehearse(&self) -> bool {
        false
    }

    /// Passes the unmutated tests in a quicker way than the user's command, if it has one.
    /// Gives about how long that command takes.
    fn rehearse(&self, _sandbox: &mut Sandbox) -> Result<Option<Duration>> {
        Ok(None)
    }
}

/// An engine at work in one sandbox, which it leaves reset after each call.
pub(crate) trait Judge {
    /// Judges the mutant at this index of [`Context::mutants`].
    ///
    /// Where the [`Inquiry`] wants rows, every test runs and a detection comes with its row.
    fn judge(&mut self, mutant: usize) -> Result<Verdict, Refusal>;

    /// Whether the original passes the tests that have failed since the last control.
    /// If not, those kills are void and are judged again.
    fn control(&mut self) -> Result<bool, Refusal>;
}

/// Why an engine gives no verdict.
#[derive(Clone)]
pub(crate) enum Refusal {
    /// It cannot be sure of this mutant, which goes to `plain`.
    Declined(String),
    /// It cannot be trusted with this project. Every mutant goes to `plain`.
    Unfit(String),
    /// The run cannot go on.
    Stop(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

/// The fast engine that fits the commands, or why there is none.
pub(crate) fn fast<'a>(
    context: &'a Context<'a>,
    sandbox: &Sandbox,
) -> Result<Result<Box<dyn Engine + 'a>, String>> {
    if let Some(cpp) = cpp::Cpp::consider(context, sandbox) {
        return Ok(cpp.map(|it| Box::new(it) as _));
    } else if context.commands.build.is_some() {
        return Ok(Err("each mutant has to be built".into()));
    }
    let Some(test) = Invocation::resolve(&context.commands.test, sandbox)? else {
        return Ok(Err("the test command is more than one program".into()));
    };
    Ok(match ADAPTERS.iter().find(|it| it.recognises(&test)) {
        Some(adapter) => Ok(Box::new(Warm::new(*adapter, context))),
        None => Err(format!(
            "no warm engine knows this use of `{}`; they serve pytest, unittest, `node --test`, \
             Jest, Vitest and Mocha",
            test.program()
        )),
    })
}

/// Whether the tests run each mutant's code, as far as a warm engine's survey shows.
pub(crate) fn is_reached(
    context: &Context,
    sandbox: &mut Sandbox,
) -> Result<Vec<Option<bool>>, Refusal> {
    let test = Invocation::resolve(&context.commands.test, sandbox)?;
    let test = test.filter(|_| context.config.engine != crate::config::EngineChoice::Plain);
    match test.and_then(|test| ADAPTERS.iter().find(|it| it.recognises(&test))) {
        Some(adapter) => Warm::new(*adapter, context).survey(sandbox),
        None => Ok(vec![None; context.mutants.len()]),
    }
}
