//! The words and operators of shell text.

use super::is_assignment;

/// Longer ones first.
const OPERATORS: [&str; 12] = [
    "&&", "||", ">>", ">&", "<&", "|", ";", "\n", "(", ")", ">", "<",
];
const KEYWORDS: &str = "! { } do done elif else fi for if then until while";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Operator,
    Keyword,
    /// `NAME=value` before a program.
    Assignment,
    Program,
    Argument,
}

pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// It is a word with a command in it, outside quotes.
    pub substitutes: bool,
}

impl Token<'_> {
    pub fn is(&self, operator: &str) -> bool {
        self.kind == Kind::Operator && self.text == operator
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// `None` for an open quote, a here-document or a command in the background.
pub(super) fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut start) = (Vec::<Token>::new(), 0);
    while start < text.len() {
        let (rest, last) = (&text[start..], tokens.last());
        let goes_on = last.is_some_and(|it| it.is("&&") || it.is("||") || it.is("|"));
        if rest.starts_with([' ', '\t']) || goes_on && rest.starts_with('\n') {
            start += 1;
        } else if rest.starts_with("\\\n") {
            start += 2;
        } else if rest.starts_with('#') {
            start += rest.find('\n').unwrap_or(rest.len());
        } else {
            let token = token(rest, start, last)?;
            start = token.end();
            tokens.push(token);
        }
    }
    Some(tokens)
}

fn token<'a>(rest: &'a str, start: usize, last: Option<&Token>) -> Option<Token<'a>> {
    let operator = OPERATORS.iter().find(|it| rest.starts_with(*it));
    let (length, substitutes) =
        operator.map_or_else(|| word(rest), |it| Some((it.len(), false)))?;
    let text = &rest[..length];
    let starts_command = last.is_none_or(|it| match it.kind {
        Kind::Operator => !it.text.contains(['<', '>']),
        Kind::Keyword => it.text != "for",
        Kind::Assignment => true,
        Kind::Program | Kind::Argument => false,
    });
    let kind = match operator {
        Some(_) => Kind::Operator,
        None if !starts_command => Kind::Argument,
        None if is_assignment(text) => Kind::Assignment,
        None if KEYWORDS.split(' ').any(|it| it == text) => Kind::Keyword,
        None => Kind::Program,
    };
    (length > 0 && !rest.starts_with("<<")).then_some(Token {
        kind,
        text,
        start,
        substitutes,
    })
}

/// The length of the word that `text` starts with, and whether it has a command outside quotes.
fn word(text: &str) -> Option<(usize, bool)> {
    let (mut closers, mut substitutes) = (Vec::new(), false);
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let closer = closers.last().copied();
        let opened = match character {
            _ if closer == Some(character) => {
                closers.pop();
                continue;
            }
            _ if closer == Some('\'') => continue,
            '\\' => {
                characters.next()?;
                continue;
            }
            '$' if characters.next_if(|it| it.1 == '(').is_some() => ')',
            '$' if characters.next_if(|it| it.1 == '{').is_some() => '}',
            '(' if closer == Some(')') => ')',
            '\'' if closer != Some('"') => '\'',
            '"' | '`' => character,
            _ if closer.is_none() && " \t\n&|;<>()".contains(character) => {
                return Some((at, substitutes));
            }
            _ => continue,
        };
        substitutes |= closer.is_none() && matches!(opened, ')' | '`');
        closers.push(opened);
    }
    closers.is_empty().then_some((text.len(), substitutes))
}
