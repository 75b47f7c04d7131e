//! How one mutant is judged: by `plain`, which is the reference, or by a faster engine.

mod cpp;
mod general;
mod inserts;
mod javascript;
mod judging;
mod plain;
mod suite;
mod warm;

use crate::config::EngineChoice;
use crate::error::{Error, Result};
use crate::project::Suite;
use crate::runner;
use crate::sandbox::Sandbox;
use crate::shell::Invocation;
use crate::verdict::Verdict;
use crate::workspace::Context;
use crate::workspace::reach::{Reach, Ties};
pub(crate) use cpp::same_objects;
use general::General;
pub(crate) use plain::{MUTANT_LOG, OnDisk, Plain, unchecked};
pub(crate) use suite::SuiteEngine;
pub(crate) use warm::READ_AS_TEXT;
use warm::Warm;

/// A way to judge mutants. All workers of a run share one.
pub(crate) trait Engine: Sync {
    /// Its name in messages and reports.
    fn name(&self) -> &'static str;

    /// Gets ready to judge in `sandbox`, where the `configure` command has run.
    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, NoVerdict>;

    /// What each test reaches, if it has found that out.
    fn reach(&self) -> Option<Reach> {
        None
    }

    /// What the same survey showed of how the tests bear on each other.
    fn ties(&self) -> Option<Ties> {
        None
    }

    /// A command for the first sandbox that may stand in for the baseline, given its survey.
    fn quick_baseline(&self, _sandbox: &Sandbox) -> Option<Invocation> {
        None
    }
}

/// An engine at work in one sandbox, which it leaves reset after each call.
pub(crate) trait Judge {
    /// Judges the mutant at this index of [`Context::mutants`].
    ///
    /// Where the context wants rows, every test runs and a detection comes with its row.
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict>;

    /// Whether the original passes the tests that have failed since the last control.
    /// If not, those kills are void and are judged again.
    fn control(&mut self) -> Result<bool, NoVerdict>;
}

/// Why an engine gives no verdict.
#[derive(Clone)]
pub(crate) enum NoVerdict {
    /// It cannot be sure of this mutant, which goes to `plain`.
    Declined(String),
    /// It can judge this mutant at less cost together with others, and is to be asked again later.
    Postponed,
    /// It cannot be trusted with this project. Every mutant goes to `plain`.
    Unfit(String),
    /// The run cannot go on.
    Stop(Error),
}

impl From<Error> for NoVerdict {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

/// A fast engine, or why it does not fit.
pub(crate) type Candidate<'a> = Result<Box<dyn Engine + 'a>, String>;

/// The engine that takes all of a project's commands, if the project is of its kind.
pub(crate) fn for_project<'a>(
    context: &'a Context<'a>,
    sandbox: &Sandbox,
) -> Option<Candidate<'a>> {
    match context.config.engine {
        EngineChoice::Plain => Some(Err("it was asked for".into())),
        _ => Some(cpp::Cpp::consider(context, sandbox)?.map(|it| Box::new(it) as _)),
    }
}

/// The engines to try on one suite, the fastest first.
pub(crate) fn for_suite<'a>(
    context: &'a Context<'a>,
    suite: &'a Suite,
    sandbox: &Sandbox,
) -> Result<Vec<Candidate<'a>>> {
    Ok(vec![
        warm(context, suite, sandbox)?.map(|it| Box::new(it) as _),
        General::new(context, suite).map(|it| Box::new(it) as _),
    ])
}

fn warm<'a>(
    context: &'a Context<'a>,
    suite: &'a Suite,
    sandbox: &Sandbox,
) -> Result<Result<Warm<'a>, String>> {
    if suite.preparation.is_some() {
        return Ok(Err("each mutant has to be built".into()));
    }
    let Some(test) = suite.line.expanded(sandbox)? else {
        return Ok(Err("the test command is more than one program".into()));
    };
    let found =
        runner::recognise_in(&test.argv, &sandbox.root().join(&test.folder)).map(|it| it.runner);
    let name = found.map_or_else(
        || format!("this use of `{}`", test.program()),
        |it| it.about().title.into(),
    );
    let warm = found.and_then(|it| Warm::new(it, &suite.line, test, context));
    Ok(warm.ok_or_else(|| format!("{name} has no warm engine")))
}

/// Whether the tests run each mutant's code, as far as a warm engine's survey shows.
pub(crate) fn is_reached(
    context: &Context,
    sandbox: &mut Sandbox,
) -> Result<Vec<Option<bool>>, NoVerdict> {
    let suite = context.commands.as_one_suite();
    if context.config.engine != EngineChoice::Plain
        && let Ok(engine) = warm(context, &suite, sandbox)?
    {
        return engine.survey(sandbox);
    }
    Ok(vec![None; context.mutants.len()])
}
