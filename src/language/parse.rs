//! Parses source files. Repairs are made on a copy, so each position in a tree is that of the file.

use std::borrow::Cow;

use tree_sitter::Tree;

use super::parser::{self, ParseDetails};
use super::{Language, Macros, ParseMemo, cpp, repair};

/// The ways in which one file can be parsed.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParseOptions {
    /// Which arm to keep, from 0, of each `#if` that cuts through a statement.
    pub arm: usize,
    /// Leaves the statements that the grammar cannot read as they are.
    pub skip_repairs: bool,
}

impl ParseOptions {
    pub const UNREPAIRED: Self = Self {
        arm: 0,
        skip_repairs: true,
    };
}

impl Language {
    /// Parses a file. A repair may change a token, so take an operator from the node's text in
    /// `bytes` and not from its kind. `macros` matters only to a language with a preprocessor.
    pub(crate) fn parse(&self, bytes: &[u8], macros: &Macros) -> Tree {
        let memo = &mut ParseMemo::default();
        (self.parse_with(bytes, macros, ParseOptions::default(), memo)).0
    }

    /// Parses a file without the repairs, which in C++ hide the arguments of some macros.
    pub(crate) fn parse_unrepaired(&self, bytes: &[u8], macros: &Macros) -> Tree {
        let memo = &mut ParseMemo::default();
        (self.parse_with(bytes, macros, ParseOptions::UNREPAIRED, memo)).0
    }

    pub(crate) fn parse_with(
        &self,
        bytes: &[u8],
        macros: &Macros,
        options: ParseOptions,
        memo: &mut ParseMemo,
    ) -> (Tree, ParseDetails) {
        let (language, mut text) = self.readable(bytes);
        let parser = &mut parser::new(&language.grammar);
        match self.family.preprocessor {
            true => cpp::parse(parser, text.to_mut(), macros, options, memo),
            false => repair::parse(language, parser, &text, None, !options.skip_repairs),
        }
    }

    /// Parses a language that has no preprocessor. `earlier` is a tree, edited to fit `bytes`,
    /// whose unchanged parts are used again.
    pub(crate) fn parse_script(&self, bytes: &[u8], earlier: Option<&Tree>) -> Tree {
        let (language, text) = self.readable(bytes);
        let parser = &mut parser::new(&language.grammar);
        repair::parse(language, parser, &text, earlier, true).0
    }

    /// The language that reads these bytes, and what its grammar is shown of them.
    fn readable<'a>(&self, bytes: &'a [u8]) -> (&Self, Cow<'a, [u8]>) {
        let text = as_utf8(bytes);
        let masked = self.component(&text).map(|it| it.masked());
        (self.of_text(bytes), masked.map_or(text, Cow::Owned))
    }
}

/// The grammars read only UTF-8, so each invalid byte is shown to them as a letter.
fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    if str::from_utf8(bytes).is_ok() {
        return Cow::Borrowed(bytes);
    }
    let mut text = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.extend(chunk.valid().as_bytes());
        text.extend(chunk.invalid().iter().map(|_| b'z'));
    }
    Cow::Owned(text)
}
