//! A mutant as the fewest bytes that it changes.

use std::ops::Range;

use super::text::holds;
use crate::catalog::Mutant;
use crate::language::is_word;

pub(super) struct Edit {
    pub range: Range<usize>,
    pub replacement: Vec<u8>,
}

impl Edit {
    /// A hand-written mutant quotes text around its change, which would call for a larger carrier.
    pub fn of(mutant: &Mutant, text: &[u8]) -> Self {
        let (old, new) = (
            &text[mutant.start_byte..mutant.end_byte],
            mutant.replacement_bytes(),
        );
        let same = |(a, b): &(&u8, &u8)| a == b;
        let mut head = old.iter().zip(&new).take_while(same).count();
        let tails = old[head..].iter().rev().zip(new[head..].iter().rev());
        let mut tail = tails.take_while(same).count();
        // Whole words stay, so that no carrier ends inside one.
        while head > 0 && is_word(old[head - 1]) {
            head -= 1;
        }
        while tail > 0 && is_word(old[old.len() - tail]) {
            tail -= 1;
        }
        if head + tail == old.len() {
            // An insertion has no place of its own in the tree.
            (head, tail) = (0, 0);
        }
        Self {
            range: mutant.start_byte + head..mutant.end_byte - tail,
            replacement: new[head..new.len() - tail].to_vec(),
        }
    }

    pub fn is_within(&self, range: &Range<usize>) -> bool {
        holds(range, &self.range)
    }

    /// The mutated form of `range`, which holds the edit.
    pub fn applied(&self, text: &[u8], range: &Range<usize>) -> Vec<u8> {
        let before = &text[range.start..self.range.start];
        [before, &self.replacement, &text[self.range.end..range.end]].concat()
    }
}
