//! What mutgrade and a worker say to each other.
//!
//! A worker keeps a test runner loaded, runs the tests that it is told to, and reports facts. It
//! gives no verdict: [the judging loop](crate::engine::judging) does.
//!
//! The worker starts in the runner's folder, which may be below `root`, with a blocking socket as
//! descriptor 3. Mutants' files are from `root`, and tests' names from that folder. Each [`Request`]
//! is one line of JSON, whose `do` names its kind, and gets one [`Reply`] of one line, whose `is`
//! names its kind. Mutants and tests are named by their index in `start` and in the survey. The
//! worker ends when the socket closes. Its output is read only to explain its death.
//!
//! ```text
//! > {"do": "start", "root": "/box/project", "scratch": "/box/scratch", "mutants": [...], ...}
//! < {"is": "ready"}
//! > {"do": "survey"}
//! < {"is": "survey", "tests": [{"name": "a.js > adds", "ms": 2, "unit": 0}],
//!    "reach": [{"mutants": [0, 1], "tests": [0]}], "shared": [],
//!    "isolation": {"model": "realm", "units": [{"ms": 2}]}}
//! > {"do": "run", "mutant": 1, "units": [0], "keep_going": false, "was_reset": true, ...}
//! < {"is": "ran", "failures": [{"is": "failed", "test": 0, "cause": "assertion", "output": "..."}]}
//! > {"do": "run", "mutant": null, "units": [0], "is_control": true, "was_reset": false, ...}
//! < {"is": "ran"}
//! ```
//!
//! Only the first worker of a run gets `survey`. The others, and one that replaces it, get `adopt`.
//!
//! The survey names the worker's [`Isolation`] model. That picks a planner in
//! [`planners`](super::planners), whose `Scope` gives the fields that say what a `run` is to run.
//! The simplest model is `realm`: run these test files afresh, in this order.
//!
//! During a `run`, the worker may mark the functions that ran in the file of [`tracer`](super::tracer).
//! If it does not, the verdict outlasts no edit to a source.
//!
//! A worker may write a mutant to disk. The sandbox's files are reset after the survey, after each
//! mutant and after a run that reports `left_files`, but what `start` wrote stays. mutgrade holds
//! the clock: it ends a worker that takes too long, and starts another.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::judging::{Run, TrialResult};
use crate::suite::TestId;
use crate::text::printable::shortened;

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub(super) enum Request<'a, S = ()> {
    /// Load the runner. The reply is `ready` or `unfit`.
    Start {
        root: &'a Path,
        /// A folder outside the project that is never reset. It holds the worker's own files.
        scratch: &'a Path,
        mutants: &'a [MutantSpec<'a>],
        /// Whatever the runner's Rust side has to tell its worker.
        setup: &'a Value,
        /// The numbers of the functions, and for Node where the probes, loop counters and switches
        /// go in each source.
        plan: &'a Value,
        /// The names of the tests whose failures it must pass over.
        distrusted: &'a [TestId],
        /// The tests may have been written to earn a score by any means.
        is_candidate: bool,
    },
    /// Run the unmutated tests and record what they reach. The reply is `survey` or `unfit`.
    Survey,
    /// Take over the `notes` of another worker's survey. The reply is `ready` or `unfit`.
    Adopt { notes: &'a Value },
    /// Run some tests, with a mutant or with none. The reply is `ran`, `invalid` or `declined`.
    Run {
        #[serde(flatten)]
        run: Run<'a, S>,
        /// The sandbox's files have been reset since the last request.
        was_reset: bool,
        /// For Node: the tests that reach the mutant, unless it runs outside them.
        #[serde(skip_serializing_if = "Option::is_none")]
        reaching: Option<&'a [usize]>,
    },
}

impl<S: Serialize> Request<'_, S> {
    /// For the log.
    pub fn in_short(&self) -> String {
        match self {
            Self::Start { .. } => "its start".into(),
            Self::Survey => "the survey".into(),
            Self::Adopt { .. } => "taking over the survey".into(),
            Self::Run { run, .. } => shortened(&json!(run).to_string(), 200).to_string(),
        }
    }
}

