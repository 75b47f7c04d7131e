//! What compilers, linters and shells print, and what any known runner does.
//! A comment names the tools that print a pattern.

use crate::runner::patterns;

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
    pub(super) FAILED_TEST = failed_test + [];
    pub(super) ENDED_PROGRAM = ended_program + [];
    pub(super) RAN_TEST = ran_test + [];
    pub(super) RAN_PROGRAM = ran_program + [];
    pub(super) NOT_A_TEST = not_a_test + [];
    pub(super) NONE_RAN = none_ran + [];
    pub(super) SOME_RAN = some_ran + [];
    pub(super) SOME_FAILED = some_failed + [];
    pub(super) STOPPED_EARLY = stopped_early + [];
    pub(super) INTERNAL_ERROR = internal_error + [];
    /// An error that nothing caught has ended Python or Node.
    pub(super) UNCAUGHT = [r"^Traceback \(most recent call last\)|^Node\.js v[0-9]"];
    /// These two are the last resort, for a command in which no known runner can be found.
    pub(super) COVERAGE_GATE = [
        r"^.*((?i:coverage|uncovered).*threshold|threshold.*coverage)",
        r"^FAIL Required test coverage of |^(ERROR: )?Coverage failure: total of ",
    ];
    pub(super) LINTER = [
        r"^✖ [0-9]+ problems? \(",                    // ESLint
        r"^Found [0-9]+ errors? in [0-9]+ files? \(", // mypy
        r"^[^ \n]+\.py:[0-9]+:[0-9]+: [A-Z]+[0-9]{3,4}:? ", // flake8, pylint
        r"^[A-Z]+[0-9]{3,4} .*\n *--> [^ \n]+\.py:",  // ruff
        r"^[Ww]ould reformat|Code style issues found", // black, Prettier
        r"^standard: Use JavaScript Standard Style",
    ];
    pub(super) TYPE_ERROR = [r"error TS[0-9]{4,5}:", r"TypeCheckError: "];
    pub(super) CPP_ERROR = [
        around_cpp_extension!(r"^.*(", r"|include/.+):[0-9]+:[0-9]+: (fatal )?error: "),
        r"error: ld returned |error: linker command failed",
    ];
    pub(super) SYNTAX_ERROR = [
        r#"File "[^<].*", line [0-9]+\n(.*\n){0,3}(E +)?(Syntax|Indentation|Tab)Error: "#,
        r"SyntaxError: .*\n.*at (wrapSafe|compileSourceTextModule|internalCompileFunction)",
        r"SyntaxError: /.+: .* \([0-9]+:[0-9]+\)$",       // Babel
        r"Transform failed with [0-9]+ error|\[PARSE_ERROR\]", // esbuild, Oxc
    ];
    pub(super) MISSING_RUNNER = [
        r"^([^ \n]*/)?(ba|da)?sh: .*(not found|Permission denied|No such file or directory)$",
        r"^[^\n]*python[0-9.]*: No module named ",
        r"^npm (error|ERR!) Missing script",
    ];
    pub(super) NO_ROOM = [r"No space left on device|ENOSPC|Disk quota exceeded|fork: .*unavailable"];
    /// Where the account of the failures begins.
    pub(super) FAILURE_START = failure_start + [
        r": (fatal )?error: |^=+[0-9]+=+ERROR",
        r"^(\S*[/-])?ld(\.[a-z]+)?: |: undefined reference to ",
    ];
}
