//! Cuts C++ into statements and declarations by its brackets alone, so each can be parsed by itself.

use std::ops::Range;

use super::lexer::{Kind, Token, is_one_of, is_word, tokens};
use super::rewrite::{Fill, Rewrite};

/// The most tokens that are searched for the end of a construct.
pub(super) const LOOKAHEAD: usize = 400;

/// Tokens, with their brackets paired.
pub(super) struct Tokens<'a> {
    pub text: &'a [u8],
    all: Vec<Token>,
    /// For each bracket, the other of its pair.
    partners: Vec<Option<usize>>,
    /// How many semicolons come before each token.
    semicolons: Vec<usize>,
}

/// A statement or a declaration.
pub(super) struct Statement {
    pub tokens: Range<usize>,
    /// The tokens inside each of its pairs of braces that holds other statements.
    pub blocks: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let all: Vec<_> = tokens(text).collect();
        let (mut partners, mut semicolons) = (vec![None; all.len()], vec![0]);
        let mut open: [Vec<usize>; 3] = Default::default();
        for (at, token) in all.iter().enumerate() {
            let byte = text[token.range.start];
            semicolons.push(semicolons[at] + usize::from(byte == b';'));
            if let Some(kind) = b"([{".iter().position(|it| *it == byte) {
                open[kind].push(at);
            } else if let Some(kind) = b")]}".iter().position(|it| *it == byte)
                && let Some(opening) = open[kind].pop()
            {
                (partners[at], partners[opening]) = (Some(opening), Some(at));
            }
        }
        Self {
            text,
            all,
            partners,
            semicolons,
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// The text of a token, which is empty beyond either end.
    pub fn get(&self, at: usize) -> &'a [u8] {
        self.all
            .get(at)
            .map_or(b"", |it| &self.text[it.range.clone()])
    }

    pub fn before(&self, at: usize) -> &'a [u8] {
        self.get(at.wrapping_sub(1))
    }

    /// Whether the token is one of these, which have spaces between them.
    pub fn is_any(&self, at: usize, words: &str) -> bool {
        is_one_of(words, self.get(at))
    }

    /// Whether the token before this is one of these.
    pub fn follows(&self, at: usize, words: &str) -> bool {
        self.is_any(at.wrapping_sub(1), words)
    }

    /// Whether the tokens from here on are these, which have spaces between them.
    pub fn reads(&self, at: usize, words: &str) -> bool {
        let mut words = words.split(' ').enumerate();
        words.all(|(ahead, word)| self.get(at.wrapping_add(ahead)) == word.as_bytes())
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.all.get(at).is_some_and(|it| it.kind == kind)
    }

    /// Whether it is a directive of an `#if`.
    pub fn is_conditional(&self, at: usize) -> bool {
        let name = self.get(at).strip_prefix(b"#").unwrap_or_default();
        let is_start = |it: &&str| name.trim_ascii_start().starts_with(it.as_bytes());
        ["if", "el", "endif"].iter().any(is_start)
    }

    /// The other bracket of the pair that this token belongs to.
    pub fn partner(&self, at: usize) -> Option<usize> {
        *self.partners.get(at)?
    }

    /// The token after the pair of brackets that opens here, if it opens with `bracket`.
    pub fn past(&self, at: usize, bracket: &str) -> Option<usize> {
        Some(self.partner(at).filter(|_| self.reads(at, bracket))? + 1)
    }

    /// The bytes from the first of these tokens to the last.
    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        self.all[tokens.start].range.start..self.all[tokens.end - 1].range.end
    }

    /// The bytes between the tokens that stand on either side of these.
    pub fn between(&self, tokens: Range<usize>) -> Range<usize> {
        let before = self.all.get(tokens.start.wrapping_sub(1));
        let after = self.all.get(tokens.end);
        before.map_or(0, |it| it.range.end)..after.map_or(self.text.len(), |it| it.range.start)
    }

    /// The next of these tokens that is in the same brackets as the one at `start`.
    pub fn find(&self, start: usize, words: &str) -> Option<usize> {
        let mut at = start;
        for _ in 0..LOOKAHEAD {
            match self.get(at) {
                _ if self.is_any(at, words) => return Some(at),
                b"(" | b"[" | b"{" => at = self.partner(at)?,
                b")" | b"]" | b"}" | b";" | b"" => return None,
                _ => {}
            }
            at += 1;
        }
        None
    }

    pub fn rewrite(&self, tokens: Range<usize>, fill: Fill) -> Rewrite {
        let bytes = self.bytes(tokens);
        Rewrite { bytes, fill }
    }

    /// Whether these are surely statements, and not values with a lambda among them.
    pub fn are_statements(&self, tokens: Range<usize>) -> bool {
        let last_block = self
            .partner(tokens.end - 1)
            .filter(|_| self.follows(tokens.end, "}"));
        let is_body = |brace| self.follows(brace, ") const noexcept override else");
        self.follows(tokens.end, ";")
            || last_block.is_some_and(is_body) && self.find(tokens.start, "[ ,").is_none()
            || self
                .statement(tokens.clone())
                .is_some_and(|it| it.tokens.end < tokens.end)
    }

    /// The first statement among these tokens. In doubt it takes in the next, which does no harm.
    pub fn statement(&self, mut within: Range<usize>) -> Option<Statement> {
        let start = within.find(|it| !self.is(*it, Kind::Directive))?;
        let (mut at, mut blocks) = (start, Vec::new());
        // Where the outermost open parenthesis closes.
        let mut nested_until = start;
        // Whether the next pair of braces belongs to something that goes on after them.
        let mut goes_on = false;
        while at < within.end {
            let is_outermost = at >= nested_until;
            let closing = self.partner(at).filter(|it| (at..within.end).contains(it));
            match (self.get(at), closing) {
                (b";", _) if is_outermost && !(goes_on && self.reads(at + 1, "while")) => {
                    at += 1;
                    break;
                }
                // Every `#if` that cuts through a statement is gone by now.
                _ if is_outermost && self.is_conditional(at) => break,
                (b"(" | b"[", Some(closing)) if is_outermost => nested_until = closing,
                (b"{", Some(closing)) => {
                    if self.semicolons[closing] > self.semicolons[at] {
                        blocks.push(at + 1..closing);
                    }
                    at = closing;
                    let next = self.get(at + 1);
                    let starts_another = next != b"catch"
                        && next
                            .first()
                            .is_some_and(|it| is_word(*it) || b"#~[".contains(it));
                    if is_outermost && !std::mem::take(&mut goes_on) && starts_another {
                        at += 1;
                        break;
                    }
                }
                (b"class" | b"struct" | b"union" | b"enum" | b"do" | b"try" | b"requires", _) => {
                    goes_on |= is_outermost && !matches!(self.before(at), b"<" | b",");
                }
                _ => {}
            }
            at += 1;
        }
        let tokens = start..at;
        Some(Statement { tokens, blocks })
    }
}
