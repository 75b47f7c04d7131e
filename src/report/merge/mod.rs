//! Joins the reports of shards into that of the whole run.

mod mismatch;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::part::{Part, Plan};
use super::requirement::Ownership;
use super::{Judged, Report, Summary};
use crate::catalog::Shard;
use crate::error::{Error, Result};
use crate::verdict::{Status, Verdict};
use crate::workspace::reach::Reach;

/// How many missing shards an error lists.
const LISTED: usize = 10;

/// The shards so far. Only their verdicts are kept, so memory does not grow with their number.
#[derive(Default)]
pub(crate) struct Merger {
    /// The name of each shard's file, by its K.
    names: BTreeMap<usize, String>,
    /// What the shards have in common, and the name of the file that the test command is from.
    common: Option<(Report, Part, String)>,
    /// Each with its place in the whole, and the last line of its statement.
    mutants: Vec<(usize, usize, Judged)>,
    reaches: Vec<Reach>,
    /// A shard ran mutants and does not say which tests reach them.
    lacks_reach: bool,
    clues: Ownership,
}

/// The result of a merge.
pub(crate) struct Merged {
    /// Its requirements, if it has any, are yet to be given their mutants by `clues`.
    pub report: Report,
    pub clues: Ownership,
    pub plan: Plan,
}

impl Merger {
    pub fn add(&mut self, name: String, mut report: Report) -> Result<()> {
        let mut part = take_part(&name, &mut report)?;
        let shard = part.cut.shard;
        if let Some((common, first, other)) = &self.common {
            mismatch::between((&report, &part), (common, first)).map_err(|(cause, fix)| {
                let message = format!("{name} and {other} are not of one run: {cause}");
                Error::usage(message, fix)
            })?;
        }
        if let Some(other) = self.names.insert(shard.index, name.clone()) {
            return Err(Error::usage(
                format!("shard {shard} is repeated: it is in {other} and in {name}"),
                "give each shard's report once",
            ));
        }
        // A mutant with a `target` runs under `plain` in any case.
        let was_run = |it: &Judged| it.verdict.engine.is_some() && it.mutant.target.is_none();
        self.lacks_reach |= report.reach.is_none() && report.mutants.iter().any(was_run);
        self.reaches.extend(report.reach.take());
        let mut clues = part.clues.take().unwrap_or_default();
        self.clues.owners.append(&mut clues.owners);
        let ends = clues.ends.into_iter().chain(std::iter::repeat(0));
        let places = std::mem::take(&mut part.cut.places).into_iter();
        let mutants = places.zip(ends).zip(std::mem::take(&mut report.mutants));
        (self.mutants).extend(mutants.map(|((place, end), it)| (place, end, it)));
        match &mut self.common {
            None => self.common = Some((report, part, name)),
            Some((common, _, other)) => {
                if common.test.is_none() {
                    (common.test, *other) = (report.test.take(), name);
                }
                common.absorb(report, self.names.keys().next() == Some(&shard.index));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Merged> {
        let Some((mut report, part, _)) = self.common.take() else {
            return Err(Error::usage("there is no report to merge", "name them"));
        };
        self.check_all_there(part.cut.shard.count)?;
        self.mutants.sort_unstable_by_key(|it| it.0);
        if !self.mutants.iter().map(|it| it.0).eq(0..part.cut.selected) {
            return Err(Error::usage(
                "the shards do not hold each mutant of their run once, so a report was edited",
                "merge the reports as `mutgrade run` wrote them",
            ));
        }
        self.clues.ends = self.mutants.iter().map(|it| it.1).collect();
        report.mutants = self.mutants.into_iter().map(|it| it.2).collect();
        report.withhold_distrusted_kills();
        report.summary = Summary::of(&report.mutants);
        report.holdout = report.holdout.map(|it| it.over(&report.mutants));
        report.reach = Reach::union(&self.reaches).filter(|_| !self.lacks_reach);
        if let Some(check) = &mut report.cross_check {
            check.differences.sort_by(|a, b| a.id.cmp(&b.id));
        }
        Ok(Merged {
            report,
            clues: self.clues,
            plan: part.plan,
        })
    }

    fn check_all_there(&self, count: usize) -> Result<()> {
        let missing = (1..=count).filter(|it| !self.names.contains_key(it));
        let listed = missing.take(LISTED);
        let listed = Vec::from_iter(listed.map(|index| Shard { index, count }.to_string()));
        let listed = listed.join(", ");
        let message = match count - self.names.len() {
            0 => return Ok(()),
            1 => format!("shard {listed} is missing"),
            2..=LISTED => format!("shards {listed} are missing"),
            all => format!("shards {listed} and {} more are missing", all - LISTED),
        };
        let fix = "run each with `mutgrade run --shard K/N --report FILE`, and name every report";
        Err(Error::usage(message, fix))
    }
}

impl Report {
    /// A shard that never saw a test flake has counted its failures. Its engine may have stopped
    /// at that test, so nothing shows what the others would say.
    fn withhold_distrusted_kills(&mut self) {
        for Judged { verdict, .. } in &mut self.mutants {
            let Some(killers) = &mut verdict.killed_by else {
                continue;
            };
            let first = (killers.iter()).find_map(|it| self.distrusted.get_key_value(&**it));
            killers.retain(|it| !self.distrusted.contains_key(&**it));
            if let Some((test, why)) = first.filter(|_| killers.is_empty()) {
                let reason = format!(
                    "it was killed by {test}, and another shard found that this test {}; repair \
                     or deselect it, and run the shards again",
                    why.reason()
                );
                *verdict = Verdict {
                    engine: verdict.engine.take(),
                    ..Verdict::because(Status::Error, reason)
                };
            }
        }
    }

    /// Takes in what another shard found out about the tests.
    fn absorb(&mut self, other: Self, is_lowest: bool) {
        // The order in which the files are named must not show in the result.
        for (test, why) in other.distrusted {
            let known = self.distrusted.entry(test).or_insert(why);
            *known = why.min(*known);
        }
        self.packages.extend(other.packages);
        if is_lowest {
            self.spec = other.spec;
        }
        match (&mut self.cross_check, other.cross_check) {
            (Some(all), Some(more)) => {
                all.checked = all.checked.saturating_add(more.checked);
                all.differences.extend(more.differences);
            }
            (all, more) => *all = all.take().or(more),
        }
    }
}

/// Takes from `report` what makes it a shard's, if it is the whole of one.
fn take_part(name: &str, report: &mut Report) -> Result<Part> {
    let again = "run that shard again";
    if !report.complete {
        let message = format!("{name} is incomplete: its run stopped early");
        return Err(Error::usage(message, again));
    }
    let Some(part) = report.shard.take() else {
        return Err(Error::usage(
            format!("{name} is not the report of a shard"),
            "name only reports of `mutgrade run --shard K/N`",
        ));
    };
    let (shard, count) = (part.cut.shard, report.mutants.len());
    let is_intact = shard.is_sound()
        && part.cut.places.len() == count
        && part.clues.iter().all(|it| it.ends.len() == count)
        && report.mutants.iter().all(|it| shard.holds(&it.mutant.id));
    match is_intact {
        true => Ok(*part),
        false => Err(Error::usage(
            format!("{name} is damaged: its mutants are not those of shard {shard}"),
            again,
        )),
    }
}
