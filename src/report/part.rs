//! What the report of a shard holds beyond verdicts, so that a merge needs no checkout.

use std::collections::BTreeMap;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requirement::Clues;
use crate::catalog::{Checkout, Cut, Selection};
use crate::config::Config;

/// One shard of a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Part {
    #[serde(flatten)]
    pub cut: Cut,
    #[serde(flatten)]
    pub plan: Plan,
    /// With `--spec`, what ties the mutants to requirements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clues: Option<Clues>,
}

/// What all the shards of a run share.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Plan {
    pub checkout: Checkout,
    /// The settings that bear on the result and are nowhere else in the report, by their flags.
    pub settings: BTreeMap<String, String>,
    pub extent: Extent,
    /// The operators as they were asked for.
    pub operators: Vec<String>,
    pub no_filter: Vec<String>,
    /// The gates of `mutgrade.toml`, which `merge` applies.
    pub min_score: Option<f64>,
    pub gates: BTreeMap<String, f64>,
}

/// How much of the project the shards cover together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Extent {
    #[default]
    Whole,
    /// Some files, functions or lines, or a sample.
    Chosen,
    /// What `--since` kept, which may rightly be nothing.
    Changed,
}

impl Plan {
    /// `more` has the flags of the run that `config` does not hold.
    pub fn new(
        checkout: Checkout,
        config: &Config,
        selection: &Selection,
        more: &[(&str, Option<String>)],
    ) -> Self {
        let engine = config.engine.to_possible_value();
        let spec = config.spec.as_ref();
        let settings = [
            ("--engine", engine.map(|it| it.get_name().to_owned())),
            ("--spec", spec.map(|it| it.display().to_string())),
            ("--pattern", config.spec_pattern.clone()),
        ];
        let settings = settings.iter().chain(more).cloned();
        let is_whole = selection.paths.is_empty()
            && selection.functions.is_empty()
            && selection.lines.is_empty()
            && selection.sample.is_none();
        Self {
            checkout,
            settings: settings
                .filter_map(|(flag, value)| Some((flag.to_owned(), value?)))
                .collect(),
            extent: match selection.since {
                Some(_) => Extent::Changed,
                None if is_whole => Extent::Whole,
                None => Extent::Chosen,
            },
            operators: config.operators.clone(),
            no_filter: config.no_filter.clone(),
            min_score: config.min_score,
            gates: config.gates.clone(),
        }
    }
}
