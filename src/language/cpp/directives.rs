//! Preprocessor lines that the C++ grammar cannot read, turned into code that it can.

use std::ops::Range;

use super::lexer::{Kind, Token, tokens};
use crate::language::parse::blank;

/// The directives of one `#if`, down to its `#endif`.
struct Conditional {
    directives: Vec<Range<usize>>,
}

fn conditionals(text: &[u8]) -> Vec<Conditional> {
    let (mut open, mut closed) = (Vec::new(), Vec::new());
    for token in tokens(text).filter(|token| token.kind == Kind::Directive) {
        let name = text[token.range.clone()][1..].trim_ascii_start();
        if name.starts_with(b"if") {
            let directives = vec![token.range];
            open.push(Conditional { directives });
        } else if let Some(innermost) = open.last_mut()
            && (name.starts_with(b"el") || name.starts_with(b"endif"))
        {
            innermost.directives.push(token.range);
            if name.starts_with(b"endif") {
                closed.extend(open.pop());
            }
        }
    }
    closed
}

impl Conditional {
    fn arms(&self) -> impl Iterator<Item = Range<usize>> {
        self.directives.windows(2).map(|it| it[0].end..it[1].start)
    }

    /// Whether each arm is whole statements or declarations, which is all that the grammar reads.
    fn is_whole(&self, text: &[u8]) -> bool {
        self.arms().all(|arm| {
            let arm = &text[arm];
            let mut code = tokens(arm)
                .filter(|it| it.kind != Kind::Directive)
                .peekable();
            let first = code.peek().map(|it| &arm[it.range.clone()]);
            let continues = matches!(first, Some(b"else" | b"catch" | b"," | b":"));
            let (mut depth, mut last) = (0, b';');
            for token in code {
                last = arm[token.range.start];
                depth += i32::from(b"({".contains(&last)) - i32::from(b")}".contains(&last));
                if depth < 0 {
                    return false;
                }
            }
            !continues && depth == 0 && b";}".contains(&last)
        })
    }

    /// The arms that can be compiled: all but that of `#if 0`.
    fn live_arms(&self, text: &[u8]) -> Vec<Range<usize>> {
        let opening = &text[self.directives[0].clone()][1..];
        let condition: Vec<_> = tokens(opening)
            .skip(1)
            .map(|it| &opening[it.range])
            .collect();
        self.arms().skip(usize::from(condition == [b"0"])).collect()
    }
}

/// Empties directives of what the grammar trips on, such as `__has_include(<x>)` or a comment in a
/// macro's body. None of it is ever mutated.
pub(super) fn simplify(text: &mut [u8]) {
    let directives: Vec<_> = tokens(text)
        .filter(|it| it.kind == Kind::Directive)
        .collect();
    for Token { range, .. } in &directives {
        let words: Vec<_> = tokens(&text[range.start + 1..range.end]).take(2).collect();
        let line = &mut text[range.start + 1..range.end];
        let word = |index: usize| words.get(index).map(|it| &line[it.range.clone()]);
        match (word(0), word(1)) {
            (Some(b"if" | b"elif"), Some(condition)) if condition != b"0" => {
                let rest = &mut line[words[0].range.end..];
                blank(rest);
                rest[1.min(rest.len() - 1)] = b'1';
            }
            (Some(b"define" | b"undef" | b"pragma" | b"error" | b"warning"), _) => {
                blank(&mut text[range.clone()])
            }
            _ => {}
        }
    }
}

/// What one reading of a file saw of the conditionals that cut through its statements.
#[derive(Default)]
pub(crate) struct Arms {
    /// The arms that no earlier reading kept.
    pub fresh: Vec<Range<usize>>,
    /// Whether the next reading would keep any other.
    pub has_more: bool,
}

/// Where `#if` cuts through a statement or a declaration, keeps only one arm, as plain code.
pub(super) fn keep_arm(text: &mut [u8], reading: usize) -> Arms {
    let mut split = conditionals(text);
    split.retain(|it| !it.is_whole(text));
    let mut seen = Arms::default();
    for conditional in split {
        let live = conditional.live_arms(text);
        seen.fresh.extend(live.get(reading).cloned());
        seen.has_more |= live.len() > reading + 1;
        let kept = live.get(reading).or(live.first());
        let others = conditional.arms().filter(|it| Some(it) != kept);
        for range in others.chain(conditional.directives.clone()) {
            blank(&mut text[range]);
        }
    }
    seen
}
