//! Comparisons that the C++ grammar takes for templates, with no error to show for it.

use bstr::ByteSlice;
use tree_sitter::{Node, Tree};

use super::lexer::is_word;
use crate::language::syntax::SyntaxNode;

/// `a < lo || a > (hi)` reads as a call of the template `a`. With `>` for its `<`, it cannot.
pub(super) fn repair(tree: &Tree, text: &mut [u8]) -> bool {
    let root = tree.root_node();
    let is_false_template = |at: &usize| {
        // A cheap look at the text avoids most searches of the tree.
        let ahead = &text[at + 1..text.len().min(at + 400)];
        let inside = &ahead[..ahead.find_byteset(";{<").unwrap_or(ahead.len())];
        let logical = ["||", "&&", " or ", " and "]
            .iter()
            .find_map(|it| inside.find(it));
        logical.is_some_and(|from| inside[from..].contains(&b'>'))
            && root
                .descendant_for_byte_range(*at, at + 1)
                .and_then(|token| token.parent())
                .is_some_and(|list| is_comparison(list, text))
    };
    let found: Vec<usize> = text.find_iter("<").filter(is_false_template).collect();
    for at in &found {
        text[*at] = b'>';
    }
    !found.is_empty()
}

fn is_comparison(list: Node, text: &[u8]) -> bool {
    let is_logical = |argument: Node| {
        let operator = argument.field("operator");
        operator.is_some_and(|it| matches!(it.kind(), "||" | "&&" | "or" | "and"))
    };
    if list.kind() != "template_argument_list" || !list.named_child(0).is_some_and(is_logical) {
        return false;
    }
    // A real template's arguments are constants: traits, `sizeof` or capitalised parameters.
    let arguments = &text[list.byte_range()];
    let mut words = arguments.split(|byte| !is_word(*byte));
    let is_constant = arguments.contains_str("::")
        || arguments.contains_str("sizeof")
        || words.all(|word| !word.first().is_some_and(u8::is_ascii_lowercase));
    let is_spaced = text[list.start_byte() - 1].is_ascii_whitespace();
    let is_type = list.parent().is_some_and(|it| it.kind() == "template_type");
    is_spaced && arguments[1].is_ascii_whitespace() || !is_constant && !is_type
}
