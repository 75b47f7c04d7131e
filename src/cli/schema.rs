//! `mutgrade schema`: the report's JSON Schema.

use std::process::ExitCode;

use super::output;
use crate::error::Result;
use crate::report::Report;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The schema is always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

pub(super) fn execute() -> Result<ExitCode> {
    output::json(&schemars::schema_for!(Report))?;
    Ok(ExitCode::SUCCESS)
}
