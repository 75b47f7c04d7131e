//! Verdicts that rest on a shortcut, held against those of `plain`.

use super::settle::Doubt;
use super::verdicts::Verdicts;
use crate::engine::Plain;
use crate::report::{CrossCheck, Difference};
use crate::verdict::{Status, Verdict};
use crate::workspace::Context;

/// The reopened verdicts, by mutant.
pub(super) struct Reopened(pub Vec<(usize, Verdict)>);

/// What the score makes of a status. Engines may differ within one of these.
fn score_class(status: Status) -> (bool, bool) {
    (status.is_detected(), status.is_missed())
}

impl Reopened {
    /// Reopens `count` verdicts, the same ones on every run, taking from each status in turn.
    pub fn choose(context: &Context, verdicts: &Verdicts, count: usize) -> Self {
        let mut ranked = Vec::new();
        for status in Status::ALL {
            let is_fast = |it: &Verdict| it.engine.as_deref() != Some(Plain::NAME);
            let mut group =
                verdicts.select(|it| it.is_some_and(|it| it.status == status && is_fast(it)));
            group.sort_by_key(|&mutant| &context.mutants[mutant].id);
            ranked.extend(group.into_iter().enumerate());
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        let chosen = Vec::from_iter(ranked.into_iter().take(count).map(|it| it.1));
        let count = chosen.len();
        (context.note)(&format!(
            "cross-check: plain judges {count} of the mutants again"
        ));
        Self(verdicts.reopen(&chosen, Doubt::CrossCheck))
    }

    /// Where `plain` differs its verdict stands. Elsewhere the reopened one comes back.
    pub fn compare(self, context: &Context, verdicts: &Verdicts) -> CrossCheck {
        let (checked, mut differences) = (self.0.len(), Vec::new());
        for (mutant, fast) in self.0 {
            let plain = verdicts
                .verdict(mutant)
                .map_or(Status::Error, |it| it.status);
            if score_class(plain) == score_class(fast.status) {
                verdicts.record(mutant, fast);
            } else {
                differences.push(Difference {
                    id: context.mutants[mutant].id.clone(),
                    engine: fast.engine.unwrap_or_default(),
                    status: fast.status,
                    plain_status: plain,
                });
            }
        }
        CrossCheck {
            checked,
            differences,
        }
    }
}
