//! What a run has learned of the tests themselves: their names, and which cannot be trusted.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::suite::{Distrust, TestId};

/// A test of the unmutated project.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListedTest {
    /// As `killed_by` gives it.
    pub name: TestId,
    pub is_skipped: bool,
    /// Where it is written, as far as the runner says.
    pub file: Option<String>,
    pub line: Option<usize>,
}

#[derive(Default)]
pub(crate) struct TestList(Mutex<State>);

#[derive(Clone, Default)]
struct State {
    tests: Vec<ListedTest>,
    distrusted: BTreeMap<TestId, Distrust>,
    has_reporter: bool,
    outlasts_failures: bool,
    prefers_reporter: bool,
    refuses_plugin: bool,
    reports: usize,
}

impl TestList {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no worker panicked")
    }

    pub(crate) fn clear(&self) {
        *self.state() = State::default();
    }

    /// Takes over all that `other` has learned.
    pub(super) fn adopt(&self, other: &Self) {
        let learned = other.state().clone();
        *self.state() = learned;
    }

    /// Empty unless something had to ask for the names.
    pub fn tests(&self) -> Vec<ListedTest> {
        self.state().tests.clone()
    }

    /// Takes the tests that the real command named with a reporter of mutgrade's.
    pub(crate) fn take_reported(&self, tests: Vec<ListedTest>) {
        let mut state = self.state();
        (state.tests, state.has_reporter) = (tests, true);
    }

    pub(crate) fn has_reporter(&self) -> bool {
        self.state().has_reporter
    }

    /// Notes that the command's own output has left a failure unexplained, which a reporter did not.
    pub(crate) fn prefer_reporter(&self) {
        self.state().prefers_reporter = true;
    }

    pub(crate) fn prefers_reporter(&self) -> bool {
        self.state().prefers_reporter
    }

    /// Notes that a runner in the command cannot find mutgrade's plugin.
    pub(crate) fn refuse_plugin(&self) {
        self.state().refuses_plugin = true;
    }

    pub(crate) fn refuses_plugin(&self) -> bool {
        self.state().refuses_plugin
    }

    pub(crate) fn note_reports(&self, count: usize) {
        self.state().reports = count;
    }

    /// How many times a known runner sums up in the output of the unmutated tests.
    pub(crate) fn reports(&self) -> usize {
        self.state().reports
    }

    /// Takes the tests that an engine found, if there is no better list.
    ///
    /// `outlasts_failures` says that the real command runs them all even when some fail.
    pub(crate) fn offer(&self, names: impl Iterator<Item = TestId>, outlasts_failures: bool) {
        let mut state = self.state();
        if !state.has_reporter {
            let listed = |name| ListedTest {
                name,
                ..ListedTest::default()
            };
            state.tests = names.map(listed).collect();
            state.outlasts_failures = outlasts_failures;
        }
    }

    pub(crate) fn outlasts_failures(&self) -> bool {
        self.state().outlasts_failures
    }

    pub fn distrusted(&self) -> BTreeMap<TestId, Distrust> {
        self.state().distrusted.clone()
    }

    pub fn trusts(&self, test: &str) -> bool {
        !self.state().distrusted.contains_key(test)
    }

    pub(crate) fn trusts_all(&self) -> bool {
        self.state().distrusted.is_empty()
    }

    pub(crate) fn distrust(&self, tests: impl IntoIterator<Item = TestId>, why: Distrust) {
        let tests = tests.into_iter().map(|test| (test, why));
        self.state().distrusted.extend(tests);
    }
}
