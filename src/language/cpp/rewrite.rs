//! Other text of the same length for a stretch of C++ that the grammar cannot read.

use std::ops::Range;

use crate::language::parse::blank;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    /// Spaces, for what is no part of an expression.
    Nothing,
    /// A name, up to the end of the line.
    Name,
    /// This text at the start and that at the end, with spaces between.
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
            Fill::Nothing => {}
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
