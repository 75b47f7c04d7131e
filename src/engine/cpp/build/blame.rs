//! From the errors in a draft to the mutants that must leave the shared build, or move within it.

use std::collections::BTreeSet;

use super::super::plan::{FilePlan, Owner, Shape, SwitchedMutant};
use super::diagnostics::Diagnostic;
use super::unit::Unit;

/// The mutants of one file that errors point at.
#[derive(Default)]
struct Blame {
    /// The mutated text itself is at fault.
    copies: BTreeSet<usize>,
    /// The region is at fault.
    glue: BTreeSet<usize>,
    /// In a function that the compiler had to evaluate.
    constants: BTreeSet<usize>,
    /// The functions, by their start, whose bypass is at fault.
    bypasses: BTreeSet<usize>,
    /// The functions, by their start, that return an object whose moves can be seen.
    elisions: BTreeSet<usize>,
    /// Lines of the original at which errors were reported that point at no mutant.
    lines: BTreeSet<usize>,
}

/// Changes the plans so that these errors go. False if they point at nothing to change.
pub(super) fn act_on(errors: &[Diagnostic], units: &mut [Unit]) -> bool {
    let mut blames: Vec<_> = units.iter().map(|_| Blame::default()).collect();
    for error in errors {
        assign(error, units, &mut blames);
    }
    let changes = blames.into_iter().zip(units);
    changes.fold(false, |changed, (blame, unit)| blame.apply(unit) || changed)
}

fn assign(error: &Diagnostic, units: &[Unit], blames: &mut [Blame]) {
    let owned = error.places().filter_map(|place| {
        let unit = units.iter().position(|it| it.alias == place.file)?;
        Some((unit, units[unit].draft.as_ref()?.owner(place.line)?))
    });
    let rank = |(unit, owner): &(usize, Owner)| match owner {
        Owner::Glue(mutants) if units[*unit].plan.switched[&mutants[0]].is_constexpr => 0,
        Owner::Glue(_) | Owner::Copy(_) | Owner::Elision(_) => 1,
        Owner::Bypass(_) => 2,
        Owner::Original(_) => 3,
    };
    let Some(best) = owned.min_by_key(rank) else {
        return;
    };
    let (is_constant, blame) = (rank(&best) == 0, &mut blames[best.0]);
    match best.1 {
        Owner::Copy(mutant) => blame.copies.extend([mutant]),
        Owner::Glue(mutants) if is_constant => blame.constants.extend(mutants),
        Owner::Glue(mutants) => blame.glue.extend(mutants),
        Owner::Bypass(function) => blame.bypasses.extend([function]),
        Owner::Elision(function) => blame.elisions.extend([function]),
        Owner::Original(line) => blame.lines.extend([line]),
    }
}

impl Blame {
    fn apply(mut self, unit: &mut Unit) -> bool {
        let plan = &mut unit.plan;
        let functions = |mutants: &BTreeSet<usize>| -> BTreeSet<usize> {
            mutants
                .iter()
                .map(|it| plan.switched[it].function.start)
                .collect()
        };
        // One error often brings on others in its function, so those wait for the next round.
        let explained = functions(&(&(&self.copies | &self.glue) | &self.constants));
        let evaluated = functions(&self.constants);
        let near = self.lines.iter().flat_map(|&line| nearest(plan, line));
        let near = near.map(|it| (it, plan.switched[&it].function.start));
        let open: Vec<_> = near.filter(|it| !explained.contains(&it.1)).collect();
        // A bypass is only for speed, so it goes before any mutant is suspected.
        self.bypasses.extend(open.iter().map(|it| it.1));
        let dropped = plan.drop_bypasses(|it| self.bypasses.contains(&it));
        let open = open.iter().filter(|it| !dropped.contains(&it.1));
        self.copies.extend(open.map(|it| it.0));
        for mutant in &self.glue - &self.copies {
            if !plan
                .switched
                .get_mut(&mutant)
                .is_some_and(SwitchedMutant::widen)
            {
                self.copies.insert(mutant);
            }
        }
        for mutant in &self.copies {
            // Beside others, one that may affect any code could bring an error on them.
            let suspect = plan.switched.remove_entry(mutant);
            plan.suspects
                .extend(suspect.filter(|it| it.1.affected.is_some()));
        }
        self.elisions.iter().for_each(|&it| plan.keep_elision(it));
        unit.give_up(|_, it| evaluated.contains(&it.function.start))
            || !self.elisions.is_empty()
            || !(self.copies.is_empty() && self.glue.is_empty() && dropped.is_empty())
    }
}

/// The mutants of the smallest region on this line or, failing that, all of the line's function.
fn nearest(plan: &FilePlan, line: usize) -> Vec<usize> {
    let extent = |it: &SwitchedMutant| {
        let region = it.region();
        let own = (region.shape != Shape::Tail).then_some(&region.range);
        let mut around = own.into_iter().chain([&it.function]);
        around
            .find(|it| plan.lines_of(it).contains(&line))
            .map(|it| plan.lines_of(it).count())
    };
    let smallest = plan.switched.values().filter_map(extent).min();
    let nearest = plan
        .switched
        .iter()
        .filter(|(_, it)| smallest.is_some() && extent(it) == smallest);
    nearest.map(|(&mutant, _)| mutant).collect()
}
