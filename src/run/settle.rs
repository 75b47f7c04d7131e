//! The one place that decides whether what an engine says stands.
//!
//! [`verdict_of`] turns an engine's answer into a verdict. A [`Doubt`] is the only ground on which
//! one is taken back.

use crate::engine::{NoVerdict, Plain};
use crate::sandbox::{MutantRefusals, Refusal, RefusalLog, tells_of_eintr};
use crate::verdict::{Status, Verdict};
use crate::workspace::TestList;
use crate::workspace::outcome::tells_of_port_clash;

/// How often a mutant is judged again while its failure may come of a watched call.
const RETRIES: usize = 2;

/// Why a mutant is judged again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    FailedControl,
    SpoiledWorker,
    UntrustedTest,
    SharedPort,
    UnfitEngine,
    CrossCheck,
    WrongShortcut,
    FailedBaseline,
    ChangedInput,
}

impl Doubt {
    pub fn reason(self) -> &'static str {
        match self {
            Self::FailedControl => "the tests that killed them now fail on the original too",
            Self::SpoiledWorker => "it spoils the worker for later tests",
            Self::UntrustedTest => "a test that killed them cannot be trusted",
            Self::SharedPort => "another worker may have held a port that they needed",
            Self::UnfitEngine => "the fast engine has given up",
            Self::CrossCheck => "they were chosen for the cross-check",
            Self::WrongShortcut => "a mutant that seemed missed is not, on disk",
            Self::FailedBaseline => "the unmutated tests have failed",
            Self::ChangedInput => "a file that the tests read has changed",
        }
    }

    /// The doubt that a verdict shows by itself. A fast engine may have started before the baseline
    /// showed that a test cannot be trusted.
    pub fn about(verdict: &Verdict, tests: &TestList) -> Option<Self> {
        let row = verdict.row.iter().flat_map(|it| &it.failures);
        let named = verdict.killed_by.iter().flatten().map(String::as_str);
        match named.chain(row.map(|it| &*it.0)).all(|it| tests.trusts(it)) {
            true => may_be_port_clash(verdict).then_some(Self::SharedPort),
            false => Some(Self::UntrustedTest),
        }
    }
}

/// Whether it may come of a port that another worker held.
pub(super) fn may_be_port_clash(verdict: &Verdict) -> bool {
    tells_of_port_clash(verdict.printed())
}

/// What `engine` says through `judge`, given what confinement has done to the tests meanwhile.
pub(super) fn verdict_of(
    engine: &str,
    refusals: &RefusalLog,
    mut judge: impl FnMut() -> Result<Verdict, NoVerdict>,
) -> Result<Verdict, NoVerdict> {
    let (mut answer, mut denied) = refusals.on_mutant(&mut judge);
    if matches!(answer, Err(NoVerdict::Postponed)) && !denied.is_empty() {
        // If it waited, another mutant's run would hold it, and get the blame for its call.
        (answer, denied) = refusals.on_mutant(&mut judge);
    }
    for _ in 0..RETRIES {
        if denied.is_empty() && answer.as_ref().is_ok_and(|it| is_disturbed(it, &denied)) {
            (answer, denied) = refusals.on_mutant(&mut judge);
        }
    }
    let answer = answer?;
    // In a warm worker, the call may be a late one of an earlier mutant.
    if denied.has_contact() && engine != Plain::NAME {
        return Err(NoVerdict::Declined(
            "confinement refused it something".into(),
        ));
    }
    let mut verdict = unless_denied(answer, denied);
    verdict.engine.get_or_insert_with(|| engine.to_owned());
    Ok(verdict)
}

/// Whether the tests may have failed only because a signal came while a call was watched.
fn is_disturbed(verdict: &Verdict, denied: &MutantRefusals) -> bool {
    verdict.status.is_detected() && denied.is_watched() && tells_of_eintr(verdict.printed())
}

/// Unconfined, the call would have been made, and nothing shows what the tests would then do.
fn unless_denied(verdict: Verdict, denied: MutantRefusals) -> Verdict {
    // The original copes with its refusal, and the mutant may have broken just that.
    let output = verdict.printed();
    let (is_crowded, is_disturbed) = (denied.is_crowded(), is_disturbed(&verdict, &denied));
    let Some(Refusal { what, setting }) = denied.denial(output) else {
        let reason = "its tests fail with EINTR, which confinement can cause; \
                      `allow_write = [\"/\"]` turns that off";
        return match is_disturbed {
            true => Verdict::because(Status::Error, reason).with_output(output.into()),
            false => verdict,
        };
    };
    let reason = format!("confinement refused it {what}; `{setting}` would allow that");
    let verdict = Verdict::because(Status::Error, reason);
    match is_crowded {
        // With these words it is judged again alone, as is a mutant whose port was taken.
        true => verdict.with_output("address already in use by another worker".into()),
        false => verdict,
    }
}
