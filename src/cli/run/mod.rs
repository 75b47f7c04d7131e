//! `mutgrade run`.

mod suites;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use super::cancel_on_signals;
use super::flags::{
    GateArgs, ScoringArgs, SelectionArgs, apply_gates, cross_check_failures, print_warnings,
};
use super::output::{self, FormatArg, Progress, summary};
use crate::catalog::{self, Catalog, Checkout, Request, Shard};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::feedback::{evidence, prompt};
use crate::files::own_folder::{REPORT, hide_from_git};
use crate::files::unsaved::Unsaved;
use crate::grade::lock;
use crate::report::gate::Gates;
use crate::report::part::{Part, Plan};
use crate::report::{Flags, Report};
use crate::run::{self, CacheMode, Options, Requirements, Stopped, Suites};
use crate::text::phrase::counted;
use crate::workspace::{Observer, Workspace};

const PARTIAL_REPORT: &str = ".mutgrade/partial-report.json";

/// Run the tests on each mutant, print the score and write a report
///
/// With no gate it exits 0 whatever the score. An empty selection exits 2, unless --since is the
/// cause. --since also selects the mutants that changed tests, settings and data may affect.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Score the test files that GLOB matches as a suite of their own; may be repeated
    #[arg(long = "suite", value_name = "NAME=GLOB", value_parser = suites::name_and_glob)]
    suites: Vec<(String, String)>,
    /// Judge only the Kth of N parts of the mutants, split by ID; `merge` joins the reports
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Reuse no verdict from an earlier run [env: MUTGRADE_NO_CACHE]
    #[arg(long)]
    no_cache: bool,
    /// Judge N mutants again with the plain engine, taking from each status in turn; exit 1 if one
    /// moves between detected, missed and unscored
    #[arg(long, value_name = "N")]
    cross_check: Option<usize>,
    /// Exit 1 without a score unless the catalog is the one that `lock --catalog` froze
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    gates: GateArgs,
    /// Also record why each mutant was missed, which `prompt` and `show` otherwise do on demand
    #[arg(long, help_heading = "Output")]
    evidence: bool,
    /// Where to write the JSON report
    #[arg(long, value_name = "FILE", default_value = REPORT, help_heading = "Output")]
    report: PathBuf,
    #[command(flatten)]
    format: FormatArg,
}

/// A run whose flags have been checked.
struct Run<'a> {
    args: &'a Args,
    root: &'a Path,
    catalog: Catalog,
    part: Option<Part>,
    gates: Gates,
    /// Set from the first verdict until the report is written.
    unsaved: Mutex<Option<Unsaved>>,
}

/// Shows a run's progress, and makes Ctrl-C wait until its verdicts are stored.
struct RunObserver<'a> {
    progress: Progress,
    unsaved: &'a Mutex<Option<Unsaved>>,
}

impl Observer for RunObserver<'_> {
    fn note(&self, line: &str) {
        self.progress.note(line);
    }

    fn progress(&self, judged: usize, total: usize) {
        let mut unsaved = self.unsaved.lock().expect("no worker panicked");
        unsaved.get_or_insert_with(Unsaved::new);
        self.progress.progress(judged, total);
    }
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let (mut config, mut selection) = args.selection.resolve(root)?;
    args.scoring.override_in(&mut config)?;
    args.check_shard()?;
    output::check_destination("--report", &args.report)?;
    args.gates.override_in(&mut config);
    if config.spec.is_none() && args.scoring.requirements.is_given() {
        let message = "`--junit` and `--pattern` are about a spec";
        return Err(Error::usage(message, "name it with `--spec`"));
    }
    let suites = Suites::find(root, &args.suites)?;
    config.exclude.extend(suites.files());
    let mut gates = Gates::new(root, &config, &selection, &Vec::from_iter(suites.names()))?;
    if let Some((path, stored)) = args.gates.stored(&args.report)? {
        let request = Request::new(root, &config, &selection);
        gates.hold_to(root, &config, &request, path, &stored)?;
    }
    let (early, progress) = (config.clone(), Progress::of("mutants"));
    let workspace = Workspace::new(root, &early, &progress, cancel_on_signals()?);
    if args.suites.is_empty() {
        run::follow_tests(&workspace, &mut selection)?;
    }
    let mut catalog = catalog::build(root, &config, &selection)?;
    print_warnings(&catalog, &selection);
    if args.locked
        && let Some(failure) = lock::mismatch(root, &config, &catalog)?
    {
        return Ok(output::fail_on([failure]));
    }
    Report::check_writable(&args.report)?;
    config.report_folder = args.report.parent().and_then(|it| it.canonicalize().ok());
    let workspace = &workspace.with_config(&config);
    hide_from_git(root);
    let part = args.part(root, &config, &mut catalog);
    let run = Run {
        args: &args,
        root,
        catalog,
        part,
        gates,
        unsaved: Mutex::default(),
    };
    if !args.suites.is_empty() {
        return run.score_suites(workspace, &suites);
    }
    let requirements = run.requirements(workspace)?;
    if let Some(unmet) = (requirements.as_ref()).filter(|it| !it.trace.faults().is_empty()) {
        return super::spec::conclude(&unmet.trace, None, args.format);
    }
    let report = run.judge(workspace, requirements)?;
    let failures = cross_check_failures(&report);
    run.conclude(workspace, report, failures)
}

