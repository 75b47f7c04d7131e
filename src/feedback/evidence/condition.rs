//! What an input must do to tell a mutant from the original, as far as the syntax shows it.

use tree_sitter::Node;

use crate::catalog::Mutant;
use crate::catalog::instruction::{excerpt, span};
use crate::language::syntax::SyntaxNode;

/// The most conditions that are given for the way to a change.
const MAX_STEPS: usize = 4;

fn code(node: Node, source: &[u8]) -> String {
    let is_wrapped = matches!(node.kind(), "parenthesized_expression" | "condition_clause");
    let inner = node.parts().last().filter(|_| is_wrapped).unwrap_or(node);
    span(&excerpt(inner.bytes_in(source)))
}

/// The conditions of the branches that `changed` is in, within `scope`, outermost first.
pub(super) fn path(changed: Node, source: &[u8], scope_start: usize) -> Vec<String> {
    let inside = changed
        .outward()
        .take_while(|it| it.start_byte() > scope_start);
    let mut steps: Vec<_> = inside.filter_map(|it| guard(it, source)).collect();
    steps.truncate(MAX_STEPS);
    steps.reverse();
    steps
}

/// What must hold for `node` to run, given that its parent does.
fn guard(node: Node, source: &[u8]) -> Option<String> {
    let parent = node.parent()?;
    let is = |condition: Node, truth: bool| Some(format!("{} is {truth}", code(condition, source)));
    if matches!(parent.kind(), "except_clause" | "catch_clause") {
        return (node.kind().contains("block") || node.fills("body"))
            .then(|| "the code in the `try` block fails".into());
    } else if let Some(condition) = parent.field("condition") {
        let is_taken = node.fills("consequence") || node.fills("body");
        let is_guarded = is_taken || node.fills("alternative");
        return is(condition, is_taken).filter(|_| is_guarded && parent.kind() != "do_statement");
    } else if let ("conditional_expression", [first, condition, last]) =
        (parent.kind(), &Vec::from_iter(parent.parts())[..])
    {
        return is(*condition, node == *first).filter(|_| node == *first || node == *last);
    }
    let left = parent.field("left").filter(|_| node.fills("right"))?;
    match &*parent.field("operator")?.text_in(source) {
        "and" | "&&" => is(left, true),
        "or" | "||" => is(left, false),
        _ => None,
    }
}

/// The parameter whose default `node` is.
fn defaulted(node: Node<'_>) -> Option<Node<'_>> {
    let parameter = node
        .parent()
        .filter(|_| node.fills("value") || node.fills("right"))?;
    (parameter.parent()?.kind().ends_with("parameters")
        && !node.kind().contains("function")
        && node.kind() != "lambda")
        .then(|| parameter.named_child(0))?
}

/// What must hold at the change itself. Nothing more than reach, for a whole statement.
pub(super) fn at_change(mutant: &Mutant, changed: Node, source: &[u8]) -> Option<String> {
    let (old, new) = (mutant.original.trim(), mutant.replacement.trim());
    if let Some(name) = changed.outward().find_map(defaulted) {
        return Some(format!("the call leaves out {}", code(name, source)));
    } else if let Some(case) = changed
        .parent()
        .filter(|it| it.kind() == "switch_case" && changed.fills("value"))
    {
        let chosen = case.parent()?.parent()?.field("value")?;
        let (chosen, value) = (code(chosen, source), code(changed, source));
        return Some(format!("{chosen} is {value}"));
    }
    let operands = changed
        .prev_named_sibling()
        .zip(changed.next_named_sibling());
    if let Some((left, right)) = operands.filter(|_| !changed.is_named()) {
        let (left, right) = (code(left, source), code(right, source));
        match (old, new) {
            ("<", "<=") | ("<=", "<") | (">", ">=") | (">=", ">") => {
                return Some(format!("{left} equals {right}"));
            }
            ("<", ">") | (">", "<") | ("<=", ">=") | (">=", "<=") => {
                return Some(format!("{left} does not equal {right}"));
            }
            ("and", "or") | ("or", "and") | ("&&", "||") | ("||", "&&") => {
                return Some(format!("exactly one of {left} and {right} is true"));
            }
            _ => {}
        }
    }
    let is_statement = |node: &Node| {
        let endings = ["statement", "block", "definition", "declaration", "_clause"];
        let wholes = ["module", "program", "translation_unit"];
        endings.iter().any(|it| node.kind().ends_with(it)) || wholes.contains(&node.kind())
    };
    let is_literal = |node: &Node| {
        let kinds = [
            "integer", "float", "number", "true", "false", "none", "null",
        ];
        kinds.iter().any(|it| node.kind().starts_with(it))
            || ["string", "regex"]
                .iter()
                .any(|it| node.kind().contains(it))
    };
    if changed.is_named() && !is_statement(&changed) && !is_literal(&changed) {
        match &*new.to_lowercase() {
            "true" => return Some(format!("{} is false", code(changed, source))),
            "false" => return Some(format!("{} is true", code(changed, source))),
            _ => {}
        }
    }
    // An operator, a constant or a method's name means little without the expression around it.
    let is_fragment = |node: &Node| {
        let kinds = ["argument_list", "arguments", "keyword_argument", "slice"];
        let is_call = |it: Node| it.kind().starts_with("call");
        !node.is_named()
            || is_literal(node)
            || kinds.contains(&node.kind())
            || ["attribute", "property", "field"]
                .iter()
                .any(|it| node.fills(it))
            || node.fills("function") && node.parent().is_some_and(is_call)
    };
    let subject = changed.outward().find(|it| !is_fragment(it))?;
    let is_store = ["assignment", "declarator", "pair"];
    // The value of such an expression is not used.
    let is_for_effect = |it: Node| matches!(it.kind(), "expression_statement" | "decorator");
    if is_statement(&subject)
        || subject.parent().is_some_and(is_for_effect)
        || is_store.iter().any(|it| subject.kind().contains(it))
    {
        return None;
    }
    let before = &source[subject.start_byte()..mutant.start_byte];
    let after = &source[mutant.end_byte..subject.end_byte()];
    let mutated = excerpt(&[before, &mutant.replacement_bytes(), after].concat());
    let original = excerpt(subject.bytes_in(source));
    let is_cut = original.ends_with('…') || mutated.ends_with('…');
    (!is_cut).then(|| format!("{} differs from {}", span(&original), span(&mutated)))
}
