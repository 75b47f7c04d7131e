//! Expressions that TypeScript's grammar groups wrongly, with no error to show for it.

use tree_sitter::Node;

use super::{Repairs, chain_end, group, last_token};
use crate::language::Edit;
use crate::language::syntax::{SyntaxNode, children};

pub(in crate::language) const REPAIRS: Repairs = Repairs {
    regroup: Some(regroup),
    ..Repairs::NONE
};

/// The operators that bind less tightly than `as` and `satisfies`.
const LOOSER_THAN_CAST: [&str; 10] = ["??", "||", "&&", "|", "^", "&", "==", "!=", "===", "!=="];

fn regroup(node: Node, above: &[Node], _source: &[u8]) -> Option<Vec<Edit>> {
    match node.kind() {
        "await_expression" => await_of_cast(node),
        "as_expression" | "satisfies_expression" => {
            cut_type(node, above).or_else(|| cast(node, above))
        }
        "instantiation_expression" => comparisons(node, above).or_else(|| postfix(node, above)),
        "call_expression" | "non_null_expression" => postfix(node, above),
        _ => None,
    }
}

/// `a + b!.c` is read as `(a + b)!.c`, and `await f<T>()` as `(await f)<T>()`.
fn postfix(node: Node, above: &[Node]) -> Option<Vec<Edit>> {
    let (operand, outer) = last_operand(node.child(0)?, |it| match it.kind() {
        "await_expression" | "binary_expression" | "type_assertion" | "unary_expression" => true,
        "update_expression" => it.child(0).is_some_and(|first| !first.is_named()),
        "new_expression" => it.field("arguments").is_none(),
        _ => is_loosest(it),
    })?;
    // In `new a!.b(c)`, the arguments belong to `new`.
    let is_constructor = outer.kind() == "new_expression";
    let is_link = |it: Node| match it.kind() {
        "member_expression" | "non_null_expression" | "subscript_expression" => true,
        "call_expression" | "instantiation_expression" => !is_constructor,
        _ => false,
    };
    is_link(node).then(|| group(operand, chain_end(node, above, is_link)))
}

/// `a && b as T` is read as `(a && b) as T`.
fn cast(node: Node, above: &[Node]) -> Option<Vec<Edit>> {
    let (operand, _) = last_operand(node.child(0)?, |it| {
        let operator = it.field("operator");
        is_loosest(it) || operator.is_some_and(|it| LOOSER_THAN_CAST.contains(&it.kind()))
    })?;
    Some(group(operand, chain_end(node, above, is_cast)))
}

/// `a as A.B.C` is read as `(a as A.B).C`, so the end of the name is shown as one word.
fn cut_type(node: Node, above: &[Node]) -> Option<Vec<Edit>> {
    let last = chain_end(node, above, |it| it.kind() == "member_expression");
    let dot = children(*above.last()?).nth(1).filter(|_| last != node)?;
    let name = last_token(node).start_byte()..last_token(last).end_byte();
    (dot.kind() == ".").then(|| vec![Edit::new(name, "z")])
}

/// `await a as T` is read as `await (a as T)`.
fn await_of_cast(node: Node) -> Option<Vec<Edit>> {
    let is_loose = |it: &Node| is_cast(*it) || it.kind() == "binary_expression";
    let mut operand = children(node).last().filter(is_loose)?;
    while is_loose(&operand) {
        operand = operand.child(0)?;
    }
    Some(group(node, operand))
}

/// `f(a < b, c > -d)` is read as if `a` had type arguments, which no sign may follow.
fn comparisons(node: Node, above: &[Node]) -> Option<Vec<Edit>> {
    let operator = above.last()?.field("operator")?;
    let has_sign = matches!(operator.kind(), "+" | "-") && operator.start_byte() >= node.end_byte();
    let bracket = node.field("type_arguments")?.child(0)?;
    has_sign.then(|| vec![Edit::new(bracket.byte_range(), "<=")])
}

/// Whether `node` takes in all the operators that follow it.
fn is_loosest(node: Node) -> bool {
    let last = match node.kind() {
        "arrow_function" => node.field("body"),
        "assignment_expression" | "augmented_assignment_expression" => node.child(2),
        "ternary_expression" | "yield_expression" => node.named_child(0),
        _ => None,
    };
    last.is_some_and(|it| it.kind() != "statement_block")
}

fn is_cast(node: Node) -> bool {
    matches!(node.kind(), "as_expression" | "satisfies_expression")
}

/// The operand that a loose `node` ends with, and the loose node that holds it.
fn last_operand<'t>(
    node: Node<'t>,
    is_loose: impl Fn(Node) -> bool,
) -> Option<(Node<'t>, Node<'t>)> {
    let (mut operand, mut outer) = (node, None);
    while is_loose(operand) {
        outer = Some(operand);
        let constructor = operand.field("constructor");
        operand = constructor.or_else(|| children(operand).last())?;
    }
    Some((operand, outer?))
}
