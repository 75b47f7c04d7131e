//! `mutgrade merge`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{GateArgs, apply_gates, cross_check_failures};
use super::output::{self, FormatArg, harmless, summary};
use crate::catalog::Checkout;
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::files::own_folder::{REPORT, hide_from_git};
use crate::report::gate::Gates;
use crate::report::part::Plan;
use crate::report::{Merged, Merger, Report};
use crate::spec;

/// Join the reports of shards into one, and apply the gates
///
/// It exits 2 if a shard is missing, repeated, damaged or incomplete. It also does if the shards
/// differ in N, the mutgrade version, the catalog, the test command, the git commit, a tracked
/// file, an untracked source, test, test data or runner settings file, or a flag other than --jobs,
/// --no-cache, --report and --format. Installed dependencies, environment variables and git-ignored
/// files are not compared.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The report of every shard, in any order
    #[arg(value_name = "REPORT", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    gates: GateArgs,
    /// Where to write the JSON report
    #[arg(long, value_name = "FILE", default_value = REPORT, help_heading = "Output")]
    report: PathBuf,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    output::check_destination("--report", &args.report)?;
    let mut merger = Merger::default();
    for path in &args.shards {
        merger.add(harmless(&path.to_string_lossy()), Report::read(path)?)?;
    }
    let Merged {
        mut report,
        clues,
        plan,
    } = merger.finish()?;
    if let Some(mut trace) = report.spec.take() {
        spec::share_out(&clues, &report, &mut trace);
        report.spec = Some(trace);
    }
    let gates = args.gates(root, &report, &plan)?;
    report.follow(&args.report);
    let written = report.write(&args.report);
    hide_from_git(root);
    summary::print(&report, args.format, written.map(|()| &*args.report))?;
    apply_gates(&gates, &report, cross_check_failures(&report))
}

impl Args {
    fn gates(&self, root: &Path, report: &Report, plan: &Plan) -> Result<Gates> {
        let mut config = Config::load(root)?;
        // A job that has only the reports must not lose the project's gates.
        if !root.join(config::FILE_NAME).exists() {
            (config.min_score, config.gates) = (plan.min_score, plan.gates.clone());
        }
        self.gates.override_in(&mut config);
        let mut gates = Gates::of_shards(root, &config, report, plan)?;
        let Some((path, stored)) = self.gates.stored(&self.report)? else {
            return Ok(gates);
        };
        if report.is_of_all() {
            gates.hold_whole_to(report, path, &stored)?;
            return Ok(gates);
        }
        if Checkout::of(root).commit != plan.checkout.commit || !report.stale_files(root).is_empty()
        {
            return Err(Error::usage(
                "--against: the shards cover part of the project, and the rest is not in this folder",
                "run `merge` in a checkout of the shards' revision; it needs no dependencies",
            ));
        }
        report.flags.apply(&mut config);
        (config.operators, config.no_filter) = (plan.operators.clone(), plan.no_filter.clone());
        gates.hold_to(root, &config, &report.request, path, &stored)?;
        Ok(gates)
    }
}
