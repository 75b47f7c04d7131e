//! `mutgrade run`: judge the mutants, write the report and apply the gates.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::judging::{JudgingArgs, percent};
use super::output::{self, Format};
use super::progress::Progress;
use super::selection::SelectionArgs;
use super::spec::SpecArgs;
use super::{suites, summary};
use crate::catalog::{self, Catalog, Selection};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::feedback::prompt;
use crate::gate::Gates;
pub(super) use crate::own_folder::REPORT;
use crate::own_folder::hide_from_git;
use crate::report::{Flags, Report};
use crate::run::{self, Controls, Requirements, Stopped, Suites};
use crate::sandbox::{self, Cancel};
use crate::verdict::Status;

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
    /// The lowest score of one suite, or of each module that a path or glob matches; may be repeated
    #[arg(long = "gate", value_name = "NAME=PERCENT", value_parser = name_and_percent)]
    gates: Vec<(String, f64)>,
    /// Exit 1 if the score is lower than that of this stored report
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Score the test files that GLOB matches as a suite of their own; may be repeated
    #[arg(long = "suite", value_name = "NAME=GLOB", value_parser = suites::name_and_glob)]
    suites: Vec<(String, String)>,
    /// First check that each requirement of this spec has a test that passes; then score each
    #[arg(long, value_name = "SPEC")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    requirements: SpecArgs,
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
    /// Exit 1 without a score unless the catalog is the one that `lock --catalog` froze
    #[arg(long)]
    locked: bool,
    /// Where to write the JSON report
    #[arg(long, value_name = "FILE", default_value = REPORT)]
    report: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn name_and_percent(text: &str) -> Result<(String, f64), &'static str> {
    let (name, minimum) = text
        .rsplit_once('=')
        .filter(|it| !it.0.is_empty())
        .ok_or("write NAME=PERCENT")?;
    Ok((name.to_owned(), percent(minimum)?))
}

/// A run whose flags have been found sound.
struct Run<'a> {
    args: &'a Args,
    root: &'a Path,
    catalog: Catalog,
    gates: Gates,
    cancel: Cancel,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let (mut config, mut selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;

    config.min_score = args.min_score.or(config.min_score);
    config.holdout = args.holdout.or(config.holdout);
    config.spec = args.spec.clone().or(config.spec);
    args.requirements.override_in(&mut config);
    if config.spec.is_none() && args.requirements.is_given() {
        return Err(Error::usage(
            "`--junit` and `--pattern` are about a spec",
            "name it with `--spec`",
        ));
    }
    config.gates.extend(args.gates.clone());
    let suites = Suites::find(root, &args.suites)?;
    config.exclude.extend(suites.files());
    let gates = args.gates(root, &config, &selection, &suites)?;
    let cancel = Cancel::on_signals().map_err(sandbox::failure)?;
    if args.suites.is_empty() {
        let controls = Controls {
            observer: &Progress::new(),
            cancel: cancel.clone(),
            cross_check: None,
        };
        run::follow_tests(root, &config, &mut selection, &controls)?;
    }
    let catalog = catalog::build(root, &config, &selection)?;
    catalog.warnings.iter().for_each(output::warning);
    if args.locked && !super::lock::admits(root, &config, &catalog)? {
        return Ok(ExitCode::FAILURE);
    }
    Report::check_writable(&args.report)?;
    hide_from_git(root);
    let run = Run {
        args: &args,
        root,
        catalog,
        gates,
        cancel,
    };
    if !args.suites.is_empty() {
        return run.score_suites(&config, &suites);
    }
    let requirements = run.requirements(&config)?;
    if let Some(unmet) = requirements
        .as_ref()
        .filter(|it| !it.trace.faults().is_empty())
    {
        return super::spec::conclude(&unmet.trace, None, args.format);
    }
    let report = run.judge(&config, requirements)?;
    let failures = differences(&report);
    run.conclude(&config, report, failures)
}

impl Args {
    fn gates(
        &self,
        root: &Path,
        config: &Config,
        selection: &Selection,
        suites: &Suites,
    ) -> Result<Gates> {
        let mut gates = Gates::new(root, config, selection, &Vec::from_iter(suites.names()))?;
        if let Some(path) = &self.against {
            let stored = super::compare::read_whole(path)?;
            if path.canonicalize().ok() == self.report.canonicalize().ok() {
                return Err(Error::usage(
                    format!(
                        "--against {}: this run would replace that report, even if it fails",
                        path.display()
                    ),
                    "keep a copy of it elsewhere, and give that",
                ));
            }
            gates.hold_to(root, config, path, &stored)?;
        }
        Ok(gates)
    }
}

