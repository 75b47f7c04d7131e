//! Bytes to a tree. Repairs are made on a copy of equal length, so every position stays true.

use std::borrow::Cow;

use tree_sitter::{Parser, Tree};

use super::{Arms, Language, Macros, cpp};

impl Language {
    /// Parses a file. Read a node's text from `bytes`, and an operator from its text, not its kind.
    ///
    /// `macros` matters only to C++, where it says which names to read past.
    pub(crate) fn parse(&self, bytes: &[u8], macros: &Macros) -> Tree {
        self.read(bytes, macros, 0).0
    }

    /// Where `#if` cuts through a statement, each reading from 0 on keeps another of its arms.
    pub(crate) fn read(&self, bytes: &[u8], macros: &Macros, reading: usize) -> (Tree, Arms) {
        let mut parser = Parser::new();
        parser
            .set_language(&self.grammar)
            .expect("the grammar suits this tree-sitter");
        let mut parse = |text: &[u8]| parser.parse(text, None).expect("nothing cancels a parse");
        let mut text = as_utf8(bytes);
        if !self.family.preprocessor {
            return (parse(&text), Arms::default());
        }
        cpp::read(text.to_mut(), macros, reading, parse)
    }
}

/// The grammars read UTF-8, so each stray byte stands in as a letter.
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

/// Turns text into spaces, keeping its lines.
pub(super) fn blank(text: &mut [u8]) {
    for byte in text.iter_mut().filter(|byte| **byte != b'\n') {
        *byte = b' ';
    }
}
