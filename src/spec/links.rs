//! Which requirements a mutant belongs to.
//!
//! It belongs to those whose tests reach it. But many tests may pass a line that calls `sort`,
//! while only one has rows enough to run its callback. So where only some tests enter a statement's
//! branch, loop or callback, the statement belongs to their requirements.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;

use super::junit::Case;
use super::{Spec, test_key};
use crate::error::Result;
use crate::report::requirement::{Ownership, Share, Trace};
use crate::report::{Judged, Report, Summary};
use crate::suite::TestId;

/// Requirements, by their place in the spec.
type Owners = BTreeSet<usize>;

impl Spec {
    /// Gives each requirement of `trace` its mutants. Returns what `merge` needs to do that again.
    pub fn link(
        &self,
        root: &Path,
        cases: &[Case],
        report: &Report,
        trace: &mut Trace,
    ) -> Result<Ownership> {
        let tagged = cases.iter().filter(|it| !it.tags.is_empty());
        let tagged: HashMap<_, _> = tagged
            .map(|it| (test_key(&it.name), self.named_by(it).known))
            .collect();
        let of_test = |name: &TestId| match tagged.get(&test_key(name)) {
            Some(owners) => (name.to_string(), owners.clone()),
            None => (name.to_string(), self.ids.named_in(name).known),
        };
        let tests = report.reach.iter().flat_map(|it| &it.tests);
        let mut links = Ownership {
            owners: tests.map(of_test).filter(|it| !it.1.is_empty()).collect(),
            ends: Vec::new(),
        };
        let reaching = reaching(&links, report);
        for mutants in report
            .mutants()
            .chunk_by(|a, b| a.mutant.file == b.mutant.file)
        {
            let mut own = reaching.iter().skip(links.ends.len()).take(mutants.len());
            let ends = match own.all(|it| it.is_empty()) {
                true => Vec::new(),
                false => statement_ends(&report.source(root, &mutants[0].mutant.file)?),
            };
            let last = |line: usize| ends.get(line.saturating_sub(1)).map_or(line, |it| it + 1);
            (links.ends).extend(mutants.iter().map(|it| last(it.mutant.line)));
        }
        share_out(&links, report, trace);
        Ok(links)
    }
}

/// Gives each requirement of `trace` its mutants, if `report` says what its tests reach.
pub(crate) fn share_out(links: &Ownership, report: &Report, trace: &mut Trace) {
    let (mutants, reaching) = (report.mutants(), reaching(links, report));
    let mut shares = vec![Vec::new(); trace.requirements.len()];
    let mut first = 0;
    for (at, (judged, &last)) in mutants.iter().zip(&links.ends).enumerate() {
        let is_within = |it: &Judged, lines: RangeInclusive<usize>| {
            it.mutant.file == judged.mutant.file && lines.contains(&it.mutant.line)
        };
        let line = judged.mutant.line;
        if !is_within(&mutants[first], line..=line) {
            first = at;
        }
        if reaching[at].is_empty() {
            continue;
        }
        let within = (mutants[first..].iter()).take_while(|it| is_within(it, line..=last));
        for owner in narrowed(&reaching[at], &reaching[first..first + within.count()]) {
            if let Some(share) = shares.get_mut(owner) {
                share.push(judged);
            }
        }
    }
    for (requirement, mutants) in trace.requirements.iter_mut().zip(shares) {
        let missed = (mutants.iter()).filter(|it| it.verdict.status.is_missed() && it.is_shown());
        let survivors = missed.map(|it| it.mutant.id.clone()).collect();
        requirement.mutants = report.reach.as_ref().map(|_| Share {
            survivors,
            summary: Summary::of(mutants),
        });
    }
}

/// For each mutant, the requirements whose tests reach it.
fn reaching(links: &Ownership, report: &Report) -> Vec<Rc<Owners>> {
    let mut reached = HashMap::new();
    if let Some(reach) = &report.reach {
        let of_tests = Vec::from_iter(reach.tests.iter().map(|it| links.owners.get(&**it)));
        for (tests, mutants) in reach.groups() {
            let owners = tests.into_iter().filter_map(|it| of_tests[it]).flatten();
            let owners = Rc::new(Owners::from_iter(owners.copied()));
            reached.extend(mutants.iter().map(|id| (id, owners.clone())));
        }
    }
    let none = Rc::default();
    let of_mutant = |it: &Judged| reached.get(&it.mutant.id).unwrap_or(&none).clone();
    report.mutants().iter().map(of_mutant).collect()
}

/// Of `all` the requirements that reach a statement, those that enter a part of it that the others
/// do not. If there is no such part, that is all of them.
fn narrowed(all: &Owners, parts: &[Rc<Owners>]) -> Owners {
    let rarer = parts
        .iter()
        .filter(|it| it.len() < all.len() && it.is_subset(all));
    let entering: Owners = rarer.flat_map(|it| it.iter().copied()).collect();
    if entering.is_empty() {
        all.clone()
    } else {
        entering
    }
}

/// For each line, the last of the more deeply indented ones that follow it. Both count from 0.
fn statement_ends(source: &[u8]) -> Vec<usize> {
    let (mut ends, mut open): (Vec<usize>, Vec<(usize, usize)>) = Default::default();
    for (at, line) in source.lines().enumerate() {
        ends.push(usize::MAX - 1);
        if let Some(indent) = line.find_not_byteset(" \t") {
            while let Some((start, _)) = open.pop_if(|it| it.1 >= indent) {
                ends[start] = at - 1;
            }
            open.push((at, indent));
        } else {
            ends[at] = at;
        }
    }
    ends
}
