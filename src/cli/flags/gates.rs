//! The flags that set gates, and the exit code that they lead to.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{complete_report, percent, prefer};
use crate::catalog::{Extent, from_root};
use crate::cli::output::{self, harmless};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::report::gate::{self, Gates};
use crate::verdict::Status;

#[derive(clap::Args)]
#[command(next_help_heading = "Gates")]
pub struct GateArgs {
    /// Exit 1 if the score is lower or there is none, or if a mutant has no verdict
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// The lowest score of one suite, or of each file that a path or glob matches; may be repeated
    #[arg(long = "gate", value_name = "NAME=PERCENT", value_parser = name_and_percent)]
    gates: Vec<(String, f64)>,
    /// Exit 1 if the score is lower than that of this stored report
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
}

fn name_and_percent(text: &str) -> Result<(String, f64), &'static str> {
    let (name, minimum) = text
        .rsplit_once('=')
        .filter(|it| !it.0.is_empty())
        .ok_or("write NAME=PERCENT")?;
    Ok((name.to_owned(), percent(minimum)?))
}

impl GateArgs {
    pub fn is_given(&self) -> bool {
        self.min_score.is_some() || !self.gates.is_empty() || self.against.is_some()
    }

    pub fn override_in(&self, config: &mut Config) {
        prefer(&self.min_score, &mut config.min_score);
        // Paths are normalised, so that `--gate src/=90` replaces the key `src`.
        let path = |name: &str| from_root(Path::new("."), name).ok();
        let given = Vec::from_iter(self.gates.iter().map(|it| path(&it.0)));
        config.gates.retain(|name, _| !given.contains(&path(name)));
        config.gates.extend(self.gates.clone());
        (gate::fractions(config).iter()).for_each(|it| output::warning(harmless(it)));
    }

    /// Reads the report of `--against`, which must not be the one that this command will write.
    pub fn stored(&self, to_write: &Path) -> Result<Option<(&Path, Report)>> {
        let Some(path) = &self.against else {
            return Ok(None);
        };
        let stored = complete_report(path)?;
        let (cause, fix) = if path.canonicalize().ok() == to_write.canonicalize().ok() {
            (
                "this run would replace that report, even if it fails",
                "keep a copy of it elsewhere, and give that",
            )
        } else if stored.shard.is_some() {
            (
                "that is the report of one shard",
                "give the report that `mutgrade merge` makes of them all",
            )
        } else if stored.extent == Extent::Changed {
            (
                "that report is of a `--since` run, so its score is only that of one change",
                "give the report of a run without `--since`",
            )
        } else {
            return Ok(Some((path, stored)));
        };
        let message = format!("--against {}: {cause}", path.display());
        Err(Error::usage(message, fix))
    }
}

/// Prints `failures` and those of the gates, and fails if there are any.
pub fn apply_gates(gates: &Gates, report: &Report, mut failures: Vec<String>) -> Result<ExitCode> {
    let summary = report.summary();
    if summary.count(Status::Error) > 0 && summary.counted() == 0 && gates.is_empty() {
        let message = "the runner failed on every mutant";
        let fix = "see `reason` and `output` in the report";
        return Err(Error::cannot_judge(message, fix));
    }
    failures.extend(gates.failures(report));
    Ok(output::fail_on(failures))
}

/// One line for each verdict that the cross-check contradicted.
pub fn cross_check_failures(report: &Report) -> Vec<String> {
    let all = report.cross_check.iter().flat_map(|it| &it.differences);
    Vec::from_iter(all.map(|it| {
        let (id, engine, status, plain) = (&it.id, &it.engine, it.status, it.plain_status);
        format!("mutant {id} is {status} under {engine}, and {plain} under plain")
    }))
}
