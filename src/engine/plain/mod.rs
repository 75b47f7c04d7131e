//! The reference engine: put the mutant on disk, and run the user's commands.

mod baseline;
mod blame;
mod leniency;
mod marker;
mod mutation;
mod patterns;
mod phrases;
mod plugin;
mod reading;
mod roles;
mod roll;
mod targets;
mod trust;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::{Context, Engine, Judge, Refusal};
use crate::catalog::{Catalog, Mutant};
use crate::error::Result;
use crate::project::{Commands, TestLine};
use crate::sandbox::{Checkpoint, Finished, Sandbox, system};
use crate::verdict::{Status, Verdict};
use blame::{Contents, Original, TestRun};
pub(crate) use leniency::unchecked;
use mutation::Mutation;
pub(crate) use reading::{Reading, disk_is_full, excerpt, read, sanitizer_lines, tells_of_no_room};
pub(crate) use roll::outcomes;
use roll::{Attended, Manner};

/// The most test names that one verdict keeps.
const MAX_NAMES: usize = 20;

pub(crate) struct Plain<'a> {
    context: &'a Context<'a>,
    /// How far each sandbox has come, by its root. A faster engine may have changed it since.
    stages: Mutex<HashMap<PathBuf, Stage>>,
}

#[derive(Clone)]
enum Stage {
    Configured(Checkpoint),
    Tested(Checkpoint),
}

impl<'a> Plain<'a> {
    pub const NAME: &'static str = "plain";

    pub fn new(context: &'a Context<'a>) -> Self {
        let stages = Mutex::default();
        Self { context, stages }
    }

    /// Finds out which steps of the test line are tests, and takes out those that only check.
    pub fn sort_steps(
        commands: &mut Commands,
        root: &Path,
        catalog: &Catalog,
        new_sandbox: &dyn Fn() -> Result<Sandbox>,
    ) -> Result<()> {
        roles::sort(commands, root, catalog, new_sandbox)
    }

    /// What a run of `line` says, as far as can be told with no other run.
    pub fn read(line: &TestLine, run: &Finished) -> Reading {
        reading::read_of(line, run, true)
    }

    pub fn configure(&self, sandbox: &mut Sandbox) -> Result<()> {
        let line = self.context.commands.configure.as_deref();
        sandbox.configure(line, |it| baseline::prepare("configure", line, it))?;
        self.reach(sandbox, Stage::Configured(sandbox.checkpoint()));
        Ok(())
    }

    /// Builds and tests the unmutated project. Gives the time that each took.
    pub fn baseline(&self, sandbox: &mut Sandbox) -> Result<(Duration, Duration)> {
        let build = self.build(sandbox)?;
        self.context.wait_for_repeats();
        Ok((build, self.test(sandbox)?))
    }

    pub fn build(&self, sandbox: &mut Sandbox) -> Result<Duration> {
        baseline::prepare("build", self.context.commands.build.as_deref(), sandbox)
    }

    /// Tests the project, once it is built.
    pub fn test(&self, sandbox: &mut Sandbox) -> Result<Duration> {
        let time = baseline::test(self.context, sandbox)?;
        self.reach(sandbox, Stage::Tested(sandbox.checkpoint()));
        Ok(time)
    }

    /// Lists the tests and finds the flaky ones, if the run is to.
    pub fn repeat(&self, sandbox: &mut Sandbox) -> Result<()> {
        if self.context.starts_with_repeats() {
            trust::repeat(self.context, sandbox, self.context.repeats())?;
        }
        self.context.repeated.get_or_init(|| ());
        Ok(())
    }

    /// Makes an edit that no sound test notices, until the next reset.
    pub fn add_comments(&self, sandbox: &mut Sandbox) -> Result<()> {
        trust::add_comments(self.context, sandbox)
    }

    /// Sets apart the tests that noticed that edit.
    pub fn find_text_readers(&self, sandbox: &mut Sandbox) -> Result<()> {
        trust::find_text_readers(self.context, sandbox)
    }

    /// Whether it can start in `sandbox` without a baseline.
    pub fn has_built(&self, sandbox: &Sandbox) -> bool {
        let stages = self.stages.lock().expect("no worker panicked");
        matches!(stages[sandbox.root()], Stage::Tested(_))
    }

