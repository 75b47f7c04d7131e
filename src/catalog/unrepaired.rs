//! A repair only adds mutants. Those that a file gives without it stay, with their IDs.
//!
//! An ID hashes its function's qualified name. That grows when a repair makes the class or the
//! namespace around the function readable, though the function itself was read all along.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::generate::Yield;
use super::{Mutant, MutantId};

/// What tells a mutant from the others of its file, in any parse.
type Change = (usize, usize, Arc<str>, String);

fn change(it: &Mutant) -> Change {
    let (operator, text) = (it.operator.clone(), it.replacement.clone());
    (it.start_byte, it.end_byte, operator, text)
}

/// The filtered mutants too, so that no filter can move an ID.
fn all(made: &mut Yield) -> impl Iterator<Item = &mut Mutant> {
    let filtered = made.skipped.mutants.iter_mut().flatten();
    let filtered = filtered.filter(|it| it.filter != "syntax-error");
    let filtered = filtered.map(|it| &mut it.mutant);
    made.mutants.iter_mut().chain(filtered)
}

/// `unrepaired` must hold its filtered mutants. Those that are `misread` were never operators.
pub(super) fn merge(made: &mut Yield, mut unrepaired: Yield, misread: impl Fn(&Mutant) -> bool) {
    let (mut ids, mut taken) = (HashMap::new(), HashSet::new());
    for it in all(&mut unrepaired) {
        ids.entry(change(it)).or_insert_with(|| it.id.clone());
        taken.insert(it.id.clone());
    }
    let earlier = taken.clone();
    for it in all(made) {
        match ids.remove(&change(it)) {
            Some(id) => it.id = id,
            // It may have the rank among twins that another had without the repair.
            None => {
                while !taken.insert(it.id.clone()) {
                    let hash = blake3::hash(it.id.0.as_bytes()).to_hex();
                    it.id = MutantId(hash[..it.id.0.len()].into());
                }
            }
        }
    }
    let kept = HashSet::<MutantId>::from_iter(made.mutants.iter().map(|it| it.id.clone()));
    let mut lost = unrepaired.mutants;
    lost.retain(|it| !kept.contains(&it.id) && !misread(it));
    // What was an emptied function may now be an emptied block, and must not count twice.
    let edit = |it: &Mutant| (it.start_byte, it.end_byte, it.replacement.clone());
    let edits = HashSet::<_>::from_iter(lost.iter().map(edit));
    let is_twin = |it: &Mutant| !earlier.contains(&it.id) && edits.contains(&edit(it));
    made.mutants.retain(|it| !is_twin(it));
    made.mutants.extend(lost);
    made.mutants.sort_by_key(|it| it.start_byte);
}
