//! Just enough of C++'s tokens to repair a file before the grammar sees it.

use std::ops::Range;

use bstr::ByteSlice;

use crate::text::lines::bom_length;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// A whole preprocessor line, with its continuations.
    Directive,
    Other,
}

pub(crate) struct Token {
    pub kind: Kind,
    pub range: Range<usize>,
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Turns text into spaces, but keeps its line breaks.
pub(super) fn blank(text: &mut [u8]) {
    for byte in text.iter_mut().filter(|byte| **byte != b'\n') {
        *byte = b' ';
    }
}

/// Whether `word` is in a list of words with spaces between them.
pub(super) fn is_one_of(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|it| it.as_bytes() == word)
}

/// The tokens of `text`, without its comments.
pub(crate) fn tokens(text: &[u8]) -> impl Iterator<Item = Token> {
    let mut at = bom_length(text);
    std::iter::from_fn(move || {
        while at < text.len() {
            let (start, (kind, length)) = (at, first(&text[at..]));
            at = text.len().min(start + length);
            if let Some(kind) = kind {
                let range = start..at;
                return Some(Token { kind, range });
            }
        }
        None
    })
}

/// The kind and the length of what `text` starts with. Space and comments have no kind.
fn first(text: &[u8]) -> (Option<Kind>, usize) {
    match text {
        [b'/', b'/', ..] => (None, line(text)),
        [b'/', b'*', rest @ ..] => (None, 2 + past(rest, b"*/")),
        [b'#', ..] => (Some(Kind::Directive), directive(text)),
        [b'"' | b'\'', ..] => (Some(Kind::Other), quoted(text)),
        [b'0'..=b'9', ..] => {
            let digits = text.iter().take_while(|it| is_word(**it) || **it == b'\'');
            (Some(Kind::Other), digits.count())
        }
        [byte, ..] if is_word(*byte) => {
            let length = text.iter().take_while(|it| is_word(**it)).count();
            match text.split_at(length) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', rest @ ..]) => {
                    let delimiter = &rest[..rest.find_byte(b'(').unwrap_or(0)];
                    let end = [b")", delimiter, b"\""].concat();
                    (Some(Kind::Other), length + 1 + past(rest, &end))
                }
                _ => (Some(Kind::Word), length),
            }
        }
        [byte, ..] if byte.is_ascii_whitespace() || *byte == b'\\' => (None, 1),
        _ => (Some(Kind::Other), 1),
    }
}

fn past(text: &[u8], end: &[u8]) -> usize {
    text.find(end).map_or(text.len(), |at| at + end.len())
}

fn line(text: &[u8]) -> usize {
    let mut ends = text.find_iter("\n");
    let is_continued = |end: usize| matches!(text[..end], [.., b'\\'] | [.., b'\\', b'\r']);
    ends.find(|end| !is_continued(*end)).unwrap_or(text.len())
}

/// A directive ends with its line, or with a comment that starts on that line.
fn directive(text: &[u8]) -> usize {
    let end = line(text);
    let open = text[..end].rfind("/*");
    match open.filter(|at| !text[*at..end].contains_str("*/") && !text[..*at].contains(&b'"')) {
        Some(at) => at + past(&text[at..], b"*/"),
        None => end,
    }
}

fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
