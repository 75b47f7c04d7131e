//! The verdicts so far, shared by the workers.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use super::Observer;
use crate::reach::Reach;
use crate::verdict::Verdict;

pub(super) struct Ledger<'a> {
    state: Mutex<State>,
    observer: &'a dyn Observer,
}

#[derive(Default)]
struct State {
    verdicts: Vec<Option<Verdict>>,
    judged: usize,
    /// How many mutants the fast engine handed on, for each reason.
    declined: BTreeMap<String, usize>,
    reach: Option<Reach>,
}

impl<'a> Ledger<'a> {
    pub fn new(mutants: usize, observer: &'a dyn Observer) -> Self {
        let state = State {
            verdicts: vec![None; mutants],
            ..State::default()
        };
        Self {
            state: Mutex::new(state),
            observer,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no worker panicked")
    }

    pub fn record(&self, mutant: usize, verdict: Verdict) {
        let mut state = self.state();
        if state.verdicts[mutant].replace(verdict).is_none() {
            state.judged += 1;
        }
        self.observer.progress(state.judged, state.verdicts.len());
    }

    /// Takes a verdict back, so that the mutant is open again.
    pub fn withdraw(&self, mutant: usize) -> Option<Verdict> {
        let mut state = self.state();
        let verdict = state.verdicts[mutant].take();
        state.judged -= usize::from(verdict.is_some());
        verdict
    }

    pub fn withdraw_all(&self) {
        let mut state = self.state();
        state.verdicts.fill(None);
        state.judged = 0;
        state.declined.clear();
        state.reach = None;
    }

    /// Stores what the tests reach, and gives what was stored.
    pub fn replace_reach(&self, reach: Option<Reach>) -> Option<Reach> {
        std::mem::replace(&mut self.state().reach, reach)
    }

    pub fn decline(&self, reason: String) {
        *self.state().declined.entry(reason).or_default() += 1;
    }

    /// The reasons for handing mutants on, the commonest first.
    pub fn declined(&self) -> Vec<(String, usize)> {
        let mut reasons = Vec::from_iter(self.state().declined.clone());
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        reasons
    }

    /// The mutants whose verdict, or lack of one, `wanted` picks.
    pub fn select(&self, wanted: impl Fn(Option<&Verdict>) -> bool) -> Vec<usize> {
        let state = self.state();
        let picked = |index: &usize| wanted(state.verdicts[*index].as_ref());
        (0..state.verdicts.len()).filter(picked).collect()
    }

    pub fn verdict(&self, mutant: usize) -> Option<Verdict> {
        self.state().verdicts[mutant].clone()
    }

    pub fn into_verdicts(self) -> Vec<Option<Verdict>> {
        std::mem::take(&mut self.state().verdicts)
    }
}
