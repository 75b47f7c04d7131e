//! The reference engine: put the mutant on disk, and run the user's commands.

mod baseline;
mod leniency;
mod patterns;
mod reading;
mod roll;
mod targets;
mod trust;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::{Context, Engine, Judge, Refusal};
use crate::catalog::Mutant;
use crate::error::Result;
use crate::sandbox::{Checkpoint, CompilerFlags, Finished, Sandbox, system};
use crate::verdict::{Status, Verdict};
pub(crate) use leniency::unchecked;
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

    pub fn configure(&self, sandbox: &mut Sandbox) -> Result<()> {
        baseline::prepare(
            "configure",
            self.context.commands.configure.as_deref(),
            sandbox,
        )?;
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

pub(crate) struct OnDisk<'a> {
    context: &'a Context<'a>,
    sandbox: &'a mut Sandbox,
    types: Types,
    /// The last mutant's tests died of a signal that another program may have sent.
    ended_from_outside: bool,
    /// For each target met, its command or why it has none.
    targets: HashMap<String, Result<String, Verdict>>,
}

impl Judge for OnDisk<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, Refusal> {
        let mutant = self.context.mutants[index];
        let line = match &mutant.target {
            None => self.context.commands.test.line(),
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
        self.time_original()?;
        Ok(true)
    }
}

impl OnDisk<'_> {
    /// One run of the whole command with all of these mutants, which must not overlap.
    pub fn judge_together(&mut self, mutants: &[usize]) -> Result<Verdict> {
        let mutants: Vec<_> = mutants.iter().map(|&it| self.context.mutants[it]).collect();
        let line = self.context.commands.test.line();
        self.try_mutants(&mutants, &line, self.context.time_limit()?)
    }

    fn run(&self, line: &str, limit: Duration) -> Result<Finished> {
        let mut command = self.sandbox.shell(line);
        CompilerFlags::QUIET.add_to(&mut command, self.sandbox);
        self.sandbox.run(command, limit)
    }

    fn attend(&self, line: &str, limit: Duration) -> Result<Attended> {
        let manner = Manner::of(self.context);
        roll::attend(self.context, self.sandbox, line, manner, true, limit)
    }

    /// Runs the tests on the original, where a failure proves them flaky.
    fn time_original(&mut self) -> Result<Duration> {
        let (line, limit) = (
            self.context.commands.test.line(),
            self.context.time_limit()?,
        );
        let attended = self.attend(&line, 10 * limit)?;
        // The baseline's caches are of sources with a comment added.
        baseline::keep_caches(self.sandbox)?;
        match attended.reading(&self.context.inquiry.roster, false) {
            Reading::Passed | Reading::CoverageGate => Ok(attended.run.elapsed),
            _ => Err(baseline::flaky(self.context, &attended.run, self.sandbox)),
        }
    }

    fn write(&mut self, mutants: &[&Mutant]) -> Result<()> {
        // From the end of each file to its start, so that no edit moves the place of the next.
        let mut mutants = mutants.to_vec();
        mutants.sort_by_key(|it| Reverse((&it.file, it.start_byte, it.end_byte)));
        for in_file in mutants.chunk_by(|a, b| a.file == b.file) {
            let (file, mut text) = (&*in_file[0].file, self.context.source(in_file[0]).to_vec());
            for mutant in in_file {
                let bytes = mutant.start_byte..mutant.end_byte;
                text.splice(bytes, mutant.replacement_bytes());
            }
            if self.types == Types::Unchecked && leniency::is_typescript(Path::new(file)) {
                text = leniency::unchecked(&text);
            }
            self.sandbox.write_to_build(file, &text)?;
        }
        Ok(())
    }

    fn try_mutants(&mut self, mutants: &[&Mutant], line: &str, limit: Duration) -> Result<Verdict> {
        self.ended_from_outside = false;
        self.write(mutants)?;
        let is_cpp = mutants.iter().any(|it| &*it.language == "cpp");
        if let Some(refused) = self.build(is_cpp)? {
            self.sandbox.reset()?;
            return Ok(refused);
        }
        let (attended, inquiry) = (self.attend(line, limit)?, self.context.inquiry);
        let run = &attended.run;
        self.sandbox.reset()?;
        self.ended_from_outside = run.code.is_some_and(system::is_from_outside);
        let reading = attended.reading(&inquiry.roster, is_cpp);
        if reading == Reading::TypeErrors && self.types == Types::Checked {
            self.stop_checking_types()?;
            return self.try_mutants(mutants, line, limit);
        }
        let reading = match reading {
            // With the checks off, these words come from a test that is about TypeScript.
            Reading::TypeErrors if self.types == Types::Unchecked => {
                reading::failed_tests(run).unwrap_or(reading)
            }
            _ => reading,
        };
        let mut verdict = self.verdict(reading, limit);
        if inquiry.wants_rows && verdict.status.is_detected() {
            let row = attended.row(&inquiry.roster, verdict.cause);
            verdict = verdict.with_row(row);
        }
        Ok(match verdict.status {
            Status::Survived => verdict,
            _ => verdict.with_output(self.output_of(run)),
        })
    }

    /// Runs the build command, if there is one. Gives a verdict if it fails.
    fn build(&self, is_cpp: bool) -> Result<Option<Verdict>> {
        let Some(line) = &self.context.commands.build else {
            return Ok(None);
        };
        let limit = Duration::from_secs(300) + 10 * self.context.baseline()?.build_time;
        let run = self.run(line, limit)?;
        if run.passed() {
            return Ok(None);
        }
        let reading = read(&run, true);
        if matches!(&reading, Reading::Failed(..)) && is_cpp {
            (self.context.note)(
                "a mutant fails the build with no compiler error, and so is invalid: if the build \
                 runs tests, make it part of the test command",
            );
        }
        let verdict = match reading {
            Reading::TimedOut => Verdict::because(Status::Error, "the build did not end"),
            Reading::MissingRunner => Verdict::because(Status::Error, "the build did not start"),
            Reading::Broken(reason) => Verdict::because(Status::Error, reason),
            _ => Verdict::because(Status::Invalid, format!("`{line}` fails")),
        };
        Ok(Some(verdict.with_output(self.output_of(&run))))
    }

    fn verdict(&self, reading: Reading, limit: Duration) -> Verdict {
        let error = |reason| Verdict::because(Status::Error, reason);
        match reading {
            Reading::Passed => Verdict::new(Status::Survived),
            Reading::CoverageGate if self.context.commands.test.has_several_steps() => {
                error("a coverage threshold stopped the test command early")
            }
            Reading::CoverageGate => Verdict::new(Status::Survived),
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
        if self.build(false)?.is_some() || baseline::test(self.context, self.sandbox).is_err() {
            self.sandbox.return_to(&checked)?;
            self.types = Types::Needed;
        }
        Ok(())
    }
}
