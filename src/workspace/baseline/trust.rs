//! Finding the tests whose failure says nothing of a mutant.
//!
//! A flaky test fails on some runs of the original. A test that checks the sources' text, by a
//! checksum or a snapshot, fails on every mutant, and shows itself by failing on a new comment too.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;

use super::steps;
use crate::catalog::Source;
use crate::error::{Error, Result, TestFault};
use crate::language::paths;
use crate::sandbox::{self, Sandbox};
use crate::suite::{Cause, Distrust, TestId};
use crate::workspace::Context;
use crate::workspace::test_run::outcome::{Outcome, listed_names, summaries, tells_of_port_clash};
use crate::workspace::test_run::{Reporting, TestRequest, TestRun};

/// Where failing tests are set apart, one failure makes it this many runs, to find the flaky too.
const RUNS_AFTER_FAILURE: usize = 3;
const COMMENT: &str = "This changes nothing.";

/// One line of `text` as a comment in `source`. C89 has no `//`.
pub(crate) fn comment(source: &Source, text: &str) -> String {
    match source.language.is_compiled() {
        true => format!("/* {} */", text.replace("*/", "* /").replace("/*", "/ *")),
        false => format!("{} {text}", source.language.family.line_comment),
    }
}

/// Appends a comment to each source until the next reset.
pub(super) fn add_comments(context: &Context, sandbox: &mut Sandbox) -> Result<()> {
    for (file, source) in &context.catalog.sources {
        let path = sandbox.root().join(&**file);
        let text = fs::read(&path).map_err(sandbox::failure)?;
        let newline = if text.ends_with(b"\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let comment = comment(source, COMMENT) + newline;
        if text.contains_str(&comment) {
            continue;
        }
        let ends_line = text.ends_with(b"\n") && !source.language.is_component();
        let lines = [if ends_line { "" } else { "\n" }, &comment].concat();
        let text = source.language.with_lines(&text, lines.as_bytes());
        write_keeping_time(sandbox, file, &text)?;
    }
    Ok(())
}

/// With its old time, nothing is built again.
pub(crate) fn write_keeping_time(sandbox: &mut Sandbox, file: &str, text: &[u8]) -> Result<()> {
    let path = sandbox.root().join(file);
    let modified = fs::metadata(&path).and_then(|it| it.modified());
    sandbox.write(file, text)?;
    let keep_time = || fs::File::open(&path)?.set_modified(modified?);
    keep_time().map_err(sandbox::failure)
}

/// Some runs of the original, with the reporting that names the most tests.
struct Trials<'a> {
    context: &'a Context<'a>,
    sandbox: &'a mut Sandbox,
    reporting: Reporting,
}

impl<'a> Trials<'a> {
    /// Makes the first run, which shows whether a reporter works.
    fn begin(context: &'a Context<'a>, sandbox: &'a mut Sandbox) -> Result<(Self, TestRun)> {
        let reporting = Reporting::Reporter;
        let mut trials = Self {
            context,
            sandbox,
            reporting,
        };
        let mut first = trials.run()?;
        let failures = trials.failures(&first);
        let is_named = failures.is_some_and(|it| it.is_empty() || !first.run.passed());
        match &first.results {
            Some(results) if is_named && results.has_ended && !results.tests.is_empty() => {
                context.tests.take_reported(results.tests.clone());
            }
            Some(_) => {
                trials.reporting = Reporting::Verbose;
                first = trials.run()?;
            }
            None => trials.reporting = Reporting::Verbose,
        }
        Ok((trials, first))
    }

    fn run(&mut self) -> Result<TestRun> {
        let (context, limit) = (self.context, steps::limit(self.context.config));
        let test_run = TestRequest::original(context, self.reporting, limit).run(self.sandbox)?;
        steps::keep_caches(self.sandbox)?;
        (context.tests)
            .learn(|it| it.has_met_used_port |= tells_of_port_clash(&test_run.run.output));
        Ok(test_run)
    }

