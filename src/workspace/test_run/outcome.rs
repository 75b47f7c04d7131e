//! What a test command's exit code and output say.

use regex::Regex;

use super::patterns::*;
use crate::project::{Role, TestLine};
use crate::sandbox::os;
use crate::shell::Finished;
use crate::suite::{Cause, TestId, shows_sudden_end};

/// The most bytes of output that one verdict or message keeps.
const MAX_EXCERPT: usize = 4000;
/// A disk with less room than this may have been full a moment ago.
const FULL_DISK_BYTES: u64 = 256 << 20;

const LINTER_FAILED: Outcome =
    Outcome::Broken("a linter in the test command failed, and no test did");

/// How a run of the tests went.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcome {
    Passed,
    TimedOut,
    NoTests,
    /// Every test passed, and then something that is no test failed, such as a coverage threshold.
    Gate,
    /// TypeScript refused the code, so some tests did not run.
    TypeErrors,
    DoesNotCompile,
    /// A program or a module that the command names is not installed.
    MissingRunner,
    /// The failure says nothing about the tests.
    Broken(&'static str),
    Failed(Cause, Vec<TestId>),
}

/// `compiled` says that the mutated language has a compiler, whose errors may be in the output.
pub(crate) fn read(run: &Finished, compiled: bool) -> Outcome {
    let text = &run.output;
    let Some(code) = run.code else {
        return Outcome::TimedOut;
    };
    let none_ran = || NONE_RAN.is_match(text) && !SOME_RAN.is_match(text);
    if code == 0 {
        return if none_ran() {
            Outcome::NoTests
        } else {
            Outcome::Passed
        };
    }
    let failed = failed_tests(run);
    // A test may be about a full disk, and then its failure has the same words.
    if NO_ROOM.is_match(text) && (failed.is_none() || disk_is_full()) {
        return Outcome::Broken("the machine ran out of disk space or processes");
    } else if TYPE_ERROR.is_match(text) {
        return Outcome::TypeErrors;
    } else if let Some(failed) = failed {
        return failed;
    }
    let (has_crashed, programs) = (os::is_crash(code), failed_programs(text));
    if SYNTAX_ERROR.is_match(text) || compiled && programs.is_empty() && CPP_ERROR.is_match(text) {
        Outcome::DoesNotCompile
    } else if let Some(cause) = Cause::outside_tests(text, has_crashed) {
        Outcome::Failed(cause, programs)
    } else if (MISSING_RUNNER.is_match(text) || !compiled && matches!(code, 126 | 127))
        && !SOME_RAN.is_match(text)
    {
        Outcome::MissingRunner
    } else if none_ran() {
        Outcome::NoTests
    } else if COVERAGE_GATE.is_match(text) && !SOME_FAILED.is_match(text) && programs.is_empty() {
        Outcome::Gate
    } else if LINTER.is_match(text) {
        LINTER_FAILED
    } else if INTERNAL_ERROR.is_match(text) {
        Outcome::Broken("the test runner failed with an internal error")
    } else {
        let cause = Cause::named_in(text, has_crashed);
        Outcome::Failed(cause.unwrap_or(Cause::Exit), programs)
    }
}

/// How many summaries of known runners `output` has.
pub(crate) fn summaries(output: &str) -> usize {
    SOME_RAN.find_iter(output).count()
}

/// All of `output`, if it has no runner's summary.
pub(crate) fn after_last_summary(output: &str) -> &str {
    &output[SOME_RAN.find_iter(output).last().map_or(0, |it| it.end())..]
}

/// Whether `outcome` is of a failure that no runner reports as a test's, and that is no crash.
pub(crate) fn is_unexplained(run: &Finished, outcome: &Outcome) -> bool {
    let has_died = run.code.is_none_or(|it| it > 128);
    let is_doubtful = match outcome {
        Outcome::Failed(Cause::Crash | Cause::Sanitizer | Cause::Memory, _) => false,
        // Tests that pass may print what looks like a failure.
        Outcome::Failed(..) if summaries(&run.output) > 0 => true,
        Outcome::Failed(cause, tests) => *cause != Cause::Load && tests.is_empty(),
        _ => [Outcome::Gate, LINTER_FAILED].contains(outcome),
    };
    is_doubtful && !has_died && !SOME_FAILED.is_match(&run.output)
}

/// Whether every summary is free of failures, and no error came after the last.
pub(crate) fn ends_green(run: &Finished) -> bool {
    summaries(&run.output) > 0 && !SOME_FAILED.is_match(&run.output) && !ends_uncaught(run)
}

