//! Replaces C++ that the grammar cannot read with text of the same length, so no position moves.

use std::ops::Range;

use super::lexer::blank;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    /// Spaces. The search refuses these inside an expression, whose range they would shorten.
    Spaces,
    /// Underscores up to the end of the line, which read as one name.
    Name,
    /// The first text at the start and the second at the end, with spaces between.
    Ends(&'static str, &'static str),
}

impl Fill {
    /// The head of a statement. `grammars/cpp/marks.toml` keeps its condition from being mutated.
    pub const HEAD: Self = Self::Ends("if(_", ")");
    pub const STATEMENT: Self = Self::Ends("_", ";");
}

#[derive(Clone)]
pub(super) struct Rewrite {
    pub bytes: Range<usize>,
    pub fill: Fill,
}

impl Rewrite {
    pub fn fits(&self) -> bool {
        match self.fill {
            Fill::Ends(first, last) => first.len() + last.len() <= self.bytes.len(),
            _ => !self.bytes.is_empty(),
        }
    }

    pub fn apply(&self, text: &mut [u8]) {
        let text = &mut text[self.bytes.clone()];
        blank(text);
        match self.fill {
            Fill::Spaces => {}
            Fill::Name => {
                let line = text.iter_mut().take_while(|it| **it != b'\n');
                line.for_each(|it| *it = b'_');
            }
            Fill::Ends(first, last) => {
                let end = text.len() - last.len();
                text[..first.len()].copy_from_slice(first.as_bytes());
                text[end..].copy_from_slice(last.as_bytes());
            }
        }
    }
}
