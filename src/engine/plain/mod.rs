//! The reference engine: put the mutant on disk, and run the user's commands.

mod mutation;
mod readers;
mod targets;
mod twin;
mod type_checks;

use std::collections::HashMap;
use std::time::Duration;

use super::{Engine, Judge, NoVerdict};
use crate::catalog::Mutant;
use crate::error::Result;
use crate::project::TestLine;
use crate::sandbox::{Sandbox, os};
use crate::shell::Finished;
use crate::verdict::{Status, Verdict};
use crate::workspace::baseline::steps;
use crate::workspace::test_run::{Contents, Original, Reporting, TestRequest, TestRun};
use crate::workspace::{Context, Outcome, excerpt, outcome};
pub(crate) use mutation::MUTANT_LOG;
use mutation::Mutation;
pub(super) use type_checks::uncheck_all;
pub(crate) use type_checks::unchecked;

/// The most test names that one verdict keeps.
const MAX_NAMES: usize = 20;

pub(crate) struct Plain<'a> {
    context: &'a Context<'a>,
}

impl<'a> Plain<'a> {
    pub const NAME: &'static str = "plain";

    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context }
    }

    /// Gets ready to judge in `sandbox`, with a baseline of its own if it has had none.
    pub fn start_on_disk<'s>(&'s self, sandbox: &'s mut Sandbox) -> Result<OnDisk<'s>> {
        self.context.restore(sandbox)?;
        Ok(OnDisk {
            build: self.context.commands.build.as_deref(),
            ..OnDisk::for_trials(self.context, sandbox, false)
        })
    }
}

impl Engine for Plain<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, NoVerdict> {
        Ok(Box::new(self.start_on_disk(sandbox)?))
    }
}

/// Whether TypeScript checks types in this sandbox.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Types {
    Checked,
    Unchecked,
    /// The tests fail once the checks are off.
    Needed,
}

/// Whether some test fails on a mutant's twin.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    /// Each control tries the places of the kills before it.
    Unseen,
    /// The place of each kill is tried.
    Seen,
    /// The command fails on a twin, and names no test.
    Untestable,
}

pub(crate) struct OnDisk<'a> {
    context: &'a Context<'a>,
    pub(super) sandbox: &'a mut Sandbox,
    /// The shell line that builds each mutant.
    pub(super) build: Option<&'a str>,
    types: Types,
    readers: Readers,
    /// The mutants that named tests have killed since the last control.
    unconfirmed: Vec<&'a Mutant>,
    /// The last mutant's tests died of a signal that another program may have sent.
    pub(super) ended_from_outside: bool,
    /// They kept a processor busy for most of their time, and did not merely wait.
    pub(super) was_busy: bool,
    /// They left a file in the project that another test could find.
    pub(super) has_left_files: bool,
    /// For each target met, its command or why it has none.
    targets: HashMap<String, Result<TestLine, Verdict>>,
}

impl Judge for OnDisk<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, NoVerdict> {
        let mutant = self.context.mutants[index];
        let line = match &mutant.target {
            None => self.context.commands.test.clone(),
            Some(target) => match self.command_for(target)? {
                Ok(line) => line,
                Err(verdict) => return Ok(verdict),
            },
        };
        let limit = self.context.time_limit()?;
        let verdict = self.try_mutants(&[mutant], &line, limit)?;
        if self.ended_from_outside {
            // Only a second such end shows that the mutant brings it about.
            return Ok(self.try_mutants(&[mutant], &line, limit)?);
        } else if verdict.status != Status::Timeout {
            return Ok(verdict);
        }
        // A busy machine slows the original too, and then the mutant gets that much longer.
        let fair = self
            .context
            .limit_for(self.time_original(&self.context.commands.test)?);
        if fair > limit.mul_f64(1.5) {
            return Ok(self.try_mutants(&[mutant], &line, fair)?);
        }
        Ok(verdict)
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        Ok(self.control_on(&self.context.commands.test)?)
    }
}

