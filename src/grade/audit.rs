//! Mutation-tests a case: its controls must get their grades, and then tell each mutant from it.

use std::path::Path;

use serde::Serialize;

use super::case::Case;
use super::grader::Grader;
use super::grading::{Finding, Grade, Grading};
use super::mutators::{self, CaseMutant};
use super::offers::{self, Offer};
use super::patch::Patch;
use super::trial::Trial;
use crate::error::Result;

/// How many source mutants an audit runs through the case.
#[derive(Clone, Copy)]
pub(crate) enum SourceMutants {
    None,
    Sample(usize),
    All,
}

#[derive(Serialize)]
pub(crate) struct Audit {
    pub case: String,
    pub grade: Grade,
    pub controls: Vec<Control>,
    pub killed: usize,
    pub total: usize,
    /// Empty if a control did not get its grade.
    pub case_mutants: Vec<Verdict>,
    pub source_mutants: Vec<Offer>,
    /// Why source mutants were wanted and none was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_source_mutants: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Control {
    pub expected: Grade,
    /// A `reject` control that does not apply is not right: it fails any case.
    pub is_right: bool,
    #[serde(flatten)]
    pub grading: Grading,
    /// For each case mutant, whether it changes this control's grade.
    #[serde(skip)]
    kills: Vec<bool>,
}

#[derive(Serialize)]
pub(crate) struct Verdict {
    pub mutator: &'static str,
    pub change: String,
    pub status: crate::verdict::Status,
    pub killed_by: Vec<String>,
    /// For a survivor, the control that would kill it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    /// For a survivor, the source mutants that are such controls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<String>,
}

/// The lock layer of an audit. With it, every mutant of a case would die.
pub(super) fn unlocked() -> Finding {
    Finding::skipped("an audit leaves it out")
}

impl Grader<'_> {
    pub fn audit(&self, case: &Case, source_mutants: SourceMutants) -> Result<Audit> {
        case.check_present(&self.root, "controls", case.all_controls())?;
        let mut patches = Vec::new();
        for path in case.all_controls() {
            let expected = if case.controls.accept.contains(path) {
                Grade::Pass
            } else {
                Grade::Fail
            };
            patches.push((Patch::read(&self.root, Path::new(&path.0))?, expected));
        }
        let mutants = mutators::mutants(case);
        let controls = self.each(&patches, |(patch, expected)| {
            self.control(case, patch, *expected, &mutants)
        })?;
        let has_error = controls.iter().any(|it| it.grading.grade == Grade::Error);
        let mut audit = Audit {
            case: case.id.clone(),
            grade: if has_error { Grade::Error } else { Grade::Fail },
            controls,
            killed: 0,
            total: mutants.len(),
            case_mutants: Vec::new(),
            source_mutants: Vec::new(),
            no_source_mutants: None,
        };
        if audit.controls.iter().all(|it| it.is_right) {
            let killers = |at: usize| {
                let controls = audit.controls.iter().filter(|it| it.kills[at]);
                controls.map(|it| it.grading.patch.clone()).collect()
            };
            let verdicts = mutants
                .iter()
                .enumerate()
                .map(|(at, it)| Verdict::new(it, killers(at)));
            audit.case_mutants = verdicts.collect();
            audit.killed = audit
                .case_mutants
                .iter()
                .filter(|it| it.needs.is_none())
                .count();
            if audit.killed == audit.total {
                audit.grade = Grade::Pass;
            }
            offers::add(self, case, &mutants, source_mutants, &mut audit)?;
        }
        Ok(audit)
    }

    fn control(
        &self,
        case: &Case,
        patch: &Patch,
        expected: Grade,
        mutants: &[CaseMutant],
    ) -> Result<Control> {
        let mut trial = Trial::new(self, case, patch)?;
        let grading = trial.grade(unlocked(), false)?;
        let is_right = grading.grade == expected && !trial.is_misfit();
        let mut kills = Vec::new();
        for mutant in mutants.iter().filter(|_| is_right) {
            kills.push(trial.passes(&mutant.case)? != (expected == Grade::Pass));
        }
        Ok(Control {
            expected,
            is_right,
            grading,
            kills,
        })
    }
}

impl Verdict {
    fn new(mutant: &CaseMutant, killed_by: Vec<String>) -> Self {
        use crate::verdict::Status::{Killed, Survived};
        Self {
            mutator: mutant.mutator,
            change: mutant.change.clone(),
            status: if killed_by.is_empty() {
                Survived
            } else {
                Killed
            },
            needs: killed_by.is_empty().then(|| mutant.needs.clone()),
            killed_by,
            offers: Vec::new(),
        }
    }
}

impl Audit {
    pub fn exit_code(&self) -> u8 {
        let of_controls = self.controls.iter().map(|it| it.grading.exit_code()).max();
        match self.grade {
            Grade::Error => of_controls.unwrap_or(3),
            grade => u8::from(grade != Grade::Pass),
        }
    }
}
