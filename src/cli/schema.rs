//! `mutgrade schema`.

use std::process::ExitCode;

use super::output;
use crate::error::Result;
use crate::report::Report;

/// Print the JSON Schema of the report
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
