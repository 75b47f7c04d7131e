//! The outline of Python: tests are functions named `test…`, which assert by statement or by
//! method.

use super::{Definition, OpenGroups, Outline};
use crate::language::syntax::{FlatNode, SyntaxNode};
use crate::suite::assertion::{self, Claim, Form, Matcher, Weakness};
use crate::suite::conventions::Conventions;

pub(super) fn read(root: FlatNode, words: &Conventions, outline: &mut Outline) {
    let mut groups = OpenGroups::default();
    for node in root.subtree() {
        match node.kind() {
            "class_definition" | "function_definition" => define(node, &mut groups, outline),
            "assert_statement" => _ = statement(node, outline),
            "raise_statement" => outline.possible_checks.push(node.span().start),
            "call" => _ = call(node, words, outline),
            _ => {}
        }
    }
    let is_preamble = |it: &FlatNode| {
        let is_docstring = it.children().all(|it| it.kind().ends_with("string"));
        it.kind() == "future_import_statement" || is_docstring
    };
    let first = root.parts().find(|it| !is_preamble(it));
    outline.code_start = first.map_or(root.source().len(), |it| it.span().start);
}

fn define(node: FlatNode, groups: &mut OpenGroups, outline: &mut Outline) {
    let name_of = |it: FlatNode| Some(it.field("name")?.text().into_owned());
    let name = name_of(node).unwrap_or_default();
    let around = |kind| node.ancestors().find(|it| it.kind() == kind);
    let decorated = node
        .parent()
        .filter(|it| it.kind() == "decorated_definition");
    let span = decorated.unwrap_or(node).span();
    let mut definition = Definition {
        title: groups.enter(&span, &name),
        label: name.clone(),
        span: span.clone(),
        body: node.field("body").map(FlatNode::span),
        mark: None,
    };
    if node.kind() == "class_definition" {
        definition.span = node.span();
        return outline.classes.push(definition);
    }
    if name.to_lowercase().starts_with("test") && around("function_definition").is_none() {
        if let Some(class) = around("class_definition").and_then(name_of) {
            definition.label = format!("{class}.{name}");
        }
        outline.tests.push(definition);
    }
    outline.functions.push((name, span));
}

/// The operands and the operator of a comparison that is no chain.
fn comparison(node: FlatNode<'_>) -> Option<(FlatNode<'_>, &str, FlatNode<'_>)> {
    let node = node.without_parentheses();
    match (node.kind(), &Vec::from_iter(node.parts())[..]) {
        ("comparison_operator", &[left, right]) => {
            Some((left, node.field("operators")?.kind(), right))
        }
        _ => None,
    }
}

/// The weakness of asserting that this condition is true, or that it is false.
fn truth(node: FlatNode) -> Option<Weakness> {
    let mut node = node.without_parentheses();
    while let ("not_operator", Some(inner)) = (node.kind(), node.field("argument")) {
        node = inner.without_parentheses();
    }
    match comparison(node) {
        Some((item, "in" | "not in", _)) => Matcher::Contains.weakness("", &item.text()),
        Some((left, "is", right)) => identical(left, right),
        Some((left, operator, right)) => {
            assertion::comparison(&left.text(), operator, &right.text())
        }
        None if ["comparison_operator", "boolean_operator"].contains(&node.kind()) => None,
        None => Matcher::Truthy.weakness(&node.text(), ""),
    }
}

/// That two calls give the very same object is a claim of its own, even if their text is the same.
fn identical(left: FlatNode, right: FlatNode) -> Option<Weakness> {
    let weakness = Matcher::Identical.weakness(&left.text(), &right.text());
    weakness.filter(|it| *it != Weakness::SelfComparison || left.kind() == "identifier")
}

fn statement(node: FlatNode, outline: &mut Outline) -> Option<()> {
    let condition = node.parts().next()?;
    let exact = comparison(condition).and_then(|(left, operator, right)| {
        let claim = match (operator, right.kind()) {
            ("==", _) => Claim::Equal,
            ("is", "true" | "false") => Claim::Identical,
            _ => return None,
        };
        let (left, right) = (left.span(), right.span());
        Some((claim, Form::Operator { left, right }))
    });
    outline.add_assertion(node.span(), truth(condition), exact);
    Some(())
}

fn call(node: FlatNode, words: &Conventions, outline: &mut Outline) -> Option<()> {
    let (function, list) = (node.field("function")?, node.field("arguments")?);
    let name = function.field("attribute").unwrap_or(function).text();
    let is_method =
        (name.strip_prefix("assert")).is_some_and(|it| it.starts_with(char::is_uppercase));
    if !is_method && !words.bare_assertions.contains(&*function.text()) {
        outline.calls.push((name.into(), node.span().start));
        return None;
    }
    let is_equality =
        name.ends_with("Equal") && !name.contains("Not") && function.kind() == "attribute";
    let matcher = (words.matcher(&name)).or(is_equality.then_some(Matcher::Equal));
    let is_positional =
        |it: &FlatNode| it.kind() != "keyword_argument" && !it.kind().ends_with("splat");
    let arguments = Vec::from_iter(list.parts().take_while(is_positional));
    let weakness = matcher.and_then(|matcher| match (matcher, &arguments[..]) {
        (Matcher::Truthy, [condition, ..]) => truth(*condition),
        (Matcher::Identical, [left, right, ..]) => identical(*left, *right),
        (Matcher::Contains, [item, ..]) => matcher.weakness("", &item.text()),
        (Matcher::Type | Matcher::Present, _) => matcher.weakness("", ""),
        (_, [subject, expected, ..]) => matcher.weakness(&subject.text(), &expected.text()),
        _ => None,
    });
    let place = node.ancestors().find(|it| it.kind() != "as_pattern")?;
    let claim = match (matcher, place.kind()) {
        _ if list.kind() != "argument_list" => None,
        (Some(Matcher::Throws), "with_item") => Some(Claim::BlockThrows),
        (Some(Matcher::Throws), "expression_statement") => Some(Claim::Throws),
        (Some(Matcher::Equal), _) if arguments.len() >= 2 => Some(Claim::Equal),
        _ => None,
    };
    let (callee, open, comma) = (function.span(), list.span().start, None);
    let form = Form::Call {
        callee,
        open,
        comma,
    };
    outline.add_assertion(node.span(), weakness, claim.map(|it| (it, form)));
    Some(())
}
