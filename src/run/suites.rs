//! Several candidate suites, each judged alone on one catalog.

use std::path::Path;

use crate::catalog::{Catalog, Pattern, project_files};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::project::Commands;
use crate::report::Report;
use crate::report::candidate::{self, Candidate, Scored};

/// The suites that were asked for, each with its files.
pub(crate) struct Suites {
    suites: Vec<(String, Vec<String>)>,
    all_files: Vec<String>,
}

impl Suites {
    /// `globs` come with their suite's name, and those of one name add up.
    pub fn find(root: &Path, globs: &[(String, String)]) -> Result<Self> {
        let mut suites: Vec<(String, Vec<String>)> = Vec::new();
        let all_files = if globs.is_empty() {
            Vec::new()
        } else {
            project_files(root)
        };
        for (name, glob) in globs {
            let pattern = Pattern::new(root, glob)?;
            let files = Vec::from_iter(all_files.iter().filter(|it| pattern.covers(it)).cloned());
            if files.is_empty() {
                return Err(Error::usage(
                    format!("--suite {name}: `{glob}` matches no file"),
                    "give a file, a folder or a glob, from the project's root",
                ));
            }
            match suites.iter_mut().find(|it| it.0 == *name) {
                Some((_, known)) => *known = merged([&*known, &files]),
                None => suites.push((name.clone(), files)),
            }
        }
        Ok(Self { suites, all_files })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.suites.iter().map(|it| &*it.0)
    }

    /// They are tests, wherever they are and whatever they are called.
    pub fn files(&self) -> Vec<String> {
        merged(self.suites.iter().map(|it| &it.1))
    }

    /// For each suite, the settings that run it alone.
    pub fn configs(&self, root: &Path, config: &Config, catalog: &Catalog) -> Result<Vec<Config>> {
        let commands = Commands::of(root, config, catalog)?;
        let narrowed = |(name, files): &(String, Vec<String>)| {
            let files = Vec::from_iter(files.iter().map(|it| &**it));
            let config = commands.for_suite(config, name, &files, &self.all_files, root);
            config.ok_or_else(|| {
                Error::usage(
                    format!("--suite {name}: there is no known way to have `{}` run only {}", commands.test.given, files[0]),
                    "put `{files}` or `{suite}` in the test or build command, where the suite's files or its name go",
                )
            })
        };
        self.suites.iter().map(narrowed).collect()
    }

    pub fn check_alone(&self, suite: usize, report: &Report) -> Result<()> {
        check_alone(&self.suites[suite].1, &self.all_files, report)
    }

    /// The files of this suite in which `report` shows no test.
    pub fn idle_files(&self, suite: usize, report: &Report) -> Vec<&str> {
        let files = &self.suites[suite].1;
        Vec::from_iter(report.reach.iter().flat_map(|it| it.idle_files(files)))
    }

    /// The report of all the suites that have one, with each suite's own score.
    pub fn together(
        &self,
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        outcomes: &[Result<Report>],
    ) -> Result<Report> {
        let reports = Vec::from_iter(outcomes.iter().flatten());
        let verdicts = candidate::together(&reports).zip(catalog.mutants());
        let verdicts = verdicts
            .filter(|it| it.1.settled.is_none())
            .map(|it| Some(it.0.clone()));
        let mut report = Report::new(catalog, None, verdicts.collect(), None);
        if reports.iter().any(|it| it.test.is_some()) {
            report.test = self.joint_line(root, config, catalog, outcomes)?;
            report.flags = reports[0].flags.clone();
            report.flags.test = report.test.clone();
        }
        let distrusted = reports.iter().flat_map(|it| it.distrusted.clone());
        report.distrusted = distrusted.collect();
        let mut scored = 0..;
        for ((name, files), outcome) in self.suites.iter().cloned().zip(outcomes) {
            let outcome = match outcome {
                Ok(_) => Scored::among(&reports, scored.next().unwrap_or_default()),
                Err(error) => Scored::Red {
                    reason: error.message().to_owned(),
                    cause: error.test_fault(),
                },
            };
            report.suites.push(Candidate {
                name,
                files,
                outcome,
            });
        }
        Ok(report)
    }

    /// A line that runs each suite that has a report.
    fn joint_line(
        &self,
        root: &Path,
        config: &Config,
        catalog: &Catalog,
        outcomes: &[Result<Report>],
    ) -> Result<Option<String>> {
        let commands = Commands::of(root, config, catalog)?;
        if !commands.has_placeholders() {
            let scored = self.suites.iter().zip(outcomes).filter(|it| it.1.is_ok());
            let files = merged(scored.map(|it| &it.0.1));
            let files = Vec::from_iter(files.iter().map(|it| &**it));
            return Ok(commands.line_for(&files, &self.all_files, root));
        }
        let configs = self
            .configs(root, config, catalog)?
            .into_iter()
            .zip(outcomes);
        let lines = configs.filter(|it| it.1.is_ok()).flat_map(|(own, _)| {
            let filled = |own: Option<String>, given: &Option<String>| {
                own.filter(|it| given.as_ref().is_some_and(|given| given != it))
            };
            [
                filled(own.configure, &config.configure),
                filled(own.build, &config.build),
                own.test,
            ]
        });
        Ok(lines
            .flatten()
            .map(|it| format!("({it})"))
            .reduce(|a, b| format!("{a} && {b}")))
    }
}

/// Fails if `report` shows a test that is not in `own`, which a runner's own settings can add. Both
/// lists of files are in order.
pub(crate) fn check_alone(own: &[String], all: &[String], report: &Report) -> Result<()> {
    let tests = report.reach.iter().flat_map(|it| &it.tests);
    let has = |files: &[String], file: &str| files.binary_search_by(|it| (**it).cmp(file)).is_ok();
    let mut files = tests.filter_map(|it| it.file(|file| has(all, file)));
    match files.find(|it| !has(own, it)) {
        None => Ok(()),
        Some(file) => Err(Error::cannot_judge(
            format!("the runner also ran {file}, which is not in the suite"),
            "take the test paths out of the runner's own settings",
        )),
    }
}

fn merged<'a>(lists: impl IntoIterator<Item = &'a Vec<String>>) -> Vec<String> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(
        lists.into_iter().flatten().cloned(),
    ))
}
