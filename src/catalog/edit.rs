//! A replacement of bytes, padded so that it cannot run into the code on either side.

use std::ops::Range;

use super::outline::Outline;
use super::precedence::parenthesised;
use crate::language::is_word;
use crate::language::syntax::NodeId;

pub(super) struct Edit {
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Edit {
    /// Puts `text` for a node.
    pub(super) fn of_node(file: &Outline, node: NodeId, mut text: Vec<u8>) -> Self {
        let family = file.matcher.language.family;
        let sheds_parentheses = family.bare_braces && text.starts_with(b"{");
        let range = file.syntax.range(if sheds_parentheses {
            file.wrapped(node)
        } else {
            node
        });
        if !family.continues_line.is_empty() {
            text = guard_statement_start(file, node, text);
        }
        Self::spaced(file.syntax.source, range, text)
    }

    /// Puts `text` for some bytes, with a space wherever two tokens would become one.
    pub(super) fn spaced(source: &[u8], range: Range<usize>, mut text: Vec<u8>) -> Self {
        let (before, after) = (source[..range.start].last(), source.get(range.end));
        // The last byte of a byte order mark is not a letter.
        let before = before.filter(|_| &source[..range.start] != b"\xef\xbb\xbf");
        if fuse(before, text.first().or(after)) {
            text.insert(0, b' ');
        }
        if fuse(text.last(), after) {
            text.push(b' ');
        }
        Self { range, text }
    }

    /// The same edit without what it leaves unchanged at either end.
    pub(super) fn essence<'a>(&'a self, source: &[u8]) -> (usize, usize, &'a [u8]) {
        let (old, new) = (&source[self.range.clone()], &self.text[..]);
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[head..], &new[head..]);
        let tail = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        (
            self.range.start + head,
            old.len() - tail,
            &new[..new.len() - tail],
        )
    }
}

fn fuse(left: Option<&u8>, right: Option<&u8>) -> bool {
    let (Some(&left), Some(&right)) = (left, right) else {
        return false;
    };
    is_word(left) && is_word(right)
        || left == right && b"+-&|/*<".contains(&left)
        || matches!(&[left, right], b"/*" | b"<!" | b"<:")
}

/// Where semicolons are optional, what a statement starts with decides how it is read.
fn guard_statement_start(file: &Outline, node: NodeId, text: Vec<u8>) -> Vec<u8> {
    let (syntax, family) = (&file.syntax, file.matcher.language.family);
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
    let is_new_opener = opens(&text) && !opens(syntax.text(node)) && !file.is_statement(node);
    if !is_new_opener && (!continues(&text) || continues(syntax.text(node))) {
        return text;
    }
    let text = parenthesised(&text, is_new_opener);
    let start = syntax.range(node).start;
    let outward = std::iter::once(node).chain(syntax.ancestors(node));
    let mut same_start = outward.take_while(|it| syntax.range(*it).start == start);
    let statement = same_start.find(|it| file.is_statement(*it));
    let previous = statement.and_then(|it| syntax.previous_sibling(it));
    match previous.filter(|it| file.is_statement(*it) && !syntax.text(*it).ends_with(b";")) {
        Some(_) => [b";", &text[..]].concat(),
        None => text,
    }
}
