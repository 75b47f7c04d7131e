//! What test runners, compilers and linters print. A comment names the tools that print a pattern.

use std::sync::LazyLock;

use regex::Regex;

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = [$($pattern:expr),+ $(,)?];)+) => {$(
        $(#[$doc])*
        pub(super) static $name: LazyLock<Regex> = LazyLock::new(|| {
            let any = [$($pattern),+].join("|");
            Regex::new(&format!("(?mR){any}")).expect("the pattern is valid")
        });
    )+};
}

/// A pattern with the extension of a C++ file between its two parts.
macro_rules! around_cpp_extension {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            r"\.(?i:[ch](c|h|pp|xx|\+\+)?|in[cl]|[it]pp|tcc|def)",
            $after
        )
    };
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
    /// Each captures the name of a program, and then what became of it.
    ENDED_PROGRAM = [
        r"^\t *[0-9]+ - (.+?) \(([A-Za-z ]+)\)(?: +[^()\n]+)?$",              // CTest
        r"^ *[0-9]+/[0-9]+ (.+?) +(FAIL|TIMEOUT|UNEXPECTEDPASS|ERROR) +[0-9.]+s", // Meson
    ];
    /// Each captures the name of a test, or of a program, that has run.
    RAN_TEST = [r"^\[(?:       OK |  FAILED  )\] ([^ \n]+\.[^ ,\n]+)"]; // GoogleTest
    RAN_PROGRAM = [r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (.+?) \.*(?: +Passed|\*\*\*Failed)"]; // CTest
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
        r"tests (failed|passed) out of [1-9]",
        r"^\[  PASSED  \] [1-9]",
        r"^All tests passed|^\[doctest\] Status: SUCCESS",
        r"^Ok: +[1-9]",
    ];
    /// A runner's own count of failures.
    SOME_FAILED = [
        r"^=* ?([0-9]+ [a-z ]+, )*[1-9][0-9]* (failed|errors?)\b.* in [0-9.]+s", // pytest
        r"^FAILED \(",                                                     // unittest
        r"^(#|ℹ) (fail|cancelled) [1-9]",                                  // node:test
        r"^(Tests|Test Suites): .*[1-9][0-9]* failed",                     // Jest
        r"^ +(Tests|Test Files) +[1-9][0-9]* failed|^ +Errors +[1-9]",     // Vitest
        r"^  [1-9][0-9]* failing",                                         // Mocha
        r" [1-9][0-9]* tests failed out of ",                              // CTest
        r"^(Fail|Timeout|Unexpected Pass): +[1-9]",                        // Meson
        r"^\[  FAILED  \] |^test cases:.* failed$|^\[doctest\] Status: FAILURE",
    ];
    /// An error that nothing caught has ended Python or Node.
    UNCAUGHT = [r"^Traceback \(most recent call last\)|^Node\.js v[0-9]"];
    /// These two are the last resort, for a command in which no known runner can be found.
    COVERAGE_GATE = [
        r"^.*((?i:coverage|uncovered).*threshold|threshold.*coverage)",
        r"^FAIL Required test coverage of |^(ERROR: )?Coverage failure: total of ",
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
        around_cpp_extension!(r"^.*(", r"|include/.+):[0-9]+:[0-9]+: (fatal )?error: "),
        r"error: ld returned |error: linker command failed",
    ];
    SYNTAX_ERROR = [
        r#"File "[^<].*", line [0-9]+\n(.*\n){0,3}(E +)?(Syntax|Indentation|Tab)Error: "#,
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
    /// To the end of the line. A program may print "runtime error:" itself, so UBSan is made to
    /// follow each such line of its own with a summary.
    SANITIZER = [
        r"(ERROR|WARNING|SUMMARY): (Address|HWAddress|Leak|Memory|Thread|UndefinedBehavior)Sanitizer:.*",
    ];
    MEMORY = [r"^(E +)?MemoryError| - MemoryError|heap out of memory|std::bad_alloc|[Aa]llocation failed|hard rss limit exhausted"];
    CRASH = [r"Segmentation fault|core dumped|\((SEGFAULT|NUMERICAL|ILLEGAL|Subprocess aborted)\)", r"^==[0-9]+== +at 0x"];
    LOAD = [
        r"ERROR collecting |while loading conftest|Failed to import test module",
        r"^(# )?(ImportError|ModuleNotFoundError): |does not provide an export named ",
        r"Test suite failed to run|Failed Suites |Exception during run",
    ];
    /// Each captures the file of a stack frame that is in no function.
    TOP_LEVEL = [
        r#"^(?:INTERNALERROR> )? +File "(/.+)", line [0-9]+, in <module>$"#,
        r"at (?:Object\.<anonymous> \(|file://)(.+):[0-9]+:[0-9]+\)?\n.*at (?:Module\._compile|ModuleJob\.run)",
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
        r"^(\S*[/-])?ld(\.[a-z]+)?: |: undefined reference to ",
    ];
}
