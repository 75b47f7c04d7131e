//! Flags that several commands share, and the parsers of their values.

mod gates;
mod judging;
mod selection;

use std::path::Path;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use crate::error::{Error, Result};
use crate::files::user_file::stray_space;
use crate::report::Report;
use crate::secrets::with_variables_named;
pub(super) use gates::{GateArgs, apply_gates, cross_check_failures};
pub(super) use judging::{JudgingArgs, RequirementArgs, ScoringArgs};
pub(super) use selection::{SelectionArgs, print_warnings};

#[derive(clap::Args)]
pub(super) struct WantedArgs {
    /// Keep only the mutants in these files, folders or globs
    #[arg(value_name = "PATH")]
    pub paths: Vec<String>,
    /// Keep only the mutants with these IDs or ID prefixes, comma-separated
    #[arg(long = "id", value_name = "ID", value_delimiter = ',')]
    pub ids: Vec<String>,
}

/// A flag that was given replaces its key in `mutgrade.toml`.
pub fn prefer<T: Clone + Default + PartialEq>(flag: &T, key: &mut T) {
    if *flag != T::default() {
        key.clone_from(flag);
    }
}

pub fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

pub fn shell_line(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("a command cannot be empty".into()),
        _ => stray_space(text).map_or_else(|| Ok(with_variables_named(text)), Err),
    }
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number
        .filter(|it| (0.0..=100.0).contains(it))
        .ok_or("give a number from 0 to 100")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().parse().ok();
    let number = number.filter(|it| (0.0..=1e6).contains(it));
    (number.map(Duration::from_secs_f64)).ok_or("give seconds, from 0 to 1000000")
}

/// Reads a report to compare with. One that lacks verdicts would hide the kills that were lost.
pub fn complete_report(path: &Path) -> Result<Report> {
    let report = Some(Report::read(path)?).filter(|it| it.complete);
    let message = format!("{} is of a run that stopped early", path.display());
    report.ok_or_else(|| Error::usage(message, "give the report of a whole run"))
}
