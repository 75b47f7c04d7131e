//! `mutgrade spec`: each requirement has a test that ran and passed.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use super::diff::harmless;
use super::output::{self, Format};
use super::summary::{BOLD, one_line};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::report::requirement::{Standing, Trace};
use crate::spec::{Spec, junit, skip_expected_failures};
use crate::suite::TestStatus;
use crate::text::phrase::{quoted, some_of};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The spec, in Markdown or plain text
    #[arg(value_name = "SPEC")]
    spec: PathBuf,
    #[command(flatten)]
    tests: SpecArgs,
    /// A report of `mutgrade run`, to give each requirement's score and survivors
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = super::run::REPORT)]
    report: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The flags that `spec` and `run --spec` share.
#[derive(clap::Args)]
pub(super) struct SpecArgs {
    /// JUnit XML that the tests write, or a folder of it; may be repeated
    #[arg(long, value_name = "FILE")]
    junit: Vec<PathBuf>,
    /// A regular expression for requirement IDs, such as 'FR-\d+' [default: as AC-1]
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,
}

impl SpecArgs {
    pub(super) fn is_given(&self) -> bool {
        self.pattern.is_some() || !self.junit.is_empty()
    }

    pub(super) fn override_in(&self, config: &mut Config) {
        config.spec_pattern = self.pattern.clone().or(config.spec_pattern.take());
        if !self.junit.is_empty() {
            config.junit = self.junit.clone();
        }
    }
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let mut config = Config::load(root)?;
    args.tests.override_in(&mut config);
    let spec = Spec::read(root, &args.spec, config.spec_pattern.as_deref())?;
    if config.junit.is_empty() {
        return Err(Error::usage(
            "`spec` needs the results of a test run",
            "give them with `--junit FILE`, or have `mutgrade run --spec SPEC` run the tests",
        ));
    }
    let files = config.junit.iter().map(|it| junit::files(root, it));
    let mut cases = junit::read(root, &files.collect::<Result<Vec<_>>>()?.concat())?;
    skip_expected_failures(root, &mut cases);
    let mut trace = spec.trace(&cases);
    let report = args.report.as_deref().map(Report::read).transpose()?;
    if let Some(report) = &report {
        if !report.complete {
            output::warning("this report is of a run that stopped early");
        }
        spec.link(root, &cases, report, &mut trace)?;
    }
    conclude(&trace, report.as_ref(), args.format)
}

/// Prints the requirements, and then each fault as an error.
pub(super) fn conclude(trace: &Trace, report: Option<&Report>, format: Format) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Printed<'a> {
        schema: &'a str,
        passed: bool,
        #[serde(flatten)]
        trace: &'a Trace,
    }
    let faults = trace.faults();
    match format {
        Format::Text => output::styled(|out| write(out, trace, report))?,
        Format::Json => output::json(&Printed {
            schema: "mutgrade-spec/1",
            passed: faults.is_empty(),
            trace,
        })?,
    }
    if !trace.other_failures.is_empty() {
        let tests = harmless(&some_of(trace.other_failures.iter().map(quoted)));
        output::warning(format_args!("tests that name no requirement fail: {tests}"));
    }
    faults.iter().for_each(|it| output::error(harmless(it)));
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}

pub(super) fn write(out: &mut dyn Write, trace: &Trace, report: Option<&Report>) -> io::Result<()> {
    let mutants = report.into_iter().flat_map(Report::mutants);
    let mutants: HashMap<_, _> = mutants.map(|it| (&it.mutant.id, it)).collect();
    let ids = trace.requirements.iter().map(|it| it.id.chars().count());
    let width = ids.max().unwrap_or(0);
    for it in &trace.requirements {
        let (id, status) = (harmless(&it.id), it.status.to_string());
        let wording = harmless(it.text.lines().next().unwrap_or_default());
        writeln!(out, "{BOLD}{id:width$}{BOLD:#}  {status:7}  {wording}")?;
        let skipped = it
            .tests
            .iter()
            .filter(|it| it.outcome == TestStatus::Skipped)
            .count();
        if it.status == Standing::Passed && skipped > 0 {
            writeln!(out, "  skipped: {skipped} of its {} tests", it.tests.len())?;
        }
        let Some(share) = &it.mutants else {
            continue;
        };
        let summary = &share.summary;
        let (detected, counted) = (summary.detected(), summary.counted());
        writeln!(
            out,
            "  score: {} ({detected} of {counted} detected)",
            summary.percent()
        )?;
        for judged in share.survivors.iter().filter_map(|id| mutants.get(id)) {
            writeln!(
                out,
                "  {}  {}",
                judged.verdict.status,
                one_line(&judged.mutant)
            )?;
        }
    }
    let all = &trace.requirements;
    let passed = all
        .iter()
        .filter(|it| it.status == Standing::Passed)
        .count();
    writeln!(out, "\nrequirements: {passed} of {} passed", all.len())?;
    if report.is_some_and(|it| it.reach.is_none() && it.summary().counted() > 0) {
        writeln!(
            out,
            "no score for each, because the run did not record what each test reaches"
        )?;
    }
    Ok(())
}
