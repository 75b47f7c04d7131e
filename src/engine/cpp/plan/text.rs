//! What the tokens of some C++ show, where its tree cannot be trusted or there is none.

use std::collections::HashSet;
use std::ops::Range;

use crate::language::lexer::{Kind, is_word, tokens};

pub(super) fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn directive_name(directive: &[u8]) -> &[u8] {
    let rest = directive[1..].trim_ascii_start();
    &rest[..rest.iter().take_while(|it| is_word(**it)).count()]
}

fn directives(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let directives = tokens(text).filter(|it| it.kind == Kind::Directive);
    directives.map(|it| (directive_name(&text[it.range.clone()]), it.range.end))
}

/// The end of each directive after which the preprocessor may stop skipping.
pub(super) fn arm_ends(text: &[u8]) -> Vec<usize> {
    let ends_arm = |name: &[u8]| name.starts_with(b"el") || name == b"endif";
    let ends = directives(text).filter(|(name, _)| ends_arm(name));
    ends.map(|(_, end)| end).collect()
}

/// For a unit of a C++ module, where its own `module;` ends, or else zero.
pub(super) fn module_start(text: &[u8]) -> Option<usize> {
    let code = tokens(text).filter(|it| it.kind != Kind::Directive);
    let first = Vec::from_iter(code.take(2).map(|it| it.range));
    match Vec::from_iter(first.iter().map(|it| &text[it.clone()]))[..] {
        [b"module", b";"] => Some(first[1].end),
        [b"module", _] | [b"export", b"module"] => Some(0),
        _ => None,
    }
}

/// Whether it has `#line` directives, which ours would undo.
pub(super) fn numbers_its_own_lines(text: &[u8]) -> bool {
    directives(text)
        .any(|(name, _)| name == b"line" || name.first().is_some_and(u8::is_ascii_digit))
}

/// Whether the text closes all that it opens, and means the same when it is written twice.
pub(super) fn can_be_copied(text: &[u8]) -> bool {
    // An open comment or string swallows this last token.
    let text = [text, b"\n;"].concat();
    let (mut open, mut end) = (Vec::new(), 0);
    for token in tokens(&text) {
        end = token.range.start;
        let is_sound = match (token.kind, text[token.range.start]) {
            (Kind::Directive, _) => match directive_name(&text[token.range]) {
                b"if" | b"ifdef" | b"ifndef" => {
                    open.push(b'#');
                    true
                }
                b"else" | b"elif" => open.last() == Some(&b'#'),
                b"endif" => open.pop() == Some(b'#'),
                name => name == b"pragma",
            },
            (_, bracket @ (b'(' | b'[' | b'{')) => {
                open.push(bracket);
                true
            }
            (_, b')') => open.pop() == Some(b'('),
            (_, b']') => open.pop() == Some(b'['),
            (_, b'}') => open.pop() == Some(b'{'),
            _ => true,
        };
        if !is_sound {
            return false;
        }
    }
    open.is_empty() && end == text.len() - 1
}

/// Whether one of these words is in the text, outside comments and strings.
pub(super) fn mentions(text: &[u8], words: &[&str]) -> bool {
    tokens(text).any(|it| {
        words
            .iter()
            .any(|word| word.as_bytes() == &text[it.range.clone()])
    })
}

/// The names and keywords in the text, outside comments and strings.
pub(super) fn words(text: &[u8]) -> HashSet<&[u8]> {
    let all = tokens(text).map(|it| &text[it.range]);
    all.filter(|it| is_word(it[0]) && !it[0].is_ascii_digit())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_text_can_be_copied() {
        for text in [
            "f(')');",
            "#if A\n{}\n#else\n#endif",
            "a; // (",
            "R\"(})\";",
        ] {
            assert!(can_be_copied(text.as_bytes()), "{text}");
        }
        for text in [
            "} {",
            "a; /*",
            "#else\n",
            "#define A\n",
            "#if A\n{\n#endif\n}",
        ] {
            assert!(!can_be_copied(text.as_bytes()), "{text}");
        }
    }
}
