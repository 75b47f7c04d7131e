//! The flags that `harden`, `hook` and `mcp` share with `run`.

use std::path::PathBuf;

use super::judging::{JudgingArgs, percent};
use super::spec::SpecArgs;
use crate::config::Config;
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct AgentArgs {
    #[command(flatten)]
    judging: JudgingArgs,
    /// Keep this share of the mutated lines from the agent, and score it apart
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    holdout: Option<f64>,
    /// Hold the tests to this spec, and quote its requirements in prompts
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    requirements: SpecArgs,
}

impl AgentArgs {
    /// Lets each flag win over `config`.
    pub(super) fn override_in(&self, config: &mut Config) -> Result<()> {
        config.holdout = self.holdout.or(config.holdout);
        config.spec = self.spec.clone().or(config.spec.take());
        self.requirements.override_in(config);
        self.judging.override_in(config)
    }
}
