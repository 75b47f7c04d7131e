//! The tree of a source with some repairs made.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{InputEdit, Parser, Point, Tree};

use crate::language::edit::point_after;
use crate::language::{Edit, parser};

pub(super) struct RepairedTree<'s> {
    pub source: &'s [u8],
    /// The tree with the positions of `source`.
    pub tree: Tree,
    /// The same tree with the positions of the repaired copy.
    pub tree_of_copy: Tree,
    /// They are in order of position, and none overlaps another.
    pub repairs: Vec<Edit>,
}

impl<'s> RepairedTree<'s> {
    pub fn new(parser: &mut Parser, source: &'s [u8], earlier: Option<&Tree>) -> Self {
        let tree = parser::run(parser, source, earlier);
        Self {
            source,
            tree_of_copy: tree.clone(),
            tree,
            repairs: Vec::new(),
        }
    }

    pub fn has_error(&self) -> bool {
        self.tree.root_node().has_error()
    }

    pub fn add(&mut self, parser: &mut Parser, more: &[Edit]) {
        if !more.is_empty() {
            *self = self.with(parser, more);
        }
    }

    /// Parses the source again with these repairs too. One that overlaps another is left out.
    pub fn with(&self, parser: &mut Parser, more: &[Edit]) -> Self {
        let mut repairs = [&self.repairs, more].concat();
        // At one offset, a group closes before anything else is inserted, and opens after.
        repairs.sort_by_key(|Edit { range, text }| {
            (range.start, range.end, text != b")", text == b"(")
        });
        repairs.dedup_by(|next, kept| next.range.start < kept.range.end);
        // Given the earlier tree, the parser would keep some of its mistakes.
        let tree_of_copy = parser::run(parser, &Edit::apply_all(self.source, &repairs), None);
        Self {
            source: self.source,
            tree: undo(tree_of_copy.clone(), self.source, &repairs),
            tree_of_copy,
            repairs,
        }
    }

    /// Where the text of each repair lies in the copy.
    pub fn ranges_in_copy(&self) -> HashMap<&Edit, Range<usize>> {
        let (mut ranges, mut added, mut removed) = (HashMap::new(), 0, 0);
        for repair in &self.repairs {
            let start = repair.range.start + added - removed;
            ranges.insert(repair, start..start + repair.text.len());
            (added, removed) = (added + repair.text.len(), removed + repair.range.len());
        }
        ranges
    }
}

/// Edits the repairs out of a tree. Going in order keeps all before each at the source's positions.
fn undo(mut tree: Tree, source: &[u8], repairs: &[Edit]) -> Tree {
    let (mut offset, mut point) = (0, Point::default());
    for Edit { range, text } in repairs {
        point = point_after(point, &source[offset..range.start]);
        offset = range.start;
        tree.edit(&InputEdit {
            start_byte: range.start,
            old_end_byte: range.start + text.len(),
            new_end_byte: range.end,
            start_position: point,
            old_end_position: point_after(point, text),
            new_end_position: point_after(point, &source[range.clone()]),
        });
    }
    tree
}
