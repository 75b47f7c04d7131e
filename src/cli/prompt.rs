//! `mutgrade prompt`: the missed mutants of a report.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output;
use crate::error::Result;
use crate::feedback;
use crate::report::Report;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The report to read
    #[arg(long, value_name = "FILE", default_value = super::run::REPORT)]
    report: PathBuf,
    /// How to print the prompt
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Markdown,
    Json,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let report = Report::read(&args.report)?;
    if !report.complete {
        output::warning("this report is of a run that stopped early");
    }
    let prompt = feedback::prompt(root, &report)?;
    match args.format {
        Format::Markdown => output::exact(|out| write!(out, "{prompt}"))?,
        Format::Json => output::json(&prompt)?,
    }
    Ok(ExitCode::SUCCESS)
}
