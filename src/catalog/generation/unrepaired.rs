//! Makes sure that a repair of the parse only adds mutants, and changes no mutant's ID.
//!
//! An ID hashes its function's qualified name. That grows when a repair makes the class or the
//! namespace around the function readable, though the function itself was read all along.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::FileMutants;
use crate::catalog::{Mutant, MutantId};

/// What tells a mutant from the others of its file, in any parse.
type Key = (usize, usize, Arc<str>, String);

fn key(it: &Mutant) -> Key {
    let (operator, text) = (it.operator.clone(), it.replacement.clone());
    (it.start_byte, it.end_byte, operator, text)
}

/// The filtered mutants count too, so that turning a filter off changes no ID.
fn all_mutants(file: &mut FileMutants) -> impl Iterator<Item = &mut Mutant> {
    let filtered = file.skipped.mutants.iter_mut().flatten();
    let filtered = filtered.filter(|it| it.filter != "syntax-error");
    let filtered = filtered.map(|it| &mut it.mutant);
    file.mutants.iter_mut().chain(filtered)
}

/// Gives `repaired` the IDs of `unrepaired`, and those of its mutants that it lacks, unless they
/// are `misread`. `unrepaired` must hold its filtered mutants.
pub(super) fn merge(
    repaired: &mut FileMutants,
    mut unrepaired: FileMutants,
    misread: impl Fn(&Mutant) -> bool,
) {
    let (mut ids, mut taken) = (HashMap::new(), HashSet::new());
    for it in all_mutants(&mut unrepaired) {
        ids.entry(key(it)).or_insert_with(|| it.id.clone());
        taken.insert(it.id.clone());
    }
    let earlier = taken.clone();
    for it in all_mutants(repaired) {
        match ids.remove(&key(it)) {
            Some(id) => it.id = id,
            // Without the repair, an identical mutant in another place may have had this ID.
            None => {
                while !taken.insert(it.id.clone()) {
                    let hash = blake3::hash(it.id.0.as_bytes()).to_hex();
                    it.id = MutantId(hash[..it.id.0.len()].into());
                }
            }
        }
    }
    let kept = HashSet::<MutantId>::from_iter(repaired.mutants.iter().map(|it| it.id.clone()));
    let mut lost = unrepaired.mutants;
    lost.retain(|it| !kept.contains(&it.id) && !misread(it));
    // What was an emptied function may now be an emptied block, and must not count twice.
    let edit = |it: &Mutant| (it.start_byte, it.end_byte, it.replacement.clone());
    let edits = HashSet::<_>::from_iter(lost.iter().map(edit));
    let is_duplicate = |it: &Mutant| !earlier.contains(&it.id) && edits.contains(&edit(it));
    repaired.mutants.retain(|it| !is_duplicate(it));
    repaired.mutants.extend(lost);
    repaired.mutants.sort_by_key(|it| it.start_byte);
}
