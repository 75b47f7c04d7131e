//! What Python's grammar needs beyond the rules of `repairs.toml`.

use bstr::ByteSlice;
use tree_sitter::Node;

use super::{Repairs, chain_end, group};
use crate::language::syntax::{SyntaxNode, children};
use crate::language::{Edit, is_word};

pub(in crate::language) const REPAIRS: Repairs = Repairs {
    from_text: by_brackets,
    regroup: Some(regroup),
};

/// Repairs an expression that is grouped wrongly, with no error to show for it.
fn regroup(node: Node, above: &[Node], source: &[u8]) -> Option<Vec<Edit>> {
    match node.kind() {
        "binary_operator" => bitwise(node, above, source),
        // `await a ** b` is read as `await (a ** b)`.
        "await" => {
            let power = children(node)
                .last()
                .filter(|it| it.kind() == "binary_operator")?;
            Some(group(node, power.child(0)?))
        }
        "conditional_expression" => conditional(node),
        "list_splat" | "unary_operator" if source[node.start_byte()] == b'*' => {
            starred(node, above)
        }
        _ => None,
    }
}

/// The grammar binds `^` more tightly than `&`, so where they meet, each is shown as the other.
fn bitwise(node: Node, above: &[Node], source: &[u8]) -> Option<Vec<Edit>> {
    let operator = |it: Node<'_>| {
        let found = it.field("operator")?;
        matches!(found.kind(), "&" | "^").then(|| found.byte_range())
    };
    let is_outermost = operator(*above.last()?).is_none();
    if !is_outermost || source[operator(node)?.start] != b'&' {
        return None;
    }
    let (mut waiting, mut repairs) = (vec![node], Vec::new());
    while let Some(next) = waiting.pop() {
        if let Some(range) = operator(next) {
            let is_and = source[range.start] == b'&';
            repairs.push(Edit::new(range, if is_and { "^" } else { "&" }));
            waiting.extend(children(next));
        }
    }
    repairs.iter().any(|it| it.text == b"&").then_some(repairs)
}

/// `x := a if b else c` is read as `(x := a) if b else c`, and `… else c as d` as `… else (c as d)`.
fn conditional(node: Node) -> Option<Vec<Edit>> {
    let (first, last) = (node.child(0)?, children(node).last()?);
    match (first.kind(), last.kind()) {
        ("named_expression", _) => Some(group(first.field("value")?, node)),
        (_, "as_pattern") => Some(group(node, last.child(0)?)),
        _ => None,
    }
}

/// `*a.b()` may be read as `(*a).b()`. Where the grammar stars only names, the star is shown as a sign.
fn starred(node: Node, above: &[Node]) -> Option<Vec<Edit>> {
    let is_link = |it: Node| {
        matches!(
            it.kind(),
            "attribute" | "binary_operator" | "call" | "subscript"
        )
    };
    let last = Some(chain_end(node, above, is_link)).filter(|it| *it != node)?;
    let outer = above.iter().rev().skip_while(|it| **it != last).nth(1)?;
    let needs_sign = match outer.kind() {
        "argument_list" | "list" | "set" | "tuple" => false,
        "expression_list" | "match_statement" | "subscript" => node.kind() == "list_splat",
        _ => return None,
    };
    let sign = needs_sign.then_some(Edit::new(node.child(0)?.byte_range(), "-"));
    let parentheses = group(children(node).last()?, last);
    Some(sign.into_iter().chain(parentheses).collect())
}

/// What the scan is inside of.
#[derive(Clone, Copy, PartialEq)]
enum Open<'s> {
    Bracket,
    TypeParameters,
    Text {
        quote: &'s [u8],
        has_fields: bool,
    },
    /// The expression of an f-string's field.
    Field,
    /// The rest of that field, after its colon.
    Format,
}

/// The repairs that depend on which brackets are open, which a tree with errors does not tell.
///
/// A line in brackets gets its statement's indentation, as the grammar ends the block at one with
/// less. The `=` before a type parameter's default is shown as the `:` before a bound.
fn by_brackets(source: &[u8]) -> Vec<Edit> {
    let (mut repairs, mut closed) = (Vec::new(), 0);
    let (mut open, mut at, mut indentation) = (Vec::new(), 0, indentation_of(source));
    while let Some(rest @ [byte, ..]) = source.get(at..) {
        let (before, mut length) = (&source[..at], 1);
        match (open.last().copied(), byte) {
            (Some(Open::Text { quote, .. }), _) if rest.starts_with(quote) => {
                length = quote.len();
                open.pop();
            }
            (Some(Open::Text { has_fields, .. }), b'{') if has_fields => match rest {
                [_, b'{', ..] => length = 2,
                _ => open.push(Open::Field),
            },
            (_, b'\\') if rest.starts_with(b"\\\r\n") => length = 3,
            (_, b'\\') if !rest.starts_with(b"\\{") => length = 2,
            (Some(Open::Format), b'{') => open.push(Open::Field),
            (Some(Open::Format), b'}') => drop(open.pop()),
            (Some(Open::Text { .. } | Open::Format), _) => {}
            (Some(Open::Field), b':') => *open.last_mut().expect("matched") = Open::Format,
            (Some(Open::TypeParameters), b'=') => repairs.push(Edit::new(at..at + 1, ":")),
            (_, b'#') => length = rest.find_byte(b'\n').unwrap_or(rest.len()),
            (_, b'"' | b'\'') => {
                length = if rest.starts_with(&[*byte; 3]) { 3 } else { 1 };
                let prefix = last_word(before).to_ascii_lowercase();
                let has_fields = matches!(prefix.trim_with(|it| it == 'r'), b"f" | b"t");
                let quote = &rest[..length];
                open.push(Open::Text { quote, has_fields });
            }
            (None, b'[') if ends_with_declared_name(before) => open.push(Open::TypeParameters),
            (_, b'(' | b'[' | b'{') => open.push(Open::Bracket),
            (_, b')' | b']' | b'}') => drop(open.pop()),
            (None, b'\n') => indentation = indentation_of(&rest[1..]),
            (Some(_), b'\n') if !rest[1..].starts_with(indentation) => {
                repairs.push(Edit::insert(at + 1, indentation));
            }
            _ => {}
        }
        at += length;
        if open.is_empty() {
            closed = repairs.len();
        }
    }
    // A bracket that never closes is a true error, which must not spread.
    repairs.truncate(closed);
    repairs
}

fn indentation_of(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(" \t").unwrap_or(0)]
}

fn last_word(text: &[u8]) -> &[u8] {
    text.rsplit(|it| !is_word(*it)).next().unwrap_or_default()
}

fn ends_with_declared_name(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    let name = last_word(text);
    let before = text[..text.len() - name.len()].trim_end_with(|it| it == ' ' || it == '\t');
    !name.is_empty() && matches!(last_word(before), b"class" | b"def" | b"type")
}
