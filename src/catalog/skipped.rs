//! The files and mutants that were left out and why, for `list --explain`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Mutant;
use super::rules::filter::Filter;
use crate::language::paths::SkipReason;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Skipped {
    /// How many mutants each filter left out.
    pub counts: BTreeMap<&'static str, usize>,
    pub files: Vec<SkippedFile>,
    /// The mutants themselves, only when an explanation was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Vec<SkippedMutant>>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SkippedFile {
    /// The path of a folder ends with `/`.
    pub path: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SkippedMutant {
    pub filter: &'static str,
    #[serde(flatten)]
    pub mutant: Mutant,
}

impl Skipped {
    pub(super) fn new(explain: bool) -> Self {
        Self {
            mutants: explain.then(Vec::new),
            ..Self::default()
        }
    }

    pub(super) fn add_mutant(&mut self, filter: &'static Filter, make: impl FnOnce() -> Mutant) {
        *self.counts.entry(&filter.name).or_default() += 1;
        if let Some(mutants) = &mut self.mutants {
            let (filter, mutant) = (&*filter.name, make());
            mutants.push(SkippedMutant { filter, mutant });
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (filter, count) in other.counts {
            *self.counts.entry(filter).or_default() += count;
        }
        self.files.extend(other.files);
        if let Some(mutants) = &mut self.mutants {
            mutants.extend(other.mutants.into_iter().flatten());
        }
    }
}
