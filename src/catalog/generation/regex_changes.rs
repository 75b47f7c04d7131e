//! Small changes to a regular expression, in the syntax that JavaScript and Python share.

use std::ops::Range;

use bstr::ByteSlice;

use crate::language::Edit;

/// Each mutant holds a whole copy of the pattern, so the longest patterns get only this many.
const MAX_CHANGES: usize = 200;

/// Each changed copy of a literal, which is `/pattern/flags` or a raw string, with a name.
pub(super) fn of_literal(literal: &[u8]) -> Vec<(String, Vec<u8>)> {
    let Some(body) = body(literal) else {
        return Vec::new();
    };
    let apply = |Edit { range, text }| {
        let range = body.start + range.start..body.start + range.end;
        let name = format!("{} {}", literal[range.clone()].as_bstr(), text.as_bstr());
        // With nothing between its slashes, a pattern would be a comment.
        let is_emptied = text.is_empty() && range == body;
        (!is_emptied).then(|| (name, Edit { range, text }.apply(literal)))
    };
    let changes = changes(&literal[body.clone()]).into_iter();
    changes.take(MAX_CHANGES).filter_map(apply).collect()
}

/// The part of a literal between its slashes or quotes, unless it has a syntax not handled here.
fn body(literal: &[u8]) -> Option<Range<usize>> {
    let open = literal.find_byteset("/'\"")?;
    let close = literal.rfind_byte(literal[open])?;
    let is_triple = close >= open + 5 && literal[open..].starts_with(&[literal[open]; 3]);
    let extra_quotes = if is_triple { 2 } else { 0 };
    let body = open + 1 + extra_quotes..close - extra_quotes;
    // Sets nest under the `v` flag, and a verbose pattern holds comments.
    let is_plain = !literal[close..].contains(&b'v') && !literal.contains(&b'\n');
    (is_plain && open < close).then_some(body)
}

fn changes(pattern: &[u8]) -> Vec<Edit> {
    let mut changes = Vec::new();
    let (mut at, mut in_set) = (0, false);
    while at < pattern.len() {
        let rest = &pattern[at..];
        let (length, new): (usize, Option<Vec<u8>>) = match rest {
            [b'\\', class, ..] if b"dDsSwW".contains(class) => (2, Some(vec![b'\\', class ^ 0x20])),
            [b'\\', b'p' | b'P' | b'u' | b'N', b'{', ..] => {
                (rest.find_byte(b'}').map_or(2, |it| it + 1), None)
            }
            [b'\\', ..] => (2, None),
            [b']', ..] if in_set => {
                in_set = false;
                (1, None)
            }
            _ if in_set => (1, None),
            [b'[', inside @ ..] => {
                in_set = true;
                match inside {
                    [b'^', b'^', ..] => (2, None),
                    [b'^', ..] => (2, Some(b"[".into())),
                    _ => (1, Some(b"[^".into())),
                }
            }
            [b'(', b'?', b'=', ..] => (3, Some(b"(?!".into())),
            [b'(', b'?', b'!', ..] => (3, Some(b"(?=".into())),
            [b'(', b'?', b'<', b'=', ..] => (4, Some(b"(?<!".into())),
            [b'(', b'?', b'<', b'!', ..] => (4, Some(b"(?<=".into())),
            [b'(', b'?', ..] => (2, None),
            [b'^' | b'$', ..] => (1, Some(Vec::new())),
            _ => quantifier(rest).map_or((1, None), |length| (length, Some(Vec::new()))),
        };
        changes.extend(new.map(|new| Edit::new(at..at + length, new)));
        at += length;
    }
    changes
}

/// The length of the quantifier that `text` starts with, with its lazy or possessive mark.
fn quantifier(text: &[u8]) -> Option<usize> {
    let length = match text {
        [b'*' | b'+' | b'?', ..] => 1,
        [b'{', b'0'..=b'9', ..] => {
            let end = 1 + text[1..].find_not_byteset("0123456789,")?;
            (text[end] == b'}').then_some(end + 1)?
        }
        _ => return None,
    };
    Some(length + usize::from(matches!(text.get(length), Some(b'?' | b'+'))))
}
