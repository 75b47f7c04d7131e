//! A source with some repairs made, and its tree.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::{InputEdit, Parser, Point, Tree};

use super::Repair;

pub(super) struct Draft<'s> {
    pub source: &'s [u8],
    /// With the positions of `source`.
    pub tree: Tree,
    /// With the positions of the repaired copy.
    pub tree_of_copy: Tree,
    /// In order, each with where its text lies in the copy.
    repairs: Vec<(Repair, Range<usize>)>,
}

impl<'s> Draft<'s> {
    pub(super) fn new(parser: &mut Parser, source: &'s [u8], earlier: Option<&Tree>) -> Self {
        let tree = parse(parser, source, earlier);
        Self {
            source,
            tree_of_copy: tree.clone(),
            tree,
            repairs: Vec::new(),
        }
    }

    pub(super) fn repairs(&self) -> &[(Repair, Range<usize>)] {
        &self.repairs
    }

    pub(super) fn with(self, parser: &mut Parser, more: &[Repair]) -> Self {
        match more {
            [] => self,
            _ => self.trial(parser, more),
        }
    }

    /// Another draft, with these repairs too. One that overlaps an earlier one is not made.
    pub(super) fn trial(&self, parser: &mut Parser, more: &[Repair]) -> Self {
        let mut all = Vec::from_iter(self.repairs.iter().map(|it| &it.0).chain(more));
        // At one offset, a group closes before anything else is inserted, and opens after.
        all.sort_by_key(|it| {
            (
                it.range.start,
                it.range.end,
                it.text != b")",
                it.text == b"(",
            )
        });
        let (mut copy, mut repairs, mut done) = (Vec::new(), Vec::new(), 0);
        for repair in all {
            if let Some(unchanged) = self.source.get(done..repair.range.start) {
                copy.extend(unchanged);
                repairs.push((repair.clone(), copy.len()..copy.len() + repair.text.len()));
                copy.extend(&repair.text);
                done = repair.range.end;
            }
        }
        copy.extend(&self.source[done..]);

        // With the earlier tree to go by, the parser would keep some of its misreadings.
        let tree_of_copy = parse(parser, &copy, None);
        let mut tree = tree_of_copy.clone();
        undo(&mut tree, self.source, repairs.iter().map(|it| &it.0));
        Self {
            source: self.source,
            tree,
            tree_of_copy,
            repairs,
        }
    }
}

fn parse(parser: &mut Parser, text: &[u8], earlier: Option<&Tree>) -> Tree {
    (parser.parse(text, earlier)).expect("nothing cancels a parse")
}

/// Edits the repairs out of a tree, from the first on, so that all before each is the source again.
fn undo<'r>(tree: &mut Tree, source: &[u8], repairs: impl Iterator<Item = &'r Repair>) {
    let (mut offset, mut point) = (0, Point::default());
    for Repair { range, text } in repairs {
        (offset, point) = (range.start, after(point, &source[offset..range.start]));
        tree.edit(&InputEdit {
            start_byte: range.start,
            old_end_byte: range.start + text.len(),
            new_end_byte: range.end,
            start_position: point,
            old_end_position: after(point, text),
            new_end_position: after(point, &source[range.clone()]),
        });
    }
}

/// Where `text` ends if it starts at `start`.
fn after(start: Point, text: &[u8]) -> Point {
    match text.rfind_byte(b'\n') {
        Some(last) => Point::new(
            start.row + text.find_iter("\n").count(),
            text.len() - last - 1,
        ),
        None => Point::new(start.row, start.column + text.len()),
    }
}