    /// The tests that failed. `None` if the run failed and they cannot be told from the others.
    fn failures(&self, test_run: &TestRun) -> Option<BTreeSet<TestId>> {
        match test_run.raw_outcome(false) {
            Outcome::Passed | Outcome::Gate => Some(BTreeSet::new()),
            Outcome::Failed(_, tests)
                if test_run.results.is_none() || test_run.names_every_failure() =>
            {
                (!tests.is_empty()).then(|| tests.into_iter().collect())
            }
            _ => None,
        }
    }

    fn distrust(&self, mut tests: BTreeSet<TestId>, why: Distrust) {
        let listed = &self.context.tests;
        tests.retain(|it| listed.trusts(it));
        for test in &tests {
            (self.context.note)(&why.note(test));
        }
        listed.distrust(tests, why);
    }

    fn set_apart(&self, failing: BTreeSet<TestId>, reason: impl Fn(&TestId) -> Distrust) {
        for test in failing {
            let why = reason(&test);
            self.distrust([test].into(), why);
        }
    }
}

/// How each test that always fails did so in `test_run`.
fn reasons_to_distrust(test_run: &TestRun) -> impl Fn(&TestId) -> Distrust + use<> {
    let failures = test_run.results.iter().flat_map(|it| it.failures.clone());
    let (causes, usual) = (
        HashMap::<_, _>::from_iter(failures),
        Cause::named_in(&test_run.run.output, false),
    );
    move |test| match causes.get(test).copied().or(usual) {
        Some(Cause::Assertion) => Distrust::FailsAssertion,
        _ => Distrust::FailsWithError,
    }
}

/// Lists the tests in the run that is also their baseline, and gives its time. A second run, with no
/// comments, confirms any failure. `None` if that leaves a doubt, which [`repeat`] must settle.
pub(super) fn sort_at_once(context: &Context, sandbox: &mut Sandbox) -> Result<Option<Duration>> {
    let (listed, reporting) = (&context.tests, Reporting::Reporter);
    listed.clear();
    add_comments(context, sandbox)?;
    let mut trials = Trials {
        context,
        sandbox,
        reporting,
    };
    let first = trials.run()?;
    let outcome = first.raw_outcome(false);
    match steps::fault_of(&outcome) {
        Some(TestFault::Timeout | TestFault::NoTests) => {
            return Err(steps::failure(context, outcome, &first.run, trials.sandbox));
        }
        // If they pass with no comments, those were the cause.
        Some(TestFault::DoesNotLoad) => return steps::test(context, trials.sandbox).map(|_| None),
        _ => {}
    }
    let results = first.results.as_ref().filter(|it| it.has_ended);
    let (Some(results), Some(failing)) = (results, trials.failures(&first)) else {
        return Ok(None);
    };
    if !failing.is_empty() {
        let second = trials.run()?;
        if first.run.passed() || trials.failures(&second).as_ref() != Some(&failing) {
            return Ok(None);
        }
    }
    listed.take_reported(results.tests.clone());
    let has_others = (results.tests.iter()).any(|it| !it.is_skipped && !failing.contains(&it.name));
    let outcome = if failing.is_empty() {
        Outcome::NoTests
    } else {
        outcome
    };
    trials.set_apart(failing, reasons_to_distrust(&first));
    if !has_others {
        return Err(steps::failure(context, outcome, &first.run, trials.sandbox));
    }
    listed.learn(|it| (it.prefers_reporter, it.summaries) = (true, summaries(&first.run.output)));
    context.note_stage(trials.sandbox, true);
    Ok(Some(first.run.elapsed))
}

