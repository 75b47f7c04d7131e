//! Source mutants as ready-made bad patches. Those that a case rejects can serve as its controls.

use serde::Serialize;

use super::audit::{Audit, SourceMutants, unlocked};
use super::case::Case;
use super::files;
use super::grader::Grader;
use super::grading::{Grade, Layer};
use super::mutators::CaseMutant;
use super::patch::Patch;
use super::trial::Trial;
use crate::catalog::{self, Catalog, Mutant, Pattern, Selection};
use crate::error::Result;

#[derive(Serialize)]
pub(crate) struct Offer {
    #[serde(flatten)]
    pub mutant: Mutant,
    pub status: Reception,
    pub stopped_at: Option<Layer>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub diff: String,
    /// For a rejected one, the file that holds its diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    #[serde(skip)]
    pub exact_diff: Vec<u8>,
}

/// What a case made of a source mutant.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reception {
    Rejected,
    Accepted,
    /// It does not build, or no patch may touch its file.
    Invalid,
    Error,
}

pub(super) fn add(
    grader: &Grader,
    case: &Case,
    case_mutants: &[CaseMutant],
    wanted: SourceMutants,
    audit: &mut Audit,
) -> Result<()> {
    let sample = match wanted {
        SourceMutants::None => return Ok(()),
        SourceMutants::Sample(size) => Some(size),
        SourceMutants::All => None,
    };
    let catalog = catalog_of(grader, case, sample)?;
    let mutants: Vec<_> = catalog
        .mutants
        .iter()
        .filter(|it| it.settled.is_none())
        .collect();
    let passes_unpatched = || Trial::new(grader, case, &Patch::none())?.passes(case);
    if mutants.is_empty() {
        audit.no_source_mutants = Some("no operator applies to `source_files`".into());
        return Ok(());
    } else if !passes_unpatched().or_else(only_interruption)? {
        let cause =
            "the unpatched project does not pass the case, so a rejection would show nothing";
        audit.no_source_mutants = Some(cause.into());
        return Ok(());
    }
    let survivors: Vec<_> = (0..case_mutants.len())
        .filter(|at| audit.case_mutants[*at].needs.is_some())
        .collect();
    let judged = grader.each(&mutants, |mutant| {
        let exact_diff = catalog.diff(mutant);
        let patch = Patch::new(mutant.id.to_string(), &exact_diff);
        let mut trial = Trial::new(grader, case, &patch)?;
        let grading = trial.grade(unlocked(), false)?;
        let status = match (grading.grade, grading.stopped_at) {
            (Grade::Error, _) => Reception::Error,
            (_, None) => Reception::Accepted,
            (_, Some(Layer::Diff | Layer::Behavior)) => Reception::Rejected,
            _ => Reception::Invalid,
        };
        let mut kills = Vec::new();
        for at in survivors.iter().filter(|_| status == Reception::Rejected) {
            if trial
                .passes(&case_mutants[*at].case)
                .or_else(only_interruption)?
            {
                kills.push(*at);
            }
        }
        let reason = grading
            .stopped_at
            .map(|it| grading.layers[&it].reason.clone());
        let offer = Offer {
            mutant: Mutant::clone(mutant),
            status,
            stopped_at: grading.stopped_at,
            reason: reason.unwrap_or_default(),
            diff: String::from_utf8_lossy(&exact_diff).into_owned(),
            patch: None,
            exact_diff,
        };
        Ok((offer, kills))
    })?;
    for (offer, kills) in judged {
        for at in kills {
            audit.case_mutants[at]
                .offers
                .push(offer.mutant.id.to_string());
        }
        audit.source_mutants.push(offer);
    }
    Ok(())
}

/// Offers are advice, so a trial with no verdict only withholds one.
fn only_interruption(error: crate::Error) -> Result<bool> {
    match error.kind() {
        crate::ErrorKind::Interrupted => Err(error),
        _ => Ok(false),
    }
}

/// The project's operators and the `concurrency` set, on the case's sources.
fn catalog_of(grader: &Grader, case: &Case, sample: Option<usize>) -> Result<Catalog> {
    let (root, mut config) = (&grader.root, grader.config.clone());
    (config.mutate, config.exclude) = Default::default();
    for path in &case.source_files {
        config
            .mutate
            .extend(files::matching(root, &Pattern::new(root, &path.0)?)?);
    }
    config
        .mutate
        .retain(|it| crate::language::for_path(it.as_ref()).is_some());
    if config.mutate.is_empty() {
        return Ok(Catalog::empty());
    } else if config.operators.is_empty() {
        config.operators.push("default".into());
        config
            .operators
            .extend(config.custom_operators.first().map(|_| "custom".into()));
    }
    config.operators.push("concurrency".into());
    let selection = Selection {
        paths: config.mutate.clone(),
        sample,
        ..Selection::default()
    };
    catalog::gather(root, &config, &selection)
}
