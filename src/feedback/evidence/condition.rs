//! What an input must do to tell a mutant from the original, as far as the syntax shows it.

use tree_sitter::Node;

use crate::catalog::Mutant;
use crate::catalog::instruction::{excerpt, span};
use crate::feedback::tree::{fills, outward, parts, text};

/// The most conditions that are given for the way to a change.
const MAX_STEPS: usize = 4;

fn code(node: Node, source: &[u8]) -> String {
    let is_wrapped = matches!(node.kind(), "parenthesized_expression" | "condition_clause");
    let inner = parts(node).pop().filter(|_| is_wrapped).unwrap_or(node);
    span(&excerpt(&source[inner.byte_range()]))
}

/// The conditions of the branches that `changed` is in, within `scope`, outermost first.
pub(super) fn path(changed: Node, source: &[u8], scope_start: usize) -> Vec<String> {
    let inside = outward(changed).take_while(|it| it.start_byte() > scope_start);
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
        return (node.kind().contains("block") || fills(node, "body"))
            .then(|| "the code in the `try` block fails".into());
    } else if let Some(condition) = parent.child_by_field_name("condition") {
        let is_taken = fills(node, "consequence") || fills(node, "body");
        let is_guarded = is_taken || fills(node, "alternative");
        return is(condition, is_taken).filter(|_| is_guarded && parent.kind() != "do_statement");
    } else if let ("conditional_expression", [first, condition, last]) =
        (parent.kind(), &parts(parent)[..])
    {
        return is(*condition, node == *first).filter(|_| node == *first || node == *last);
    }
    let left = parent
        .child_by_field_name("left")
        .filter(|_| fills(node, "right"))?;
    match &*text(parent.child_by_field_name("operator")?, source) {
        "and" | "&&" => is(left, true),
        "or" | "||" => is(left, false),
        _ => None,
    }
}

/// The parameter whose default `node` is.
fn defaulted(node: Node<'_>) -> Option<Node<'_>> {
    let parameter = node
        .parent()
        .filter(|_| fills(node, "value") || fills(node, "right"))?;
    (parameter.parent()?.kind().ends_with("parameters")
        && !node.kind().contains("function")
        && node.kind() != "lambda")
        .then(|| parameter.named_child(0))?
}

/// What must hold at the change itself. Nothing more than reach, for a whole statement.
pub(super) fn at_change(mutant: &Mutant, changed: Node, source: &[u8]) -> Option<String> {
    let (old, new) = (mutant.original.trim(), mutant.replacement.trim());
    if let Some(name) = outward(changed).find_map(defaulted) {
        return Some(format!("the call leaves out {}", code(name, source)));
    } else if let Some(case) = changed
        .parent()
        .filter(|it| it.kind() == "switch_case" && fills(changed, "value"))
    {
        let chosen = case.parent()?.parent()?.child_by_field_name("value")?;
        return Some(format!(
            "{} is {}",
            code(chosen, source),
            code(changed, source)
        ));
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
                .any(|it| fills(*node, it))
            || fills(*node, "function") && node.parent().is_some_and(is_call)
    };
    let subject = outward(changed).find(|it| !is_fragment(it))?;
    let is_store = ["assignment", "declarator", "pair"];
    // Its value goes nowhere.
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
    let original = excerpt(&source[subject.byte_range()]);
    let is_cut = original.ends_with('…') || mutated.ends_with('…');
    (!is_cut).then(|| format!("{} differs from {}", span(&original), span(&mutated)))
}
