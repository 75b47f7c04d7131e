//! Which verdicts outlive an edit to functions, and their traces in the numbers of a new run.

use std::collections::{HashMap, HashSet};

use super::Findings;
use super::changes::FileChanges;
use super::digest::{Digest, digest};
use crate::catalog::{Mutant, MutantId};
use crate::verdict::{Trace, Verdict};

/// What has become of a function of the earlier run.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept(usize),
    /// Its file is unchanged, and the new run mutates none of it.
    Unlisted,
    Edited,
}

/// Takes verdicts from an earlier run to a new one.
pub(crate) struct Carrier<'a> {
    /// By the numbers of the earlier run.
    fates: Vec<Fate>,
    /// The functions of the files that the earlier run did not watch, any of which may have run.
    unseen: Vec<usize>,
    /// How the tests reach each mutant, then and now. `None` if no file can have changed that.
    reach: Option<[HashMap<&'a MutantId, Digest>; 2]>,
    has_edited_sources: bool,
}

impl<'a> Carrier<'a> {
    /// Fails, with the reason, if the edit may have changed what any test does.
    pub fn new([then, now]: [&'a Findings; 2], changes: &FileChanges) -> Result<Self, String> {
        let mut fates = vec![Fate::Unlisted; then.functions.end()];
        let (mut unseen, mut edited) = (Vec::new(), HashSet::new());
        for (name, file) in &now.functions.files {
            let Some(old) = then.functions.files.get(name) else {
                unseen.extend(file.numbers());
                continue;
            };
            let has_moved = changes.counts_lines && old.lines != file.lines;
            let same = file.all.iter().filter(|_| !has_moved);
            let numbers = HashMap::<_, _>::from_iter(same.map(|it| (it.id, it.number)));
            edited.extend(file.numbers());
            for function in &old.all {
                let number = numbers
                    .get(&function.id)
                    .inspect(|it| _ = edited.remove(it));
                fates[function.number] = number.map_or(Fate::Edited, |it| Fate::Kept(*it));
            }
        }
        let mut carrier = Self {
            fates,
            unseen,
            reach: None,
            has_edited_sources: !changes.sources.is_empty(),
        };
        if changes.sources.is_empty() {
            // A test may be skipped for want of a file that it never reads.
            let surveys = survey(then).zip(survey(now));
            let surveys = surveys.filter(|_| changes.unused().next().is_some());
            carrier.reach = surveys.map(|(then, now)| [then.1, now.1]);
            return Ok(carrier);
        }
        let (Some((before, old_reach)), Some((after, new_reach))) = (survey(then), survey(now))
        else {
            return Err("it is not known which functions the tests run".into());
        };
        if carrier.renumbered(before).is_none() || after.numbers().any(|it| edited.contains(&it)) {
            return Err(
                "the edited code runs at import, or may leave state for other tests".into(),
            );
        }
        carrier.reach = Some([old_reach, new_reach]);
        Ok(carrier)
    }

    /// The verdict as the new run has it, if it still holds.
    pub fn carry(&self, mutant: &Mutant, verdict: &Verdict) -> Option<Verdict> {
        let trace = verdict.trace.as_ref().and_then(|it| self.renumbered(it));
        let mut surveys = self.reach.iter();
        let holds = (trace.is_some() || !self.has_edited_sources)
            && surveys.all(|[then, now]| then.get(&mutant.id) == now.get(&mutant.id));
        holds.then(|| Verdict {
            trace,
            ..verdict.clone()
        })
    }

    /// `None` if one of its functions was edited.
    fn renumbered(&self, trace: &Trace) -> Option<Trace> {
        let mut numbers = self.unseen.clone();
        for number in trace.numbers() {
            match self.fates.get(number)? {
                Fate::Kept(number) => numbers.push(*number),
                Fate::Unlisted => {}
                Fate::Edited => return None,
            }
        }
        Some(numbers.into_iter().collect())
    }
}

/// The functions whose effects tests may share, and a digest of how each mutant is reached.
fn survey(findings: &Findings) -> Option<(&Trace, HashMap<&MutantId, Digest>)> {
    let (reach, ties) = findings.reach.as_ref().zip(findings.ties.as_ref())?;
    let mut reached = HashMap::new();
    for (tests, mutants) in reach.groups() {
        let names = digest(tests.iter().map(|&it| &*reach.tests[it]));
        reached.extend(mutants.iter().map(|it| (it, names.clone())));
    }
    for (mark, mutants) in [('!', &ties.at_load), ('+', &ties.spilling)] {
        mutants
            .iter()
            .for_each(|it| reached.entry(it).or_default().push(mark));
    }
    Some((&ties.shared, reached))
}
