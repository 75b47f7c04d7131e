//! Finds the innermost place where a probe fires before a mutant can have any effect.

use bstr::ByteSlice;
use tree_sitter::Node;

use super::change::Change;
use super::{is_function, is_list, is_loop};
use crate::language::syntax::SyntaxNode;

/// A place for a probe. Probes at one offset are inserted in this type's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Site {
    /// Before a statement in a list, or at the start of a block.
    InList(usize),
    /// Before the lone statement of a branch or a loop.
    Branch(usize),
    /// Around an expression that is not evaluated whenever its statement is.
    Expression(usize, usize),
}

impl Site {
    /// The site that fires when the file loads.
    pub(super) fn of_file(root: Node) -> Self {
        Self::InList(start_of_code(root))
    }

    /// `None` where nothing short of the file's own site is sure to fire in time.
    pub(super) fn of_change(change: &Change) -> Option<Self> {
        let excerpt = change.excerpt;
        let confined = |(node, parent)| {
            let site = Self::at(node, parent, change.source)?;
            change.confined_to(node, parent).map(|_| site)
        };
        // The part of a block that is left out may declare a name that the mutant declares too.
        let is_known = |node: Node| node.kind() != "statement_block" || excerpt.is_whole(node);
        let mut known = change
            .with_parents()
            .take_while(|(node, _)| is_known(*node));
        Some(match known.find_map(confined)? {
            Self::InList(start) => Self::InList(excerpt.start_in_file(start)),
            Self::Branch(start) => Self::Branch(excerpt.start_in_file(start)),
            Self::Expression(start, end) => {
                Self::Expression(excerpt.start_in_file(start), excerpt.end_in_file(end))
            }
        })
    }

    /// The site that fires when `function` is called, if it can have one.
    pub(super) fn of_function(function: Node, source: &[u8]) -> Option<Self> {
        let body = function.field("body").filter(|_| !function.has_error())?;
        Self::at(body, function, source)
    }

    fn at(node: Node, parent: Node, source: &[u8]) -> Option<Self> {
        if node.kind() == "statement_block" {
            Some(Self::InList(start_of_code(node)))
        } else if is_listed(node, parent) && parent.kind() != "program" {
            Some(Self::InList(node.start_byte()))
        } else if is_branch(node, parent) {
            Some(Self::Branch(node.start_byte()))
        } else if is_lazy(node, parent) && !takes_a_name(node) && can_close(node, source) {
            Some(Self::Expression(node.start_byte(), node.end_byte()))
        } else {
            None
        }
    }

    /// `probe` is the code that gives the probe.
    pub(super) fn opener(self, probe: &str, number: usize) -> (usize, String) {
        let hit = format!("{probe}.hit({number})");
        match self {
            Self::InList(start) => (start, format!(";{hit};")),
            Self::Branch(start) => (start, format!(" if ({hit}); else ")),
            Self::Expression(start, _) => (start, format!("({hit}, ")),
        }
    }

    pub(super) fn closer(self) -> Option<(usize, String)> {
        match self {
            Self::Expression(_, end) => Some((end, ")".into())),
            _ => None,
        }
    }
}

/// The offset in a block or file after its directives, which must stay first.
pub(super) fn start_of_code(block: Node) -> usize {
    let mut cursor = block.walk();
    let is_code = |node: &Node| {
        !(node.is_extra() || matches!(node.kind(), "{" | "hash_bang_line") || is_directive(*node))
    };
    let first = block.children(&mut cursor).find(is_code);
    first.map_or(block.end_byte(), |node| node.start_byte())
}

fn is_directive(node: Node) -> bool {
    node.kind() == "expression_statement" && node.child(0).is_some_and(|it| it.kind() == "string")
}

/// Whether `node` is a statement in a list that takes effect when its turn comes, and no sooner.
pub(super) fn is_listed(node: Node, parent: Node) -> bool {
    let is_statement = node.kind().ends_with("_statement") || node.kind().ends_with("_declaration");
    is_list(parent) && is_statement && !is_function(node) && !is_directive(node)
}

pub(super) fn is_branch(node: Node, parent: Node) -> bool {
    match parent.kind() {
        "if_statement" => parent.field("consequence") == Some(node),
        "else_clause" => node.is_named() && !node.is_extra(),
        _ => is_loop(parent) && parent.field("body") == Some(node),
    }
}

fn is_lazy(node: Node, parent: Node) -> bool {
    let is = |field| parent.field(field) == Some(node);
    match parent.kind() {
        "binary_expression" | "augmented_assignment_expression" => {
            let operator = parent.field("operator");
            let operator = operator.map(|it| it.kind().trim_end_matches('='));
            is("right") && matches!(operator, Some("&&" | "||" | "??"))
        }
        "ternary_expression" => is("consequence") || is("alternative"),
        "arrow_function" => is("body"),
        "assignment_pattern" | "object_assignment_pattern" => is("right"),
        "field_definition"
        | "public_field_definition"
        | "required_parameter"
        | "optional_parameter" => is("value"),
        _ => false,
    }
}

/// Whether `node` is a function or class, which wrapping would rob of its inferred name.
pub(super) fn takes_a_name(node: Node) -> bool {
    match node.kind() {
        "parenthesized_expression"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression"
        | "type_assertion" => node.named_children(&mut node.walk()).any(takes_a_name),
        kind => kind == "class" || is_function(node),
    }
}

/// Whether a `)` after `node` would leave the next line a statement of its own.
pub(super) fn can_close(node: Node, source: &[u8]) -> bool {
    let last = &source[..node.end_byte()];
    let next = source[node.end_byte()..].trim_start();
    let continues = next.first().is_some_and(|byte| b"([`/".contains(byte));
    let ends_as_operand = !(last.ends_with(b"++") || last.ends_with(b"--") || last.ends_with(b"}"));
    // A node can take in the comment that follows it.
    let last_token = node.descendant_for_byte_range(last.len().saturating_sub(1), last.len());
    let ends_in_comment = last_token.is_some_and(|token| token.is_extra());
    !ends_in_comment && (!continues || (ends_as_operand && next.starts_with(b"/")))
}
