//! What C++ needs before its grammar can read it: macros and `#if` seen to, and misreadings repaired.

mod directives;
mod gaps;
pub(crate) mod lexer;
mod macros;
mod misparse;
mod repair;
mod rewrite;
mod roles;
mod statements;
mod trial;

use tree_sitter::Tree;

pub(crate) use directives::Arms;
pub(crate) use macros::Macros;

/// Once a class reads as a class, errors may show in it that did not before.
const REPAIR_ROUNDS: usize = 3;

/// Parses `text`, changing it in place until the grammar reads it as a compiler would.
///
/// `arm` chooses among the arms of each `#if` that cuts through a statement. Without `repairs`,
/// the statements that the grammar cannot read stay as they are.
pub(super) fn read(
    text: &mut [u8],
    macros: &Macros,
    arm: usize,
    mut parse: impl FnMut(&[u8]) -> Tree,
) -> (Tree, Arms) {
    read_with(text, macros, arm, true, &mut parse)
}

pub(super) fn read_with(
    text: &mut [u8],
    macros: &Macros,
    arm: usize,
    repairs: bool,
    mut parse: impl FnMut(&[u8]) -> Tree,
) -> (Tree, Arms) {
    macros.blank(text);
    let (mut tree, mut arms) = (parse(text), Arms::default());
    let mut is_changed = tree.root_node().has_error() && text.contains(&b'#');
    if is_changed {
        arms = directives::keep_arm(text, repairs.then_some(macros), arm);
        directives::simplify(text);
    }
    if repairs && gaps::repair_default_arguments(text) {
        (is_changed, arms.is_repaired) = (true, true);
    }
    if is_changed {
        tree = parse(text);
    }
    for _ in 0..REPAIR_ROUNDS {
        if !(repairs && repair::repair(&tree, text, macros)) {
            break;
        }
        (tree, arms.is_repaired) = (parse(text), true);
    }
    if misparse::repair(&tree, text) {
        tree = parse(text);
    }
    (tree, arms)
}
