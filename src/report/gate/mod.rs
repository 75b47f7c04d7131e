//! The conditions that a run's report must meet.

mod against;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::catalog::{self, Extent, Pattern, Request, Selection};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::user_file;
use crate::report::part::Plan;
use crate::report::{Report, Summary};
use crate::verdict::Status;
use against::{Floor, check_comparable, check_same_project};

pub(crate) struct Gates {
    overall: Option<f64>,
    suites: BTreeMap<String, f64>,
    /// The longest pattern first, since the first that fits holds unless one names the very file.
    modules: Vec<(Pattern, f64)>,
    floor: Option<Floor>,
    /// Whether it is right to have no mutant that counts.
    may_be_empty: bool,
}

impl Gates {
    /// Each name in `config.gates` must be one of `suites`, or match a file.
    pub fn new(
        root: &Path,
        config: &Config,
        selection: &Selection,
        suites: &[&str],
    ) -> Result<Self> {
        Self::among(root, config, selection.since.is_some(), suites, |_| false)
    }

    /// The gates of a merge, which may have no checkout to look for files in.
    pub fn of_shards(root: &Path, config: &Config, report: &Report, plan: &Plan) -> Result<Self> {
        let is_unknowable =
            !report.is_of_all() && (report.files().next()).is_none_or(|it| !root.join(it).exists());
        let is_known = |pattern: &Pattern| {
            is_unknowable
                || report.files().any(|it| pattern.covers(it))
                || (plan.gates.keys())
                    .any(|it| catalog::from_root(root, it).is_ok_and(|it| it == pattern.text))
        };
        Self::among(
            root,
            config,
            report.extent == Extent::Changed,
            &[],
            is_known,
        )
    }

    fn among(
        root: &Path,
        config: &Config,
        may_be_empty: bool,
        suites: &[&str],
        is_known: impl Fn(&Pattern) -> bool,
    ) -> Result<Self> {
        let all = config.gates.clone().into_iter();
        let (suites, paths): (BTreeMap<_, _>, BTreeMap<_, _>) =
            all.partition(|it| suites.contains(&&*it.0));
        let files = LazyCell::new(|| catalog::project_files(root));
        let mut modules = Vec::new();
        for (path, minimum) in paths {
            let pattern = Pattern::new(root, &path)?;
            if !is_known(&pattern) && !files.iter().any(|it| pattern.covers(it)) {
                let fix = match user_file::has_key::<Config>(&path) {
                    true => {
                        "move that key above `[gates]` in mutgrade.toml, since each line below is a gate"
                    }
                    false => {
                        "give a name from `--suite`, or a file, a folder or a glob from the project's root"
                    }
                };
                let message = format!("the gate `{path}` names no suite and matches no file");
                return Err(Error::usage(message, fix));
            }
            modules.push((pattern, minimum));
        }
        modules.sort_by_key(|it| std::cmp::Reverse(it.0.text.len()));
        Ok(Self {
            overall: config.min_score,
            suites,
            modules,
            floor: None,
            may_be_empty,
        })
    }

    /// Adds the condition that the score be no lower than that of `stored`.
    pub fn hold_to(
        &mut self,
        root: &Path,
        config: &Config,
        request: &Request,
        name: &Path,
        stored: &Report,
    ) -> Result<()> {
        let whole = catalog::build_allowing_empty(root, config, &Selection::default())?;
        check_comparable(name, stored, &whole.operators, request)?;
        check_same_project(root, name, stored, whole.mutants().iter())?;
        let mut stored_by_id: HashMap<_, _> = stored
            .mutants()
            .iter()
            .map(|it| (&it.mutant.id, it))
            .collect();
        let remaining = whole.mutants().iter().filter_map(|mutant| {
            let mut judged = stored_by_id.remove(&mutant.id)?.clone();
            // One that is ignored by now would not count in a whole run either.
            if let Some(settled) = &mutant.settled {
                judged.verdict = (**settled).clone();
            }
            Some(judged)
        });
        self.floor = Some(Floor::new(name, stored, remaining.collect()));
        Ok(())
    }

    /// The same for a run of every mutant, which needs none of the stored verdicts.
    pub fn hold_whole_to(&mut self, report: &Report, name: &Path, stored: &Report) -> Result<()> {
        check_comparable(name, stored, &report.operators, &report.request)?;
        let own = report.mutants().iter().map(|it| &it.mutant);
        check_same_project(Path::new("."), name, stored, own)?;
        self.floor = Some(Floor::new(name, stored, Vec::new()));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.overall.is_none()
            && self.suites.is_empty()
            && self.modules.is_empty()
            && self.floor.is_none()
    }

    /// Why `report` does not pass, a line for each cause. With suites, it is theirs together.
    pub fn failures(&self, report: &Report) -> Vec<String> {
        let overall = self.overall.filter(|_| report.suites.is_empty());
        let mut failures = Vec::from_iter(self.shortfall(report.summary(), overall));
        for mutants in report
            .mutants()
            .chunk_by(|a, b| a.mutant.file == b.mutant.file)
        {
            let (file, summary) = (&mutants[0].mutant.file, Summary::of(mutants));
            let own = self.modules.iter().find(|it| it.0.text == **file);
            let gate = own.or_else(|| self.modules.iter().find(|it| it.0.covers(file)));
            // All the mutants of one module may rightly be ignored, or left out by a sample.
            if let Some((_, minimum)) =
                gate.filter(|_| summary.counted() + summary.count_if(Status::fails_gate) > 0)
            {
                failures.extend(
                    summary
                        .shortfall(*minimum)
                        .map(|it| format!("{file}: {it}")),
                );
            }
        }
        if let Some(floor) = &self.floor {
            failures.extend(
                self.shortfall(report.summary(), Some(0.0))
                    .or_else(|| floor.fall(report)),
            );
        }
        failures.dedup();
        failures
    }

    /// Why this suite does not pass its gate, if it does not.
    pub fn failure_of_suite(&self, name: &str, report: &Report) -> Option<String> {
        self.shortfall(
            report.summary(),
            self.suites.get(name).copied().or(self.overall),
        )
    }

    fn shortfall(&self, summary: &Summary, minimum: Option<f64>) -> Option<String> {
        let is_idle = summary.counted()
            + summary.count(Status::Invalid)
            + summary.count_if(Status::fails_gate)
            == 0;
        summary.shortfall(minimum.filter(|_| !(self.may_be_empty && is_idle))?)
    }
}

/// A warning for each gate that looks like a fraction, and so would let nearly any score pass.
pub(crate) fn fractions(config: &Config) -> Vec<String> {
    let overall = config.min_score.map(|it| ("`min_score`".to_owned(), it));
    let others = (config.gates.iter()).map(|(name, it)| (format!("the gate `{name}`"), *it));
    let all = overall.into_iter().chain(others);
    let warning = |(name, value): (String, f64)| {
        let meant = (value * 1e6).round() / 1e4;
        format!(
            "{name} is in percent, so {value} asks for only {value}%; for {meant}%, write {meant}"
        )
    };
    all.filter(|it| it.1 > 0.0 && it.1 <= 1.0)
        .map(warning)
        .collect()
}
