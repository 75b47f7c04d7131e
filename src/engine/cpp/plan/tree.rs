//! Questions about the syntax trees of C and C++.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::text::mentions;
use crate::language::lexer::tokens;
use crate::language::syntax::{SyntaxNode, path_down};

/// `root` and all under it, without the insides of functions.
pub(super) fn outside_functions(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    root.descendants(|it| !is_function(&it))
}

/// The nodes around `range`, from the innermost out. It starts outside any macro's arguments,
/// which the macro may quote, repeat or use as constants.
pub(super) fn path_to<'a>(root: Node<'a>, range: &Range<usize>, text: &[u8]) -> Vec<Node<'a>> {
    let innermost = root.named_descendant_for_byte_range(range.start, range.end);
    let mut path = Vec::from_iter(path_down(root, innermost.unwrap_or(root)));
    if let Some(call) = path.iter().position(|it| is_macro_call(it, text)) {
        path.truncate(call + 1);
    }
    path.reverse();
    path
}

/// The name in `name(…)`, or a name that stands alone.
pub(super) fn called_name<'t>(expression: &Node, text: &'t [u8]) -> Option<&'t [u8]> {
    let name = match expression.kind() {
        "call_expression" => expression.field("function")?,
        _ => *expression,
    };
    (name.kind() == "identifier").then(|| &text[name.byte_range()])
}

pub(super) fn is_macro_name(name: &[u8]) -> bool {
    name == b"assert" || !name.iter().any(u8::is_ascii_lowercase)
}

pub(super) fn is_macro_call(node: &Node, text: &[u8]) -> bool {
    node.kind() == "call_expression" && called_name(node, text).is_some_and(is_macro_name)
}

/// Whether it was read by a grammar that knows nothing of C++.
pub(super) fn is_c(node: &Node) -> bool {
    node.language().id_for_node_kind("lambda_expression", true) == 0
}

/// Whether it holds C's `(type){…}`, as a header that is read as C++ may.
pub(super) fn has_compound_literal(node: Node, text: &[u8]) -> bool {
    let mut parts = outside_functions(node);
    parts.any(|it| it.kind() == "compound_literal_expression" && text[it.start_byte()] == b'(')
}

/// Whether the code just before it has an error, or in C was blanked so that the rest would parse.
pub(super) fn follows_unread_code(node: Node, text: &[u8]) -> bool {
    let mut before = std::iter::successors(node.prev_sibling(), Node::prev_sibling);
    before.find(|it| it.kind() != "comment").is_some_and(|it| {
        let between = &text[it.end_byte()..node.start_byte()];
        it.has_error() || is_c(&node) && tokens(between).next().is_some()
    })
}

pub(super) fn is_function(node: &Node) -> bool {
    matches!(node.kind(), "function_definition" | "lambda_expression")
}

/// Whether its children are statements that follow one another.
pub(super) fn is_block(node: &Node) -> bool {
    matches!(node.kind(), "compound_statement" | "case_statement")
        || node.kind().starts_with("preproc_")
}

pub(super) fn is_loop(node: &Node) -> bool {
    let kind = node.kind();
    matches!(
        kind,
        "for_statement" | "for_range_loop" | "while_statement" | "do_statement"
    )
}

/// A statement that holds no other, and declares nothing unless it is a macro.
pub(super) fn is_simple(node: &Node) -> bool {
    let Some(kind) = node.kind().strip_suffix("_statement") else {
        return false;
    };
    matches!(
        kind,
        "expression"
            | "return"
            | "throw"
            | "break"
            | "continue"
            | "goto"
            | "co_return"
            | "co_yield"
    )
}

/// Whether an error in a part of it is reported somewhere on its lines.
pub(super) fn is_reported_whole(node: &Node) -> bool {
    let kind = node.kind();
    is_simple(node)
        || matches!(
            kind,
            "declaration" | "condition_clause" | "compound_statement"
        )
}

/// The text of a function ahead of its body, or of an `if` ahead of its condition.
fn head<'t>(node: &Node, text: &'t [u8]) -> &'t [u8] {
    let next = node.field("body");
    let next = next.or_else(|| node.field("condition"));
    &text[node.start_byte()..next.map_or(node.end_byte(), |it| it.start_byte())]
}

pub(super) fn is_constexpr(node: &Node, text: &[u8]) -> bool {
    is_function(node) && mentions(head(node, text), &["constexpr", "consteval"])
}

