//! Finding the kills of tests that look at the code itself: its text, its tree or its bytecode.
//!
//! Such a test may not notice a comment at the end of the file. It does fail on a mutant's twin.

use super::{OnDisk, Readers, Types, twin, type_checks};
use crate::catalog::Mutant;
use crate::error::Result;
use crate::project::TestLine;
use crate::suite::{Cause, Distrust, TestId};
use crate::workspace::Outcome;
use crate::workspace::baseline::{steps, trust};
use crate::workspace::test_run::{Original, Reporting};

impl<'a> OnDisk<'a> {
    /// A candidate may also hang, crash or fail to load when it sees other text. No one test is then
    /// to blame, so such a mutant gets no verdict.
    pub(super) fn unless_by_text(
        &mut self,
        outcome: Outcome,
        mutants: &[&'a Mutant],
        line: &TestLine,
    ) -> Result<Outcome> {
        let is_unnamed = |outcome: &Outcome| match outcome {
            Outcome::Failed(cause, tests) => tests.is_empty() || *cause == Cause::Load,
            other => *other == Outcome::TimedOut,
        };
        if !is_unnamed(&outcome) {
            return Ok(outcome);
        } else if self.readers == Readers::Unseen {
            self.unconfirmed.extend(mutants);
        } else if is_unnamed(&self.try_twins(mutants, line)?) {
            return Ok(Outcome::Broken(
                "the tests also fail on a rewrite that does the same",
            ));
        }
        Ok(outcome)
    }

    /// What the tests say of the twins of `mutants`.
    pub(super) fn try_twins(&mut self, mutants: &[&Mutant], line: &TestLine) -> Result<Outcome> {
        let mut mutants = Vec::from_iter(mutants.iter().flat_map(|it| it.parts()));
        mutants.sort_by_key(|it| &it.file);
        for in_file in mutants.chunk_by(|a, b| a.file == b.file) {
            let file = &*in_file[0].file;
            let source = &self.context.catalog.sources[file];
            let mut text = twin::of(source, in_file);
            // A detour can hide from TypeScript what a condition says of a type.
            if self.types != Types::Needed {
                text = type_checks::unchecked(source.language, &text);
            }
            match source.language.is_compiled() {
                true => trust::write_keeping_time(self.sandbox, file, &text)?,
                false => self.sandbox.write(file, &text)?,
            }
        }
        let (reporting, limit) = (Reporting::of(self.context), 10 * self.context.time_limit()?);
        let test_run = self.run_tests(line, &Original, reporting, limit)?;
        steps::keep_caches(self.sandbox)?;
        Ok(test_run.outcome(self.context.tests, false))
    }

    /// Those of `killers` that fail on the twins of `mutants`.
    pub(super) fn code_readers(
        &mut self,
        mutants: &[&Mutant],
        line: &TestLine,
        killers: &[TestId],
    ) -> Result<Vec<TestId>> {
        let Outcome::Failed(_, mut readers) = self.try_twins(mutants, line)? else {
            return Ok(Vec::new());
        };
        readers.retain(|it| killers.contains(it));
        if !readers.is_empty() {
            // A test that has begun to fail on everything must stop the run.
            self.time_original(line)?;
        }
        for test in &readers {
            (self.context.note)(&Distrust::ReadsSource.note(test));
        }
        if self.context.config.origin.is_candidate() {
            (self.context.tests).distrust(readers.clone(), Distrust::ReadsSource);
        }
        Ok(readers)
    }
}
