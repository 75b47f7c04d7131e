//! Finding the tests whose failure says nothing of a mutant.
//!
//! A flaky test fails on some runs of the original. A test that checks the sources' text, by a
//! checksum or a snapshot, fails on every mutant, and shows itself by failing on a new comment too.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use super::baseline;
use super::reading::{Reading, listed_names};
use super::roll::{Attended, Manner};
use crate::engine::Context;
use crate::error::{Error, Result};
use crate::sandbox::{self, Sandbox};
use crate::suite::Distrust;

const COMMENT: &str = "This changes nothing.";

/// Appends a comment to each source until the next reset.
pub(super) fn add_comments(context: &Context, sandbox: &mut Sandbox) -> Result<()> {
    for (file, source) in &context.catalog.sources {
        let path = sandbox.root().join(&**file);
        let mut text = fs::read(&path).map_err(sandbox::failure)?;
        let sign = &source.grammar.family.line_comment;
        let newline = if text.ends_with(b"\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let comment = format!("{sign} {COMMENT}{newline}");
        if text.ends_with(comment.as_bytes()) {
            continue;
        } else if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        text.extend(comment.bytes());
        write_keeping_time(sandbox, file, &text)?;
    }
    Ok(())
}

/// With its old time, nothing is built again.
pub(super) fn write_keeping_time(sandbox: &mut Sandbox, file: &str, text: &[u8]) -> Result<()> {
    let path = sandbox.root().join(file);
    let modified = fs::metadata(&path).and_then(|it| it.modified());
    sandbox.write(file, text)?;
    let keep_time = || fs::File::open(&path)?.set_modified(modified?);
    keep_time().map_err(sandbox::failure)
}

/// Some runs of the original, in the manner that names the most tests.
struct Trials<'a> {
    context: &'a Context<'a>,
    sandbox: &'a mut Sandbox,
    manner: Manner,
}

impl<'a> Trials<'a> {
    /// Makes the first run, which shows whether a roll call works.
    fn begin(context: &'a Context<'a>, sandbox: &'a mut Sandbox) -> Result<(Self, Attended)> {
        let manner = Manner::Called;
        let mut trials = Self {
            context,
            sandbox,
            manner,
        };
        let mut first = trials.run()?;
        let failures = trials.failures(&first);
        let is_named = failures.is_some_and(|it| it.is_empty() || !first.run.passed());
        match &first.roll {
            Some(roll) if is_named && roll.has_ended && !roll.tests.is_empty() => {
                context.inquiry.roster.take_roll(roll.tests.clone());
            }
            Some(_) => {
                trials.manner = Manner::Named;
                first = trials.run()?;
            }
            None => trials.manner = Manner::Named,
        }
        Ok((trials, first))
    }

    fn run(&mut self) -> Result<Attended> {
        let (context, limit) = (self.context, baseline::limit(self.context));
        let attended = baseline::run(context, self.sandbox, self.manner, limit)?;
        baseline::keep_caches(self.sandbox)?;
        Ok(attended)
    }

    /// The tests that failed. `None` if the run failed and they cannot be told from the others.
    fn failures(&self, attended: &Attended) -> Option<BTreeSet<String>> {
        match attended.raw_reading(false) {
            Reading::Passed | Reading::Gate => Some(BTreeSet::new()),
            Reading::Failed(_, tests)
                if attended.roll.is_none() || attended.names_every_failure() =>
            {
                (!tests.is_empty()).then(|| tests.into_iter().collect())
            }
            _ => None,
        }
    }

    fn distrust(&self, mut tests: BTreeSet<String>, why: Distrust) {
        let roster = &self.context.inquiry.roster;
        tests.retain(|it| roster.trusts(it));
        for test in &tests {
            (self.context.note)(&why.note(test));
        }
        roster.distrust(tests, why);
    }
}

/// Runs the original `times`, lists its tests, and sets apart those that fail on some runs.
pub(super) fn repeat(context: &Context, sandbox: &mut Sandbox, times: usize) -> Result<()> {
    let roster = &context.inquiry.roster;
    roster.clear();
    let (mut trials, first) = Trials::begin(context, sandbox)?;
    let (names, outlasts_failures) = listed_names(&first.run);
    roster.offer(names.into_iter().map(Into::into), outlasts_failures);
    let (mut next, mut runs) = (Some(first), Vec::new());
    while runs.len() < times {
        let attended = next.take().map_or_else(|| trials.run(), Ok)?;
        let Some(failures) = trials.failures(&attended) else {
            // A suite that is simply red has a better message.
            baseline::test(context, trials.sandbox)?;
            return Err(baseline::flaky(context, &attended.run, trials.sandbox));
        };
        if let Some(roll) = attended.roll {
            // A name with the time or an address in it is another on each run.
            let names: HashSet<_> = roll.tests.into_iter().map(|it| it.name).collect();
            let mut tests = roster.tests();
            tests.retain(|it| names.contains(&it.name));
            roster.take_roll(tests);
        }
        runs.push(failures);
    }
    let failed: BTreeSet<_> = runs.iter().flatten().cloned().collect();
    let (always, sometimes): (BTreeSet<_>, _) = failed
        .into_iter()
        .partition(|test| runs.iter().all(|it| it.contains(test)));
    trials.distrust(sometimes, Distrust::Flaky);
    if !always.is_empty() {
        baseline::test(context, trials.sandbox)?;
        trials.distrust(always, Distrust::Flaky);
    }
    Ok(())
}

/// The tests have failed with the comments and then passed without. Finds out which, and why.
///
/// Other workers are running the tests by now, so a failure here does not prove a test flaky.
pub(super) fn find_text_readers(context: &Context, sandbox: &mut Sandbox) -> Result<()> {
    let (given, roster) = (&context.commands.test.given, &context.inquiry.roster);
    let (mut trials, first) = Trials::begin(context, sandbox)?;
    for attended in [first, trials.run()?] {
        if !matches!(
            attended.reading(roster, false),
            Reading::Passed | Reading::Gate
        ) {
            return Err(baseline::flaky(context, &attended.run, trials.sandbox));
        }
    }
    let mut commented = || -> Result<Option<BTreeSet<_>>> {
        add_comments(context, trials.sandbox)?;
        let failures = trials.run().map(|it| trials.failures(&it))?;
        Ok(failures.map(|all| all.into_iter().filter(|it| roster.trusts(it)).collect()))
    };
    match (commented()?, commented()?) {
        (Some(readers), Some(again)) if readers == again && !readers.is_empty() => {
            trials.distrust(readers, Distrust::ReadsSource);
            Ok(())
        }
        (None, None) => Err(Error::cannot_judge(
            format!(
                "`{given}` fails when a comment is added to the sources, so it would fail on every \
                 mutant"
            ),
            "give a command that runs only the tests, without those that read source text",
        )),
        _ => Err(Error::red_tests(
            format!(
                "the tests are flaky: with nothing mutated, `{given}` fails on one run and passes \
                 on another"
            ),
            baseline::FLAKY_FIX,
        )),
    }
}
