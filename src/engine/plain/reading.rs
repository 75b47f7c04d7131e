//! What a test command's exit code and output say. Each pattern names the runners that print it.

use std::sync::LazyLock;

use regex::Regex;

use crate::project::TestLine;
use crate::sandbox::Finished;
use crate::verdict::Cause;

/// The most test names that one verdict keeps.
const MAX_NAMES: usize = 20;
/// The most bytes of output that one verdict or message keeps.
const MAX_EXCERPT: usize = 4000;

#[derive(Debug, PartialEq)]
pub(super) enum Reading {
    Passed,
    TimedOut,
    NoTests,
    /// No test failed, but a coverage threshold did.
    CoverageGate,
    /// TypeScript refused the code, so some tests did not run.
    TypeErrors,
    DoesNotCompile,
    /// A program or a module that the command names is not installed.
    MissingRunner,
    /// The failure says nothing about the tests.
    Broken(&'static str),
    Failed(Cause, Vec<String>),
}

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = [$($pattern:literal),+ $(,)?];)+) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            let any = [$($pattern),+].join("|");
            Regex::new(&format!("(?mR){any}")).expect("the pattern is valid")
        });
    )+};
}

patterns! {
    /// Each captures the name of a failed test.
    FAILED_TEST = [
        r"^(?:FAILED|ERROR) ([^ \n]+::.+?)(?: - .*)?$", // pytest
        r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): [^ \n]+ \(([^ \n]+)\)", // unittest
        r"^ *not ok [0-9]+ - (.+)$",                    // TAP
        r"^ *✖ (.+?) \([0-9.]+ms\)$",                   // node:test
        r"^  ● (.+)$",                                  // Jest
        r"^ FAIL +(.+ > .+)$",                          // Vitest
        r"^  [0-9]+\) (.+(?:\n {6,}.+)*?):\n",          // Mocha
        r"^\[  FAILED  \] ([^ \n]+\.[^ ,\n]+)",         // GoogleTest
        r"^TEST CASE: +(.+)$",                          // doctest
        r"^-{79}\n(.+)\n",                              // Catch2
    ];
    FAILED_PROGRAM = [r"^\t *[0-9]+ - (.+?) \([A-Za-z ]+\)"]; // CTest
    /// What the patterns above capture that is not a test.
    NOT_A_TEST = [
        r"^(Console|Test suite failed to run|Validation Warning.*)$",
        r"_FailedTest",
        r"\.[cm]?[jt]sx?$",
        r"# (TODO|SKIP)",
    ];
    NONE_RAN = [
        r"^=* ?no tests ran in ",                                            // pytest
        r"^=* ?([0-9]+ (skipped|deselected|warnings?)(, )?)+ in [0-9.]+s",
        r"^Ran 0 tests in ",                                                 // unittest
        r"^(#|ℹ) pass 0\n(#|ℹ) fail 0\n(#|ℹ) cancelled 0$",                  // node:test
        r"^No tests found|^Tests: +([0-9]+ (skipped|todo), )*[0-9]+ total$", // Jest
        r"^No test files found|^ +Tests +[0-9]+ skipped \(",                 // Vitest
        r"^Error: No test files found|^  0 passing .*\n(  [0-9]+ pending\n)?\n*\z", // Mocha
        r"^No tests were found!!!",                                          // CTest
        r"^\[==========\] 0 tests from 0 test ",                             // GoogleTest
        r"^No tests ran$",                                                   // Catch2
        r"^\[doctest\] test cases: +0 \|",                                   // doctest
    ];
    SOME_RAN = [
        r"^=* ?([0-9]+ [a-z]+, )*[1-9][0-9]* (passed|failed).* in [0-9.]+s",
        r"^Ran [1-9][0-9]* tests? in ",
        r"^(#|ℹ) pass [1-9]",
        r"^ *Tests:? .*[1-9][0-9]* passed",
        r"^  [1-9][0-9]* passing",
        r"tests failed out of [1-9]",
        r"^\[  PASSED  \] [1-9]",
        r"^All tests passed",
    ];
    COVERAGE_GATE = [
        r"^FAIL Required test coverage of ",                        // pytest-cov
        r"^(ERROR: )?Coverage failure: total of ",                  // coverage.py
        r"^Jest: .*coverage.* threshold|^Jest: Uncovered count for", // Jest
        r"^ERROR: (Coverage for|Uncovered) .* threshold",           // Vitest, c8, nyc
        r"Error: [0-9.]+% [a-z]+ coverage does not meet threshold", // node:test
    ];
    LINTER = [
        r"^✖ [0-9]+ problems? \(",                    // ESLint
        r"^Found [0-9]+ errors? in [0-9]+ files? \(", // mypy
        r"^[^ \n]+\.py:[0-9]+:[0-9]+: [A-Z]+[0-9]{3,4}:? ", // flake8, pylint
        r"^[A-Z]+[0-9]{3,4} .*\n *--> [^ \n]+\.py:",  // ruff
        r"^[Ww]ould reformat|Code style issues found", // black, Prettier
        r"^standard: Use JavaScript Standard Style",
    ];
    TYPE_ERROR = [r"error TS[0-9]{4,5}:", r"TypeCheckError: "];
    CPP_ERROR = [
        r"^.+:[0-9]+:[0-9]+: (fatal )?error: ",
        r"error: ld returned |error: linker command failed",
    ];
    SYNTAX_ERROR = [
        r#"File ".+", line [0-9]+\n(.*\n){0,3}(E +)?(Syntax|Indentation|Tab)Error: "#,
        r"SyntaxError: .*\n.*at (wrapSafe|compileSourceTextModule|internalCompileFunction)",
        r"SyntaxError: /.+: .* \([0-9]+:[0-9]+\)$",       // Babel
        r"Transform failed with [0-9]+ error|\[PARSE_ERROR\]", // esbuild, Oxc
    ];
    MISSING_RUNNER = [
        r"^([^ \n]*/)?(ba|da)?sh: .*(not found|Permission denied|No such file or directory)$",
        r"^[^\n]*python[0-9.]*: No module named ",
        r"^npm (error|ERR!) Missing script",
    ];
    /// The runner gave up at its first failure, so other tests did not run.
    STOPPED_EARLY = [r"stopping after [0-9]+ failure|^Bail out!"];
    NO_ROOM = [r"No space left on device|ENOSPC|Disk quota exceeded|fork: .*unavailable"];
    SANITIZER = [r"(ERROR|WARNING|SUMMARY): [A-Za-z]+Sanitizer|:[0-9]+: runtime error: "];
    MEMORY = [r"^(E +)?MemoryError| - MemoryError|heap out of memory|std::bad_alloc|[Aa]llocation failed"];
    CRASH = [r"Segmentation fault|core dumped|\((SEGFAULT|NUMERICAL|ILLEGAL|Subprocess aborted)\)"];
    LOAD = [
        r"ERROR collecting |while loading conftest|Failed to import test module",
        r"^(INTERNALERROR> )? +File .*, in <module>$",
        r"Test suite failed to run|Failed Suites |Exception during run",
        r"at (ModuleJob\.run|Module\._compile) ",
    ];
    ASSERTION = [
        r"AssertionError|ERR_ASSERTION|^E +assert | - assert |DID NOT (RAISE|WARN)|^FAIL: ",
        r"^ +expect\(.*\)\.",                             // Jest
        r": Failure$|: FAILED:$|is NOT correct!|Assertion .* failed",
    ];
    /// Where the account of the failures begins.
    FAILURE_START = [
        r"^=+ (FAILURES|ERRORS) =+$|^={70}$|^ *not ok |^✖ failing tests|^  ● |^⎯+ Failed ",
        r"^  [0-9]+ failing$|: Failure$|: FAILED:$|: (fatal )?error: |^=+[0-9]+=+ERROR",
    ];
}