pub(crate) fn ends_uncaught(run: &Finished) -> bool {
    UNCAUGHT.is_match(after_last_summary(&run.output))
}

/// The same as `read`, with what can be told from `line` and with no further run.
pub(crate) fn read_of(line: &TestLine, run: &Finished, compiled: bool) -> Outcome {
    let outcome = read(run, compiled);
    match line.roles() == [Role::Runner] && is_unexplained(run, &outcome) && ends_green(run) {
        true => Outcome::Gate,
        false => outcome,
    }
}

/// A runner may list in the same form the programs that it passed over.
fn failed_programs(text: &str) -> Vec<TestId> {
    let mut names = Vec::new();
    for found in ENDED_PROGRAM.captures_iter(text) {
        let mut parts = found.iter().skip(1).flatten().map(|it| it.as_str());
        if let (Some(name), Some(end)) = (parts.next(), parts.next())
            && !matches!(end, "Disabled" | "Skipped" | "Not Run")
            && !names.contains(&TestId::new(name))
        {
            names.push(TestId::new(name));
        }
    }
    names
}

/// The failure of the tests that the output names, if it names any.
pub(crate) fn failed_tests(run: &Finished) -> Option<Outcome> {
    let tests = names(&FAILED_TEST, &run.output);
    let cause = Cause::named_in(&run.output, os::is_crash(run.code?));
    (!tests.is_empty()).then_some(Outcome::Failed(cause.unwrap_or(Cause::Exception), tests))
}

/// The tests, and the test programs, that the output names as failed.
pub(crate) fn failed_names(run: &Finished) -> (Vec<TestId>, Vec<TestId>) {
    (
        names(&FAILED_TEST, &run.output),
        failed_programs(&run.output),
    )
}

/// What has run, where the output names all of it, and whether a failure would stop none of it.
pub(crate) fn listed_names(run: &Finished) -> (Vec<TestId>, bool) {
    let (text, programs) = (&run.output, names(&RAN_PROGRAM, &run.output));
    let is_one_runner = summaries(text) == 1;
    match programs.is_empty() {
        _ if run.is_abridged() => Default::default(),
        true => (names(&RAN_TEST, text), is_one_runner),
        false => (programs, is_one_runner),
    }
}

/// Whether a process ended before its tests did, or some of the output is missing.
pub(crate) fn is_cut_short(run: &Finished) -> bool {
    let text = &run.output;
    run.code.is_none_or(|code| code > 128)
        || shows_sudden_end(text)
        || STOPPED_EARLY.is_match(text)
        || run.is_abridged()
}

pub(crate) fn tells_of_no_room(text: &str) -> bool {
    NO_ROOM.is_match(text)
}

pub(crate) fn tells_of_port_clash(text: &str) -> bool {
    text.contains("EADDRINUSE") || text.contains("ddress already in use")
}

pub(crate) fn disk_is_full() -> bool {
    os::free_bytes().is_some_and(|it| it < FULL_DISK_BYTES)
}

/// Whether a failure may have kept other tests from running.
pub(crate) fn stopped_early(line: &TestLine, run: &Finished) -> bool {
    line.may_stop_early() || STOPPED_EARLY.is_match(&run.output)
}

fn names(pattern: &Regex, text: &str) -> Vec<TestId> {
    let mut names = Vec::new();
    for found in pattern.captures_iter(text) {
        let name = found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or("", |it| it.as_str());
        let name = name.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let name = TestId::new(&name);
        if !NOT_A_TEST.is_match(&name) && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The part of a failed command's output that best explains it.
pub(crate) fn excerpt(output: &str) -> String {
    let output = output.trim();
    if output.len() <= MAX_EXCERPT {
        return output.to_owned();
    }
    let first_failure = FAILURE_START.find(output);
    let line_start = |at: usize| output[..at].rfind('\n').map_or(0, |it| it + 1);
    let rest = &output[first_failure.map_or(0, |it| line_start(it.start()))..];
    if rest.len() <= MAX_EXCERPT {
        return rest.to_owned();
    }
    // Without a known start, the end is the likelier place.
    let head = MAX_EXCERPT / if first_failure.is_some() { 2 } else { 8 };
    let tail = (rest.len() - (MAX_EXCERPT - head)..).find(|&at| rest.is_char_boundary(at));
    let head = (0..=head).rfind(|&at| rest.is_char_boundary(at));
    let (head, tail) = (&rest[..head.unwrap_or(0)], &rest[tail.unwrap_or(0)..]);
    format!("{head}\n[…]\n{tail}")
}
