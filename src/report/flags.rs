//! The flags of a run that decide how a mutant is found and judged.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Sanitizer};

/// What the command line set in place of `mutgrade.toml`. `verify` and `prompt` follow it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Flags {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutants: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sanitize: Vec<Sanitizer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_failing: bool,
}

impl Flags {
    /// What turns the settings of the `file` into those `used`.
    pub fn between(file: &Config, used: &Config) -> Self {
        fn changed<T: Clone + Default + PartialEq>(file: &T, used: &T) -> T {
            Some(used.clone())
                .filter(|it| it != file)
                .unwrap_or_default()
        }
        Self {
            test: changed(&file.test, &used.test),
            build: changed(&file.build, &used.build),
            mutants: changed(&file.mutants, &used.mutants),
            repeat: changed(&file.repeat, &used.repeat),
            skip_failing: changed(&file.skip_failing, &used.skip_failing),
            sanitize: changed(&file.sanitize, &used.sanitize),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn apply(&self, config: &mut Config) {
        config.test = self.test.clone().or(config.test.take());
        config.build = self.build.clone().or(config.build.take());
        config.repeat = self.repeat.or(config.repeat);
        config.skip_failing |= self.skip_failing;
        if !self.mutants.is_empty() {
            config.mutants = self.mutants.clone();
        }
        if !self.sanitize.is_empty() {
            config.sanitize = self.sanitize.clone();
        }
    }

    /// Each flag that has a value.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let test = self.test.iter().map(|it| ("--test", it.clone()));
        let build = self.build.iter().map(|it| ("--build", it.clone()));
        let mutants = (self.mutants.iter()).map(|it| ("--mutants", it.display().to_string()));
        let sanitize = (self.sanitize.iter()).map(|it| ("--sanitize", it.name().to_owned()));
        let repeat = self.repeat.map(|it| ("--repeat", it.to_string()));
        test.chain(build)
            .chain(mutants)
            .chain(sanitize)
            .chain(repeat)
            .collect()
    }
}
