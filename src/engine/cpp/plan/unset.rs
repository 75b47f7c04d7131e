//! C declares its locals first and sets them later, so a mutant may take out what sets one.

use tree_sitter::Node;

use super::text::{mentions, words};
use super::tree;
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;

/// Whether the edit takes out the first use of a local that is declared with no value, and a later
/// use is left. `path` holds the nodes around the edit, from the inside.
pub(super) fn leaves_a_local(path: &[Node], edit: &Edit, text: &[u8]) -> bool {
    let Some(function) = path.iter().position(tree::is_function) else {
        return false;
    };
    let mut dropped = &words(&text[edit.range.clone()]) - &words(&edit.text);
    if !tree::is_c(&path[function]) || dropped.is_empty() {
        return false;
    }
    let later = &text[edit.range.end..path[function].end_byte().max(edit.range.end)];
    for outer in &path[..function] {
        // These are the other ways through a branch, and so do not run before the edit.
        let is_rival =
            |it: &Node| it.kind() == "case_statement" || outer.field("consequence") == Some(*it);
        let before = outer
            .parts()
            .take_while(|it| it.end_byte() <= edit.range.start);
        let before = Vec::from_iter(before.filter(|it| !is_rival(it)));
        for node in before.into_iter().rev() {
            let mut unset = declared_unset(node, text);
            if unset.any(|it| dropped.contains(it) && words(later).contains(it)) {
                return true;
            }
            dropped = &dropped - &words(node.bytes_in(text));
            if dropped.is_empty() {
                return false;
            }
        }
    }
    false
}

/// The names to which a declaration gives no value.
fn declared_unset<'t>(node: Node, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
    let is_local =
        node.kind() == "declaration" && !mentions(node.bytes_in(text), &["static", "extern"]);
    let declarators = is_local.then(|| node.fields("declarator"));
    let declarators = declarators.into_iter().flatten();
    let bare = declarators.filter(|it| it.kind() != "init_declarator");
    bare.filter_map(|it| {
        Some(
            it.subtree()
                .find(|it| it.kind() == "identifier")?
                .bytes_in(text),
        )
    })
}
