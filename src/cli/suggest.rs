//! `mutgrade suggest`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::flags::{WantedArgs, seconds};
use super::in_workspace;
use super::output::{self, FormatArg};
use crate::config::Config;
use crate::error::Result;
use crate::feedback::{prompt, suggest};
use crate::files::own_folder::REPORT;
use crate::report::Report;

/// Print a patch of new tests that kill missed mutants of the last report
///
/// It searches for inputs on which the mutants differ, in Python, JavaScript and TypeScript. Each
/// test has passed five times on the original, and failed with its mutant on disk. The tests pin
/// what the code does today, right or wrong. Held-out mutants are not used. It runs the commands
/// recorded in the report. It exits 0 even if it finds no test, and then prints no patch.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    wanted: WantedArgs,
    /// Add the tests to the project too, unless their files changed meanwhile
    #[arg(long)]
    write: bool,
    /// The time limit for the search, without the checks that follow it [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// The report to read
    #[arg(long, value_name = "FILE", default_value = REPORT)]
    report: PathBuf,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let report = Report::read(&args.report)?;
    output::warn_if_incomplete(&report);
    let wanted = prompt::select(root, &report, &args.wanted.paths, &args.wanted.ids)?;
    let time = args.time.unwrap_or(suggest::DEFAULT_TIME);
    let suggestion = in_workspace(root, &Config::load(root)?, |workspace| {
        suggest::for_report(workspace, &report, &wanted, time)
    })?;
    match args.format.is_json() {
        true => output::json(&suggestion)?,
        false => output::exact(|out| out.write_all(&suggestion.patch.text()))?,
    }
    suggestion.summary().lines().for_each(output::note);
    if args.write && !suggestion.patch.is_empty() {
        suggestion.patch.apply(root)?;
        output::note(format_args!(
            "written: {}",
            suggestion.patch.files().join(", ")
        ));
    }
    Ok(ExitCode::SUCCESS)
}
