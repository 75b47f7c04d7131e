//! What the report of a shard holds beyond verdicts, so that a merge needs no checkout.

use std::collections::BTreeMap;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requirement::Ownership;
use crate::catalog::{Checkout, Cut};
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
    pub clues: Option<Ownership>,
}

/// What all the shards of a run share.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Plan {
    pub checkout: Checkout,
    /// The settings that bear on the result and are nowhere else in the report, by their flags.
    pub settings: BTreeMap<String, String>,
    /// The operators as they were asked for.
    pub operators: Vec<String>,
    pub no_filter: Vec<String>,
    /// The gates of `mutgrade.toml`, which `merge` applies.
    pub min_score: Option<f64>,
    pub gates: BTreeMap<String, f64>,
}

impl Plan {
    /// `more` has the flags of the run that `config` does not hold.
    pub fn new(checkout: Checkout, config: &Config, more: &[(&str, Option<String>)]) -> Self {
        let engine = config.engine.to_possible_value();
        let spec = config.spec.as_ref();
        let settings = [
            ("--engine", engine.map(|it| it.get_name().to_owned())),
            ("--spec", spec.map(|it| it.display().to_string())),
            ("--pattern", config.spec_pattern.clone()),
        ];
        let settings = settings.iter().chain(more).cloned();
        Self {
            checkout,
            settings: settings
                .filter_map(|(flag, value)| Some((flag.to_owned(), value?)))
                .collect(),
            operators: config.operators.clone(),
            no_filter: config.no_filter.clone(),
            min_score: config.min_score,
            gates: config.gates.clone(),
        }
    }
}