/// Whether it is a function whose `return` statements give it its return type.
pub(super) fn deduces_its_type(node: &Node, text: &[u8]) -> bool {
    let declared = node.field("type").map(|it| &text[it.byte_range()]);
    let is_open =
        node.kind() == "lambda_expression" || declared.is_some_and(|it| mentions(it, &["auto"]));
    is_function(node) && is_open && {
        let declarator = node.field("declarator");
        let parts = declarator.into_iter().flat_map(Node::subtree);
        let mut stated = parts.filter(|it| it.kind() == "trailing_return_type");
        stated.all(|it| mentions(&text[it.byte_range()], &["auto"]))
    }
}

/// An `if` with `constexpr`, or a macro that may stand for it, before its condition.
pub(super) fn is_static_if(node: &Node, text: &[u8]) -> bool {
    node.kind() == "if_statement" && head(node, text).trim_ascii() != b"if"
}

/// The labels under `node` that code outside it could jump to.
pub(super) fn labels<'a>(node: Node<'a>) -> Vec<Node<'a>> {
    let named = outside_functions(node).filter(|it| it.kind() == "labeled_statement");
    let unswitched = node.descendants(|it| !is_function(&it) && it.kind() != "switch_statement");
    let cases = unswitched.filter(|it| it.kind() == "case_statement");
    named.chain(cases).collect()
}

pub(super) fn label_names(labels: &[Node], text: &[u8]) -> Vec<String> {
    let name = |label: &Node| Some(text[label.child(0)?.byte_range()].to_str_lossy().into());
    labels.iter().filter_map(name).collect()
}

/// The loops, from `node` inwards, that a directive of OpenMP or OpenACC before it governs. Their
/// heads must keep a set form, and nothing may stand between them.
pub(super) fn parallel_nest<'a>(node: Node<'a>, text: &[u8]) -> Vec<Node<'a>> {
    let before = (node.kind() == "for_statement").then(|| node.prev_named_sibling());
    let before = std::iter::successors(before.flatten(), Node::prev_named_sibling);
    let directive = before.into_iter().find(|it| it.kind() != "comment");
    let directive = directive.filter(|it| it.kind() == "preproc_call");
    let words = directive.and_then(|it| it.field("argument"));
    let words = words.map_or(&[][..], |it| &text[it.byte_range()]);
    if !mentions(words, &["omp", "acc"]) {
        return Vec::new();
    }
    let goes_deeper = mentions(words, &["collapse", "ordered", "tile"]);
    let inner = |outer: &Node<'a>| {
        let body = outer.field("body").filter(|_| goes_deeper)?;
        let inside = body.descendants(|it| it.kind() == "compound_statement");
        inside.filter(is_loop).last()
    };
    std::iter::successors(Some(node), inner).collect()
}

/// Where the body of each loop starts, in order.
pub(super) fn loop_bodies(root: Node, text: &[u8]) -> Vec<usize> {
    let loops = Vec::from_iter(root.subtree().filter(is_loop));
    let nests = loops.iter().map(|it| parallel_nest(*it, text));
    let outer = HashSet::<Node>::from_iter(nests.flat_map(|it| it.into_iter().rev().skip(1)));
    let loops = loops.iter().filter(|it| !outer.contains(it));
    let bodies = loops.filter_map(|it| it.field("body"));
    let bodies =
        bodies.filter(|it| !it.is_missing() && it.prev_sibling().is_some_and(|it| !it.has_error()));
    let mut starts: Vec<_> = bodies.map(|it| it.start_byte()).collect();
    starts.sort_unstable();
    starts
}

/// Whether nothing follows `path[0]` in a function that must return a value, or never return.
pub(super) fn ends_valued_function(path: &[Node], text: &[u8]) -> bool {
    for pair in path.windows(2) {
        let (node, parent) = (pair[0], pair[1]);
        if is_function(&parent) {
            let returns = |it: &Node| it.kind() == "return_statement" && it.named_child_count() > 0;
            let declared = parent.field("type");
            return declared.is_some_and(|it| &text[it.byte_range()] != b"void")
                || mentions(head(&parent, text), &["noreturn"])
                || outside_functions(node).any(|it| returns(&it));
        }
        let mut later = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
        let is_sequence = matches!(parent.kind(), "compound_statement" | "case_statement");
        if is_loop(&parent) || is_sequence && later.any(|it| it.kind() != "comment") {
            return false;
        }
    }
    false
}