impl Args {
    fn cache(&self) -> CacheMode {
        match self.cross_check {
            // A cross-check tests the engines, so no verdict may come from the cache.
            Some(_) => CacheMode::Off,
            None if self.no_cache => CacheMode::Replace,
            None => CacheMode::Reuse.or_as_asked(),
        }
    }

    fn check_shard(&self) -> Result<()> {
        match self.shard {
            Some(_) if self.gates.is_given() => Err(Error::usage(
                "--shard: a gate needs the score of all the shards",
                "give `--min-score`, `--gate` and `--against` to `mutgrade merge`",
            )),
            Some(_) if !self.suites.is_empty() => Err(Error::usage(
                "--shard: the suites of `--suite` cannot be merged",
                "shard and merge each suite under a `--test` of its own, and `compare` the reports",
            )),
            _ => Ok(()),
        }
    }

    /// Narrows `catalog` to the shard, if this is the run of one.
    fn part(&self, root: &Path, config: &Config, catalog: &mut Catalog) -> Option<Part> {
        let cut = catalog.cut(self.shard?);
        let (shard, own, all) = (cut.shard, cut.places.len(), counted(cut.selected, "mutant"));
        output::note(format_args!("shard: {shard}, with {own} of {all}"));
        let flags = [
            ("--cross-check", self.cross_check.map(|it| it.to_string())),
            ("--evidence", self.evidence.then(|| "on".into())),
            ("--locked", self.locked.then(|| "on".into())),
        ];
        Some(Part {
            cut,
            plan: Plan::new(Checkout::of(root), config, &flags),
            clues: None,
        })
    }
}

impl Run<'_> {
    fn requirements(&self, workspace: &Workspace) -> Result<Option<Requirements>> {
        (workspace.config.spec.iter())
            .for_each(|it| output::note(format_args!("spec: {}", it.display())));
        Requirements::check(workspace, &self.catalog)
    }

    fn judge(&self, workspace: &Workspace, requirements: Option<Requirements>) -> Result<Report> {
        let flags = Flags::between(&Config::load(self.root)?, workspace.config);
        let observer = RunObserver {
            progress: Progress::of("mutants").with_advice(),
            unsaved: &self.unsaved,
        };
        let options = Options {
            cache: self.args.cache(),
            cross_check: (self.args.cross_check)
                .map(|all| self.args.shard.map_or(all, |it| it.part_of(all))),
            keeps_baseline: self.args.evidence,
            ..Options::default()
        };
        let outcome = run::judge(&workspace.with_observer(&observer), &self.catalog, options);
        drop(observer);
        let mut report = outcome.map_err(|stopped| keep_partial(self.root, stopped))?;
        report.flags = flags;
        report.shard = self.part.clone().map(Box::new);
        // This fails if a source was edited during the run, which must not lose the verdicts.
        if let Some(Err(error)) = requirements.map(|it| it.add_to(self.root, &mut report)) {
            output::warning(error);
        }
        Ok(report)
    }

    /// Stores and prints the report, and applies the gates.
    fn conclude(
        &self,
        workspace: &Workspace,
        mut report: Report,
        failures: Vec<String>,
    ) -> Result<ExitCode> {
        let args = self.args;
        report.follow(&args.report);
        let written = report.write(&args.report);
        self.unsaved.lock().expect("no worker panicked").take();
        if written.is_ok() && !args.report.ends_with(PARTIAL_REPORT) {
            // A finished run supersedes the partial report of an earlier one, if there is any.
            let _ = std::fs::remove_file(self.root.join(PARTIAL_REPORT));
        }
        if args.evidence {
            let (missed, progress) = (prompt::missed(&report), Progress::of("mutants"));
            let workspace = workspace.with_observer(&progress);
            evidence::supply_and_keep(&workspace, &mut report, &args.report, &missed, None)?;
        }
        summary::print(&report, args.format, written.map(|()| &*args.report))?;
        if self.part.is_none() {
            return apply_gates(&self.gates, &report, failures);
        }
        // One shard's score means little, and a job that failed would keep the merge from running.
        failures.iter().for_each(output::warning);
        if !self.gates.is_empty() {
            output::note("gates: left to `mutgrade merge`");
        }
        Ok(ExitCode::SUCCESS)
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
