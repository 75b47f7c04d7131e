//! What C++ needs before its grammar can read it: macros and `#if` seen to, and misreadings repaired.

mod directives;
pub(crate) mod lexer;
mod macros;
mod misparse;

use tree_sitter::Tree;

pub(crate) use directives::Arms;
pub(crate) use macros::Macros;

/// Parses `text`, repairing it in place until the grammar reads it as a compiler would.
pub(super) fn read(
    text: &mut [u8],
    macros: &Macros,
    reading: usize,
    mut parse: impl FnMut(&[u8]) -> Tree,
) -> (Tree, Arms) {
    macros.blank(text);
    let (mut tree, mut arms) = (parse(text), Arms::default());
    if tree.root_node().has_error() && text.contains(&b'#') {
        arms = directives::keep_arm(text, reading);
        directives::simplify(text);
        tree = parse(text);
    }
    if misparse::repair(&tree, text) {
        tree = parse(text);
    }
    (tree, arms)
}
