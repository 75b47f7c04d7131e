//! What C++ needs before its grammar can read it: macros and `#if` seen to, and misreadings repaired.

mod directives;
mod gaps;
pub(crate) mod lexer;
mod macros;
mod misparse;
mod repair;
mod rewrite;
mod roles;
mod search;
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
pub(super) fn read_with(
    text: &mut [u8],
    macros: &Macros,
    arm: usize,
    repairs: bool,
    mut parse: impl FnMut(&[u8]) -> Tree,
) -> (Tree, Arms) {
    let has_spared = macros.blank(text, repairs);
    let (mut tree, mut arms) = (parse(text), Arms::default());
    let mut is_changed = tree.root_node().has_error() && text.contains(&b'#');
    if is_changed {
        arms = directives::keep_arm(text, repairs.then_some(macros), arm);
        directives::simplify(text);
    }
    arms.is_repaired |= has_spared;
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use tree_sitter::Parser;

    use super::*;

    const WORDS: &str = "{ } ( ) [ ] < > ; : :: , = * & ->* . ... ~ \"s\" 0 a é MACRO MACRO(a) \
        class for if else case new const operator typename return \n \n#if\tA\n \n#else\n \n#endif\n";

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn any_tokens_are_read_without_a_panic_or_a_new_operator(
            words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..24),
        ) {
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).unwrap();
            let source = words.join(" ").into_bytes();
            let mut text = source.clone();
            read_with(&mut text, &Macros::default(), 0, true, |it| parser.parse(it, None).unwrap());
            for (old, new) in source.iter().zip(&text) {
                prop_assert!(old == new || !b"+-/%<!&|^\n".contains(new));
            }
        }
    }
}
