//! `mutgrade spec`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use super::flags::RequirementArgs;
use super::output::{self, FormatArg, harmless, summary};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::own_folder::REPORT;
use crate::report::Report;
use crate::report::requirement::Trace;
use crate::spec::{Spec, junit, skip_expected_failures};
use crate::text::phrase::{quoted, some_of};

/// Check that each requirement in a spec has a test that ran and passed
#[derive(clap::Args)]
pub(super) struct Args {
    /// The spec, in Markdown or plain text
    #[arg(value_name = "SPEC")]
    spec: PathBuf,
    #[command(flatten)]
    tests: RequirementArgs,
    /// Add each requirement's score and missed mutants from this report, by default the last
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = REPORT)]
    report: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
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
        output::warn_if_incomplete(report);
        spec.link(root, &cases, report, &mut trace)?;
    }
    conclude(&trace, report.as_ref(), args.format)
}

/// Prints the requirements, and then an error for each one that is not met.
pub(super) fn conclude(
    trace: &Trace,
    report: Option<&Report>,
    format: FormatArg,
) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Printed<'a> {
        schema: &'a str,
        passed: bool,
        #[serde(flatten)]
        trace: &'a Trace,
    }
    let faults = trace.faults();
    let printed = Printed {
        schema: "mutgrade-spec/1",
        passed: faults.is_empty(),
        trace,
    };
    format.print(&printed, |out| summary::requirements(out, trace, report))?;
    if !trace.other_failures.is_empty() {
        let tests = harmless(&some_of(trace.other_failures.iter().map(quoted)));
        output::warning(format_args!("tests that name no requirement fail: {tests}"));
    }
    Ok(output::fail_on(faults.iter().map(|it| harmless(it))))
}
