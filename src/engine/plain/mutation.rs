//! Putting mutants on disk, and building them.

use std::path::Path;
use std::time::Duration;

use super::type_checks;
use crate::catalog::Mutant;
use crate::error::Result;
use crate::runner;
use crate::sandbox::{CompilerFlags, Sandbox};
use crate::shell::Finished;
use crate::suite::Cause;
use crate::verdict::{Status, Verdict};
use crate::workspace::Context;
use crate::workspace::outcome::{Outcome, excerpt, read};
use crate::workspace::test_run::marker::{MARK, marked};
use crate::workspace::test_run::{Contents, run_into};

/// The target under which the whole output of a command on a mutant is logged.
pub(crate) const MUTANT_LOG: &str = "mutant-output";

/// Tools leave these behind, and no test reads them.
const UNREAD: [&str; 5] = [
    ".cache",
    ".coverage",
    ".nyc_output",
    "__pycache__",
    "coverage",
];

/// Some mutants that do not overlap.
pub(super) struct Mutation<'a> {
    pub context: &'a Context<'a>,
    pub mutants: &'a [&'a Mutant],
    /// The shell line that builds them.
    pub build: Option<&'a str>,
    /// TypeScript's checks are off in the sandbox.
    pub is_unchecked: bool,
}

impl Mutation<'_> {
    fn parts(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().flat_map(|it| it.parts())
    }

    /// With `marks`, each file gets a marker that writes there.
    pub fn write(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<()> {
        let mut mutants = Vec::from_iter(self.parts());
        mutants.sort_by_key(|it| &it.file);
        for in_file in mutants.chunk_by(|a, b| a.file == b.file) {
            let file = &*in_file[0].file;
            let source = &self.context.catalog.sources[file];
            let mut text = Mutant::apply_all(in_file, &source.bytes);
            if marks.is_some() {
                text = marked(source, &text, marks);
            }
            if self.is_unchecked {
                text = type_checks::unchecked(source.language, &text);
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
        self.log(line, &run, sandbox);
        let outcome = read(&run, true);
        let may_have_run = matches!(outcome, Outcome::Failed(..) | Outcome::TimedOut);
        let has_run = may_have_run && self.build_runs_code(line, sandbox)?;
        let verdict = match outcome {
            Outcome::Failed(Cause::Exit, tests) if has_run && tests.is_empty() => {
                Verdict::killed(Cause::Load, tests)
            }
            Outcome::Failed(cause, tests) if has_run => Verdict::killed(cause, tests),
            Outcome::TimedOut if has_run => {
                Verdict::because(Status::Timeout, "the build ran it, and did not end")
            }
            Outcome::TimedOut => Verdict::because(Status::Error, "the build did not end"),
            Outcome::MissingRunner => Verdict::because(Status::Error, "the build did not start"),
            Outcome::Broken(reason) => Verdict::because(Status::Error, reason),
            _ => Verdict::because(Status::Invalid, format!("`{line}` fails")),
        };
        let output = excerpt(&sandbox.for_display(&run.output));
        Ok(Some(verdict.with_output(output)))
    }

    /// Resets, and says whether the tests left a file in the project that another test could find.
    pub fn reset_finds_leftovers(&self, sandbox: &mut Sandbox) -> Result<bool> {
        let root = sandbox.root().to_owned();
        let unread = Vec::from_iter(runner::every(|it| it.leftovers).chain(UNREAD));
        sandbox.reset_finds(|path| {
            path.strip_prefix(&root).is_ok_and(|path| {
                !self.parts().any(|it| path == &*it.file)
                    && !path.iter().any(|name| unread.iter().any(|it| name == *it))
            })
        })
    }

    pub fn log(&self, line: &str, run: &Finished, sandbox: &Sandbox) {
        let ids = || Vec::from_iter(self.mutants.iter().map(|it| it.id.to_string())).join(", ");
        let text = || sandbox.for_display(&format!("$ {line}\n{}", run.output.trim_end()));
        tracing::debug!(target: MUTANT_LOG, "with {} on disk:\n{}\n({})", ids(), text(), run.ending());
    }

    fn failed_build(&self, sandbox: &Sandbox) -> Result<Option<(&str, Finished)>> {
        let Some(line) = self.build else {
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
            matches!(read(&run, true), Outcome::Failed(cause, _) if cause != Cause::Exit);
        Ok(!run.passed() && (has_thrown || !self.is_named_in(rest)))
    }
}

impl Contents for Mutation<'_> {
    fn restore(&self, sandbox: &mut Sandbox, marks: Option<&Path>) -> Result<bool> {
        sandbox.reset()?;
        self.write(sandbox, marks)?;
        // A mutant behind a switch has no file of its own to mark.
        let can_mark = marks.is_none() || !self.mutants.is_empty();
        Ok(can_mark && self.failed_build(sandbox)?.is_none())
    }

    fn is_named_in(&self, output: &str) -> bool {
        let mut names = self.parts().filter_map(|it| it.file.rsplit('/').next());
        names.any(|it| output.contains(&format!("{it}:")) || output.contains(&format!("{it}\n")))
    }

    fn is_compiled(&self) -> bool {
        self.parts().any(|it| it.is_compiled())
    }
}
