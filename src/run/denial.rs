//! What becomes of a verdict when confinement refused the mutant something.

use crate::sandbox::{Denied, Refused};
use crate::verdict::{Status, Verdict};

/// Unconfined, the write would have been made, and nothing shows what the tests would then do.
pub(super) fn unless_denied(verdict: Verdict, denied: Denied) -> Verdict {
    // The original copes with its refusal, and the mutant may have broken just that.
    let output = verdict.printed();
    let died_of_it =
        ["EACCES", "PermissionError", "ermission denied"].map(|it| output.contains(it));
    let shared = denied.shared.filter(|_| died_of_it.contains(&true));
    let Some(refused) = denied.own.or(shared) else {
        return verdict;
    };
    let refused = [refused];
    let (path, setting) = (Refused::paths(&refused), Refused::setting(&refused));
    let reason = format!("confinement refused it a write to {path}; `{setting}` would allow that");
    Verdict::because(Status::Error, reason)
}