impl<'a> OnDisk<'a> {
    /// For a sandbox that is ready as it is, and in which nothing is built.
    pub(super) fn for_trials(
        context: &'a Context<'a>,
        sandbox: &'a mut Sandbox,
        is_unchecked: bool,
    ) -> Self {
        Self {
            context,
            sandbox,
            build: None,
            types: if is_unchecked {
                Types::Unchecked
            } else {
                Types::Checked
            },
            readers: Readers::Unseen,
            unconfirmed: Vec::new(),
            ended_from_outside: false,
            was_busy: false,
            has_left_files: false,
            targets: HashMap::new(),
        }
    }

    /// A control by `line`, which holds all the tests that have killed.
    pub(super) fn control_on(&mut self, line: &TestLine) -> Result<bool> {
        let kills = std::mem::take(&mut self.unconfirmed);
        if self.readers != Readers::Unseen || kills.is_empty() {
            self.time_original(line)?;
            return Ok(true);
        }
        self.readers = match self.try_twins(&kills, line)? {
            Outcome::Passed | Outcome::Gate => return Ok(true),
            Outcome::Failed(_, tests) if !tests.is_empty() => Readers::Seen,
            _ => Readers::Untestable,
        };
        self.time_original(line)?;
        if self.readers == Readers::Seen {
            // The other tests must run on after one of these has failed.
            self.context.tests.learn(|it| it.prefers_reporter = true);
        }
        Ok(self.readers != Readers::Seen && !self.context.config.origin.is_candidate())
    }

    /// Whether `line` passes on the twins of `kills`, which confirms them.
    pub(super) fn passes_twins(&mut self, kills: &[&Mutant], line: &TestLine) -> Result<bool> {
        let passes = matches!(
            self.try_twins(kills, line)?,
            Outcome::Passed | Outcome::Gate
        );
        self.unconfirmed.retain(|_| !passes);
        Ok(passes)
    }

    pub(super) fn has_code_readers(&self) -> bool {
        self.readers == Readers::Seen
    }

    /// One run of the whole command with all of these mutants, which must not overlap.
    pub fn judge_together(&mut self, mutants: &[usize]) -> Result<Verdict> {
        let mutants: Vec<_> = mutants.iter().map(|&it| self.context.mutants[it]).collect();
        let line = &self.context.commands.test;
        // No control follows, so a kill is tried at once.
        let readers = std::mem::replace(&mut self.readers, Readers::Seen);
        let verdict = self.try_mutants(&mutants, line, self.context.time_limit()?);
        self.readers = readers;
        verdict
    }

    fn run_tests(
        &mut self,
        line: &TestLine,
        contents: &dyn Contents,
        reporting: Reporting,
        limit: Duration,
    ) -> Result<TestRun> {
        let test = TestRequest {
            context: self.context,
            line,
            contents,
            reporting,
            quiet: true,
            limit,
        };
        test.run(self.sandbox)
    }

