//! What a forking worker is told to run. These fields are part of its protocol.

use serde::Serialize;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(in crate::engine::warm) struct Scope {
    /// The checkpoint to fork, in which the mutated function is swapped in. At 0 the tests are
    /// collected and none has run. With `None` the project is imported with the mutant in it.
    pub(super) checkpoint: Option<usize>,
    #[serde(flatten)]
    pub(super) job: Job,
    /// How long to wait for a run in which a test may block, or for each test if it keeps going.
    pub(super) patience_ms: Option<u64>,
    /// Whether the project's own code gets the mutated text if it reads the mutant's file.
    pub(super) shows_text: bool,
}

/// What the forked process does. `prove` lets it be one that has served before, which then has to
/// show that a failure goes when the mutant does.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "job", rename_all = "kebab-case")]
pub(super) enum Job {
    /// Runs each test by itself, and ends at one that depends on another.
    EachAlone { tests: Vec<usize>, prove: bool },
    /// Runs one test by itself, which has stalled before, until it ends or is taken for endless.
    Await { test: usize },
    /// Runs tests in order, until one of those that reach the mutant leaves state.
    InOrder {
        tests: Vec<usize>,
        reaching: Vec<usize>,
        prove: bool,
    },
    /// Runs tests in order. Where `writers` is given, no other test may leave state and none may
    /// use a library. With `is_final` the process then ends as the real command would.
    Subset {
        tests: Vec<usize>,
        writers: Option<Vec<usize>>,
        is_final: bool,
    },
    /// Runs the last of these tests. The others are its prelude, whose failures do not count.
    Single { tests: Vec<usize> },
    /// Runs the tests that were left after one had ended its process.
    Resume { tests: Vec<usize> },
    /// Runs the suite up to the last of the `reaching` tests, and watches those. It ends `Unsettled`
    /// unless they were traced, used no library and left no state.
    Span {
        reaching: Vec<usize>,
        is_traced: bool,
    },
    /// Runs the suite up to this test.
    Until { last: usize },
    /// Runs the rest of the suite, with these `others` swapped in beside the mutant.
    Suite { others: Vec<usize> },
    /// Runs the unmutated tests before this one, and stays as a checkpoint in place of others.
    Checkpoint {
        position: usize,
        replaces: Vec<usize>,
    },
}

impl Job {
    pub const SUITE: Self = Self::Suite { others: Vec::new() };
}
