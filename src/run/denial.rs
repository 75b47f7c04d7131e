//! What becomes of a verdict when confinement refused the mutant something, or disturbed it.

use crate::sandbox::{Denial, Denied, tells_of_eintr};
use crate::verdict::{Status, Verdict};

/// Whether the tests may have failed only because a signal came while a call was watched.
pub(super) fn is_disturbed(verdict: &Verdict, denied: &Denied) -> bool {
    verdict.status.is_detected() && denied.is_watched() && tells_of_eintr(verdict.printed())
}

/// Unconfined, the call would have been made, and nothing shows what the tests would then do.
pub(super) fn unless_denied(verdict: Verdict, denied: Denied) -> Verdict {
    // The original copes with its refusal, and the mutant may have broken just that.
    let output = verdict.printed();
    let died_of_it =
        ["EACCES", "PermissionError", "ermission denied"].map(|it| output.contains(it));
    let (is_crowded, is_disturbed) = (denied.is_crowded(), is_disturbed(&verdict, &denied));
    let Some(Denial { what, setting }) = denied.denial(died_of_it.contains(&true)) else {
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
