//! `mutgrade run`: judge the mutants, write the report and apply the gates.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use super::gates::{self, GateArgs, differences};
use super::judging::{JudgingArgs, percent};
use super::output::{self, Format};
use super::progress::Progress;
use super::selection::{SelectionArgs, comment_on};
use super::spec::SpecArgs;
use super::{suites, summary};
use crate::catalog::{self, Catalog, Checkout, Request, Selection, Shard};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::feedback::{evidence, prompt};
pub(super) use crate::files::own_folder::REPORT;
use crate::files::own_folder::hide_from_git;
use crate::files::unsaved::Unsaved;
use crate::report::gate::Gates;
use crate::report::part::{Part, Plan};
use crate::report::{Flags, Report};
use crate::run::{self, CacheMode, Options, Requirements, Stopped, Suites};
use crate::sandbox::{self, Cancel};
use crate::text::phrase::counted;
use crate::workspace::{Observer, Workspace};

const PARTIAL_REPORT: &str = ".mutgrade/partial-report.json";

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    /// Judge only the Kth of N parts of the mutants, split by ID; `merge` joins the reports
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    gates: GateArgs,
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
    /// Reuse no verdict of an earlier run [env: MUTGRADE_NO_CACHE]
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

/// A run whose flags have been found sound.
struct Run<'a> {
    args: &'a Args,
    root: &'a Path,
    catalog: Catalog,
    part: Option<Part>,
    gates: Gates,
    /// Set from the first verdict until the report is written.
    unsaved: Mutex<Option<Unsaved>>,
}

/// Shows a run's progress, and has Ctrl-C wait for its verdicts to be stored.
struct Watcher<'a> {
    progress: Progress,
    unsaved: &'a Mutex<Option<Unsaved>>,
}

