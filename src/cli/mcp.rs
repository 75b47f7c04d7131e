//! `mutgrade mcp`: serve the project to a coding agent.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::judging::{JudgingArgs, percent};
use crate::config::Config;
use crate::error::Result;
use crate::feedback::mcp;
use crate::sandbox::{self, Cancel};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    judging: JudgingArgs,
    /// Keep this share of the mutated lines out of every reply, and score it apart
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    holdout: Option<f64>,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let settings = move || {
        let mut config = Config::load(root)?;
        args.judging.override_in(&mut config)?;
        config.holdout = args.holdout.or(config.holdout);
        Ok(config)
    };
    mcp::serve(
        root,
        Arc::new(settings),
        &Cancel::on_signals().map_err(sandbox::failure)?,
    )?;
    Ok(ExitCode::SUCCESS)
}
