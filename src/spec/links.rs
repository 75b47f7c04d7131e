//! Which requirements a mutant belongs to.
//!
//! It belongs to those whose tests reach it. But every test of an export passes the line that
//! sorts, and only one runs the comparison in it. So where only some tests enter a statement's
//! branch, loop or callback, the statement belongs to their requirements.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use bstr::ByteSlice;

use super::junit::Case;
use super::{Spec, spelling};
use crate::error::Result;
use crate::report::requirement::{Share, Trace};
use crate::report::{Judged, Report, Summary};

/// Requirements, by their place in the spec.
type Owners = BTreeSet<usize>;

impl Spec {
    /// Gives each requirement of `trace` its mutants, if `report` says what its tests reach.
    pub fn link(
        &self,
        root: &Path,
        cases: &[Case],
        report: &Report,
        trace: &mut Trace,
    ) -> Result<()> {
        let Some(reach) = &report.reach else {
            return Ok(());
        };
        let tagged = cases.iter().filter(|it| !it.tags.is_empty());
        let tagged: HashMap<_, _> = tagged
            .map(|it| (spelling(&it.name), self.named_by(it).known))
            .collect();
        let of_test = |name: &String| match tagged.get(&spelling(name)) {
            Some(owners) => owners.clone(),
            None => self.ids.named_in(name).known,
        };
        let of_tests: Vec<Owners> = reach.tests.iter().map(of_test).collect();
        let of_group = |tests: Vec<usize>| {
            tests
                .iter()
                .flat_map(|&it| &of_tests[it])
                .copied()
                .collect()
        };
        let groups: Vec<(Owners, _)> = reach
            .groups()
            .map(|(tests, mutants)| (of_group(tests), mutants))
            .collect();
        let reached: HashMap<_, _> = (groups.iter())
            .flat_map(|(owners, mutants)| mutants.iter().map(move |id| (id, owners)))
            .collect();

        let (mut shares, nobody) = (vec![Vec::new(); trace.requirements.len()], Owners::new());
        for mutants in report
            .mutants()
            .chunk_by(|a, b| a.mutant.file == b.mutant.file)
        {
            let reaching = |it: &Judged| *reached.get(&it.mutant.id).unwrap_or(&&nobody);
            let reaching: Vec<_> = mutants.iter().map(reaching).collect();
            if reaching.iter().all(|it| it.is_empty()) {
                continue;
            }
            let ends = statement_ends(&report.source(root, &mutants[0].mutant.file)?);
            for (judged, all) in mutants.iter().zip(&reaching) {
                let line = judged.mutant.line;
                let last = ends.get(line.saturating_sub(1)).map_or(line, |it| it + 1);
                let first = mutants.partition_point(|it| it.mutant.line < line);
                let within = mutants[first..]
                    .iter()
                    .take_while(|it| it.mutant.line <= last);
                for owner in narrowed(all, &reaching[first..first + within.count()]) {
                    shares[owner].push(judged);
                }
            }
        }
        for (requirement, mutants) in trace.requirements.iter_mut().zip(shares) {
            let missed =
                (mutants.iter()).filter(|it| it.verdict.status.is_missed() && it.is_shown());
            requirement.mutants = Some(Share {
                survivors: missed.map(|it| it.mutant.id.clone()).collect(),
                summary: Summary::of(mutants),
            });
        }
        Ok(())
    }
}

/// Those of `all` that reach one of the parts that not all reach, or else all.
fn narrowed(all: &Owners, parts: &[&Owners]) -> Owners {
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
