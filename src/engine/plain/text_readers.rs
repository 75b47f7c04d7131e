//! Tests that check the sources' text, by a checksum or a snapshot, fail on every mutant.
//! That is no kill. They show themselves by failing on a new comment too.

use std::fs;

use super::OnDisk;
use super::reading::{Reading, read, stopped_early};
use crate::error::{Error, Result};
use crate::sandbox::{self, Finished};
use crate::verdict::{Cause, Status, Verdict};

impl OnDisk<'_> {
    /// A control with a comment added to each source. False if it voids the kills so far.
    pub(super) fn find_text_readers(&mut self) -> Result<bool> {
        let commands = self.context.commands;
        self.text_readers = Some(Vec::new());
        let Some(tests) = self.failures_with_comments()? else {
            return Ok(true);
        };
        // Only a flaky test would fail without the comments too, or pass with them next time.
        for _ in 0..2 {
            self.time_original()?;
        }
        if self.failures_with_comments()?.as_ref() != Some(&tests) {
            return Err(Error::cannot_judge(
                format!(
                    "the tests are flaky: with nothing mutated, `{}` fails on one run and passes on another",
                    commands.test.given
                ),
                "repair or deselect the flaky test",
            ));
        }
        if tests.is_empty() {
            return Err(Error::cannot_judge(
                format!(
                    "`{}` fails when a comment is added to the sources, so it would fail on \
                     every mutant",
                    commands.test.given
                ),
                "give a command that runs only the tests, without those that read source text",
            ));
        }
        let names = tests.join(", ");
        (self.context.note)(&format!(
            "not counted, because they read the source's text: {names}"
        ));
        self.text_readers = Some(tests);
        Ok(false)
    }

    /// `None` if the command passes.
    fn failures_with_comments(&mut self) -> Result<Option<Vec<String>>> {
        // A comment in a compiled source would cost a whole build.
        let sources = self.context.catalog.sources.iter();
        for (file, source) in sources.filter(|(_, source)| source.language != "cpp") {
            let comment = if source.language == "python" {
                "#"
            } else {
                "//"
            };
            let mut text = fs::read(self.sandbox.root().join(&**file)).map_err(sandbox::failure)?;
            let gap = if text.ends_with(b"\n") { "" } else { "\n" };
            text.extend(format!("{gap}{comment} This changes nothing.\n").bytes());
            self.sandbox.write(&**file, &text)?;
        }
        let run = self.run_original(&self.context.commands.test.line())?;
        Ok(match read(&run, false) {
            Reading::Passed | Reading::CoverageGate => None,
            Reading::Failed(_, tests) => Some(tests),
            _ => Some(Vec::new()),
        })
    }

    /// The verdict for a run in which these tests failed.
    pub(super) fn kill(&self, cause: Cause, mut tests: Vec<String>, run: &Finished) -> Verdict {
        let named = !tests.is_empty();
        tests.retain(|test| !self.text_readers.iter().flatten().any(|it| it == test));
        if !named || !tests.is_empty() {
            Verdict::killed(cause, tests)
        } else if stopped_early(&self.context.commands.test, run) {
            Verdict::because(
                Status::Error,
                "a test that reads the source's text ended the run",
            )
        } else {
            Verdict::new(Status::Survived)
        }
    }
}
