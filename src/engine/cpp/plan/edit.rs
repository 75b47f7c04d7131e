//! A mutant as the fewest bytes that it changes.

use crate::catalog::Mutant;
use crate::language::{Edit, is_word};

/// A hand-written mutant quotes text around its change, which would call for a larger region.
pub(super) fn smallest(mutant: &Mutant, text: &[u8]) -> Edit {
    let edit = mutant.edit();
    let old = &text[edit.range.clone()];
    let (mut head, mut tail) = edit.unchanged_ends(text);
    // Whole words stay, so that no region ends inside one.
    while head > 0 && is_word(old[head - 1]) {
        head -= 1;
    }
    while tail > 0 && is_word(old[old.len() - tail]) {
        tail -= 1;
    }
    if head + tail == old.len() {
        // An insertion has no place of its own in the tree.
        return edit;
    }
    let range = edit.range.start + head..edit.range.end - tail;
    Edit::new(range, &edit.text[head..edit.text.len() - tail])
}
