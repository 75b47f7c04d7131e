//! The general engine at work in one sandbox.

use std::collections::BTreeSet;
use std::path::Path;

use super::General;
use super::executor::Runs;
use super::planner::{FilePlanner, Scope};
use super::probes::File;
use super::reach_map::ReachMap;
use super::survey::Survey;
use crate::catalog::Mutant;
use crate::engine::judging::{Abort, Conclusion, JudgingLoop, Postponed, Task};
use crate::engine::{Judge, NoVerdict, OnDisk};
use crate::sandbox::Sandbox;
use crate::verdict::{Status, Verdict};

/// How much likelier to kill a test file is if it is named after the mutant's source.
const NAMESAKE_FACTOR: f64 = 20.0;

pub(super) struct GeneralJudge<'a> {
    runs: Runs<'a>,
    judging: JudgingLoop<FilePlanner<'a>>,
    postponed: Postponed,
    /// The mutants that were detected since the last control, each with the run that did so.
    unconfirmed: Vec<(&'a Mutant, Scope)>,
}

impl<'a> GeneralJudge<'a> {
    pub fn new(
        engine: &'a General<'a>,
        (survey, map): (&'a Survey, &'a ReachMap),
        sandbox: &'a mut Sandbox,
    ) -> Self {
        let is_unchecked = engine.suite.preparation.is_some();
        Self {
            runs: Runs {
                engine,
                survey,
                map,
                disk: OnDisk::for_trials(engine.context, sandbox, is_unchecked),
                last_failed: Scope::Suite,
            },
            judging: JudgingLoop::new(FilePlanner {
                probes: &survey.probes,
                map,
            }),
            postponed: Postponed::default(),
            unconfirmed: Vec::new(),
        }
    }

    /// The files that can show a kill of `mutant` by themselves, likeliest killer first.
    fn ranked(&self, mutant: &Mutant, file: &File, site: usize) -> Vec<usize> {
        let Runs {
            engine,
            survey,
            map,
            ..
        } = self.runs;
        // A runner may name a test otherwise in a run of fewer files.
        if !engine.context.tests.trusts_all() || self.runs.disk.has_code_readers() {
            return Vec::new();
        }
        let prior = |number: usize| {
            let unit = map.passing(number).expect("a witness passes");
            let is_namesake = subject_of(&survey.files[number]) == subject_of(&mutant.file);
            let factor = if is_namesake { NAMESAKE_FACTOR } else { 1.0 };
            (
                factor / unit.hits.len() as f64,
                unit.time.as_secs_f64() * 1e3,
            )
        };
        let killers = engine.killers.lock().expect("no worker panicked");
        killers.order(mutant, &map.witnesses(file, site), prior)
    }

    fn note_kill(&mut self, mutant: &'a Mutant, verdict: &Verdict) {
        let Runs { engine, survey, .. } = self.runs;
        let mut scope = self.runs.last_failed.clone();
        if let Scope::Files(files) = &mut scope {
            // A failure's stack shows its file.
            let is_named = |it: &usize| verdict.printed().contains(&survey.files[*it]);
            let killer = (files.iter().copied()).find(|it| files.len() == 1 || is_named(it));
            if let Some(killer) = killer {
                (engine.killers.lock().expect("no worker panicked")).record(mutant, killer);
                files.retain(|it| *it == killer || !self.runs.map.is_isolated);
            }
        }
        self.unconfirmed.push((mutant, scope));
    }
}

/// A file's name without what marks it as a test.
fn subject_of(file: &str) -> String {
    let stem = Path::new(file).file_stem().unwrap_or_default();
    let marks = regex::regex!(r"(?i)^test[-_]|[-_.](test|spec)s?$");
    marks
        .replace_all(&stem.to_string_lossy(), "")
        .to_lowercase()
}

impl Judge for GeneralJudge<'_> {
    fn judge(&mut self, index: usize) -> Result<Verdict, NoVerdict> {
        let Runs {
            engine,
            survey,
            map,
            ..
        } = self.runs;
        let declined = |reason: &str| NoVerdict::Declined(reason.to_owned());
        let (mutant, (file, place)) = (
            engine.context.mutants[index],
            survey.probes.place(index).map_err(declined)?,
        );
        if survey.built.contains_key(&place.site) {
            return Err(declined("the build runs it"));
        } else if !map.is_reached(place.site) {
            return Ok(Verdict::new(Status::NoCoverage));
        }
        let group = self.postponed.take_group(index, engine.context.mutants);
        let has_passed = self.runs.passes_together(&group)?;
        self.postponed.note_run(group, has_passed);
        let Some(company) = self.postponed.company(index) else {
            return Ok(Verdict::new(Status::Survived));
        };
        let task = Task {
            mutant: Some(index),
            tests: &self.ranked(mutant, file, place.site),
            wants_row: false,
            company,
        };
        match self.judging.judge(&task, &mut self.runs) {
            Ok(Conclusion::Passed) => Ok(Verdict::new(Status::Survived)),
            Ok(Conclusion::Failed(failure)) => {
                let verdict = failure.verdict(self.runs.disk.sandbox);
                self.note_kill(mutant, &verdict);
                Ok(verdict)
            }
            Err(Abort::Invalid(output)) => {
                Ok(Verdict::because(Status::Invalid, "it does not compile").with_output(output))
            }
            Err(Abort::NoVerdict(NoVerdict::Postponed)) => {
                (self.postponed).add(index, map.with_companions(map.reaching(place.site), file));
                Err(NoVerdict::Postponed)
            }
            Err(Abort::NoVerdict(why)) => Err(why),
            Ok(Conclusion::Row(_)) | Err(Abort::OutOfTime) => {
                Err(declined("its tests did not end"))
            }
        }
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        let Runs {
            engine,
            survey,
            map,
            ..
        } = self.runs;
        let (kills, scopes): (Vec<_>, Vec<_>) = self.unconfirmed.drain(..).unzip();
        let (mut files, mut is_whole) = (BTreeSet::new(), false);
        for scope in scopes {
            match scope {
                Scope::Files(numbers) => files.extend(numbers),
                Scope::Suite => is_whole = true,
            }
        }
        let (files, _turn) = (Vec::from_iter(files), engine.turn(survey));
        if kills.is_empty() {
            return Ok(true);
        } else if !is_whole && map.time_of(&files) < map.whole_time() {
            let line = self.runs.line(&Scope::Files(files))?;
            if self.runs.disk.passes_twins(&kills, &line)? {
                return Ok(true);
            } else if map.is_isolated && self.runs.disk.time_of(&line)?.is_none() {
                let reason = "a test file that passed on the original now fails on it";
                return Err(NoVerdict::Unfit(reason.into()));
            }
        }
        Ok(self.runs.disk.control_on(&engine.suite.line)?)
    }
}
