//! Candidate suites, side by side on one catalog.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judged, Report, Summary};
use crate::error::TestFault;
use crate::verdict::{Status, Verdict};

/// One suite of `run --suite`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Candidate {
    pub name: String,
    /// What its glob matched.
    pub files: Vec<String>,
    #[serde(flatten)]
    pub outcome: Scored,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub(crate) enum Scored {
    Scored {
        summary: Summary,
        /// How many mutants it detects that no suite before it does.
        adds: usize,
        /// How many it alone detects.
        only: usize,
    },
    /// It cannot be judged: mostly, it fails with nothing mutated.
    Red {
        reason: String,
        /// What is wrong with its tests, if they are at fault.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cause: Option<TestFault>,
    },
}

impl Scored {
    /// Of the report at `index`, among those of all the suites that have one.
    pub fn among(reports: &[&Report], index: usize) -> Self {
        let detects = |report: &&Report, at: usize| report.mutants[at].verdict.status.is_detected();
        let own = reports[index];
        let new = (0..own.mutants.len())
            .filter(|&at| detects(&own, at) && !reports[..index].iter().any(|it| detects(it, at)));
        let only = new
            .clone()
            .filter(|&at| !reports[index + 1..].iter().any(|it| detects(it, at)));
        Self::Scored {
            summary: own.summary.clone(),
            adds: new.count(),
            only: only.count(),
        }
    }
}

/// For each mutant, the verdict of these suites together.
pub(crate) fn together<'a>(reports: &[&'a Report]) -> impl Iterator<Item = &'a Verdict> {
    // A suite with no verdict might have killed it, so then no other's miss stands.
    let weight = |judged: &&Judged| match judged.verdict.status {
        Status::Killed => 0,
        Status::Timeout => 1,
        Status::Error => 2,
        Status::Survived => 4,
        Status::NoCoverage => 5,
        Status::NoTests => 6,
        _ => 3,
    };
    let count = reports.first().map_or(0, |it| it.mutants.len());
    (0..count).filter_map(move |at| {
        Some(
            &reports
                .iter()
                .map(|it| &it.mutants[at])
                .min_by_key(weight)?
                .verdict,
        )
    })
}
