//! Makes edits that are read as they are meant: it adds the spaces, parentheses and semicolons
//! that keep a replacement from merging with the code around it.

use std::borrow::Cow;
use std::ops::Range;

use crate::catalog::rules::{MarkedTree, PRIMARY};
use crate::language::syntax::NodeId;
use crate::language::{Edit, is_word};
use crate::text::lines::bom_length;

/// One edit at a site, and a name for it that formatting does not change. The name goes in the ID.
pub(super) type Variant<'a> = (Cow<'a, str>, Edit);

pub(super) fn replace_node(tree: &MarkedTree, mut node: NodeId, mut text: Vec<u8>) -> Edit {
    let loses_parentheses = tree.family.bare_braces && text.starts_with(b"{");
    if !tree.family.continues_line.is_empty() {
        text = guard_statement_start(tree, node, text);
    }
    if loses_parentheses {
        node = tree.wrapped(node);
    }
    replace_range(tree.syntax.source, tree.syntax.range(node), text)
}

/// Replaces some bytes, with a space wherever two tokens would otherwise become one.
pub(super) fn replace_range(source: &[u8], range: Range<usize>, mut text: Vec<u8>) -> Edit {
    let (before, after) = (&source[..range.start], source.get(range.end));
    // The last byte of a byte order mark is not a letter.
    if would_merge(before[bom_length(before)..].last(), text.first().or(after)) {
        text.insert(0, b' ');
    }
    if would_merge(text.last(), after) {
        text.push(b' ');
    }
    Edit { range, text }
}

pub(super) fn swap_token(tree: &MarkedTree, site: NodeId, new: &[u8]) -> Edit {
    regroup(tree, site, new).unwrap_or_else(|| replace_node(tree, site, new.into()))
}

/// Puts `new` for the binary operator at `site`, if the expression needs parentheses anywhere to
/// stay grouped as it was.
fn regroup(tree: &MarkedTree, site: NodeId, new: &[u8]) -> Option<Edit> {
    let (syntax, precedence) = (&tree.syntax, &tree.roles.precedence);
    let level = |node| precedence.level(syntax, node);
    let (whole, new_level) = (syntax.parent(site)?, precedence.level_of_operator(new)?);
    if precedence.operator(syntax, whole) != Some(site) || level(whole) == new_level {
        return None;
    }
    let (left, right) = (syntax.previous_sibling(site)?, syntax.next_sibling(site)?);
    let outer = syntax.parent(whole)?;
    let is_unmixed =
        |node| (tree.family.unmixed.iter()).any(|it| it.as_bytes() == syntax.text(node));
    let wrap_whole = level(outer) != PRIMARY
        && (level(outer) > new_level
            || level(outer) == new_level && syntax.previous_sibling(whole).is_some()
            || precedence.operator(syntax, outer).is_some_and(is_unmixed));
    let (wrap_left, wrap_right) = (level(left) < new_level, level(right) <= new_level);
    if !(wrap_left || wrap_right || wrap_whole) {
        return None;
    }
    let gap = |a: NodeId, b: NodeId| &syntax.source[syntax.range(a).end..syntax.range(b).start];
    let left_text = parenthesised(syntax.text(left), wrap_left);
    let right_text = parenthesised(syntax.text(right), wrap_right);
    let text = [
        &left_text,
        gap(left, site),
        new,
        gap(site, right),
        &right_text,
    ]
    .concat();
    Some(replace_node(tree, whole, parenthesised(&text, wrap_whole)))
}

pub(super) fn parenthesised(text: &[u8], is_needed: bool) -> Vec<u8> {
    match is_needed {
        true => [b"(", text, b")"].concat(),
        false => text.to_vec(),
    }
}

fn would_merge(left: Option<&u8>, right: Option<&u8>) -> bool {
    let (Some(&left), Some(&right)) = (left, right) else {
        return false;
    };
    is_word(left) && is_word(right)
        || left == right && b"+-&|/*<".contains(&left)
        || matches!(&[left, right], b"/*" | b"<!" | b"<:")
}

/// Where semicolons are optional, what a statement starts with decides how it is read.
fn guard_statement_start(tree: &MarkedTree, node: NodeId, text: Vec<u8>) -> Vec<u8> {
    let (syntax, family) = (&tree.syntax, tree.family);
    let opens = |text: &[u8]| {
        family.statement_openers.iter().any(|opener| {
            let rest = text.strip_prefix(opener.as_bytes());
            rest.is_some_and(|rest| opener == "{" || !rest.first().is_some_and(|it| is_word(*it)))
        })
    };
    let continues = |text: &[u8]| {
        text.first()
            .is_some_and(|it| family.continues_line.as_bytes().contains(it))
    };
    let is_new_opener = opens(&text) && !opens(syntax.text(node)) && !tree.is_statement(node);
    if !is_new_opener && (!continues(&text) || continues(syntax.text(node))) {
        return text;
    }
    let text = parenthesised(&text, is_new_opener);
    let start = syntax.range(node).start;
    let outward = std::iter::once(node).chain(syntax.ancestors(node));
    let mut same_start = outward.take_while(|it| syntax.range(*it).start == start);
    let statement = same_start.find(|it| tree.is_statement(*it));
    let previous = statement.and_then(|it| syntax.previous_sibling(it));
    match previous.filter(|it| tree.is_statement(*it) && !syntax.text(*it).ends_with(b";")) {
        Some(_) => [b";", &text[..]].concat(),
        None => text,
    }
}