/// Runs the original `times`, lists its tests, and sets apart those that fail on some runs. With
/// `skip_failing`, it does so for those that always fail too.
pub(super) fn repeat(context: &Context, sandbox: &mut Sandbox, mut times: usize) -> Result<()> {
    let listed = &context.tests;
    listed.clear();
    let (mut trials, first) = Trials::begin(context, sandbox)?;
    let (names, outlasts_failures) = listed_names(&first.run);
    listed.offer(names.into_iter(), outlasts_failures);
    let reason = reasons_to_distrust(&first);
    let (mut next, mut runs) = (Some(first), Vec::new());
    while runs.len() < times {
        let test_run = next.take().map_or_else(|| trials.run(), Ok)?;
        let Some(failures) = trials.failures(&test_run) else {
            // A suite that is simply red has a better message.
            steps::test(context, trials.sandbox)?;
            return Err(steps::flaky(context, &test_run.run, trials.sandbox));
        };
        if let Some(results) = test_run.results {
            // A name with the time or an address in it is another on each run.
            let names: HashSet<_> = results.tests.into_iter().map(|it| it.name).collect();
            let mut tests = listed.tests();
            tests.retain(|it| names.contains(&it.name));
            listed.take_reported(tests);
        }
        if context.config.skip_failing && !failures.is_empty() {
            times = times.max(RUNS_AFTER_FAILURE);
        }
        runs.push(failures);
    }
    let failed: BTreeSet<_> = runs.iter().flatten().cloned().collect();
    let (always, sometimes): (BTreeSet<_>, _) = failed
        .into_iter()
        .partition(|test| runs.iter().all(|it| it.contains(test)));
    trials.distrust(sometimes, Distrust::Flaky);
    let tests = listed.tests();
    let mut others = tests.iter().filter(|it| !always.contains(&it.name));
    let has_others = tests.is_empty() || others.any(|it| !it.is_skipped);
    if context.config.skip_failing && has_others {
        trials.set_apart(always, reason);
    } else if !always.is_empty() {
        steps::test(context, trials.sandbox)?;
        trials.distrust(always, Distrust::Flaky);
    }
    Ok(())
}

/// Sets apart the tests that a candidate has only imported from the project's own.
pub(super) fn distrust_borrowed(context: &Context) {
    let is_borrowed = |file: &Path| {
        let mut own = context.catalog.overlay.keys().map(Path::new);
        paths::is_named_as_test(file) && !own.any(|it| it.ends_with(file) || file.ends_with(it))
    };
    let tests = context.tests.tests().into_iter();
    let borrowed = tests.filter(|it| {
        it.file
            .as_ref()
            .is_some_and(|it| is_borrowed(Path::new(it)))
    });
    (context.tests).distrust(borrowed.map(|it| it.name), Distrust::Borrowed);
}

/// The tests have failed with the comments and then passed without. Finds out which, and why.
///
/// Other workers are running the tests by now, so a failure here does not prove a test flaky.
pub(super) fn find_text_readers(context: &Context, sandbox: &mut Sandbox) -> Result<()> {
    let (given, listed) = (&context.commands.test.given, &context.tests);
    let (mut trials, first) = Trials::begin(context, sandbox)?;
    for test_run in [first, trials.run()?] {
        if !matches!(
            test_run.outcome(listed, false),
            Outcome::Passed | Outcome::Gate
        ) {
            return Err(steps::flaky(context, &test_run.run, trials.sandbox));
        }
    }
    let mut commented = || -> Result<Option<BTreeSet<_>>> {
        add_comments(context, trials.sandbox)?;
        let failures = trials.run().map(|it| trials.failures(&it))?;
        Ok(failures.map(|all| all.into_iter().filter(|it| listed.trusts(it)).collect()))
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
        )
        .with_test_fault(TestFault::ReadsSource)),
        _ => Err(Error::red_tests(
            format!(
                "the tests are flaky: with nothing mutated, `{given}` fails on one run and passes \
                 on another"
            ),
            steps::FLAKY_FIX,
        )
        .with_test_fault(TestFault::Flaky)),
    }
}
