//! A replacement of some bytes of a source file.

use std::borrow::Borrow;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::{InputEdit, Point};

/// Puts `text` in place of the bytes in `range`. An empty range inserts, and empty text deletes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Edit {
    pub fn new(range: Range<usize>, text: impl Into<Vec<u8>>) -> Self {
        let text = text.into();
        Self { range, text }
    }

    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::new(at..at, text)
    }

    /// The edited form of `source`.
    pub fn apply(&self, source: &[u8]) -> Vec<u8> {
        self.apply_within(source, &(0..source.len()))
    }

    /// The edited form of a part of `source` that holds the edit.
    pub fn apply_within(&self, source: &[u8], part: &Range<usize>) -> Vec<u8> {
        let before = &source[part.start..self.range.start];
        [before, &self.text, &source[self.range.end..part.end]].concat()
    }

    /// Makes many edits in one pass, in order of position. Insertions at one offset keep the order
    /// that they are given in. An edit that overlaps an earlier one is left out.
    pub fn apply_all(source: &[u8], edits: impl IntoIterator<Item: Borrow<Self>>) -> Vec<u8> {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|it| (it.borrow().range.start, it.borrow().range.end));
        let (mut edited, mut copied) = (Vec::with_capacity(source.len()), 0);
        for edit in edits {
            let Self { range, text } = edit.borrow();
            if copied <= range.start {
                edited.extend(&source[copied..range.start]);
                edited.extend(text);
                copied = range.end;
            }
        }
        edited.extend(&source[copied..]);
        edited
    }

    /// How many bytes the edit leaves as they were, at the start and at the end of its range.
    pub fn unchanged_ends(&self, source: &[u8]) -> (usize, usize) {
        let (old, new) = (&source[self.range.clone()], &self.text);
        let is_same = |(a, b): &(&u8, &u8)| a == b;
        let head = old.iter().zip(new).take_while(is_same).count();
        let backwards = old[head..].iter().rev().zip(new[head..].iter().rev());
        (head, backwards.take_while(is_same).count())
    }

    /// The edit as `Tree::edit` takes it, so that a tree of `source` can speed up the next parse.
    pub fn for_tree(&self, source: &[u8]) -> InputEdit {
        let start = point_after(Point::default(), &source[..self.range.start]);
        InputEdit {
            start_byte: self.range.start,
            old_end_byte: self.range.end,
            new_end_byte: self.range.start + self.text.len(),
            start_position: start,
            old_end_position: point_after(start, &source[self.range.clone()]),
            new_end_position: point_after(start, &self.text),
        }
    }
}

/// Where `text` ends if it starts at `start`.
pub(super) fn point_after(start: Point, text: &[u8]) -> Point {
    match text.rfind_byte(b'\n') {
        Some(last) => Point::new(
            start.row + text.find_iter("\n").count(),
            text.len() - last - 1,
        ),
        None => Point::new(start.row, start.column + text.len()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_overlapping_edit_is_left_out_and_insertions_keep_their_order() {
        let edits = [
            Edit::new(1..3, "y"),
            Edit::insert(0, "("),
            Edit::new(0..2, "x"),
            Edit::insert(0, "["),
        ];
        assert_eq!(Edit::apply_all(b"abcd", edits), b"([xcd");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn one_pass_equals_one_edit_at_a_time(
            pieces in prop::collection::vec(("[ab]{0,3}", "[cd]{0,3}", "[ef]{0,3}"), 0..6),
        ) {
            let (mut source, mut edits) = (Vec::new(), Vec::new());
            for (kept, old, new) in pieces {
                source.extend(kept.bytes().chain(old.bytes()));
                edits.push(Edit::new(source.len() - old.len()..source.len(), new));
            }
            let expected = edits.iter().rfold(source.clone(), |text, it| it.apply(&text));
            prop_assert_eq!(Edit::apply_all(&source, edits), expected);
        }
    }
}
