//! Byte offsets as lines and UTF-16 columns, which SARIF and the Stryker schema both count in.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::Serialize;

use crate::catalog::Mutant;
use crate::text::lines::without_bom;

/// Both from 1. A tab is one column, and so is each U+FFFD that stands for bytes that are not UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Span {
    pub start: Position,
    /// Just after the last character.
    pub end: Position,
}

impl Position {
    pub const FIRST: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub fn after(self, text: &[u8]) -> Self {
        let width = |text: &[u8]| text.chars().map(char::len_utf16).sum::<usize>();
        match text.rfind_byte(b'\n') {
            None => Self {
                line: self.line,
                column: self.column + width(text),
            },
            Some(last) => Self {
                line: self.line + text.find_iter("\n").count(),
                column: 1 + width(&text[last + 1..]),
            },
        }
    }
}

/// The span of each mutant, in one pass over the source. None where the source does not have the
/// mutant's text at its place, as for a `bad-pattern` one.
pub(super) fn spans(source: &[u8], mutants: &[&Mutant]) -> Vec<Option<Span>> {
    let ends = mutants.iter().flat_map(|it| [it.start_byte, it.end_byte]);
    let ends = ends.filter(|it| *it <= source.len());
    let mut positions = BTreeMap::from_iter(ends.map(|it| (it, Position::FIRST)));
    let (mut from, mut here) = (source.len() - without_bom(source).len(), Position::FIRST);
    for (&offset, position) in positions.range_mut(from..) {
        (from, here) = (offset, here.after(&source[from..offset]));
        *position = here;
    }
    let span = |mutant: &&Mutant| {
        let text = source.get(mutant.start_byte..mutant.end_byte)?;
        let (start, end) = (positions[&mutant.start_byte], positions[&mutant.end_byte]);
        let is_there = start.line == mutant.line && text.to_str_lossy() == mutant.original;
        (is_there && mutant.original != mutant.replacement).then_some(Span { start, end })
    };
    mutants.iter().map(span).collect()
}
