//! Rewrites for a macro that the grammar cannot read as a name or a call: one for each thing that
//! the macro may stand for.

use std::ops::Range;

use super::Macros;
use super::lexer::Kind;
use super::rewrite::{Fill, Rewrite};
use super::search::Suspect;
use super::statements::Tokens;

pub(super) struct MacroUses<'a> {
    pub code: &'a Tokens<'a>,
    pub macros: &'a Macros,
    pub in_function: bool,
}

impl MacroUses<'_> {
    fn is_macro(&self, at: usize) -> bool {
        self.code.is(at, Kind::Word) && self.macros.may_be_macro(self.code.get(at))
    }

    /// The token after the macro here and its arguments.
    fn past(&self, at: usize) -> Option<usize> {
        let first = self.is_macro(at).then_some(at + 1);
        std::iter::successors(first, |it| self.code.past(*it, "(")).last()
    }

    /// Each row of macros that follow one another, and the arguments of each macro.
    pub fn suspects(&self) -> Vec<Suspect> {
        let (mut found, mut in_row) = (Vec::new(), vec![false; self.code.len() + 1]);
        for at in 0..self.code.len() {
            if self.is_macro(at) && !in_row[at] {
                let starts = std::iter::successors(Some(at), |it| self.past(*it));
                let row: Vec<_> = starts.collect();
                row.iter().for_each(|it| in_row[*it] = true);
                found.push(Suspect {
                    bytes: self.code.bytes(at..row[row.len() - 1]),
                    rewrites: self.of_row(&row),
                });
            }
            if let Some(end) = self.code.past(at + 1, "(").filter(|_| self.is_macro(at)) {
                let bytes = self.code.between(at + 2..end - 1);
                let fill = Fill::Ends("", "");
                found.push(Rewrite { bytes, fill }.into());
            }
        }
        found
    }

    /// `row` holds the first token of each macro, and then the token after the last.
    fn of_row(&self, row: &[usize]) -> Vec<Rewrite> {
        let code = self.code;
        let (start, last, end) = (row[0], row[row.len() - 2], row[row.len() - 1]);
        let mut found = Vec::new();
        let mut offer = |tokens: Range<usize>, fill| {
            found.extend((!tokens.is_empty()).then(|| code.rewrite(tokens, fill)));
        };
        let ends_line = end == code.len() || code.text[code.between(end..end)].contains(&b'\n');
        let may_start = code.follows(start, "; { } ) : else do");
        let is_name = end == start + 1;
        if is_string(code, end) {
            offer(start..end, Fill::Ends("\"\"", ""));
        }
        if (code.reads(end, "{") || code.reads(end, "- >"))
            && code.follows(start, "= ( , ? : return")
        {
            // It ends with the head of a lambda.
            offer(start..end, Fill::Ends("[]()", ""));
        }
        // One of several may be the type or the name that is declared.
        if !(self.in_function && ends_line) {
            offer(start..last, Fill::Spaces);
            if !is_name && !ends_line && code.is(end, Kind::Word) {
                offer(start..end, Fill::Name);
            }
        }
        if self.in_function && may_start {
            // It may be the head of a loop, so it keeps hold of any statement that follows.
            let is_last = code.is_any(end, "} else case default while");
            if !code.is_any(end, "case default") {
                offer(start..end, Fill::HEAD);
            }
            if is_last {
                offer(start..end, Fill::STATEMENT);
            }
            offer(start..end, Fill::Ends("try", ""));
            offer(start..end, Fill::Ends("catch(_", ")"));
        }
        offer(row[1]..end, Fill::Spaces);
        if !is_name {
            offer(start..end, Fill::Name);
        }
        offer(start..end, Fill::Spaces);
        offer(start..last, Fill::Spaces);
        if row[1] > start + 1 {
            // The parentheses may be the code's own, as in `int (CALL *f)(int)` or `max NO_MACRO (a)`.
            offer(start..start + 1, Fill::Spaces);
        }
        if code.reads(end, ":") {
            offer(start..end + 1, Fill::Spaces);
        }
        // In an expression, a macro such as one for `new` is taken for part of the next name.
        if code.is(end, Kind::Word) && !ends_line {
            offer(start..end + 1, Fill::Name);
        }
        if code.is(end, Kind::Word) && code.find(end, "{ (").is_some_and(|it| code.reads(it, "{")) {
            offer(start..end, Fill::Ends("struct", ""));
        }
        if ends_line && !self.in_function {
            offer(start..end, Fill::Ends(";", ""));
        }
        if is_name && code.reads(end, "{") && !self.in_function {
            offer(start..end, Fill::Ends("namespace", ""));
        }
        found
    }
}

/// Only a macro can stand next to a string, and it must stand for another.
pub(super) fn strings(code: &Tokens) -> Vec<Rewrite> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < code.len() {
        let mut follows = is_string(code, at) && !code.follows(at, "extern operator");
        at += 1;
        // With no space before it, a word is the suffix of a literal.
        while follows && code.is(at, Kind::Word) && !code.between(at..at).is_empty() {
            follows = !code.is_any(at, "and or not_eq L u U u8");
            let end = code.past(at + 1, "(").unwrap_or(at + 1);
            let is_one_line = !code.text[code.bytes(at..end)].contains(&b'\n');
            let fill = match (is_one_line, code.get(at).len()) {
                (true, 2..) => Fill::Ends("\"", "\""),
                (false, 2..) => Fill::Ends("\"\"", "\"\""),
                _ => Fill::Ends("", ""),
            };
            found.extend(follows.then(|| code.rewrite(at..end, fill)));
            at = end;
        }
    }
    found
}

fn is_string(code: &Tokens, at: usize) -> bool {
    code.get(at).ends_with(b"\"") && !code.is(at, Kind::Directive)
}
