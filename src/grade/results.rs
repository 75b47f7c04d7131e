//! All the work of `mutgrade grade`: the audits, then the gradings, each with its row in the ledger.

use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use serde::Serialize;

use super::audit::Audit;
use super::grader::Grader;
use super::grading::Grading;
use super::ledger::Ledger;
use super::operands::Operands;
use super::source_mutants::{SourceMutant, SourceMutantStatus, SourceMutants};
use crate::error::{Error, Result};
use crate::files::own_folder;

const SCHEMA: &str = "mutgrade-grade/1";
/// Where the source mutants that a case rejects are saved as patches.
const CONTROLS: &str = ".mutgrade/controls";

#[derive(Serialize)]
pub(crate) struct Results {
    schema: &'static str,
    lock_hash: String,
    pub audits: Vec<Audit>,
    pub gradings: Vec<Grading>,
    /// Why a row is not in the ledger.
    #[serde(skip)]
    ledger_error: Option<Error>,
}

impl Results {
    /// The highest exit code of its parts. It fails if the ledger has lost a row.
    pub fn exit_code(&self) -> Result<u8> {
        let codes = self.audits.iter().map(Audit::exit_code);
        let code = codes
            .chain(self.gradings.iter().map(Grading::exit_code))
            .max();
        self.ledger_error.clone().map_or(Ok(code.unwrap_or(0)), Err)
    }
}

impl Grader<'_> {
    /// Grades each patch on each case. With `audit`, it first audits each case.
    pub fn run(
        &self,
        operands: &Operands,
        audit: Option<SourceMutants>,
        ledger: Option<&Path>,
    ) -> Result<Results> {
        let ledger = ledger
            .map(|it| Ledger::open(it, self.lock_hash()))
            .transpose()?;
        // A full disk must not cost the user the printed result, so a lost row is reported last.
        let lost = OnceLock::new();
        let record = |case: &str, grading: Option<&Grading>, audit: Option<&Audit>| {
            if let Some(Err(error)) = ledger.as_ref().map(|it| it.add(case, grading, audit)) {
                lost.get_or_init(|| error);
            }
        };
        let mut audits = Vec::new();
        for (case, wanted) in operands.cases.iter().filter_map(|it| Some((it, audit?))) {
            let mut audit = self.audit(case, wanted)?;
            if operands.patches.is_empty() {
                record(&audit.case, None, Some(&audit));
            }
            if let Err(cause) = save_rejected(&self.root, &mut audit.source_mutants) {
                let note =
                    format!("warning: cannot write the offered controls to {CONTROLS}: {cause}");
                self.options.observer.note(&note);
            }
            audits.push(audit);
        }
        let gradings = self.grade(operands, &|grading| {
            let audit = audits.iter().find(|it| it.case == grading.case);
            record(&grading.case, Some(grading), audit);
        })?;
        Ok(Results {
            schema: SCHEMA,
            lock_hash: self.lock_hash(),
            audits,
            gradings,
            ledger_error: lost.into_inner(),
        })
    }
}

fn save_rejected(root: &Path, all: &mut [SourceMutant]) -> io::Result<()> {
    for rejected in (all.iter_mut()).filter(|it| it.status == SourceMutantStatus::Rejected) {
        let id = rejected.mutant.id.to_string();
        let name = id.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let path = format!("{CONTROLS}/{name}.diff");
        fs::create_dir_all(root.join(CONTROLS))?;
        fs::write(root.join(&path), &rejected.exact_diff)?;
        rejected.patch = Some(path);
    }
    own_folder::hide_from_git(root);
    Ok(())
}
