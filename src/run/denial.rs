//! What becomes of a verdict when confinement refused the mutant something.

use crate::sandbox::{Denial, Denied};
use crate::verdict::{Status, Verdict};

/// Unconfined, the call would have been made, and nothing shows what the tests would then do.
pub(super) fn unless_denied(verdict: Verdict, denied: Denied) -> Verdict {
    // The original copes with its refusal, and the mutant may have broken just that.
    let output = verdict.printed();
    let died_of_it =
        ["EACCES", "PermissionError", "ermission denied"].map(|it| output.contains(it));
    let is_crowded = denied.is_crowded();
    let Some(Denial { what, setting }) = denied.denial(died_of_it.contains(&true)) else {
        return verdict;
    };
    let reason = format!("confinement refused it {what}; `{setting}` would allow that");
    let verdict = Verdict::because(Status::Error, reason);
    match is_crowded {
        // With these words it is judged again alone, as is a mutant whose port was taken.
        true => verdict.with_output("address already in use by another worker".into()),
        false => verdict,
    }
}
