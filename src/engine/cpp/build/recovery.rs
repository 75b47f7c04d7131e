//! Changing the plans after a failed build, giving up as few mutants as can be.

use std::collections::BTreeSet;

use super::super::harness::Harness;
use super::super::plan::Shape;
use super::unit::Unit;
use super::{Compilation, blame, diagnostics};
use crate::engine::NoVerdict;
use crate::workspace::excerpt;

/// Each call takes a mutant a step nearer to a build of its own, drops a bypass or adds a draft,
/// so rounds end.
pub(super) fn recover(
    units: &mut [Unit],
    harness: &Harness,
    failure: &Compilation,
) -> Result<(), NoVerdict> {
    let output = &failure.run.output;
    let errors = diagnostics::errors(output);
    let places = errors.iter().flat_map(|it| it.places());
    let files: BTreeSet<_> = places.map(|it| it.file).collect();
    let has_blamed = blame::act_on(&errors, units);
    for unit in units.iter_mut().filter(|it| !it.plan.switched.is_empty()) {
        unit.wants_draft = unit.draft.is_none() && files.iter().any(|it| unit.may_be(it));
    }
    if has_blamed {
        return Ok(());
    } else if units.iter().any(|it| it.wants_draft) {
        // The drafts stay, or two files that one error names could take turns for ever.
        for unit in units {
            unit.wants_draft |= unit.draft.is_some();
        }
        return Ok(());
    }
    let unlinked = diagnostics::unlinked_functions(output);
    let is_unlinked = |mutant: usize| {
        let name = harness.context.mutants[mutant].scope.rsplit("::").next();
        name.is_some_and(|name| unlinked.iter().any(|it| it.contains(name)))
    };
    let includers = diagnostics::includers(output);
    let is_named =
        |unit: &Unit| files.contains(&*unit.alias) || includers.iter().any(|it| unit.may_be(it));
    let mut on_each =
        |act: &dyn Fn(&mut Unit) -> bool| units.iter_mut().map(act).filter(|&it| it).count() > 0;
    if on_each(&|unit| unit.give_up(|mutant, _| is_unlinked(mutant)))
        || on_each(&|unit| !unit.plan.drop_bypasses(|_| true).is_empty())
        || on_each(&|unit| unit.give_up(|_, it| it.may_spoil_a_constant()))
        || on_each(&|unit| is_named(unit) && unit.give_up(|_, _| true))
        // Each copy of a block may get its own room on the stack.
        || on_each(&|unit| unit.give_up(|_, it| it.region().shape == Shape::Tail))
    {
        return Ok(());
    }
    let message = errors.first().map_or(&**output, |it| it.message);
    let (line, said) = (
        &failure.line,
        excerpt(&harness.sandbox.for_display(message)),
    );
    let colon = if said.is_empty() { "" } else { ":\n" };
    Err(NoVerdict::Unfit(format!(
        "`{line}` fails with the mutants compiled in and switched off{colon}{said}"
    )))
}