/// A mutant as a worker needs it. Offsets count bytes of the file on disk.
#[derive(Serialize)]
pub(super) struct MutantSpec<'a> {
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
    /// The worker asks to be replaced. That happens once the present mutant has been judged.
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
    Ran(TrialResult),
    /// The mutated file does not compile.
    Invalid {
        output: String,
    },
    /// No run here can judge this mutant, which goes to `plain`.
    Declined {
        reason: String,
    },
}

/// What the unmutated tests reach.
#[derive(Deserialize)]
pub(super) struct Survey {
    /// In the order in which the real command runs them.
    pub tests: Vec<Test>,
    /// A mutant that is in none of these goes to `plain`.
    pub reach: Vec<Reach>,
    pub isolation: Isolation,
    /// The numbers of the functions that may leave state for a test which does not run them.
    pub shared: Vec<usize>,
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
    /// It was seen to read the text or the compiled form of mutated code.
    #[serde(default)]
    pub examines: bool,
    /// The index of its [`Unit`], if the model has units.
    #[serde(default)]
    pub unit: usize,
    /// Its file, if that is one of many in its unit and may be tried alone.
    pub file: Option<String>,
}

/// Mutants that the same tests reach. With no test and not `at_load`, they are `no-coverage`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reach {
    pub mutants: Vec<usize>,
    pub tests: Vec<usize>,
    /// They run, or can take effect, outside any test: at import, say.
    pub at_load: bool,
    /// What they do in those tests can be left for a test of another file to find.
    pub spills: bool,
    /// A test looks at the text of their file, which kills nothing though it can fail on disk.
    pub read_as_text: bool,
    /// Why they must go to `plain`.
    pub declined: Option<String>,
    /// For `fork`: a fixture that several tests share runs them.
    pub in_shared_fixture: bool,
    /// For `realm`: the units that run them outside any test.
    pub loading_units: Vec<usize>,
    /// For `realm`: the index of their group in [`RealmSuite::groups`].
    pub group: usize,
}

/// How a worker keeps one run from affecting the next, with what its planner needs to know.
#[derive(Deserialize)]
#[serde(tag = "model", rename_all = "kebab-case")]
pub(super) enum Isolation {
    /// Each run is a fork of a process that has loaded the runner, and can run any list of tests.
    Fork(ForkSuite),
    /// Each run loads the project's modules afresh, and runs whole units.
    Realm(RealmSuite),
    /// Each run is one unit in the runner's own environment, which is kept for later runs.
    Files(FilesSuite),
}

impl Isolation {
    pub fn unit_count(&self) -> usize {
        match self {
            Self::Fork(_) => 1,
            Self::Realm(RealmSuite { units, .. }) | Self::Files(FilesSuite { units, .. }) => {
                units.len()
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ForkSuite {
    /// The tests that leave state behind, in order.
    pub writers: Vec<usize>,
    /// Those of them whose state any later test may meet.
    pub spreaders: Vec<usize>,
    /// For each test, the earlier tests that set up the state which it starts from.
    pub preludes: Vec<Vec<usize>>,
    /// The time spent in fixtures that several tests share.
    pub shared_ms: f64,
    /// How long it took to import the project and collect its tests.
    pub load_ms: f64,
}

#[derive(Deserialize)]
pub(super) struct RealmSuite {
    pub units: Vec<Unit>,
    /// Where all units share a process: the sets of them that can share a module's state.
    /// It is empty where the real command gives each unit a process.
    #[serde(default)]
    pub groups: Vec<Vec<usize>>,
    /// Any unit can affect any other, as through the files that it leaves.
    #[serde(default)]
    pub needs_all_units: bool,
}

#[derive(Deserialize)]
pub(super) struct FilesSuite {
    pub units: Vec<Unit>,
    /// The real command can run two units in one process, where they share native addons.
    pub shares_addons: bool,
}

/// The tests that share one instance of the project's modules: as a rule, one test file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Unit {
    /// How long it took, in milliseconds.
    pub ms: f64,
    /// Each run of it costs a new process, so it is tried after the others.
    pub is_costly: bool,
    pub loads_addon: bool,
}
