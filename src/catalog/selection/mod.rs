//! Which of a project's mutants a command works on: paths, lines, `--since`, samples and shards.

pub(super) mod empty;
pub(crate) mod holdout;
pub(super) mod request;
pub(super) mod selector;
pub(super) mod shard;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::git::Base;
use super::{Mutant, MutantId};
use crate::error::Result;

/// The part of a project's mutants that one command asks for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Files, folders and globs to keep, each with an optional `:LINE` or `:FIRST-LAST`. Empty keeps all.
    pub paths: Vec<String>,
    /// Keep only mutants on lines changed since this git revision.
    pub since: Option<String>,
    /// Keep only this many, the same ones on every run.
    pub sample: Option<usize>,
    /// Keep only mutants in functions or classes of these names, which may be globs.
    pub functions: Vec<String>,
    /// Keep only mutants that start on these lines.
    pub lines: Vec<RangeInclusive<usize>>,
    /// Mutants that `since` keeps though their lines have not changed.
    pub(crate) also: HashSet<MutantId>,
    /// Record each mutant that a filter leaves out, and not only their number.
    pub(crate) explain: bool,
    /// The commit that `since` was resolved to, kept so that git is asked only once.
    pub(crate) base: Option<Base>,
}

/// How much of the project was selected, before any `--sample` or `--shard`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Extent {
    #[default]
    Whole,
    /// Some files, functions or lines.
    Chosen,
    /// What `--since` kept, which may rightly be nothing.
    Changed,
}

impl Selection {
    pub(super) fn extent(&self) -> Extent {
        match self.since {
            Some(_) => Extent::Changed,
            None if self.is_narrowed() => Extent::Chosen,
            None => Extent::Whole,
        }
    }

    /// Whether it names files, functions or lines.
    fn is_narrowed(&self) -> bool {
        !(self.paths.is_empty() && self.functions.is_empty() && self.lines.is_empty())
    }

    /// The commit that `since` compares with.
    pub(crate) fn base(&self, root: &Path) -> Result<Option<Base>> {
        let find = |name| self.base.clone().map_or_else(|| Base::find(root, name), Ok);
        self.since.as_deref().map(find).transpose()
    }
}

/// Reads `12` or `12-30`.
pub(crate) fn line_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(first..=last),
        _ => Err(format!(
            "`{text}` is not a line or a range of lines, such as 12 or 12-30"
        )),
    }
}

/// Keeps the `size` mutants whose IDs hash lowest, so that an edit elsewhere changes few of them.
///
/// Settled mutants need no run and take no place in the sample, but one that fails a gate stays.
pub(super) fn sample(mutants: &mut Vec<Mutant>, size: usize) {
    if mutants.len() <= size {
        return;
    }
    let key = |it: &Mutant| (it.settled.is_some(), it.id.hashed());
    let mut keys: Vec<_> = mutants.iter().map(key).collect();
    let first_out = *keys.select_nth_unstable(size).1;
    mutants.retain(|it| key(it) < first_out || it.always_fails_gate());
}
