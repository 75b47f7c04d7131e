//! What a run has learned of the tests themselves: their names, and which cannot be trusted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::suite::Distrust;

/// A test of the unmutated project.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listed {
    /// As `killed_by` gives it.
    pub name: Arc<str>,
    pub is_skipped: bool,
    /// Where it is written, as far as the runner says.
    pub file: Option<String>,
    pub line: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Roster(Mutex<State>);

#[derive(Default)]
struct State {
    tests: Vec<Listed>,
    distrusted: BTreeMap<String, Distrust>,
    has_roll_call: bool,
    outlasts_failures: bool,
    prefers_roll_call: bool,
    refuses_plugin: bool,
    reports: usize,
}

impl Roster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no worker panicked")
    }

    pub(super) fn clear(&self) {
        *self.state() = State::default();
    }

    /// Empty unless something had to ask for the names.
    pub fn tests(&self) -> Vec<Listed> {
        self.state().tests.clone()
    }

    /// Takes the tests that the real command named with a reporter of mutgrade's.
    pub(super) fn take_roll(&self, tests: Vec<Listed>) {
        let mut state = self.state();
        (state.tests, state.has_roll_call) = (tests, true);
    }

    pub(super) fn has_roll_call(&self) -> bool {
        self.state().has_roll_call
    }

    /// Notes that the command's own output has left a failure unexplained, which a roll call did not.
    pub(super) fn prefer_roll_call(&self) {
        self.state().prefers_roll_call = true;
    }

    pub(super) fn prefers_roll_call(&self) -> bool {
        self.state().prefers_roll_call
    }

    /// Notes that a pytest in the command cannot find mutgrade's plugin.
    pub(super) fn refuse_plugin(&self) {
        self.state().refuses_plugin = true;
    }

    pub(super) fn refuses_plugin(&self) -> bool {
        self.state().refuses_plugin
    }

    pub(super) fn note_reports(&self, count: usize) {
        self.state().reports = count;
    }

    /// How many times a known runner sums up in the output of the unmutated tests.
    pub(super) fn reports(&self) -> usize {
        self.state().reports
    }

    /// Takes the tests that an engine found, if there is no better list.
    ///
    /// `outlasts_failures` says that the real command runs them all even when some fail.
    pub(super) fn offer(&self, names: impl Iterator<Item = Arc<str>>, outlasts_failures: bool) {
        let mut state = self.state();
        if !state.has_roll_call {
            let listed = |name| Listed {
                name,
                ..Listed::default()
            };
            state.tests = names.map(listed).collect();
            state.outlasts_failures = outlasts_failures;
        }
    }

    pub(super) fn outlasts_failures(&self) -> bool {
        self.state().outlasts_failures
    }

    pub fn distrusted(&self) -> BTreeMap<String, Distrust> {
        self.state().distrusted.clone()
    }

    pub fn trusts(&self, test: &str) -> bool {
        !self.state().distrusted.contains_key(test)
    }

    pub(super) fn trusts_all(&self) -> bool {
        self.state().distrusted.is_empty()
    }

    pub(super) fn distrust(&self, tests: impl IntoIterator<Item = String>, why: Distrust) {
        let tests = tests.into_iter().map(|test| (test, why));
        self.state().distrusted.extend(tests);
    }
}
