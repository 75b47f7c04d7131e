//! `mutgrade run`: judge the mutants, write the report and apply the gates.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::judging::{JudgingArgs, percent};
use super::output::{self, Format};
use super::progress::Progress;
use super::selection::SelectionArgs;
use super::summary;
use crate::catalog;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::feedback::prompt;
use crate::report::{Flags, Report};
use crate::run::{self, Controls, Stopped};
use crate::sandbox::{self, Cancel};
use crate::verdict::Status;

/// The only part of the user's tree that mutgrade writes.
const FOLDER: &str = ".mutgrade";
pub(super) const REPORT: &str = ".mutgrade/report.json";
const PARTIAL_REPORT: &str = ".mutgrade/partial-report.json";

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    /// Exit 1 if the score is lower, or if a mutant has no verdict
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// Keep this share of the mutated lines out of prompts and listings, and score it apart
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    holdout: Option<f64>,
    /// Also record why each missed mutant lived, which `prompt` and `show` otherwise do on demand
    #[arg(long)]
    evidence: bool,
    /// Judge N mutants again with the plain engine, and exit 1 if one would count differently
    #[arg(long, value_name = "N")]
    cross_check: Option<usize>,
    /// Reuse no verdict of an earlier run, which is also the default
    #[arg(long)]
    no_cache: bool,
    /// Where to write the JSON report
    #[arg(long, value_name = "FILE", default_value = REPORT)]
    report: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let (mut config, selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;
    config.min_score = args.min_score.or(config.min_score);
    config.holdout = args.holdout.or(config.holdout);
    let flags = Flags::between(&Config::load(root)?, &config);
    let catalog = catalog::build(root, &config, &selection)?;
    catalog.warnings.iter().for_each(output::warning);
    Report::check_writable(&args.report)?;
    hide_from_git(root);

    let progress = Progress::new();
    let controls = Controls {
        observer: &progress,
        cancel: Cancel::on_signals().map_err(sandbox::failure)?,
        cross_check: args.cross_check,
    };
    let outcome = run::run_with(root, &config, &catalog, controls);
    drop(progress);
    let mut report = outcome.map_err(|stopped| keep_partial(root, stopped))?;
    report.flags = flags;
    report.follow(&args.report);

    // A full disk must not cost the user the printed result too.
    let written = report.write(&args.report);
    if args.evidence {
        let missed = prompt::missed(&report);
        super::prompt::explain(&config, &mut report, &args.report, &missed, None)?;
    }
    match args.format {
        Format::Json => output::json(&report)?,
        Format::Text => output::styled(|out| summary::write(out, &catalog, &report))?,
    }
    written?;
    output::note(format_args!("report: {}", args.report.display()));
    let nothing_changed = selection.since.is_some()
        && report.summary().counted() == 0
        && report.summary().count(Status::Invalid) == 0;
    exit_code(&report, &config, nothing_changed)
}

pub(super) fn hide_from_git(root: &Path) {
    let ignore = root.join(FOLDER).join(".gitignore");
    if root.join(FOLDER).is_dir() && ignore.symlink_metadata().is_err() {
        // Without it the folder only shows in `git status`.
        let _ = std::fs::write(ignore, "*\n");
    }
}

fn keep_partial(root: &Path, stopped: Stopped) -> Error {
    if let Some(partial) = stopped.partial {
        match partial.write(&root.join(PARTIAL_REPORT)) {
            Ok(()) => output::note(format_args!("the verdicts so far are in {PARTIAL_REPORT}")),
            Err(error) => output::warning(error),
        }
        hide_from_git(root);
    }
    stopped.error
}

fn exit_code(report: &Report, config: &Config, nothing_changed: bool) -> Result<ExitCode> {
    let summary = report.summary();
    let errors = summary.count(Status::Error);
    if errors > 0 && summary.counted() == 0 && config.min_score.is_none() {
        let fix = "see `reason` and `output` in the report";
        return Err(Error::cannot_judge(
            "the runner failed on every mutant",
            fix,
        ));
    }
    let excused = nothing_changed && summary.count_if(Status::fails_gate) == 0;
    let gate = config.min_score.filter(|_| !excused);
    let mut failures = Vec::from_iter(gate.and_then(|minimum| summary.shortfall(minimum)));
    for it in report
        .cross_check
        .iter()
        .flat_map(|check| &check.differences)
    {
        let (id, engine, status, plain) = (&it.id, &it.engine, it.status, it.plain_status);
        failures.push(format!(
            "mutant {id} is {status} under {engine}, and {plain} under plain"
        ));
    }
    failures.iter().for_each(output::error);
    Ok(ExitCode::from(u8::from(!failures.is_empty())))
}
