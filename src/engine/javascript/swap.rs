//! Finds the smallest piece of code that a switch can safely exchange for its mutated copy.

use serde::Serialize;
use tree_sitter::Node;

use super::change::{Change, declared};
use super::site::{can_close, is_branch, is_listed, start_of_code, takes_a_name};
use super::{is_function, is_loop};
use crate::catalog::Mutant;
use crate::language::syntax::SyntaxNode;

/// Longer copies would make a switched file grow faster than the original.
const MAX_COPY_BYTES: usize = 1000;

/// The original's first byte, the byte after its last, and what it is.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Swap(usize, usize, Shape);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Shape {
    Expression,
    Statement,
    /// A function's body that the mutant empties.
    Body,
}

impl Swap {
    pub(super) fn of_change(change: &Change) -> Option<Self> {
        // Compilers fold an enum's members, which a switch would prevent.
        if change.enclosing().any(|it| it.kind() == "enum_declaration") {
            return None;
        }
        let excerpt = change.excerpt;
        let is_short = |node| change.range(node).len() <= MAX_COPY_BYTES && excerpt.is_whole(node);
        let mut candidates = change
            .with_parents()
            .take_while(|(node, _)| is_short(*node));
        let Self(start, end, shape) =
            candidates.find_map(|(node, parent)| Self::at(change, node, parent))?;
        Some(Self(
            excerpt.start_in_file(start),
            excerpt.end_in_file(end),
            shape,
        ))
    }

    pub(super) fn end(self) -> usize {
        self.1
    }

    /// The text before the original that runs `mutant` in its place while `is_on` holds.
    pub(super) fn opener(self, is_on: &str, mutant: &Mutant, source: &[u8]) -> (usize, String) {
        let Self(start, end, shape) = self;
        let copy = || {
            let copy = mutant.edit().apply_within(source, &(start..end));
            String::from_utf8_lossy(&copy).replace(['\r', '\n'], " ")
        };
        let text = match shape {
            Shape::Body => format!(";if ({is_on}) return;"),
            Shape::Statement => format!(" if ({is_on}) {{{}}} else ", copy()),
            Shape::Expression => format!("({is_on} ? ({}) : ", copy()),
        };
        (start, text)
    }

    pub(super) fn closer(self) -> Option<(usize, String)> {
        matches!(self.2, Shape::Expression).then(|| (self.1, ")".into()))
    }

    fn at(change: &Change, node: Node, parent: Node) -> Option<Self> {
        let shape = Shape::of(change, node, parent)?;
        let new = change.confined_to(node, parent)?.node();
        let (start, end) = (node.start_byte(), node.end_byte());
        let fits = match shape {
            Shape::Body => {
                let emptied = new?.kind() == "statement_block" && new?.named_child_count() == 0;
                return emptied.then(|| Self(start_of_code(node), end, shape));
            }
            Shape::Expression => {
                let named = takes_a_name(node) || takes_a_name(new?);
                is_value(new?) && !(named && can_give_a_name(parent))
            }
            Shape::Statement => declared(node, change.source).is_empty(),
        };
        let constructs = node.subtree().any(is_super_call);
        (fits && !constructs && new.is_none_or(can_copy)).then_some(Self(start, end, shape))
    }
}

impl Shape {
    fn of(change: &Change, node: Node, parent: Node) -> Option<Self> {
        if node.kind() == "statement_block" && is_function(parent) {
            Some(Self::Body)
        } else if is_listed(node, parent) || is_branch(node, parent) {
            let is_module_syntax = matches!(node.kind(), "import_statement" | "export_statement");
            let is_namespace = node
                .child(0)
                .is_some_and(|it| it.kind() == "internal_module");
            (!is_module_syntax && !is_namespace).then_some(Self::Statement)
        } else {
            let opens_statement = change.enclosing().any(|it| {
                it.kind() == "expression_statement" && it.start_byte() == node.start_byte()
            });
            let wraps = !opens_statement && is_value(node) && can_close(node, change.source);
            (wraps && uses_only_value(node, parent, change.source)).then_some(Self::Expression)
        }
    }
}

fn is_value(node: Node) -> bool {
    node.is_named()
        && !node.is_extra()
        && !matches!(
            node.kind(),
            "spread_element" | "private_property_identifier"
        )
}

/// Whether `parent` only evaluates `node`: it does not call, assign, delete or name it.
fn uses_only_value(node: Node, parent: Node, source: &[u8]) -> bool {
    let is = |field| parent.field(field) == Some(node);
    match parent.kind() {
        "array"
        | "await_expression"
        | "binary_expression"
        | "jsx_expression"
        | "return_statement"
        | "spread_element"
        | "template_substitution"
        | "ternary_expression"
        | "throw_statement"
        | "yield_expression" => true,
        "arguments" => !parent.prev_sibling().is_some_and(|callee| {
            // Bundlers read these calls' arguments without running them.
            let callee = &source[callee.byte_range()];
            let starts = [&b"import"[..], b"require", b"URL"];
            starts.iter().any(|start| callee.starts_with(start))
        }),
        "parenthesized_expression" => parent.parent().is_some_and(|outer| {
            let is_condition = outer.field("condition") == Some(parent);
            is_condition || uses_only_value(parent, outer, source) && !takes_a_name(node)
        }),
        "unary_expression" => parent.child(0).is_some_and(|it| it.kind().len() == 1),
        "for_statement" => is("increment") || is("condition") && node.kind() != "empty_statement",
        "subscript_expression" => is("index"),
        "arrow_function" => is("body"),
        "assignment_expression"
        | "assignment_pattern"
        | "augmented_assignment_expression"
        | "for_in_statement"
        | "object_assignment_pattern" => is("right"),
        "field_definition"
        | "optional_parameter"
        | "pair"
        | "public_field_definition"
        | "required_parameter"
        | "switch_case"
        | "variable_declarator" => is("value"),
        _ => false,
    }
}

fn can_give_a_name(parent: Node) -> bool {
    !matches!(
        parent.kind(),
        "arguments" | "array" | "arrow_function" | "return_statement" | "ternary_expression"
    )
}

/// Compilers put a class's field initialisers after the one such call that they expect.
fn is_super_call(node: Node) -> bool {
    node.kind() == "call_expression" && node.child(0).is_some_and(|it| it.kind() == "super")
}

/// Whether `copy` means the same on one line, and holds no loop that would go uncounted.
fn can_copy(copy: Node) -> bool {
    let needs_its_lines = |node: Node| {
        let spans_lines = node.start_position().row != node.end_position().row;
        let is_list = super::is_list(node) && node.named_child_count() > 1;
        let kind = node.kind();
        let is_text = kind.contains("string") || kind.starts_with("jsx");
        let has_parts = matches!(
            kind,
            "class_body" | "if_statement" | "object_type" | "switch_body"
        );
        node.is_extra() || spans_lines && (is_list || is_text || has_parts)
    };
    !copy
        .subtree()
        .any(|node| is_loop(node) || needs_its_lines(node))
}
