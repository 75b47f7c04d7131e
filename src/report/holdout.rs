//! The score over the mutants that were shown, beside the score over those held out.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Judged, Report, Summary};
use crate::catalog::Holdout;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_985;

/// The two scores of a run with `--holdout`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Split {
    /// The share of sites that was asked for.
    pub percent: f64,
    /// The same for two runs exactly when their keys are.
    key_digest: String,
    pub shown: Estimate,
    pub held_out: Estimate,
    /// Since the report that this one replaced, the shown score rose and the held-out one did not.
    #[serde(default)]
    pub only_shown_rose: bool,
}

/// A score with its uncertainty.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Estimate {
    /// Null with nothing to count.
    pub score: Option<f64>,
    pub detected: usize,
    pub missed: usize,
    /// How many lines those mutants are on.
    sites: usize,
    /// Wilson's 95% interval. It counts sites, because the mutants of one tend to share a fate.
    interval: Option<[f64; 2]>,
}

impl Split {
    pub const WARNING: &str = "only the shown score rose: the tests may have learned these \
                               mutants and not the behaviour";

    pub(super) fn new(holdout: &Holdout, mutants: &[Judged]) -> Self {
        Self::of(holdout.percent, holdout.key_digest(), mutants)
    }

    /// The same split, of other mutants.
    pub(super) fn over(self, mutants: &[Judged]) -> Self {
        Self::of(self.percent, self.key_digest, mutants)
    }

    fn of(percent: f64, key_digest: String, mutants: &[Judged]) -> Self {
        Self {
            percent,
            key_digest,
            shown: Estimate::of(mutants.iter().filter(|it| it.is_shown())),
            held_out: Estimate::of(mutants.iter().filter(|it| !it.is_shown())),
            only_shown_rose: false,
        }
    }

    pub(super) fn key_digest(&self) -> &str {
        &self.key_digest
    }
}

impl Display for Split {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, held_out) = (&self.shown, &self.held_out);
        write!(
            out,
            "shown: {shown}, held out: {held_out}, with 95% intervals"
        )?;
        match self.only_shown_rose {
            true => write!(out, "\nwarning: {}", Self::WARNING),
            false => Ok(()),
        }
    }
}

impl Estimate {
    fn of<'a>(mutants: impl Iterator<Item = &'a Judged>) -> Self {
        let (mut detected, mut missed, mut sites) = (0, 0, HashSet::new());
        for Judged {
            mutant, verdict, ..
        } in mutants
        {
            match verdict.status {
                status if status.is_detected() => detected += 1,
                status if status.is_missed() => missed += 1,
                _ => continue,
            }
            sites.insert((&mutant.file, mutant.line));
        }
        let share = (!sites.is_empty()).then(|| detected as f64 / (detected + missed) as f64);
        Self {
            score: share.map(|it| 100.0 * it),
            detected,
            missed,
            sites: sites.len(),
            interval: share.map(|it| wilson(it, sites.len() as f64)),
        }
    }
}

fn wilson(share: f64, trials: f64) -> [f64; 2] {
    let pull = Z * Z / trials;
    let centre = share + pull / 2.0;
    let reach = Z * ((share * (1.0 - share) + pull / 4.0) / trials).sqrt();
    let percent = |end: f64| (1000.0 * end / (1.0 + pull)).round().clamp(0.0, 1000.0) / 10.0;
    [percent(centre - reach).abs(), percent(centre + reach)]
}

impl Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some([low, high]) = self.interval else {
            return out.pad("none");
        };
        let percent = Summary::percent_of(self.detected, self.detected + self.missed);
        out.pad(&format!("{percent} ({low:.0} to {high:.0})"))
    }
}

impl Report {
    /// Whether, over the mutants that both reports have, the tests have gained on the shown ones
    /// and not on the held-out ones, though some of those were left to kill.
    pub(crate) fn only_shown_rose_since(&self, earlier: &Self) -> bool {
        let (Some(now), Some(then)) = (&self.holdout, &earlier.holdout) else {
            return false;
        };
        let before: HashMap<_, _> = (earlier.mutants.iter())
            .map(|it| (&it.mutant.id, it.verdict.status.is_detected()))
            .collect();
        let gain = |shown: bool| -> isize {
            let side = self.mutants.iter().filter(|it| it.is_shown() == shown);
            side.filter_map(|it| {
                let was = *before.get(&it.mutant.id)?;
                Some(isize::from(it.verdict.status.is_detected()) - isize::from(was))
            })
            .sum()
        };
        (now.percent, &now.key_digest) == (then.percent, &then.key_digest)
            && (self.shard.is_none() && earlier.shard.is_none())
            && now.held_out.missed > 0
            && gain(true) > 0
            && gain(false) <= 0
    }

    /// Records what [`Self::only_shown_rose_since`] says of the report that this one replaces.
    pub(crate) fn follow(&mut self, path: &std::path::Path) {
        let earlier = (self.holdout.is_some() && path.is_file()).then(|| Self::read(path));
        let rose = matches!(&earlier, Some(Ok(it)) if self.only_shown_rose_since(it));
        if let Some(split) = &mut self.holdout {
            split.only_shown_rose = rose;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        assert_eq!(wilson(0.5, 10.0), [23.7, 76.3]);
        assert_eq!(wilson(0.0, 20.0), [0.0, 16.1]);
        assert_eq!(wilson(1.0, 1.0), [20.7, 100.0]);
    }
}
