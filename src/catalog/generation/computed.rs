//! The replacements that a rule asks for with `compute`.

use bstr::ByteSlice;

use super::edits::{self, Variant};
use super::regex_changes;
use crate::catalog::operators::operator::Computation;
use crate::catalog::rules::{MarkedTree, number};
use crate::language::Edit;
use crate::language::syntax::NodeId;

/// More would swamp a function that has many parameters with mutants.
const MAX_OTHER_PARAMETERS: usize = 3;
/// What an empty string becomes.
const WORD: &[u8] = b"mutgrade";

pub(super) fn variants(
    computation: Computation,
    tree: &MarkedTree,
    site: NodeId,
) -> Vec<Variant<'static>> {
    let text = tree.syntax.text(site);
    let replace = |new| edits::replace_node(tree, site, new);
    let one = |name: &'static str, new: Option<_>| {
        Vec::from_iter(new.map(|it| (name.into(), replace(it))))
    };
    match computation {
        Computation::Increment => one("+1", number::add(text, 1)),
        Computation::Decrement => one("-1", number::add(text, -1)),
        Computation::OtherText => one("text", other_text(text)),
        Computation::OtherParameter => (other_parameters(tree, site).into_iter())
            .map(|it| (it.to_str_lossy().into_owned().into(), replace(it.into())))
            .collect(),
        Computation::DropItem => vec![("drop".into(), drop_item(tree, site))],
        Computation::OtherPattern => (regex_changes::of_literal(text).into_iter())
            .map(|(name, new)| (name.into(), Edit::new(tree.syntax.range(site), new)))
            .collect(),
    }
}

/// An empty string for any other, and a word for an empty one, with the same prefix and quotes.
fn other_text(literal: &[u8]) -> Option<Vec<u8>> {
    let (prefix, quoted) = literal.split_at(literal.find_byteset("'\"`")?);
    let quote = &quoted[..1];
    let is_empty = quoted.iter().all(|it| *it == quote[0]);
    Some([prefix, quote, if is_empty { WORD } else { b"" }, quote].concat())
}

/// The names of the next few parameters with the same type as the one that `site` names.
fn other_parameters<'a>(tree: &MarkedTree<'a>, site: NodeId) -> Vec<&'a [u8]> {
    let (syntax, name) = (&tree.syntax, tree.syntax.text(site));
    let Some(function) = tree.function_around(site) else {
        return Vec::new();
    };
    let body = syntax.children(function).last().unwrap_or(site);
    let is_parameter = |it: &NodeId| {
        tree.has_mark(*it, tree.roles.parameter) && tree.function_around(*it) == Some(function)
    };
    let mut parameters: Vec<NodeId> = (function..body).filter(is_parameter).collect();
    let Some(own) = parameters.iter().position(|it| syntax.text(*it) == name) else {
        return Vec::new();
    };
    parameters.rotate_left(own);
    let own_type = declared_type(tree, parameters[0]);
    let others = (parameters[1..].iter()).filter(|it| declared_type(tree, **it) == own_type);
    let names = others.map(|it| syntax.text(*it));
    names.take(MAX_OTHER_PARAMETERS).collect()
}

/// Where a compiler checks types, the tokens before a parameter's name.
fn declared_type<'a>(tree: &MarkedTree<'a>, name: NodeId) -> Vec<&'a [u8]> {
    let syntax = &tree.syntax;
    let is_typed = |it: &NodeId| tree.has_mark(*it, tree.roles.typed_parameter);
    let start = syntax.ancestors(name).find(is_typed).unwrap_or(name);
    let tokens = (start..name).filter(|it| syntax.is_leaf(*it));
    tokens.map(|it| syntax.text(it)).collect()
}

fn drop_item(tree: &MarkedTree, site: NodeId) -> Edit {
    let (syntax, item) = (&tree.syntax, tree.wrapped(site));
    let is_comma = |it: &NodeId| syntax.text(*it) == b",";
    let comma_before = syntax.previous_sibling(item).filter(is_comma);
    let comma_after = syntax.next_sibling(item).filter(is_comma);
    let mut range = syntax.range(item);
    if let Some(previous) = comma_before.and_then(|it| syntax.previous_sibling(it)) {
        range.start = syntax.range(previous).end;
    } else if let Some(next) = comma_after.and_then(|it| syntax.next_sibling(it)) {
        range.end = syntax.range(next).start;
    }
    edits::replace_range(syntax.source, range, Vec::new())
}
