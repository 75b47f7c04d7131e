//! Source mutants as ready-made bad patches. Those that a case rejects can serve as its controls.

use serde::Serialize;

use super::case::Case;
use super::case_mutants::CaseMutant;
use super::grader::Grader;
use super::grading::{Grade, Layer};
use super::layers::PatchedSandbox;
use crate::catalog::patch::Patch;
use crate::catalog::{self, Catalog, Mutant, Selection};
use crate::error::{Error, ErrorKind, Result};

/// How many source mutants an audit runs through the case.
#[derive(Clone, Copy)]
pub(crate) enum SourceMutants {
    None,
    Sample(usize),
    All,
}

#[derive(Serialize)]
pub(crate) struct SourceMutant {
    #[serde(flatten)]
    pub mutant: Mutant,
    pub status: SourceMutantStatus,
    pub stopped_at: Option<Layer>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub diff: String,
    /// For a rejected one, the file that holds its diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    #[serde(skip)]
    pub exact_diff: Vec<u8>,
    /// The indices of the case's surviving mutants that it would kill as a control.
    #[serde(skip)]
    pub kills: Vec<usize>,
}

/// What a case made of a source mutant.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SourceMutantStatus {
    Rejected,
    Accepted,
    /// It does not build, or no patch may touch its file.
    Invalid,
    Error,
}

/// Grades the mutants of the case's sources, or says why none can be. `survivors` are the case's
/// own mutants that no control has killed, each with its index.
pub(super) fn grade(
    grader: &Grader,
    case: &Case,
    survivors: &[(usize, &CaseMutant)],
    wanted: SourceMutants,
) -> Result<Result<Vec<SourceMutant>, &'static str>> {
    let catalog = match wanted {
        SourceMutants::None => return Ok(Ok(Vec::new())),
        SourceMutants::Sample(size) => catalog_of(grader, case, Some(size))?,
        SourceMutants::All => catalog_of(grader, case, None)?,
    };
    let mutants = Vec::from_iter(catalog.mutants.iter().filter(|it| it.settled.is_none()));
    let passes_unpatched = || PatchedSandbox::new(grader, case, &Patch::none())?.passes(case);
    if mutants.is_empty() {
        return Ok(Err("no operator applies to `source_files`"));
    } else if !passes_unpatched().or_else(false_unless_interrupted)? {
        return Ok(Err(
            "the unpatched project does not pass the case, so a rejection would show nothing",
        ));
    }
    let graded = grader.each(&mutants, |mutant| {
        let exact_diff = catalog.diff(mutant);
        let patch = Patch::new(mutant.id.to_string(), &exact_diff);
        let mut patched = PatchedSandbox::new(grader, case, &patch)?;
        let grading = patched.grade_for_audit()?;
        let status = match (grading.grade, grading.stopped_at) {
            (Grade::Error, _) => SourceMutantStatus::Error,
            (_, None) => SourceMutantStatus::Accepted,
            (_, Some(Layer::Diff | Layer::Behavior)) => SourceMutantStatus::Rejected,
            _ => SourceMutantStatus::Invalid,
        };
        let mut kills = Vec::new();
        for (at, survivor) in survivors {
            if status == SourceMutantStatus::Rejected
                && (patched.passes(&survivor.case)).or_else(false_unless_interrupted)?
            {
                kills.push(*at);
            }
        }
        let failure = grading.stopped_at.map(|it| &grading.layers[&it]);
        Ok(SourceMutant {
            mutant: Mutant::clone(mutant),
            status,
            stopped_at: grading.stopped_at,
            reason: failure.map(|it| it.reason.clone()).unwrap_or_default(),
            diff: String::from_utf8_lossy(&exact_diff).into_owned(),
            patch: None,
            exact_diff,
            kills,
        })
    });
    graded.map(Ok)
}

/// Source mutants are only advice, so a grading with no result does not fail the audit.
fn false_unless_interrupted(error: Error) -> Result<bool> {
    match error.kind() {
        ErrorKind::Interrupted => Err(error),
        _ => Ok(false),
    }
}

/// The mutants of the case's sources, by the project's operators and the `concurrency` set.
fn catalog_of(grader: &Grader, case: &Case, sample: Option<usize>) -> Result<Catalog> {
    let mut paths = case.sources(&grader.root)?;
    paths.retain(|it| crate::language::for_path(it.as_ref()).is_some());
    if paths.is_empty() {
        return Ok(Catalog::empty());
    }
    let mut config = grader.config.clone();
    (config.mutate, config.exclude) = (paths.clone(), Vec::new());
    if config.operators.is_empty() {
        let custom = config.custom_operators.first().map(|_| "custom".into());
        config.operators.push("default".into());
        config.operators.extend(custom);
    }
    config.operators.push("concurrency".into());
    let selection = Selection {
        paths,
        sample,
        ..Selection::default()
    };
    catalog::build_allowing_empty(&grader.root, &config, &selection)
}
