//! Tree-sitter's parser, as both kinds of repair use it.

use std::ops::Range;

use tree_sitter::{Language, Parser, Tree};

/// What a parse found beside the tree.
#[derive(Default)]
pub(crate) struct ParseDetails {
    /// Whether a parse without repairs would give another tree.
    pub is_repaired: bool,
    /// The arms of `#if` that this parse kept and no parse of an earlier arm did.
    pub new_arms: Vec<Range<usize>>,
    /// Whether some `#if` that cuts through a statement has a later arm.
    pub has_more_arms: bool,
}

pub(super) fn new(grammar: &Language) -> Parser {
    let mut parser = Parser::new();
    let accepted = parser.set_language(grammar);
    accepted.expect("the grammar suits this tree-sitter");
    parser
}

pub(super) fn run(parser: &mut Parser, text: &[u8], earlier: Option<&Tree>) -> Tree {
    (parser.parse(text, earlier)).expect("nothing cancels a parse")
}
