//! `mutgrade mcp`: serve the project to a coding agent.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::agent_flags::AgentArgs;
use crate::config::Config;
use crate::error::Result;
use crate::feedback::mcp;
use crate::sandbox::{self, Cancel};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    shared: AgentArgs,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let settings = move || {
        let mut config = Config::load(root)?;
        args.shared.override_in(&mut config)?;
        Ok(config)
    };
    mcp::serve(
        root,
        Arc::new(settings),
        &Cancel::on_signals().map_err(sandbox::failure)?,
    )?;
    Ok(ExitCode::SUCCESS)
}
