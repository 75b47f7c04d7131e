//! What a test command's exit code and output say.

use std::path::Path;

use regex::Regex;

use super::patterns::*;
use crate::language::paths::is_test;
use crate::project::{Role, TestLine};
use crate::sandbox::{Finished, system};
use crate::secrets;
use crate::suite::Cause;

/// Stands where the middle of a long output was dropped.
const LEFT_OUT: &str = " bytes left out]";
/// The most bytes of output that one verdict or message keeps.
const MAX_EXCERPT: usize = 4000;
/// A disk with less room than this may have been full a moment ago.
const FULL_DISK_BYTES: u64 = 256 << 20;

const LINTER_FAILED: Reading =
    Reading::Broken("a linter in the test command failed, and no test did");

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reading {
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
    Failed(Cause, Vec<String>),
}

/// `compiled` says that the mutated language has a compiler, whose errors may be in the output.
pub(crate) fn read(run: &Finished, compiled: bool) -> Reading {
    let text = &run.output;
    let Some(code) = run.code else {
        return Reading::TimedOut;
    };
    let none_ran = || NONE_RAN.is_match(text) && !SOME_RAN.is_match(text);
    if code == 0 {
        return if none_ran() {
            Reading::NoTests
        } else {
            Reading::Passed
        };
    }
    let failed = failed_tests(run);
    // A test may be about a full disk, and then its failure has the same words.
    if NO_ROOM.is_match(text) && (failed.is_none() || disk_is_full()) {
        return Reading::Broken("the machine ran out of disk space or processes");
    } else if TYPE_ERROR.is_match(text) {
        return Reading::TypeErrors;
    } else if let Some(failed) = failed {
        return failed;
    }
    let (cause, programs) = (cause(code, text), failed_programs(text));
    if SYNTAX_ERROR.is_match(text) || compiled && programs.is_empty() && CPP_ERROR.is_match(text) {
        Reading::DoesNotCompile
    } else if failed_to_load(text) {
        let cause = cause.filter(|it| *it != Cause::Assertion);
        Reading::Failed(cause.unwrap_or(Cause::Load), programs)
    } else if TOP_LEVEL.is_match(text) {
        Reading::Failed(cause.unwrap_or(Cause::Exception), programs)
    } else if (MISSING_RUNNER.is_match(text) || !compiled && matches!(code, 126 | 127))
        && !SOME_RAN.is_match(text)
    {
        Reading::MissingRunner
    } else if none_ran() {
        Reading::NoTests
    } else if COVERAGE_GATE.is_match(text) && !SOME_FAILED.is_match(text) && programs.is_empty() {
        Reading::Gate
    } else if LINTER.is_match(text) {
        LINTER_FAILED
    } else if text.contains("INTERNALERROR>") {
        Reading::Broken("pytest failed with an internal error")
    } else {
        Reading::Failed(cause.unwrap_or(Cause::Exit), programs)
    }
}

/// How many times a known runner has summed up its tests.
pub(super) fn reports(output: &str) -> usize {
    SOME_RAN.find_iter(output).count()
}

/// All of `output`, if no runner has summed up.
pub(super) fn after_last_report(output: &str) -> &str {
    &output[SOME_RAN.find_iter(output).last().map_or(0, |it| it.end())..]
}

/// Whether `reading` is of a failure that no runner reports as a test's, and that is no crash.
pub(super) fn is_unexplained(run: &Finished, reading: &Reading) -> bool {
    let has_died = run.code.is_none_or(|it| it > 128);
    let is_doubtful = match reading {
        Reading::Failed(Cause::Crash | Cause::Sanitizer | Cause::Memory, _) => false,
        // Tests that pass may print what looks like a failure.
        Reading::Failed(..) if reports(&run.output) > 0 => true,
        Reading::Failed(cause, tests) => *cause != Cause::Load && tests.is_empty(),
        _ => [Reading::Gate, LINTER_FAILED].contains(reading),
    };
    is_doubtful && !has_died && !SOME_FAILED.is_match(&run.output)
}

/// Whether each runner has summed up with no failure, and no error came after that.
pub(super) fn ends_green(run: &Finished) -> bool {
    reports(&run.output) > 0 && !SOME_FAILED.is_match(&run.output) && !ends_uncaught(run)
}

