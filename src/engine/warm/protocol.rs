//! What the driver and a worker say to each other.
//!
//! A worker starts at the sandbox's root with a blocking socket as descriptor 3. Each request is
//! one line of JSON and gets one line back. Mutants and tests are named by index. The driver
//! sends `start`, then `survey` to the first worker or `adopt` to a later one, then any number of
//! `judge`. It resets the sandbox's files after `survey` and after each `judge`, so a worker may
//! write a mutant to disk; what `start` wrote stays. Standard output and error are read only to
//! explain a worker's death.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::suite::{Cause, TestId};

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub(super) enum Request<'a> {
    /// Load the framework. The reply is `ready` or `unfit`.
    Start {
        root: &'a Path,
        /// A folder outside the project that is never reset. It holds the worker's own files.
        scratch: &'a Path,
        mutants: &'a [Edit<'a>],
        /// Whatever the runner has to tell its worker.
        setup: &'a Value,
        /// What has been worked out about the sources.
        plan: &'a Value,
        /// The names of the tests whose failures it must pass over.
        excused: &'a [TestId],
    },
    /// Run the unmutated tests and record what they reach. The reply is `survey` or `unfit`.
    Survey,
    /// Take over the `notes` of another worker's survey. The reply is `ready` or `unfit`.
    Adopt { notes: &'a Value },
    /// Judge one mutant, or with `null` check that the original passes just these tests.
    ///
    /// `tests` are those that reach it, likeliest killer first. The worker stops at the first
    /// failure, and runs whatever else it needs to be sure of its answer.
    Judge {
        mutant: Option<usize>,
        tests: &'a [usize],
        /// Go on after a failure, and reply with `tally` in place of `failed` or `endless`.
        tally: bool,
    },
}

/// A mutant as a worker needs it. Offsets count bytes of the file on disk.
#[derive(Serialize)]
pub(super) struct Edit<'a> {
    pub file: &'a str,
    pub line: usize,
    pub start: usize,
    pub end: usize,
    pub replacement: &'a str,
    /// Present only where the bytes are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement_base64: Option<&'a str>,
}

#[derive(Deserialize)]
pub(super) struct Reply {
    #[serde(flatten)]
    pub answer: Answer,
    /// The worker's state can no longer be trusted, so the driver replaces it.
    #[serde(default)]
    pub dirty: bool,
}

#[derive(Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub(super) enum Answer {
    Ready,
    /// The worker cannot serve this project. The reason is shown to the user as one line.
    Unfit {
        reason: String,
    },
    Survey(Survey),
    /// The whole test command would pass.
    Passed,
    /// The whole test command would fail. `test` is absent where no one test did.
    Failed {
        cause: Cause,
        test: Option<usize>,
        #[serde(default)]
        output: String,
    },
    /// Counting showed that the tests would not end.
    Endless {
        test: Option<usize>,
    },
    /// Every test that could be affected has run, but for the `unknown` ones, which were given up.
    Tally {
        /// Each is `failed` or `endless`.
        failures: Vec<Answer>,
        unknown: Vec<usize>,
    },
    /// The mutated file does not compile.
    Invalid {
        output: String,
    },
    /// The worker needs the sandbox's files reset, and then the same request again.
    Again,
    /// The worker cannot be sure of this mutant, which goes to `plain`.
    Declined {
        reason: String,
    },
}

/// What the unmutated tests reach.
#[derive(Deserialize)]
pub(super) struct Survey {
    pub tests: Vec<Test>,
    /// A mutant that is in none of these goes to `plain`.
    pub reach: Vec<Reach>,
    /// Handed unread to the other workers, and to one that is started again.
    #[serde(default)]
    pub notes: Value,
}

#[derive(Deserialize)]
pub(super) struct Test {
    /// The name that the report gives in `killed_by`.
    pub name: TestId,
    /// How long it took, in milliseconds.
    pub ms: f64,
    /// It was seen to leave state that any later test may meet.
    #[serde(default)]
    pub spreads: bool,
}

/// Mutants that the same tests reach. With no test and not `at_load`, they are `no-coverage`.
#[derive(Deserialize)]
pub(super) struct Reach {
    pub mutants: Vec<usize>,
    #[serde(default)]
    pub tests: Vec<usize>,
    /// They run, or can take effect, outside any test: at import, say.
    #[serde(default)]
    pub at_load: bool,
    /// What they do in those tests can be left for a test of another file to find.
    #[serde(default)]
    pub spills: bool,
    /// A test looks at the text of their file, which kills nothing though it can fail on disk.
    #[serde(default)]
    pub read_as_text: bool,
    /// Why they must go to `plain`.
    pub declined: Option<String>,
}
