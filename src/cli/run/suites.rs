//! `mutgrade run --suite`: one run for each candidate suite, and a report of them all.

use std::path::Path;
use std::process::ExitCode;

use super::Run;
use crate::cli::flags::cross_check_failures;
use crate::cli::output::{self, harmless};
use crate::config::Origin;
use crate::error::{Error, ErrorKind, Result};
use crate::files::own_folder::{FOLDER, hide_from_git};
use crate::report::Report;
use crate::run::Suites;
use crate::workspace::Workspace;

/// Reads `NAME=GLOB`. The name becomes that of a file, and a word in shell lines.
pub(super) fn name_and_glob(text: &str) -> Result<(String, String), &'static str> {
    let (name, glob) = text
        .split_once('=')
        .filter(|it| !it.1.is_empty())
        .ok_or("write NAME=GLOB")?;
    let is_plain = |it: char| it.is_alphanumeric() || "._-".contains(it);
    match name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain) && name.len() <= 100
    {
        true => Ok((name.to_owned(), glob.to_owned())),
        false => Err(
            "a name is up to 100 letters, digits, `.`, `_` and `-`, and starts with one of the first two",
        ),
    }
}

impl Run<'_> {
    pub(super) fn score_suites(&self, workspace: &Workspace, suites: &Suites) -> Result<ExitCode> {
        let (root, config) = (self.root, workspace.config);
        let configs = suites.configs(root, config, &self.catalog)?;
        let (mut results, mut failures, mut red) = (Vec::new(), Vec::new(), Vec::new());
        let mut partly_red = Vec::new();
        for (index, (name, mut own)) in suites.names().zip(configs).enumerate() {
            (own.skip_failing, own.origin) = (true, Origin::Suite);
            output::note(format_args!("suite: {name}"));
            let own = Workspace::new(root, &own, workspace.observer, workspace.cancel.clone());
            let result = self.judge_suite(&own);
            let result = result.and_then(|it| suites.check_alone(index, &it).map(|()| it));
            let path = Path::new(FOLDER).join(format!("suites/{name}.json"));
            match &result {
                Ok(report) => {
                    report.write(&path).unwrap_or_else(output::warning);
                    for file in suites.idle_files(index, report) {
                        let file = harmless(file);
                        output::warning(format_args!("suite {name}: no test ran in {file}"));
                    }
                    if report.distrusted.values().any(|it| it.is_red()) {
                        partly_red.push(name);
                    }
                    let own = self.gates.failure_of_suite(name, report).into_iter();
                    let own = own.chain(cross_check_failures(report));
                    failures.extend(own.map(|it| format!("suite {name}: {it}")));
                }
                Err(it) if matches!(it.kind(), ErrorKind::RedTests | ErrorKind::CannotJudge) => {
                    output::error(format_args!("suite {name}: {it}"));
                    red.push(name);
                    // An earlier run's report, if there is one, must not be taken for this run's.
                    let _ = std::fs::remove_file(path);
                }
                Err(error) => return Err(error.clone()),
            }
            hide_from_git(root);
            results.push(result);
        }
        let message = format!("these suites have no score: {}", red.join(", "));
        let unscored = Err(Error::cannot_judge(message, ""));
        if red.len() == results.len() {
            return unscored;
        }
        let mut report = suites.together(root, config, &self.catalog, &results)?;
        let mut joint = config.clone();
        joint.test = report.test.clone();
        joint.skip_failing |= !partly_red.is_empty();
        report.flags.skip_failing = joint.skip_failing;
        let code = self.conclude(&workspace.with_config(&joint), report, failures)?;
        if !red.is_empty() {
            return unscored;
        } else if !partly_red.is_empty() && !config.skip_failing {
            return Err(Error::red_tests(
                format!("some tests of these suites fail: {}", partly_red.join(", ")),
                "their scores are of the tests that pass; `--skip-failing` accepts that",
            ));
        }
        Ok(code)
    }

    /// Judges one suite, which must meet the spec to get a score.
    fn judge_suite(&self, workspace: &Workspace) -> Result<Report> {
        let requirements = self.requirements(workspace)?;
        let faults = requirements.iter().flat_map(|it| it.trace.faults());
        let faults = Vec::from_iter(faults.map(|it| harmless(&it)));
        match faults.is_empty() {
            true => self.judge(workspace, requirements),
            false => Err(Error::cannot_judge(faults.join("\n"), "")),
        }
    }
}
