//! The tests and assertions of pytest and unittest.

use super::node::Node;
use super::{Definition, Edit, MARK, Outline, Suites, Weakness, claim, insert};

const SUPPORT: &str = include_str!("../weakened/support.py");

pub(super) fn outline(root: Node) -> Outline {
    let (mut outline, mut suites) = (Outline::default(), Suites::default());
    for node in root.subtree() {
        match node.kind() {
            "class_definition" | "function_definition" => define(node, &mut suites, &mut outline),
            "assert_statement" => statement(node, &mut outline),
            "raise_statement" => outline.checks.push(node.span().start),
            "call" => call(node, &mut outline).unwrap_or_default(),
            _ => {}
        }
    }
    let is_preamble = |it: &Node| {
        let is_docstring = it.children().all(|it| it.kind().ends_with("string"));
        it.kind() == "future_import_statement" || is_docstring
    };
    let first = root.named_children().find(|it| !is_preamble(it));
    let support = first.map(|it| insert(it.span().start, SUPPORT));
    outline.support.extend(support);
    outline
}

fn define(node: Node, suites: &mut Suites, outline: &mut Outline) {
    let name = node.field("name").map(Node::text).unwrap_or_default();
    let decorated = node
        .parent()
        .filter(|it| it.kind() == "decorated_definition");
    let span = decorated.unwrap_or(node).span();
    let title = suites.enter(&span, &name);
    if node.kind() == "class_definition" {
        outline.classes.push(name.into());
        return;
    }
    let is_nested = outline
        .functions
        .last()
        .is_some_and(|it| it.1.end > span.start)
        || outline
            .tests
            .last()
            .is_some_and(|it| it.span.end > span.start);
    if name.to_lowercase().starts_with("test") && !is_nested {
        let span = span.clone();
        outline.tests.push(Definition { title, span });
    }
    outline.functions.push((name.into(), span));
}

/// The operands and the operator of a comparison that is no chain.
fn comparison(node: Node<'_>) -> Option<(Node<'_>, String, Node<'_>)> {
    let node = node.without_parentheses();
    let operands = Vec::from_iter(node.named_children());
    match (node.kind(), &operands[..]) {
        ("comparison_operator", &[one, other]) => {
            Some((one, node.field("operators")?.kind().to_owned(), other))
        }
        _ => None,
    }
}

fn truth(node: Node) -> Option<Weakness> {
    let mut node = node.without_parentheses();
    while let ("not_operator", Some(inner)) = (node.kind(), node.field("argument")) {
        node = inner.without_parentheses();
    }
    match comparison(node) {
        Some((needle, operator, _)) if operator.ends_with("in") => claim::holds(&needle.text()),
        Some((one, operator, other)) if operator == "is" => identical(one, other),
        Some((one, operator, other)) => claim::comparison(&one.text(), &operator, &other.text()),
        None if ["comparison_operator", "boolean_operator"].contains(&node.kind()) => None,
        None => claim::truth(&node.text()),
    }
}

/// That two calls give the very same object is a claim of its own.
fn identical(one: Node, other: Node) -> Option<Weakness> {
    let weakness = claim::equal(&one.text(), &other.text());
    weakness.filter(|it| *it != Weakness::SelfComparison || one.kind() == "identifier")
}

fn statement(node: Node, outline: &mut Outline) {
    let Some(condition) = node.named_children().next() else {
        return;
    };
    let mut edits = Vec::new();
    if let Some((one, operator, other)) = comparison(condition) {
        let (one, is_boolean, other) = (one.span(), is_boolean(other), other.span());
        if operator == "==" || operator == "is" && is_boolean {
            let function = if operator == "is" {
                "identical"
            } else {
                "same"
            };
            edits.push(insert(one.start, format!("_mutgrade_{function}({MARK}, (")));
            edits.push((one.end..other.start, "), (".into()));
            edits.push(insert(other.end, "))"));
        }
    }
    outline.assert(node.span(), truth(condition), edits);
}

fn is_boolean(node: Node) -> bool {
    ["true", "false"].contains(&node.kind())
}

fn call(node: Node, outline: &mut Outline) -> Option<()> {
    let (function, list) = (node.field("function")?, node.field("arguments")?);
    let name = function.field("attribute").unwrap_or(function).text();
    let is_positional =
        |it: &Node| it.kind() != "keyword_argument" && !it.kind().ends_with("splat");
    let arguments = Vec::from_iter(list.named_children().take_while(is_positional));
    let is_raises = name == "raises" && ["raises", "pytest.raises"].contains(&&*function.text());
    let method = name
        .strip_prefix("assert")
        .filter(|it| it.starts_with(char::is_uppercase));
    let Some(method) = method.or(is_raises.then_some("Raises")) else {
        outline.calls.push((name.into(), node.span().start));
        return None;
    };
    // The method becomes an argument of the support function.
    let through = |support: &str| -> Vec<Edit> {
        let opening = format!("_mutgrade_{support}({MARK}, ");
        let parenthesis = function.span().end..list.span().start + 1;
        vec![
            insert(node.span().start, opening),
            (parenthesis, ", ".into()),
        ]
    };
    let is_unittest = function.kind() == "attribute";
    let is_equality = method.ends_with("Equal") && !method.contains("Not");
    let is_order = method.starts_with("Greater") || method.starts_with("Less");
    let (weakness, edits) = match (method, &arguments[..]) {
        ("Raises" | "RaisesRegex", _) if node.field("arguments")?.kind() == "argument_list" => {
            let place = node.parent()?;
            let place = match place.kind() {
                "as_pattern" => place.parent()?,
                _ => place,
            };
            let edits = match place.kind() {
                "with_item" => through("Raises"),
                "expression_statement" => through("raises"),
                _ => Vec::new(),
            };
            (None, edits)
        }
        ("True" | "False", [condition, ..]) => (truth(*condition), Vec::new()),
        ("IsInstance" | "NotIsInstance", _) => (Some(Weakness::TypeOnly), Vec::new()),
        ("IsNotNone", _) => (Some(Weakness::NotNull), Vec::new()),
        ("In" | "NotIn", [needle, ..]) => (claim::holds(&needle.text()), Vec::new()),
        ("Regex", [_, pattern, ..]) => (claim::matches(&pattern.text()), Vec::new()),
        ("Is", [one, other, ..]) => (identical(*one, *other), Vec::new()),
        ("NotEqual" | "IsNot", [one, other, ..]) => {
            (claim::unequal(&one.text(), &other.text()), Vec::new())
        }
        (_, [one, other, ..]) if is_order => {
            (claim::ordered(&one.text(), &other.text()), Vec::new())
        }
        (_, [one, other, ..]) if is_equality && is_unittest => {
            (claim::equal(&one.text(), &other.text()), through("equal"))
        }
        _ => (None, Vec::new()),
    };
    outline.assert(node.span(), weakness, edits);
    Some(())
}
