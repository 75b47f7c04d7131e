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
    command: CommandFacts,
}

/// What runs of the test command have shown about the command itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct CommandFacts {
    /// It has named its tests through a reporter of mutgrade's.
    pub has_reporter: bool,
    /// Its own output has left a failure unexplained, which the reporter did not.
    pub prefers_reporter: bool,
    /// It runs all the listed tests even when some fail.
    pub outlasts_failures: bool,
    /// It sets a path of its own, on which a runner cannot find mutgrade's plugin.
    pub refuses_plugin: bool,
    /// A run of the unmutated tests has found an address in use.
    pub has_met_used_port: bool,
    /// How many summaries of known runners the unmutated tests print.
    pub summaries: usize,
}

impl TestList {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no worker panicked")
    }

    pub fn clear(&self) {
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
    pub fn take_reported(&self, tests: Vec<ListedTest>) {
        let mut state = self.state();
        (state.tests, state.command.has_reporter) = (tests, true);
    }

    pub fn command(&self) -> CommandFacts {
        self.state().command
    }

    pub fn learn(&self, fact: impl FnOnce(&mut CommandFacts)) {
        fact(&mut self.state().command);
    }

    /// Takes the tests that an engine found, if there is no better list.
    ///
    /// `outlasts_failures` says that the real command runs them all even when some fail.
    pub fn offer(&self, names: impl Iterator<Item = TestId>, outlasts_failures: bool) {
        let mut state = self.state();
        if !state.command.has_reporter {
            let listed = |name| ListedTest {
                name,
                ..ListedTest::default()
            };
            state.tests = names.map(listed).collect();
            state.command.outlasts_failures = outlasts_failures;
        }
    }

    pub fn distrusted(&self) -> BTreeMap<TestId, Distrust> {
        self.state().distrusted.clone()
    }

    pub fn trusts(&self, test: &str) -> bool {
        !self.state().distrusted.contains_key(test)
    }

    pub fn trusts_all(&self) -> bool {
        self.state().distrusted.is_empty()
    }

    pub fn distrust(&self, tests: impl IntoIterator<Item = TestId>, why: Distrust) {
        let tests = tests.into_iter().map(|test| (test, why));
        self.state().distrusted.extend(tests);
    }
}
