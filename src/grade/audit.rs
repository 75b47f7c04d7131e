//! Mutation-tests a case: its controls must get their grades, and then tell each mutant from it.

use std::path::Path;

use serde::Serialize;

use super::case::Case;
use super::case_mutants::{self, CaseMutant};
use super::grader::Grader;
use super::grading::{Grade, Grading};
use super::layers::PatchedSandbox;
use super::source_mutants::{self, SourceMutant, SourceMutants};
use crate::catalog::patch::Patch;
use crate::error::Result;
use crate::verdict::Status;

#[derive(Serialize)]
pub(crate) struct Audit {
    pub case: String,
    pub grade: Grade,
    pub controls: Vec<Control>,
    pub killed: usize,
    pub total: usize,
    /// Empty if a control did not get its grade.
    pub case_mutants: Vec<CaseVerdict>,
    pub source_mutants: Vec<SourceMutant>,
    /// Why source mutants were wanted and none was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_source_mutants: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct Control {
    pub expected: Grade,
    /// Whether it got that grade. A patch that does not apply fails any case, and so never counts.
    pub is_right: bool,
    #[serde(flatten)]
    pub grading: Grading,
    /// For each case mutant, whether it changes this control's grade.
    #[serde(skip)]
    kills: Vec<bool>,
}

#[derive(Serialize)]
pub(crate) struct CaseVerdict {
    pub mutator: &'static str,
    pub change: String,
    pub status: Status,
    pub killed_by: Vec<String>,
    /// For a survivor, the control that would kill it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    /// For a survivor, the source mutants that are such controls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<String>,
}

impl Grader<'_> {
    pub fn audit(&self, case: &Case, wanted: SourceMutants) -> Result<Audit> {
        case.check_present(&self.root, "controls", case.all_controls())?;
        let mut patches = Vec::new();
        for path in case.all_controls() {
            let is_good = case.controls.accept.contains(path);
            patches.push((Patch::read(&self.root, Path::new(&path.0))?, is_good));
        }
        let mutants = case_mutants::mutants(case);
        let controls = self.each(&patches, |(patch, is_good)| {
            self.control(case, patch, *is_good, &mutants)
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
        if !audit.controls.iter().all(|it| it.is_right) {
            return Ok(audit);
        }
        let is_killed = |at: usize| audit.controls.iter().any(|it| it.kills[at]);
        let survivors = Vec::from_iter(mutants.iter().enumerate().filter(|it| !is_killed(it.0)));
        audit.killed = mutants.len() - survivors.len();
        if survivors.is_empty() {
            audit.grade = Grade::Pass;
        }
        match source_mutants::grade(self, case, &survivors, wanted)? {
            Ok(graded) => audit.source_mutants = graded,
            Err(cause) => audit.no_source_mutants = Some(cause),
        }
        let verdicts = mutants.iter().enumerate().map(|it| audit.verdict(it));
        audit.case_mutants = verdicts.collect();
        Ok(audit)
    }

    fn control(
        &self,
        case: &Case,
        patch: &Patch,
        is_good: bool,
        mutants: &[CaseMutant],
    ) -> Result<Control> {
        let mut patched = PatchedSandbox::new(self, case, patch)?;
        let grading = patched.grade_for_audit()?;
        let expected = if is_good { Grade::Pass } else { Grade::Fail };
        let is_right = grading.grade == expected && !patched.is_inapplicable();
        let mut kills = Vec::new();
        for mutant in mutants.iter().filter(|_| is_right) {
            kills.push(patched.passes(&mutant.case)? != is_good);
        }
        Ok(Control {
            expected,
            is_right,
            grading,
            kills,
        })
    }
}

impl Audit {
    fn verdict(&self, (at, mutant): (usize, &CaseMutant)) -> CaseVerdict {
        let killers = self.controls.iter().filter(|it| it.kills[at]);
        let killed_by = Vec::from_iter(killers.map(|it| it.grading.patch.clone()));
        let offers = (self.source_mutants.iter()).filter(|it| it.kills.contains(&at));
        let (status, needs) = match killed_by.is_empty() {
            true => (Status::Survived, Some(mutant.needs.clone())),
            false => (Status::Killed, None),
        };
        CaseVerdict {
            mutator: mutant.mutator,
            change: mutant.change.clone(),
            status,
            killed_by,
            needs,
            offers: offers.map(|it| it.mutant.id.to_string()).collect(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        let of_controls = self.controls.iter().map(|it| it.grading.exit_code()).max();
        match self.grade {
            Grade::Error => of_controls.unwrap_or(3),
            grade => u8::from(grade != Grade::Pass),
        }
    }
}