pub(super) fn ends_uncaught(run: &Finished) -> bool {
    UNCAUGHT.is_match(after_last_report(&run.output))
}

/// The same as `read`, with what can be told from `line` and with no further run.
pub(crate) fn read_of(line: &TestLine, run: &Finished, compiled: bool) -> Reading {
    let reading = read(run, compiled);
    match line.roles() == [Role::Runner] && is_unexplained(run, &reading) && ends_green(run) {
        true => Reading::Gate,
        false => reading,
    }
}

/// CTest lists in the same form the programs that it passed over.
fn failed_programs(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in ENDED_PROGRAM.captures_iter(text) {
        let mut parts = found.iter().skip(1).flatten().map(|it| it.as_str());
        if let (Some(name), Some(end)) = (parts.next(), parts.next())
            && !matches!(end, "Disabled" | "Skipped" | "Not Run")
            && !names.iter().any(|it| it == name)
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// The failure of the tests that the output names, if it names any.
pub(super) fn failed_tests(run: &Finished) -> Option<Reading> {
    let tests = names(&FAILED_TEST, &run.output);
    let cause = cause(run.code?, &run.output).unwrap_or(Cause::Exception);
    (!tests.is_empty()).then_some(Reading::Failed(cause, tests))
}

/// The tests, and the programs of CTest, that the output names as failed.
pub(super) fn failed_names(run: &Finished) -> (Vec<String>, Vec<String>) {
    (
        names(&FAILED_TEST, &run.output),
        failed_programs(&run.output),
    )
}

/// What has run, where the output names all of it, and whether a failure would stop none of it.
pub(super) fn listed_names(run: &Finished) -> (Vec<String>, bool) {
    let (text, programs) = (&run.output, names(&RAN_PROGRAM, &run.output));
    let is_one_runner = reports(text) == 1;
    match programs.is_empty() {
        _ if text.contains(LEFT_OUT) => Default::default(),
        true => (names(&RAN_TEST, text), is_one_runner),
        false => (programs, is_one_runner),
    }
}

/// Whether a process ended before its tests did, or some of the output is missing.
pub(super) fn is_cut_short(run: &Finished) -> bool {
    let text = &run.output;
    run.code.is_none_or(|code| code > 128)
        || [&CRASH, &SANITIZER, &STOPPED_EARLY]
            .iter()
            .any(|it| it.is_match(text))
        || text.contains(LEFT_OUT)
}

/// The runner says so, or the stack shows top-level code that is not a test script's own.
fn failed_to_load(text: &str) -> bool {
    let in_module = |found: regex::Captures| {
        let file = Path::new(
            found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map_or("", |it| it.as_str()),
        );
        // The folders further up are the sandbox's, or the user's own.
        let near = file
            .ancestors()
            .nth(2)
            .and_then(|it| file.strip_prefix(it).ok());
        !is_test(near.unwrap_or(file))
    };
    LOAD.is_match(text) || TOP_LEVEL.captures_iter(text).any(in_module)
}

pub(crate) fn tells_of_no_room(text: &str) -> bool {
    NO_ROOM.is_match(text)
}

pub(crate) fn disk_is_full() -> bool {
    system::free_bytes().is_some_and(|it| it < FULL_DISK_BYTES)
}

/// Whether a failure may have kept other tests from running.
pub(super) fn stopped_early(line: &TestLine, run: &Finished) -> bool {
    line.may_stop_early() || STOPPED_EARLY.is_match(&run.output)
}

/// The lines of `output` in which a sanitizer reports something.
pub(crate) fn sanitizer_lines(output: &str) -> impl Iterator<Item = &str> {
    SANITIZER.find_iter(output).map(|it| it.as_str())
}

fn cause(code: i32, text: &str) -> Option<Cause> {
    if SANITIZER.is_match(text) {
        Some(Cause::Sanitizer)
    } else if MEMORY.is_match(text) {
        Some(Cause::Memory)
    } else if ASSERTION.is_match(text) {
        Some(Cause::Assertion)
    } else {
        (system::is_crash(code) || CRASH.is_match(text)).then_some(Cause::Crash)
    }
}

fn names(pattern: &Regex, text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in pattern.captures_iter(text) {
        let name = found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or("", |it| it.as_str());
        let name = name.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let name = secrets::masked_name(&name);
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