/// `compiled` says that the mutated language has a compiler, whose errors may be in the output.
pub(super) fn read(run: &Finished, compiled: bool) -> Reading {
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
    let tests = names(&FAILED_TEST, text);
    if NO_ROOM.is_match(text) {
        return Reading::Broken("the machine ran out of disk space or processes");
    } else if TYPE_ERROR.is_match(text) {
        return Reading::TypeErrors;
    } else if !tests.is_empty() {
        return Reading::Failed(cause(code, text).unwrap_or(Cause::Exception), tests);
    }
    let programs = names(&FAILED_PROGRAM, text);
    let is_unnamed_failure = LOAD.is_match(text) || text.contains("not ok ");
    if SYNTAX_ERROR.is_match(text) || compiled && programs.is_empty() && CPP_ERROR.is_match(text) {
        Reading::DoesNotCompile
    } else if LOAD.is_match(text) && !text.contains("asynchronous activity") {
        let cause = cause(code, text).filter(|it| *it != Cause::Assertion);
        Reading::Failed(cause.unwrap_or(Cause::Load), programs)
    } else if MISSING_RUNNER.is_match(text) && !SOME_RAN.is_match(text) {
        Reading::MissingRunner
    } else if none_ran() {
        Reading::NoTests
    } else if COVERAGE_GATE.is_match(text) && !is_unnamed_failure && !text.contains(" failed") {
        Reading::CoverageGate
    } else if LINTER.is_match(text) {
        Reading::Broken("a linter in the test command failed, and no test did")
    } else if text.contains("INTERNALERROR>") {
        Reading::Broken("pytest failed with an internal error")
    } else {
        Reading::Failed(cause(code, text).unwrap_or(Cause::Exit), programs)
    }
}

/// Whether a failure may have kept other tests from running.
pub(super) fn stopped_early(line: &TestLine, run: &Finished) -> bool {
    line.may_stop_early() || STOPPED_EARLY.is_match(&run.output)
}

fn cause(code: i32, text: &str) -> Option<Cause> {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    let signalled = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV].contains(&(code - 128));
    if SANITIZER.is_match(text) {
        Some(Cause::Sanitizer)
    } else if MEMORY.is_match(text) {
        Some(Cause::Memory)
    } else if ASSERTION.is_match(text) {
        Some(Cause::Assertion)
    } else {
        (signalled || CRASH.is_match(text)).then_some(Cause::Crash)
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
        if !NOT_A_TEST.is_match(&name) && !names.contains(&name) && names.len() < MAX_NAMES {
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