impl Observer for Watcher<'_> {
    fn note(&self, line: &str) {
        self.progress.note(line);
    }

    fn progress(&self, judged: usize, total: usize) {
        let mut unsaved = self.unsaved.lock().expect("no worker panicked");
        unsaved.get_or_insert_with(Unsaved::new);
        self.progress.progress(judged, total);
    }
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let (mut config, mut selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;

    args.check_shard()?;
    output::check_destination("--report", &args.report)?;
    args.gates.override_in(&mut config);
    config.holdout = args.holdout.or(config.holdout);
    config.spec = args.spec.clone().or(config.spec);
    args.requirements.override_in(&mut config);
    if config.spec.is_none() && args.requirements.is_given() {
        return Err(Error::usage(
            "`--junit` and `--pattern` are about a spec",
            "name it with `--spec`",
        ));
    }
    let suites = Suites::find(root, &args.suites)?;
    config.exclude.extend(suites.files());
    let gates = args.gates(root, &config, &selection, &suites)?;
    let (cancel, progress) = (
        Cancel::on_signals().map_err(sandbox::failure)?,
        Progress::new(),
    );
    let early = config.clone();
    let workspace = Workspace::new(root, &early, &progress, cancel);
    if args.suites.is_empty() {
        run::follow_tests(&workspace, &mut selection)?;
    }
    let mut catalog = catalog::build(root, &config, &selection)?;
    comment_on(&catalog, &selection);
    if args.locked && !super::lock::admits(root, &config, &catalog)? {
        return Ok(ExitCode::FAILURE);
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
    if let Some(unmet) = requirements
        .as_ref()
        .filter(|it| !it.trace.faults().is_empty())
    {
        return super::spec::conclude(&unmet.trace, None, args.format);
    }
    let report = run.judge(workspace, requirements)?;
    let failures = differences(&report);
    run.conclude(workspace, report, failures)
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
        if let Some((path, stored)) = self.gates.stored(&self.report)? {
            let request = Request::new(root, config, selection);
            gates.hold_to(root, config, &request, path, &stored)?;
        }
        Ok(gates)
    }

    fn cache(&self) -> CacheMode {
        let by_variable = std::env::var_os("MUTGRADE_NO_CACHE");
        match self.cross_check {
            // It is about what the engines say today.
            Some(_) => CacheMode::Off,
            None if self.no_cache || by_variable.is_some_and(|it| !it.is_empty() && it != "0") => {
                CacheMode::Replace
            }
            None => CacheMode::Reuse,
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

    /// Judges one candidate, which must meet the spec to get a score.
    fn judge_suite(&self, workspace: &Workspace) -> Result<Report> {
        let requirements = self.requirements(workspace)?;
        let faults = Vec::from_iter(
            requirements
                .iter()
                .flat_map(|it| it.trace.faults())
                .map(|it| super::diff::harmless(&it)),
        );
        match faults.is_empty() {
            true => self.judge(workspace, requirements),
            false => Err(Error::cannot_judge(faults.join("\n"), "")),
        }
    }

    fn judge(&self, workspace: &Workspace, requirements: Option<Requirements>) -> Result<Report> {
        let flags = Flags::between(&Config::load(self.root)?, workspace.config);
        let watcher = Watcher {
            progress: Progress::new(),
            unsaved: &self.unsaved,
        };
        let options = Options {
            cache: self.args.cache(),
            cross_check: (self.args.cross_check)
                .map(|all| self.args.shard.map_or(all, |it| it.part_of(all))),
            matrix: None,
            keeps_baseline: self.args.evidence,
        };
        let outcome = run::judge(&workspace.with_observer(&watcher), &self.catalog, options);
        drop(watcher);
        let mut report = outcome.map_err(|stopped| keep_partial(self.root, stopped))?;
        report.flags = flags;
        report.shard = self.part.clone().map(Box::new);
        // A source that was edited meanwhile must not cost the verdicts.
        if let Some(Err(error)) = requirements.map(|it| it.add_to(self.root, &mut report)) {
            output::warning(error);
        }
        Ok(report)
    }

    fn score_suites(&self, workspace: &Workspace, suites: &Suites) -> Result<ExitCode> {
        let config = workspace.config;
        let configs = suites.configs(self.root, config, &self.catalog)?;
        let (mut outcomes, mut failures) = (Vec::new(), Vec::new());
        for (index, (name, own)) in suites.names().zip(configs).enumerate() {
            output::note(format_args!("suite: {name}"));
            let outcome = self
                .judge_suite(&Workspace::new(
                    self.root,
                    &own,
                    workspace.observer,
                    workspace.cancel.clone(),
                ))
                .and_then(|it| suites.check_alone(index, &it).map(|()| it));
            let path = suites::report_path(name);
            match &outcome {
                Ok(report) => {
                    report.write(&path).unwrap_or_else(output::warning);
                    for file in suites.idle_files(index, report) {
                        let file = super::diff::harmless(file);
                        output::warning(format_args!("suite {name}: no test ran in {file}"));
                    }
                    let own = self
                        .gates
                        .failure_of_suite(name, report)
                        .into_iter()
                        .chain(differences(report));
                    failures.extend(own.map(|it| format!("suite {name}: {it}")));
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::RedTests | ErrorKind::CannotJudge) =>
                {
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
        let code = self.conclude(&workspace.with_config(&config), report, failures)?;
        if red.is_empty() {
            Ok(code)
        } else {
            Err(unscored)
        }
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
        // A full disk must not cost the user the printed result too.
        let written = report.write(&args.report);
        self.unsaved.lock().expect("no worker panicked").take();
        if written.is_ok() && !args.report.ends_with(PARTIAL_REPORT) {
            forget_partial(self.root);
        }
        if args.evidence {
            let missed = prompt::missed(&report);
            let progress = Progress::new();
            evidence::supply_and_keep(
                &workspace.with_observer(&progress),
                &mut report,
                &args.report,
                &missed,
                None,
            )?;
        }
        summary::print(&report, args.format)?;
        written?;
        output::note(format_args!("report: {}", args.report.display()));
        if self.part.is_none() {
            return gates::apply(&self.gates, &report, failures);
        }
        // One shard's score means little, and a job that failed would keep the merge from running.
        failures.iter().for_each(output::warning);
        if !self.gates.is_empty() {
            output::note("gates: left to `mutgrade merge`");
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A finished run outdates the verdicts of one that stopped. Mostly there is none.
fn forget_partial(root: &Path) {
    let _ = std::fs::remove_file(root.join(PARTIAL_REPORT));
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
