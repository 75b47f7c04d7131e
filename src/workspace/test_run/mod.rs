//! One run of the user's test command, and what it says.

mod blame;
pub(crate) mod marker;
pub(crate) mod outcome;
mod patterns;
pub(super) mod plugin;
mod results;

use std::collections::HashSet;

use super::{Context, TestList};
use crate::error::Result;
use crate::project::TestLine;
use crate::runner;
use crate::sandbox::{CompilerFlags, Sandbox};
use crate::shell::Finished;
use crate::suite::{Cause, TestId};
use crate::verdict::Row;
pub(crate) use blame::{Contents, NO_TEST_FAILED, Original, TestRequest, run_into};
use outcome::{
    Outcome, ends_uncaught, failed_names, is_cut_short, is_unexplained, read, stopped_early,
};
use results::Results;
pub(crate) use results::statuses;

/// How a run of the tests is to be started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reporting {
    /// As the user wrote it.
    AsGiven,
    /// So that the output names as many tests as it can.
    Verbose,
    /// With a reporter, where the runner has one.
    Reporter,
}

impl Reporting {
    /// The closest to the user's own command that still tells the run what it needs to know.
    pub fn of(context: &Context) -> Self {
        let tests = context.tests;
        if tests.command().prefers_reporter {
            Self::Reporter
        } else if !context.wants_rows() && tests.trusts_all() {
            Self::AsGiven
        } else if tests.command().has_reporter {
            Self::Reporter
        } else {
            Self::Verbose
        }
    }
}

/// A run of the tests that is over.
pub(crate) struct TestRun {
    pub run: Finished,
    pub results: Option<Results>,
    stopped_early: bool,
    /// What more runs have shown, where the output alone misleads.
    finding: Option<Outcome>,
}

/// Runs the tests once, without a reset. Where there is no reporter, `text` gives the shell line.
fn run_once(
    test: &TestRequest,
    sandbox: &Sandbox,
    reporting: Reporting,
    text: &dyn Fn(&TestLine) -> String,
) -> Result<TestRun> {
    let context = test.context;
    let call = match reporting {
        Reporting::Reporter => results::with_reporter(test.line, sandbox)?,
        _ => None,
    };
    let has_plugin = call.is_none() && !context.tests.command().refuses_plugin;
    let mut command = match &call {
        Some(call) => sandbox.invoke(call),
        None => plugin::command(context, sandbox, test.line, text)?,
    };
    if reporting != Reporting::AsGiven {
        command.envs(runner::every(|it| it.verbose_variables));
    }
    if test.quiet {
        CompilerFlags::QUIET.add_to(&mut command, sandbox);
    }
    let run = sandbox.run(command, test.limit)?;
    if has_plugin && plugin::was_refused(context, &run) {
        return run_once(test, sandbox, reporting, text);
    }
    let results = call.map(|_| Results::read(sandbox)).transpose()?;
    let stopped_early = match &results {
        Some(results) => !results.has_ended,
        None => !run.passed() && stopped_early(&context.commands.test, &run),
    };
    Ok(TestRun {
        run,
        results,
        stopped_early,
        finding: None,
    })
}

impl TestRun {
    pub fn read_as(self, finding: Option<Outcome>) -> Self {
        Self { finding, ..self }
    }

    /// What the run says, with the failures of every test.
    pub fn raw_outcome(&self, compiled: bool) -> Outcome {
        let outcome = (self.finding.clone()).unwrap_or_else(|| read(&self.run, compiled));
        let Some(results) = &self.results else {
            return outcome;
        };
        let names = results.failures.iter().map(|it| it.0.clone()).collect();
        match (outcome, results.failures.first()) {
            (outcome @ (Outcome::Passed | Outcome::TimedOut | Outcome::TypeErrors), _) => outcome,
            (Outcome::Failed(cause, _), _) if !results.has_ended => Outcome::Failed(cause, names),
            (Outcome::Broken(reason), _) if !results.has_ended => Outcome::Broken(reason),
            (_, Some((_, cause))) => Outcome::Failed(*cause, names),
            (outcome, None) if results.has_ended && is_unexplained(&self.run, &outcome) => {
                let uncaught = ends_uncaught(&self.run).then_some(Cause::Exception);
                let cause = uncaught.or(results.outside);
                cause.map_or(Outcome::Gate, |it| Outcome::Failed(it, names))
            }
            (Outcome::Failed(cause, _), None) => Outcome::Failed(cause, names),
            (outcome, None) => outcome,
        }
    }

    /// Whether the tests that `raw_outcome` names are all that failed.
    pub fn names_every_failure(&self) -> bool {
        !self.stopped_early && self.results.as_ref().is_none_or(|it| it.outside.is_none())
    }

    /// What the run says, without the failures of the tests that cannot be trusted.
    pub fn outcome(&self, listed: &TestList, compiled: bool) -> Outcome {
        let (mut cause, mut tests) = match self.raw_outcome(compiled) {
            Outcome::Failed(cause, tests) if !tests.iter().all(|it| listed.trusts(it)) => {
                (cause, tests)
            }
            outcome => return outcome,
        };
        tests.retain(|it| listed.trusts(it));
        if let Some(results) = self.results.as_ref().filter(|it| it.has_ended) {
            let mut trusted = results.failures.iter().filter(|it| listed.trusts(&it.0));
            match trusted.next().map(|it| it.1).or(results.outside) {
                Some(own) => cause = own,
                None => return Outcome::Passed,
            }
        } else if tests.is_empty() && self.stopped_early {
            return Outcome::Broken("a test that cannot be trusted may have ended the run");
        } else if tests.is_empty() {
            return Outcome::Passed;
        }
        Outcome::Failed(cause, tests)
    }

    /// What each test made of a mutant that was detected by `cause`, or with `None` by the time limit.
    pub fn row(&self, listed: &TestList, cause: Option<Cause>) -> Row {
        let tests = listed.tests();
        let (mut row, mut seen) = (Row::default(), HashSet::new());
        let is_whole = if let Some(results) = &self.results {
            let failures = results.failures.iter().cloned();
            row.failures = failures.map(|(test, cause)| (test, Some(cause))).collect();
            if let [culprit] = Vec::from_iter(&results.running)[..] {
                row.failures.push((culprit.clone(), cause));
            }
            row.outside = results.outside.is_some();
            seen.extend(results.tests.iter().map(|it| it.name.clone()));
            results.has_ended
        } else if let [only] = &tests[..] {
            row.failures.push((only.name.clone(), cause));
            true
        } else {
            let (named, programs) = failed_names(&self.run);
            let names: HashSet<_> = tests.iter().map(|it| &*it.name).collect();
            let is_listed = |name: &&TestId| names.contains(&name[..]);
            let failed = named.iter().chain(&programs).filter(is_listed);
            row.failures = failed.map(|it| (it.clone(), cause)).collect();
            let are_known = |all: &[TestId]| !all.is_empty() && all.iter().all(|it| is_listed(&it));
            listed.command().outlasts_failures
                && !self.stopped_early
                && (are_known(&programs) || are_known(&named) && !is_cut_short(&self.run))
        };
        seen.extend(row.failures.iter().map(|it| it.0.clone()));
        row.failures.retain(|it| listed.trusts(&it.0));
        if !is_whole && cause != Some(Cause::Load) {
            let names = tests.into_iter().map(|it| it.name);
            row.unknown = names.filter(|it| !seen.contains(it)).collect();
        }
        row
    }
}
