//! What a runner prints.

use regex::Regex;

/// Regular expressions, in which `^` and `$` are the ends of a line. An empty one never matches.
///
/// A script can hide which runner it starts, so those of all runners are tried on every output.
/// Each must therefore be particular enough to match no other runner's.
pub(crate) struct Output {
    /// Captures the name of a failed test.
    pub failed_test: &'static str,
    /// Captures the name of a test that has run, where the output names them all.
    pub ran_test: &'static str,
    /// Captures the name of a test program that did not pass, and then what became of it.
    pub ended_program: &'static str,
    /// Captures the name of a test program that has run.
    pub ran_program: &'static str,
    /// Matches what `failed_test` captures that is no test.
    pub not_a_test: &'static str,
    /// Its summary of a run with no test.
    pub none_ran: &'static str,
    /// Its summary of a run in which a test passed. It matches once a run.
    pub some_ran: &'static str,
    /// Its own count of failures.
    pub some_failed: &'static str,
    /// A failed assertion.
    pub assertion: &'static str,
    /// A test file that could not be loaded.
    pub load: &'static str,
    /// A test program that died of a signal.
    pub crash: &'static str,
    /// It gave up at a failure, so other tests did not run.
    pub stopped_early: &'static str,
    /// It has failed itself.
    pub internal_error: &'static str,
    /// Where its account of the failures begins.
    pub failure_start: &'static str,
}

impl Output {
    pub const NONE: Self = Self {
        failed_test: "",
        ran_test: "",
        ended_program: "",
        ran_program: "",
        not_a_test: "",
        none_ran: "",
        some_ran: "",
        some_failed: "",
        assertion: "",
        load: "",
        crash: "",
        stopped_early: "",
        internal_error: "",
        failure_start: "",
    };

    pub fn names_all_tests(&self) -> bool {
        !self.ran_test.is_empty() || !self.ran_program.is_empty()
    }
}

/// Matches where one of these `fields` of any runner does, or one of `others`.
pub(crate) fn any_of(fields: &[fn(&Output) -> &'static str], others: &[&str]) -> Regex {
    let own = super::all().flat_map(|it| fields.iter().map(|field| field(&it.about().output)));
    let all = own
        .chain(others.iter().copied())
        .filter(|it| !it.is_empty());
    Regex::new(&format!("(?mR){}", Vec::from_iter(all).join("|"))).expect("each pattern is valid")
}

/// Declares patterns about output, each compiled on first use. `NAME = field + [..]` also matches
/// that field of any runner's [`Output`].
macro_rules! patterns {
    ($($(#[$doc:meta])* $visible:vis $name:ident = $($field:ident +)? [$($pattern:expr),* $(,)?];)+) => {$(
        $(#[$doc])*
        $visible static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::runner::any_of(&[$(|it| it.$field)?], &[$($pattern),*])
        });
    )+};
}
pub(crate) use patterns;