    /// Gets ready to judge in `sandbox`, with a baseline of its own if it has had none.
    pub fn start_on_disk<'s>(&'s self, sandbox: &'s mut Sandbox) -> Result<OnDisk<'s>, Refusal> {
        let stages = self.stages.lock().expect("no worker panicked");
        let stage = stages[sandbox.root()].clone();
        drop(stages);
        match &stage {
            Stage::Tested(checkpoint) => sandbox.return_to(checkpoint)?,
            Stage::Configured(checkpoint) => {
                sandbox.return_to(checkpoint)?;
                self.baseline(sandbox)?;
            }
        }
        Ok(OnDisk {
            context: self.context,
            sandbox,
            types: Types::Checked,
            phrases: Phrases::Unseen,
            unconfirmed: Vec::new(),
            ended_from_outside: false,
            targets: HashMap::new(),
        })
    }

    fn reach(&self, sandbox: &Sandbox, stage: Stage) {
        let mut stages = self.stages.lock().expect("no worker panicked");
        stages.insert(sandbox.root().to_owned(), stage);
    }
}

impl Engine for Plain<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn start<'a>(&'a self, sandbox: &'a mut Sandbox) -> Result<Box<dyn Judge + 'a>, Refusal> {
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

/// Whether some test looks for a phrase in a source's text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phrases {
    /// Each control tries the places of the kills before it.
    Unseen,
    /// The place of each kill is tried.
    Seen,
    /// Something that is no test fails on other spacing.
    Untestable,
}

pub(crate) struct OnDisk<'a> {
    context: &'a Context<'a>,
    sandbox: &'a mut Sandbox,
    types: Types,
    phrases: Phrases,
    /// The mutants that named tests have killed since the last control.
    unconfirmed: Vec<&'a Mutant>,
    /// The last mutant's tests died of a signal that another program may have sent.
    ended_from_outside: bool,
    /// For each target met, its command or why it has none.
    targets: HashMap<String, Result<TestLine, Verdict>>,
}

impl Judge for OnDisk<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, Refusal> {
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
        let fair = self.context.limit_for(self.time_original()?);
        if fair > limit.mul_f64(1.5) {
            return Ok(self.try_mutants(&[mutant], &line, fair)?);
        }
        Ok(verdict)
    }

    fn control(&mut self) -> Result<bool, Refusal> {
        let kills = std::mem::take(&mut self.unconfirmed);
        if self.phrases != Phrases::Unseen || kills.is_empty() {
            self.time_original()?;
            return Ok(true);
        }
        self.phrases = match self.try_respaced(&kills, &self.context.commands.test)? {
            Reading::Passed | Reading::Gate => return Ok(true),
            Reading::Failed(_, tests) if !tests.is_empty() => Phrases::Seen,
            _ => Phrases::Untestable,
        };
        self.time_original()?;
        if self.phrases == Phrases::Seen {
            // The other tests must run on after one of these has failed.
            self.context.inquiry.roster.prefer_roll_call();
        }
        Ok(self.phrases != Phrases::Seen)
    }
}

impl<'a> OnDisk<'a> {
    /// One run of the whole command with all of these mutants, which must not overlap.
    pub fn judge_together(&mut self, mutants: &[usize]) -> Result<Verdict> {
        let mutants: Vec<_> = mutants.iter().map(|&it| self.context.mutants[it]).collect();
        let line = &self.context.commands.test;
        // No control follows, so a kill is tried at once.
        let phrases = std::mem::replace(&mut self.phrases, Phrases::Seen);
        let verdict = self.try_mutants(&mutants, line, self.context.time_limit()?);
        self.phrases = phrases;
        verdict
    }

    fn attend(
        &mut self,
        line: &TestLine,
        contents: &dyn Contents,
        manner: Manner,
        limit: Duration,
    ) -> Result<Attended> {
        let test = TestRun {
            context: self.context,
            line,
            contents,
            manner,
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
            is_unchecked: self.types == Types::Unchecked,
        }
    }

