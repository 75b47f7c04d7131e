//! The flags that say how mutants are judged and scored.

use std::path::PathBuf;

use super::{percent, prefer, shell_line, up_to};
use crate::config::{Config, EngineChoice, MAX_REPEATS, Sanitizer};
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Judging")]
pub struct JudgingArgs {
    /// The shell command that runs the tests [default: detected]
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    test: Option<String>,
    /// A shell command to run before the tests; a mutant that does not compile is invalid
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    build: Option<String>,
    /// A shell command to run once in each sandbox, before the build [default: detected]
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    configure: Option<String>,
    /// Which engines may judge mutants [default: auto]
    #[arg(long, value_enum)]
    engine: Option<EngineChoice>,
    /// Run the unmutated tests N times first, and count no kill by a test that proves flaky
    /// [default: 1, and 5 in `audit` and `harden`]
    #[arg(long, value_name = "N", value_parser = up_to(MAX_REPEATS))]
    repeat: Option<usize>,
    /// Set apart the tests that fail with nothing mutated, and judge by the others
    #[arg(long)]
    skip_failing: bool,
    /// Build and test C and C++ under these sanitizers; a sanitizer's report kills the mutant
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    sanitize: Vec<Sanitizer>,
}

impl JudgingArgs {
    pub fn override_in(&self, config: &mut Config) -> Result<()> {
        prefer(&self.test, &mut config.test);
        prefer(&self.build, &mut config.build);
        prefer(&self.configure, &mut config.configure);
        prefer(&self.repeat, &mut config.repeat);
        prefer(&self.sanitize, &mut config.sanitize);
        config.skip_failing |= self.skip_failing;
        config.engine = self.engine.unwrap_or(config.engine);
        if !Sanitizer::can_share_a_build(&config.sanitize) {
            let message = format!("--sanitize: {}", Sanitizer::CLASH);
            return Err(Error::usage(message, ""));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Requirements")]
pub struct RequirementArgs {
    /// JUnit XML that the tests write, or a folder of it; may be repeated
    #[arg(long, value_name = "FILE")]
    junit: Vec<PathBuf>,
    /// A regular expression for requirement IDs, such as 'FR-\d+' [default: IDs like AC-1]
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,
}

impl RequirementArgs {
    pub fn is_given(&self) -> bool {
        self.pattern.is_some() || !self.junit.is_empty()
    }

    pub fn override_in(&self, config: &mut Config) {
        prefer(&self.pattern, &mut config.spec_pattern);
        prefer(&self.junit, &mut config.junit);
    }
}

/// The flags that `run` shares with the commands for agents.
#[derive(clap::Args)]
pub struct ScoringArgs {
    #[command(flatten)]
    judging: JudgingArgs,
    /// Keep this share of the mutated lines out of prompts and listings, and score it separately
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    holdout: Option<f64>,
    /// First check that each requirement in this spec has a passing test; then score each one
    #[arg(long, value_name = "SPEC", help_heading = "Requirements")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    pub requirements: RequirementArgs,
}

impl ScoringArgs {
    pub fn override_in(&self, config: &mut Config) -> Result<()> {
        prefer(&self.holdout, &mut config.holdout);
        prefer(&self.spec, &mut config.spec);
        self.requirements.override_in(config);
        self.judging.override_in(config)
    }
}
