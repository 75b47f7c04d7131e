//! The requirements that missed mutants belong to, in the spec's words.

use std::collections::HashMap;
use std::fmt::{self, Display};

use serde::Serialize;

use crate::catalog::MutantId;
use crate::report::Report;
use crate::report::requirement::{Requirement, Trace};

/// A mutant that the tests of more requirements reach says little about any.
const MAX_COUNT: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct RequirementText {
    pub id: String,
    file: String,
    pub line: usize,
    text: String,
}

impl RequirementText {
    pub fn new(trace: &Trace, requirement: &Requirement) -> Self {
        Self {
            id: requirement.id.clone(),
            file: trace.file.clone(),
            line: requirement.line,
            text: requirement.text.clone(),
        }
    }

    /// The first few of each missed mutant, if the run had a spec.
    pub(super) fn by_mutant(report: &Report) -> HashMap<&MutantId, Vec<Self>> {
        let mut found: HashMap<_, Vec<_>> = HashMap::new();
        let Some(trace) = &report.spec else {
            return found;
        };
        for requirement in &trace.requirements {
            for id in requirement.mutants.iter().flat_map(|it| &it.survivors) {
                let own = found.entry(id).or_default();
                own.extend((own.len() < MAX_COUNT).then(|| Self::new(trace, requirement)));
            }
        }
        found
    }

    /// Each once, in the spec's order.
    pub(super) fn distinct<'a>(all: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|it| (it.line, &it.id));
        all.dedup();
        all.into_iter().cloned().collect()
    }
}

impl Display for RequirementText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}:{}: {}: {}",
            self.file, self.line, self.id, self.text
        )
    }
}
