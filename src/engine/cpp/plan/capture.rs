//! A lambda with `[=]` copies each variable that it names, and behind a switch it still names them all.

use tree_sitter::Node;

use super::text::{holds, words};
use super::tree;
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;

/// Whether the edit may take the last use of a variable out of such a lambda.
pub(super) fn is_dropped(path: &[Node], edit: &Edit, text: &[u8]) -> bool {
    let Some(outermost) = path.iter().rfind(|it| tree::is_function(it)) else {
        return false;
    };
    let copies_by_default = |node: &&Node| {
        let captures = node.field("captures");
        let first = captures.and_then(|it| it.named_child(0));
        first.is_some_and(|it| &text[it.byte_range()] == b"=")
            && holds(&node.byte_range(), &edit.range)
    };
    path.iter().filter(copies_by_default).any(|lambda| {
        let range = lambda.byte_range();
        let mutated = edit.apply_within(text, &range);
        let dropped = &words(&text[range.clone()]) - &words(&mutated);
        !dropped.is_disjoint(&words(&text[outermost.start_byte()..range.start]))
    })
}
