//! Counts and the score.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Judged;
use crate::verdict::Status;

/// The score of some mutants, and how many have each status.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// 100 × detected / (detected + missed), or null with nothing to count.
    score: Option<f64>,
    /// How many mutants there are, of any status.
    total: usize,
    #[serde(flatten)]
    counts: BTreeMap<Status, usize>,
}

impl Summary {
    pub(crate) fn of<'a>(mutants: impl IntoIterator<Item = &'a Judged>) -> Self {
        let mut summary = Self {
            score: None,
            total: 0,
            counts: Status::ALL.map(|status| (status, 0)).into(),
        };
        for judged in mutants {
            summary.total += 1;
            *summary.counts.entry(judged.verdict.status).or_default() += 1;
        }
        let (detected, counted) = (summary.detected(), summary.counted());
        summary.score = (counted > 0).then(|| 100.0 * detected as f64 / counted as f64);
        summary
    }

    /// The percentage of mutants detected, or `None` with nothing to count.
    pub fn score(&self) -> Option<f64> {
        self.score
    }

    /// How many mutants have this status.
    pub fn count(&self, status: Status) -> usize {
        self.counts.get(&status).copied().unwrap_or(0)
    }

    pub(crate) fn count_if(&self, wanted: fn(Status) -> bool) -> usize {
        let statuses = Status::ALL.into_iter().filter(|it| wanted(*it));
        statuses.map(|it| self.count(it)).sum()
    }

    pub(crate) fn detected(&self) -> usize {
        self.count_if(Status::is_detected)
    }

    /// How many mutants are in the score.
    pub(crate) fn counted(&self) -> usize {
        self.detected() + self.count_if(Status::is_missed)
    }

    /// The score for people. It is rounded down, so that 100% means that nothing was missed.
    pub(crate) fn percent(&self) -> String {
        Self::percent_of(self.detected(), self.counted())
    }

    pub(crate) fn percent_of(detected: usize, counted: usize) -> String {
        let tenths = (1000 * detected).checked_div(counted);
        tenths.map_or_else(|| "none".into(), |it| format!("{}.{}%", it / 10, it % 10))
    }

    /// Why the score does not pass a gate of `minimum` percent, if it does not.
    pub(crate) fn shortfall(&self, minimum: f64) -> Option<String> {
        let unjudged = Status::ALL
            .into_iter()
            .filter(|it| it.fails_gate() && self.count(*it) > 0);
        let unjudged: Vec<_> = unjudged
            .map(|it| format!("{} {it}", self.count(it)))
            .collect();
        match self.score {
            _ if !unjudged.is_empty() => Some(format!(
                "some mutants have no verdict: {}",
                unjudged.join(", ")
            )),
            None => Some("no mutant counts towards a score".into()),
            Some(score) if score < minimum => Some(format!(
                "the score, {}, is under {minimum}%",
                self.percent()
            )),
            Some(_) => None,
        }
    }
}