impl Run<'_> {
    fn requirements(&self, config: &Config) -> Result<Option<Requirements>> {
        (config.spec.iter()).for_each(|it| output::note(format_args!("spec: {}", it.display())));
        Requirements::check(self.root, config, &self.catalog, &self.cancel)
    }

    /// Judges one candidate, which must meet the spec to get a score.
    fn judge_suite(&self, config: &Config) -> Result<Report> {
        let requirements = self.requirements(config)?;
        let faults = Vec::from_iter(
            requirements
                .iter()
                .flat_map(|it| it.trace.faults())
                .map(|it| super::diff::harmless(&it)),
        );
        match faults.is_empty() {
            true => self.judge(config, requirements),
            false => Err(Error::cannot_judge(faults.join("\n"), "")),
        }
    }

    fn judge(&self, config: &Config, requirements: Option<Requirements>) -> Result<Report> {
        let flags = Flags::between(&Config::load(self.root)?, config);
        let progress = Progress::new();
        let controls = Controls {
            observer: &progress,
            cancel: self.cancel.clone(),
            cross_check: self.args.cross_check,
        };
        let outcome = run::run_with(self.root, config, &self.catalog, controls);
        drop(progress);
        let mut report = outcome.map_err(|stopped| keep_partial(self.root, stopped))?;
        report.flags = flags;
        // A source that was edited meanwhile must not cost the verdicts.
        if let Some(Err(error)) = requirements.map(|it| it.add_to(self.root, &mut report)) {
            output::warning(error);
        }
        Ok(report)
    }

    fn score_suites(&self, config: &Config, suites: &Suites) -> Result<ExitCode> {
        let configs = suites.configs(self.root, config, &self.catalog)?;
        let (mut outcomes, mut failures) = (Vec::new(), Vec::new());
        for (index, (name, own)) in suites.names().zip(configs).enumerate() {
            output::note(format_args!("suite: {name}"));
            let outcome = self
                .judge_suite(&own)
                .and_then(|it| suites.check_alone(index, &it).map(|()| it));
            let path = suites::report_path(name);
            match &outcome {
                Ok(report) => {
                    report.write(&path).unwrap_or_else(output::warning);
                    let own = self
                        .gates
                        .failure_of_suite(name, report)
                        .into_iter()
                        .chain(differences(report));
                    failures.extend(own.map(|it| format!("suite {name}: {it}")));
                }
                Err(error) if error.kind() == ErrorKind::CannotJudge => {
                    output::error(format_args!("suite {name}: {error}"));
                    // An earlier run's report must not pass for this one's. Mostly there is none.
                    let _ = std::fs::remove_file(path);
                }
                Err(error) => return Err(error.clone()),
            }
            hide_from_git(self.root);
            outcomes.push(outcome);
        }
        let red = suites.names().zip(&outcomes).filter(|it| it.1.is_err());
        let red = Vec::from_iter(red.map(|it| it.0));
        let unscored = Error::cannot_judge(
            format!("these suites have no score: {}", red.join(", ")),
            "",
        );
        if red.len() == outcomes.len() {
            return Err(unscored);
        }
        let report = suites.together(self.root, config, &self.catalog, &outcomes)?;
        let mut config = config.clone();
        config.test = report.test.clone();
        let code = self.conclude(&config, report, failures)?;
        if red.is_empty() {
            Ok(code)
        } else {
            Err(unscored)
        }
    }

    /// Stores and prints the report, and applies the gates.
    fn conclude(
        &self,
        config: &Config,
        mut report: Report,
        mut failures: Vec<String>,
    ) -> Result<ExitCode> {
        let args = self.args;
        report.follow(&args.report);
        // A full disk must not cost the user the printed result too.
        let written = report.write(&args.report);
        if args.evidence {
            let missed = prompt::missed(&report);
            super::prompt::explain(config, &mut report, &args.report, &missed, None)?;
        }
        match args.format {
            Format::Json => output::json(&report)?,
            Format::Text => output::styled(|out| summary::write(out, &self.catalog, &report))?,
        }
        written?;
        output::note(format_args!("report: {}", args.report.display()));
        let summary = report.summary();
        if summary.count(Status::Error) > 0 && summary.counted() == 0 && self.gates.is_empty() {
            let fix = "see `reason` and `output` in the report";
            return Err(Error::cannot_judge(
                "the runner failed on every mutant",
                fix,
            ));
        }
        failures.extend(self.gates.failures(&report));
        failures.iter().for_each(output::error);
        Ok(ExitCode::from(u8::from(!failures.is_empty())))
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

/// What the cross-check found, a line each.
fn differences(report: &Report) -> Vec<String> {
    let all = report.cross_check.iter().flat_map(|it| &it.differences);
    Vec::from_iter(all.map(|it| {
        let (id, engine, status, plain) = (&it.id, &it.engine, it.status, it.plain_status);
        format!("mutant {id} is {status} under {engine}, and {plain} under plain")
    }))
}
