//! Makes tree-sitter's grammars read C and C++ that has not been through the preprocessor.
//!
//! Every step overwrites a copy of the file with text of the same length, so no position moves:
//! 1. `macros` blanks the macros that stand only for specifiers.
//! 2. `directives` keeps one arm of each `#if` that cuts through a statement.
//! 3. `repair` takes each statement that still has an error. `macro_uses` and `unsupported` suggest
//!    rewrites, and `search` tries them near the place where `failure` says that the parser stops.
//! 4. `false_templates` corrects comparisons that were read as templates.

pub(crate) mod directives;
mod failure;
mod false_templates;
pub(crate) mod headers;
pub(crate) mod lexer;
mod macro_uses;
mod macros;
mod memo;
mod repair;
mod rewrite;
mod search;
mod statements;
mod unsupported;

use bstr::ByteSlice;
use tree_sitter::{Language, Parser, Tree};

use super::{ParseDetails, ParseOptions};
pub(crate) use macros::Macros;
pub(crate) use memo::ParseMemo;

/// Once a class reads as a class, errors may show in it that did not before.
const REPAIR_ROUNDS: usize = 3;

/// Whether this is the grammar of C, to which the keywords of C++ are names.
fn is_c(grammar: &Language) -> bool {
    grammar.id_for_node_kind("class_specifier", true) == 0
}

/// Parses `text`, changing it in place until the grammar reads it as a compiler would.
pub(super) fn parse(
    parser: &mut Parser,
    text: &mut [u8],
    macros: &Macros,
    ParseOptions { arm, skip_repairs }: ParseOptions,
    memo: &mut ParseMemo,
) -> (Tree, ParseDetails) {
    let (repairs, mut details) = (!skip_repairs, ParseDetails::default());
    let has_kept_names = macros.blank(text, repairs);
    let mut tree = memo.parse(parser, text);
    let has_error = tree.root_node().has_error();
    let mut is_changed = has_error && text.contains(&b'#');
    if is_changed {
        details = directives::keep_arm(text, repairs.then_some(macros), arm);
        directives::simplify(text);
    }
    details.is_repaired |= has_kept_names;
    let repair_at_once = |text: &mut [u8]| match is_c(&tree.language()) {
        true => has_error && unsupported::repair_old_style_parameters(text),
        false => {
            let has_exports =
                text.contains_str("export") && unsupported::repair_export_blocks(text);
            unsupported::repair_default_arguments(text) || has_exports
        }
    };
    if repairs && repair_at_once(text) {
        (is_changed, details.is_repaired) = (true, true);
    }
    if is_changed {
        tree = memo.parse(parser, text);
    }
    for _ in 0..REPAIR_ROUNDS {
        if !(repairs && repair::repair(&tree, text, macros, &mut memo.repairs)) {
            break;
        }
        (tree, details.is_repaired) = (memo.parse(parser, text), true);
    }
    if false_templates::repair(&tree, text) {
        tree = memo.parse(parser, text);
    }
    (tree, details)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::language::parser;

    const WORDS: &str = "{ } ( ) [ ] < > ; : :: , = * & ->* . ... ~ \"s\" 0 a é MACRO MACRO(a) \
        class for if else case new const operator typename return \n \n#if\tA\n \n#else\n \n#endif\n";

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_tokens_are_read_without_a_panic_or_a_new_operator(
            words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..24),
            is_c: bool,
        ) {
            let grammar = if is_c { tree_sitter_c::LANGUAGE } else { tree_sitter_cpp::LANGUAGE };
            let mut parser = parser::new(&grammar.into());
            let source = words.join(" ").into_bytes();
            let mut text = source.clone();
            let (macros, options) = (Macros::default(), ParseOptions::default());
            parse(&mut parser, &mut text, &macros, options, &mut ParseMemo::default());
            for (old, new) in source.iter().zip(&text) {
                prop_assert!(old == new || !b"+-/%<!&|^\n".contains(new));
            }
        }

        #[test]
        fn a_memo_of_other_parses_changes_no_text_and_no_tree(
            words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..24),
        ) {
            let mut parser = parser::new(&tree_sitter_cpp::LANGUAGE.into());
            let words = words.join(" ");
            let source = format!("{words}\n;struct A {{ {words} }};\nvoid f() {{ {words} }}");
            let mut read = |options, memo: &mut ParseMemo| {
                let mut text = source.clone().into_bytes();
                let (tree, _) = parse(&mut parser, &mut text, &Macros::default(), options, memo);
                (text, tree.root_node().to_sexp())
            };
            let mut memo = ParseMemo::default();
            for (arm, skip_repairs) in [(0, false), (1, false), (0, true)] {
                let options = ParseOptions { arm, skip_repairs };
                prop_assert_eq!(read(options, &mut memo), read(options, &mut ParseMemo::default()));
            }
        }
    }
}