    /// Runs the tests on the original, where a failure proves them flaky.
    fn time_original(&mut self) -> Result<Duration> {
        let (context, limit) = (self.context, 10 * self.context.time_limit()?);
        let attended = self.attend(
            &context.commands.test,
            &Original,
            Manner::of(context),
            limit,
        )?;
        // The baseline's caches are of sources with a comment added.
        baseline::keep_caches(self.sandbox)?;
        match attended.reading(&self.context.inquiry.roster, false) {
            Reading::Passed | Reading::Gate => Ok(attended.run.elapsed),
            _ => Err(baseline::flaky(self.context, &attended.run, self.sandbox)),
        }
    }

    fn try_mutants(
        &mut self,
        mutants: &[&'a Mutant],
        line: &TestLine,
        limit: Duration,
    ) -> Result<Verdict> {
        self.ended_from_outside = false;
        let (mutation, inquiry) = (self.mutation(mutants), self.context.inquiry);
        let is_cpp = mutation.is_compiled();
        mutation.write(self.sandbox, None)?;
        if let Some(refused) = mutation.build(self.sandbox)? {
            self.sandbox.reset()?;
            return Ok(refused);
        }
        let attended = self.attend(line, &mutation, Manner::of(self.context), limit)?;
        let run = &attended.run;
        self.sandbox.reset()?;
        self.ended_from_outside = run.code.is_some_and(system::is_from_outside);
        let reading = attended.reading(&inquiry.roster, is_cpp);
        if reading == Reading::TypeErrors && self.types == Types::Checked {
            self.stop_checking_types()?;
            return self.try_mutants(mutants, line, limit);
        }
        let mut reading = match reading {
            // With the checks off, these words come from a test that is about TypeScript.
            Reading::TypeErrors if self.types == Types::Unchecked => {
                reading::failed_tests(run).unwrap_or(reading)
            }
            _ => reading,
        };
        let mut readers = Vec::new();
        if let Reading::Failed(_, tests) = &mut reading
            && !tests.is_empty()
        {
            match self.phrases {
                Phrases::Seen => readers = self.phrase_readers(mutants, line, tests)?,
                _ => self.unconfirmed.extend(mutants),
            }
            tests.retain(|it| !readers.contains(it));
            if tests.is_empty() && attended.names_every_failure() {
                reading = Reading::Passed;
            } else if tests.is_empty() {
                reading =
                    Reading::Broken("a test that reads the source's text may have ended the run");
            }
        }
        let mut verdict = self.verdict(reading, limit);
        if inquiry.wants_rows && verdict.status.is_detected() {
            let mut row = attended.row(&inquiry.roster, verdict.cause);
            row.failures
                .retain(|it| !readers.iter().any(|test| **test == *it.0));
            verdict = verdict.with_row(row);
        }
        Ok(match verdict.status {
            Status::Survived => verdict,
            _ => verdict.with_output(self.output_of(run)),
        })
    }

    fn verdict(&self, reading: Reading, limit: Duration) -> Verdict {
        let error = |reason| Verdict::because(Status::Error, reason);
        match reading {
            Reading::Passed | Reading::Gate => Verdict::new(Status::Survived),
            Reading::Failed(cause, mut tests) => {
                tests.truncate(MAX_NAMES);
                Verdict::killed(cause, tests)
            }
            Reading::TimedOut => {
                Verdict::because(Status::Timeout, format!("still running after {limit:.1?}"))
            }
            Reading::DoesNotCompile => Verdict::because(Status::Invalid, "it does not compile"),
            Reading::TypeErrors if self.types == Types::Unchecked => {
                Verdict::because(Status::Invalid, "it does not compile, even unchecked")
            }
            Reading::TypeErrors => error("a type error stopped the tests"),
            Reading::NoTests => error("no test ran"),
            Reading::MissingRunner => error("the test runner did not start"),
            Reading::Broken(reason) => error(reason),
        }
    }

    fn output_of(&self, run: &Finished) -> String {
        excerpt(&self.sandbox.in_users_terms(&run.output))
    }

    fn stop_checking_types(&mut self) -> Result<()> {
        let checked = self.sandbox.checkpoint();
        leniency::uncheck_all(self.sandbox)?;
        self.types = Types::Unchecked;
        let refused = self.mutation(&[]).build(self.sandbox)?;
        if refused.is_some() || baseline::test(self.context, self.sandbox).is_err() {
            self.sandbox.return_to(&checked)?;
            self.types = Types::Needed;
        }
        Ok(())
    }
}