    fn mutation<'m>(&self, mutants: &'m [&'m Mutant]) -> Mutation<'m>
    where
        'a: 'm,
    {
        Mutation {
            context: self.context,
            mutants,
            build: self.build,
            is_unchecked: self.types == Types::Unchecked,
        }
    }

    /// How long `line` takes on the original, or the run if it fails there.
    fn try_original(&mut self, line: &TestLine) -> Result<Result<Duration, Finished>> {
        let (context, limit) = (self.context, 10 * self.context.time_limit()?);
        let test_run = self.run_tests(line, &Original, Reporting::of(context), limit)?;
        // The baseline's caches are of sources with a comment added.
        steps::keep_caches(self.sandbox)?;
        Ok(match test_run.outcome(context.tests, false) {
            Outcome::Passed | Outcome::Gate => Ok(test_run.run.elapsed),
            _ => Err(test_run.run),
        })
    }

    /// How long `line` takes on the original, if it passes.
    pub(super) fn time_of(&mut self, line: &TestLine) -> Result<Option<Duration>> {
        Ok(self.try_original(line)?.ok())
    }

    /// The same for a line that has passed before, so that a failure proves the tests flaky.
    fn time_original(&mut self, line: &TestLine) -> Result<Duration> {
        (self.try_original(line)?).map_err(|run| steps::flaky(self.context, &run, self.sandbox))
    }

    pub(super) fn try_mutants(
        &mut self,
        mutants: &[&'a Mutant],
        line: &TestLine,
        limit: Duration,
    ) -> Result<Verdict> {
        self.ended_from_outside = false;
        let (mutation, listed) = (self.mutation(mutants), self.context.tests);
        let is_compiled = mutation.is_compiled();
        mutation.write(self.sandbox, None)?;
        if let Some(refused) = mutation.build(self.sandbox)? {
            self.sandbox.reset()?;
            return Ok(refused);
        }
        let test_run = self.run_tests(line, &mutation, Reporting::of(self.context), limit)?;
        let run = &test_run.run;
        mutation.log(&line.given, run, self.sandbox);
        self.has_left_files = mutation.reset_finds_leftovers(self.sandbox)?;
        self.ended_from_outside = run.code.is_some_and(os::is_from_outside);
        self.was_busy = 2 * run.processor_time > run.elapsed;
        let outcome = test_run.outcome(listed, is_compiled);
        if outcome == Outcome::TypeErrors && self.types == Types::Checked {
            self.stop_checking_types(line)?;
            return self.try_mutants(mutants, line, limit);
        }
        let mut outcome = match outcome {
            // With the checks off, these words come from a test that is about TypeScript.
            Outcome::TypeErrors if self.types == Types::Unchecked => {
                outcome::failed_tests(run).unwrap_or(outcome)
            }
            _ => outcome,
        };
        let mut readers = Vec::new();
        if let Outcome::Failed(_, tests) = &mut outcome
            && !tests.is_empty()
        {
            match self.readers {
                Readers::Seen => readers = self.code_readers(mutants, line, tests)?,
                _ => self.unconfirmed.extend(mutants),
            }
            tests.retain(|it| !readers.contains(it));
            if tests.is_empty() && test_run.names_every_failure() {
                outcome = Outcome::Passed;
            } else if tests.is_empty() {
                outcome =
                    Outcome::Broken("a test that reads the source's text may have ended the run");
            }
        }
        if self.context.config.origin.is_candidate() {
            outcome = self.unless_by_text(outcome, mutants, line)?;
        }
        let mut verdict = self.verdict(outcome, limit);
        if self.context.wants_rows() && verdict.status.is_detected() {
            let mut row = test_run.row(listed, verdict.cause);
            row.failures.retain(|it| !readers.contains(&it.0));
            verdict = verdict.with_row(row);
        }
        Ok(match verdict.status {
            Status::Survived => verdict,
            _ => verdict.with_output(self.output_of(run)),
        })
    }

    fn verdict(&self, outcome: Outcome, limit: Duration) -> Verdict {
        let error = |reason| Verdict::because(Status::Error, reason);
        match outcome {
            Outcome::Passed | Outcome::Gate => Verdict::new(Status::Survived),
            Outcome::Failed(cause, mut tests) => {
                tests.truncate(MAX_NAMES);
                Verdict::killed(cause, tests)
            }
            Outcome::TimedOut => {
                Verdict::because(Status::Timeout, format!("still running after {limit:.1?}"))
            }
            Outcome::DoesNotCompile => Verdict::because(Status::Invalid, "it does not compile"),
            Outcome::TypeErrors if self.types == Types::Unchecked => {
                Verdict::because(Status::Invalid, "it does not compile, even unchecked")
            }
            Outcome::TypeErrors => error("a type error stopped the tests"),
            Outcome::NoTests => error("no test ran"),
            Outcome::MissingRunner => error("the test runner did not start"),
            Outcome::Broken(reason) => error(reason),
        }
    }

    fn output_of(&self, run: &Finished) -> String {
        excerpt(&self.sandbox.for_display(&run.output))
    }

    fn stop_checking_types(&mut self, line: &TestLine) -> Result<()> {
        let checked = self.sandbox.checkpoint();
        type_checks::uncheck_all(self.sandbox)?;
        self.types = Types::Unchecked;
        let refused = self.mutation(&[]).build(self.sandbox)?;
        if refused.is_some() || self.time_of(line)?.is_none() {
            self.sandbox.return_to(&checked)?;
            self.types = Types::Needed;
        }
        Ok(())
    }
}
