//! What a report keeps of a missed mutant that is not held out, for `prompt`.

use base64::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::catalog::{Catalog, Hunk, Mutant};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Missed {
    #[serde(flatten)]
    pub diff: Option<Diff>,
    /// For a missed mutant, what a test must do to kill it.
    pub instruction: String,
    /// For a missed mutant, the first byte of its function and the byte after the last.
    pub scope_bytes: [usize; 2],
    /// Why it was missed, once `prompt`, `show` or `run --evidence` has asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Diff {
    /// For a missed mutant, a unified diff that `git apply` accepts. Absent among very long lines.
    diff: String,
    /// The exact diff, only where its bytes are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    diff_base64: Option<String>,
}

impl Missed {
    pub(super) fn new(catalog: &Catalog, mutant: &Mutant) -> Self {
        let source = &catalog.sources[&mutant.file].bytes;
        let is_kept = Hunk::is_compact(mutant, source) || !mutant.also.is_empty();
        Self {
            diff: is_kept.then(|| Diff::new(catalog.diff(mutant))),
            instruction: mutant.instruction(),
            scope_bytes: [mutant.context.start, mutant.context.end],
            evidence: None,
        }
    }

    pub fn hunk(&self) -> Option<Hunk<'_>> {
        Hunk::parse(self.diff.as_ref()?.diff.as_bytes())
    }
}

impl Diff {
    pub fn of(mutant: &Mutant, source: &[u8]) -> Self {
        Self::new(Hunk::of(mutant, source).map_or_else(Vec::new, |it| it.diff(&mutant.file)))
    }

    fn new(diff: Vec<u8>) -> Self {
        Self {
            diff_base64: str::from_utf8(&diff)
                .is_err()
                .then(|| BASE64_STANDARD.encode(&diff)),
            diff: String::from_utf8_lossy(&diff).into_owned(),
        }
    }

    pub fn size(&self) -> usize {
        self.diff.len()
    }
}
