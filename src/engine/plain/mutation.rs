//! Putting mutants on disk, and building them.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use super::blame::{Contents, run_into};
use super::leniency;
use super::marker::{MARK, marked};
use super::reading::{Reading, excerpt, read};
use crate::catalog::Mutant;
use crate::engine::Context;
use crate::error::Result;
use crate::sandbox::{CompilerFlags, Finished, Sandbox};
use crate::suite::Cause;
use crate::verdict::{Status, Verdict};

/// Some mutants that do not overlap.
pub(super) struct Mutation<'a> {
    pub context: &'a Context<'a>,
    pub mutants: &'a [&'a Mutant],
    /// TypeScript's checks are off in the sandbox.
    pub is_unchecked: bool,
}

impl Mutation<'_> {
    /// With `marks`, each file gets a marker that writes there.
    pub fn write(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<()> {
        // From the end of each file to its start, so that no edit moves the place of the next.
        let mut mutants = self.mutants.to_vec();
        mutants.sort_by_key(|it| Reverse((&it.file, it.start_byte, it.end_byte)));
        for in_file in mutants.chunk_by(|a, b| a.file == b.file) {
            let file = &*in_file[0].file;
            let source = &self.context.catalog.sources[file];
            let mut text = source.bytes.clone();
            for mutant in in_file {
                let bytes = mutant.start_byte..mutant.end_byte;
                text.splice(bytes, mutant.replacement_bytes());
            }
            if marks.is_some() {
                text = marked(source, &text, marks);
            }
            if self.is_unchecked && leniency::is_typescript(Path::new(file)) {
                text = leniency::unchecked(&text);
            }
            sandbox.write_to_build(file, &text)?;
        }
        Ok(())
    }

    /// Runs the build command, if there is one. Gives a verdict if it fails.
    pub fn build(&self, sandbox: &mut Sandbox) -> Result<Option<Verdict>> {
        let Some((line, run)) = self.failed_build(sandbox)? else {
            return Ok(None);
        };
        let reading = read(&run, true);
        let may_have_run = matches!(reading, Reading::Failed(..) | Reading::TimedOut);
        let has_run = may_have_run && self.build_runs_code(line, sandbox)?;
        let verdict = match reading {
            Reading::Failed(Cause::Exit, tests) if has_run && tests.is_empty() => {
                Verdict::killed(Cause::Load, tests)
            }
            Reading::Failed(cause, tests) if has_run => Verdict::killed(cause, tests),
            Reading::TimedOut if has_run => {
                Verdict::because(Status::Timeout, "the build ran it, and did not end")
            }
            Reading::TimedOut => Verdict::because(Status::Error, "the build did not end"),
            Reading::MissingRunner => Verdict::because(Status::Error, "the build did not start"),
            Reading::Broken(reason) => Verdict::because(Status::Error, reason),
            _ => Verdict::because(Status::Invalid, format!("`{line}` fails")),
        };
        let output = excerpt(&sandbox.in_users_terms(&run.output));
        Ok(Some(verdict.with_output(output)))
    }

    fn failed_build(&self, sandbox: &Sandbox) -> Result<Option<(&str, Finished)>> {
        let Some(line) = &self.context.commands.build else {
            return Ok(None);
        };
        let mut command = sandbox.shell(line);
        CompilerFlags::QUIET.add_to(&mut command, sandbox);
        let run = sandbox.run(command, Duration::from_secs(300) + self.build_limit()?)?;
        Ok((!run.passed()).then_some((line, run)))
    }

    fn build_limit(&self) -> Result<Duration> {
        Ok(10 * self.context.baseline()?.build_time)
    }

    /// Whether the build fails again, and only after it has run the mutated code, as it does to
    /// list the tests of a program.
    fn build_runs_code(&self, line: &str, sandbox: &mut Sandbox) -> Result<bool> {
        let log = sandbox.scratch().join("marked-output");
        sandbox.reset()?;
        self.write(sandbox, Some(&log))?;
        let limit = self.context.time_limit()? + self.build_limit()?;
        let run = run_into(&log, line, sandbox, limit)?;
        let Some((_, rest)) = run.output.rsplit_once(MARK) else {
            return Ok(false);
        };
        let has_thrown =
            matches!(read(&run, true), Reading::Failed(cause, _) if cause != Cause::Exit);
        Ok(!run.passed() && (has_thrown || !self.is_named_in(rest)))
    }
}

impl Contents for Mutation<'_> {
    fn restore(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<bool> {
        sandbox.reset()?;
        self.write(sandbox, marks)?;
        Ok(self.failed_build(sandbox)?.is_none())
    }

    fn is_named_in(&self, output: &str) -> bool {
        let mut names = self
            .mutants
            .iter()
            .filter_map(|it| it.file.rsplit('/').next());
        names.any(|it| output.contains(&format!("{it}:")) || output.contains(&format!("{it}\n")))
    }

    fn is_compiled(&self) -> bool {
        self.mutants.iter().any(|it| &*it.language == "cpp")
    }
}
