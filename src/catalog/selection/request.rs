//! What a catalog was asked to hold. Two scores can be compared only if this is the same for both.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Selection;
use crate::catalog::from_root;
use crate::config::Config;

/// What chose the mutants, beside the operators, `--since`, `--sample` and `--shard`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Request {
    /// Each path, `--function NAME` and `--lines RANGE`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub places: BTreeSet<String>,
    /// The filters that were turned off.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub no_filter: BTreeSet<String>,
    /// The files of hand-written mutants.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub mutants: BTreeSet<String>,
}

impl Request {
    pub fn new(root: &Path, config: &Config, selection: &Selection) -> Self {
        let path = |text: &str| from_root(root, text).unwrap_or_else(|_| text.into());
        let paths = selection.paths.iter().map(|it| path(it));
        let functions = (selection.functions.iter()).map(|it| format!("--function {it}"));
        let lines =
            (selection.lines.iter()).map(|it| format!("--lines {}-{}", it.start(), it.end()));
        let mutants = config.mutants.iter().map(|it| path(&it.to_string_lossy()));
        Self {
            places: paths.chain(functions).chain(lines).collect(),
            no_filter: config.no_filter.iter().cloned().collect(),
            mutants: mutants.collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
