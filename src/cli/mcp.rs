//! `mutgrade mcp`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::cancel_on_signals;
use super::flags::ScoringArgs;
use crate::config::Config;
use crate::error::Result;
use crate::feedback::mcp;

/// Serve list, run, next_survivors and verify to a coding agent, over MCP on stdio
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    scoring: ScoringArgs,
}

pub(super) fn execute(root: &'static Path, args: Args) -> Result<ExitCode> {
    let settings = move || {
        let mut config = Config::load(root)?;
        args.scoring.override_in(&mut config)?;
        Ok(config)
    };
    mcp::serve(root, Arc::new(settings), &cancel_on_signals()?)?;
    Ok(ExitCode::SUCCESS)
}
