//! Bytes to a tree. Repairs are made on a copy, and every position in the tree is that of the bytes.

use std::borrow::Cow;

use tree_sitter::{Parser, Tree};

use super::{Arms, Language, Macros, cpp, repair};

impl Language {
    /// Parses a file. Read a node's text from `bytes`, and an operator from its text, not its kind.
    ///
    /// `macros` matters only to C++, where it says which names to read past.
    pub(crate) fn parse(&self, bytes: &[u8], macros: &Macros) -> Tree {
        self.read(bytes, macros, 0, true).0
    }

    /// Parses a file without the repairs, which in C++ hide the arguments of some macros.
    #[allow(dead_code)]
    pub(crate) fn parse_unrepaired(&self, bytes: &[u8], macros: &Macros) -> Tree {
        self.read(bytes, macros, 0, false).0
    }

    /// Where `#if` cuts through a statement, each reading from 0 on keeps another of its arms.
    /// Without `repairs`, the statements that the grammar cannot read stay as they are.
    pub(crate) fn read(
        &self,
        bytes: &[u8],
        macros: &Macros,
        reading: usize,
        repairs: bool,
    ) -> (Tree, Arms) {
        if !self.family.preprocessor {
            let (tree, is_repaired) =
                repair::read(self, &mut self.parser(), &as_utf8(bytes), None, repairs);
            let arms = Arms {
                is_repaired,
                ..Arms::default()
            };
            return (tree, arms);
        }
        let mut parser = self.parser();
        let parse = |text: &[u8]| parser.parse(text, None).expect("nothing cancels a parse");
        cpp::read_with(as_utf8(bytes).to_mut(), macros, reading, repairs, parse)
    }

    /// Parses a language that has no preprocessor. `earlier` is a tree, edited to fit `bytes`,
    /// whose unchanged parts are used again.
    pub(crate) fn parse_script(&self, bytes: &[u8], earlier: Option<&Tree>) -> Tree {
        repair::read(self, &mut self.parser(), &as_utf8(bytes), earlier, true).0
    }

    fn parser(&self) -> Parser {
        let mut parser = Parser::new();
        parser
            .set_language(&self.grammar)
            .expect("the grammar suits this tree-sitter");
        parser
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
