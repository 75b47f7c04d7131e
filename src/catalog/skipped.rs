//! The files and mutants that were left out and why, for `list --explain`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Mutant;
use super::rules::filter::Filter;
use crate::language::paths::SkipReason;
use crate::text::phrase::counted;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Skipped {
    /// How many mutants each filter left out.
    pub counts: BTreeMap<&'static str, usize>,
    pub files: Vec<SkippedFile>,
    /// The mutants themselves, only when an explanation was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Vec<SkippedMutant>>,
}

/// A file that was not mutated.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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

    /// The files of product code that cannot be mutated, in order.
    pub fn gaps(&self) -> Vec<SkippedFile> {
        let mut gaps = Vec::from_iter(self.files.iter().filter(|it| it.reason.is_gap()).cloned());
        gaps.sort_by(|a, b| a.path.cmp(&b.path));
        gaps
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

/// How many files cannot be mutated and why, as in `3 source files (2 .go, 1 unreadable)`.
/// It holds no text of the user's.
pub(crate) fn describe_gaps(gaps: &[SkippedFile]) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for SkippedFile { path, reason } in gaps {
        let extension = path.rsplit('.').next().unwrap_or_default().chars();
        let extension = String::from_iter(extension.filter(char::is_ascii_alphanumeric));
        let kind = match reason {
            SkipReason::OtherLanguage => format!(".{}", extension.to_lowercase()),
            SkipReason::Extension => "of a C extension".into(),
            other => other.to_string(),
        };
        *counts.entry(kind).or_default() += 1;
    }
    let kinds = Vec::from_iter(counts.iter().map(|(kind, count)| format!("{count} {kind}")));
    let all = counted(gaps.len(), "source file");
    (!gaps.is_empty()).then(|| format!("{all} ({})", kinds.join(", ")))
}
