//! Rewrites for valid C++ that the grammar does not support.
//!
//! No rewrite moves either end of an expression that is mutated, or makes up an operator that is.

use std::ops::Range;

use super::lexer::Kind;
use super::rewrite::{Fill, Rewrite};
use super::statements::{LOOKAHEAD, Tokens};

/// Keywords whose parentheses hold nothing to mutate.
const UNEVALUATED: &str =
    "decltype noexcept sizeof alignof alignas typeid typeof explicit static_assert requires asm";
/// Keywords of the grammar that are plain names in C++, or were until lately.
const NAMES: &str = "noreturn restrict typeof size_t concept requires TRUE FALSE";
const BLANK: Fill = Fill::Ends("", "");
/// A name with room around it, so that it joins no other.
const OPERAND: Fill = Fill::Ends("_", "");

/// Tokens, and what to put in their place.
type Candidate = (Range<usize>, Fill);

/// The rewrites that may help at this token.
pub(super) fn rewrites(code: &Tokens, at: usize) -> impl Iterator<Item = Rewrite> {
    let kinds = [expression, lambda, declaration, statement, opaque];
    let candidates = kinds.into_iter().filter_map(move |it| it(code, at));
    // Only the way that it is spaced can tell a comparison from a nested list, and not always.
    let ends = [true, false].map(|it| past_angles(code, at, it));
    let mut ends = Vec::from_iter(ends.into_iter().flatten());
    ends.dedup();
    candidates
        .chain(ends.into_iter().map(move |end| (at + 1..end - 1, OPERAND)))
        .filter(|(tokens, _)| !tokens.is_empty() && tokens.end <= code.len())
        .map(|(tokens, fill)| code.rewrite(tokens, fill))
}

/// Puts a name for each default argument in braces, and says whether there was one.
///
/// These cannot wait for an error, because `void f(List<T> all = {});` reads as two comparisons.
pub(super) fn repair_default_arguments(text: &mut [u8]) -> bool {
    let code = Tokens::new(text);
    let default = |at: usize| {
        let end = code.past(at, "{").filter(|_| code.follows(at, "="))?;
        let list = code.partner(code.find(end, ")")?)?;
        // A name that stands alone in its list is being assigned to.
        let is_assigned =
            code.follows(at.wrapping_sub(2), "( , .") || code.reads(at.wrapping_sub(4), "- >");
        let is_parameter =
            !is_assigned && !code.follows(at - 1, "] )") && !code.follows(list, "for if switch");
        is_parameter.then(|| code.rewrite(at..end, OPERAND))
    };
    let found: Vec<_> = (0..code.len()).filter_map(default).collect();
    found.iter().rev().for_each(|it| it.apply(text));
    !found.is_empty()
}

/// Blanks what C declares between a function's parameters and its body, in the style of K&R.
/// The grammar reads that only if the function returns no pointer and uses no macro there.
pub(super) fn repair_old_style_parameters(text: &mut [u8]) -> bool {
    let code = Tokens::new(text);
    let is_names = |close: usize| {
        let open = code.partner(close).filter(|it| it + 1 < close);
        let is_name = |at| code.is(at, Kind::Word) || code.reads(at, ",");
        open.is_some_and(|it| {
            (it + 1..close).all(is_name) && code.is(it.wrapping_sub(1), Kind::Word)
        })
    };
    let (mut found, mut start, mut at) = (Vec::new(), None, 0);
    while at < code.len() {
        if code.reads(at, ")") && code.is(at + 1, Kind::Word) && is_names(at) {
            start = Some(at + 1);
        } else if code.is(at, Kind::Directive) {
            start = None;
        } else if let Some(end) = code.past(at, "{") {
            let start = start.take().filter(|_| code.follows(at, ";"));
            found.extend(start.map(|it| code.rewrite(it..at, BLANK)));
            at = end - 1;
        }
        at += 1;
    }
    found.iter().for_each(|it| it.apply(text));
    !found.is_empty()
}

/// Blanks the braces of each `export { … }` in a module, and says whether there was one.
pub(super) fn repair_export_blocks(text: &mut [u8]) -> bool {
    let code = Tokens::new(text);
    let block = |at: usize| {
        let end = code
            .past(at + 1, "{")
            .filter(|_| code.reads(at, "export"))?;
        Some([at..at + 2, end - 1..end].map(|it| code.rewrite(it, BLANK)))
    };
    let found: Vec<_> = (0..code.len()).filter_map(block).flatten().collect();
    found.iter().for_each(|it| it.apply(text));
    !found.is_empty()
}

fn expression(code: &Tokens, at: usize) -> Option<Candidate> {
    let next = at + 1;
    Some(match code.get(at) {
        // Next to any binary operator, `a->*b` binds as `a->b` does.
        b"." | b"-" if code.reads(at, ". *") || code.reads(at, "- > *") => {
            let star = code.find(at, "*")?;
            match code.get(star + 1) {
                b"(" => (at..star + 1, BLANK),
                b"&" | b"*" => (star..star + 2, BLANK),
                _ => (star..star + 1, BLANK),
            }
        }
        b"operator" => {
            let start = at - usize::from(code.before(at) == b"template");
            let symbol = code.past(next, "(").unwrap_or(next);
            (start..code.find(symbol, "( ; ,")?, Fill::Name)
        }
        b"~" if code.follows(at, ". > :") => (at..past_name(code, next), Fill::Name),
        // These join the name that follows, so that the expression still starts with them.
        b"typename" => (
            at..next + usize::from(code.is(next, Kind::Word)),
            Fill::Name,
        ),
        b"unsigned" | b"signed" | b"long" | b"short" | b"auto" if code.is_any(next, "( {") => {
            (at..next, Fill::Name)
        }
        b"throw" if code.follows(at, "? : ( , | &") => (at..next, Fill::Ends("*", "")),
        // `new T*[n]` and `new (T)`.
        b"*" if code.is_any(next, "[ *") => (at..code.find(at, "[")?, BLANK),
        b"const" if code.follows(at, "new )") && code.is(next, Kind::Word) => (at..next, BLANK),
        b"new" => (next..code.past(next, "(")?, Fill::Ends(" _", "")),
        // A macro for a unit, as in `64 KB`.
        [b'0'..=b'9', ..]
            if code.is(next, Kind::Word) && code.get(next)[0].is_ascii_uppercase() =>
        {
            (at..next + 1, Fill::Name)
        }
        // A comma expression that starts with an assignment.
        b"(" if !code.is(at.wrapping_sub(1), Kind::Word) || code.follows(at, "return") => {
            let sign = code.find(next, "= ,").filter(|it| code.reads(*it, "="))?;
            let is_comparison = code.follows(sign, "! < >") || code.reads(sign, "= =");
            (!is_comparison).then_some((next..sign + 1, BLANK))?
        }
        // Bare braces as a default argument, an index, what a coroutine gives, or the value of a designator.
        b"{" if code.follows(at, "= [ co_return co_yield") => (at..code.past(at, "{")?, OPERAND),
        b"{" if code.follows(at.wrapping_sub(1), ".")
            && code.follows(at.wrapping_sub(2), "{ ,") =>
        {
            (at..code.past(at, "{")?, Fill::Ends("=_", ""))
        }
        _ => return None,
    })
}

fn lambda(code: &Tokens, at: usize) -> Option<Candidate> {
    // The value of a capture, in brackets.
    if code.is_any(at, "( {") && code.is(at.wrapping_sub(1), Kind::Word) {
        let end = code.partner(at)? + 1;
        let list = code.partner(code.find(end, "]")?)?;
        let is_captures = code.follows(list, "= ( , { return") && code.is_any(end, ", ]");
        return is_captures.then_some((at..end, BLANK));
    }
    // What stands between the captures and the body, where there are no parameters.
    let is_head =
        code.follows(at, "]") && code.is_any(at, "mutable constexpr consteval static noexcept -");
    Some((at..code.find(is_head.then_some(at)?, "{")?, BLANK))
}

fn declaration(code: &Tokens, at: usize) -> Option<Candidate> {
    let next = at + 1;
    let end = match code.get(at) {
        b"." if code.reads(at, ". . .") => at + 3,
        b"[" if code.reads(next, "[") => code.past(at, "[")?,
        b"=" if code.reads(next, "delete") => code.find(at, ";")?,
        // The default of a parameter that has no name.
        b"=" if code.follows(at, "* & const ) ]") && !code.reads(next, "=") => {
            let is_assignment = !code.follows(at, "const") && code.between(at..at).is_empty();
            code.find(at, ", )").filter(|_| !is_assignment)?
        }
        // The type of an enumeration, and the width of a bit field.
        b":" if code.follows(at, "enum") => code.find(at, "{")?,
        b":" if code.is(at.wrapping_sub(1), Kind::Word) && code.is_any(at + 2, "; = { ,") => {
            Some(at + 2).filter(|_| code.get(next).first().is_some_and(u8::is_ascii_digit))?
        }
        b"const" | b"volatile" | b"noexcept" | b"static" | b"&" if code.follows(at, ") const") => {
            Some(next).filter(|_| code.is_any(next, "; { ) , - = noexcept"))?
        }
        // An explicit instantiation. Without its keywords alone, it could read as a call.
        b"extern" if code.reads(next, "template") => code.find(at, ";")?,
        b"template" if code.follows(at, "extern") => return None,
        b"template" if at == 0 && code.is(next, Kind::Word) => code.find(at, ";")?,
        b"template" | b"friend" | b"inline" | b"extern" | b"virtual" => next,
        b"this" if code.follows(at, "(") && code.is(next, Kind::Word) => next,
        b"export" => next,
        b"complex" if code.follows(at, "float double") => next,
        b"module" | b"import" if at == 0 || code.follows(at, "export") => code.find(at, ";")? + 1,
        // The class in the type of a pointer to a member.
        _ if code.is(at, Kind::Word) && code.before(at) != b":" => {
            Some(past_name(code, at)).filter(|it| code.reads(*it, ": : *"))? + 2
        }
        _ => return None,
    };
    Some((at..end, BLANK))
}

fn statement(code: &Tokens, at: usize) -> Option<Candidate> {
    let next = at + 1;
    Some(match code.get(at) {
        b"if" if code.reads(next, "consteval") => (at..at + 2, Fill::HEAD),
        b"if" if code.reads(next, "! consteval") => (at..at + 3, Fill::HEAD),
        // A reference or a pointer that is initialised in parentheses.
        b"const" | b"auto" | b"static"
            if code.follows(at, "{ ; : (") || code.is_any(next, "& *") =>
        {
            let name = code.find(at, "( =").filter(|it| code.reads(*it, "("))? - 1;
            let signs = (at..name)
                .rev()
                .take_while(|it| code.is_any(*it, "& * const"));
            (signs.filter(|it| *it > at).last()?..name, BLANK)
        }
        // A declaration as the condition of a `for`.
        b"for" => {
            let start = code.find(at + 2, ";")? + 1;
            (start..code.find(start, "=")?, Fill::Name)
        }
        // A jump to the address of a label.
        b"goto" if code.reads(next, "*") => (next..code.find(at, ";")?, Fill::Ends(" _", "")),
        b"&" if code.reads(next, "&") && code.follows(at, "= , { ( ? :") => {
            (at..at + 3, Fill::Name)
        }
        b"case" => (code.find(at, ". ;")?..code.find(at, ": ;")?, BLANK),
        // In a function, `size() = 0;` is no pure virtual one.
        _ if code.follows(at, "{")
            && code
                .past(next, "(")
                .is_some_and(|it| code.reads(it, "= 0 ;")) =>
        {
            (at..code.past(next, "(")?, Fill::Name)
        }
        // A label with no statement after it.
        _ if code.is(at, Kind::Word) && code.reads(next, ": }") => (at..at + 2, Fill::STATEMENT),
        // Those of an `#if` are not for one statement to take out.
        _ if code.is(at, Kind::Directive) && !code.is_conditional(at) => (at..next, BLANK),
        _ => return None,
    })
}

/// Types and other text that is never mutated, which need not be understood.
fn opaque(code: &Tokens, at: usize) -> Option<Candidate> {
    let next = at + 1;
    Some(match code.get(at) {
        b"(" if code.follows(at, UNEVALUATED) => (next..code.past(at, "(")? - 1, OPERAND),
        _ if code.is_any(at, NAMES) && !code.reads(next, "(") => (at..next, Fill::Name),
        _ if code.is_any(at, UNEVALUATED) => (at..code.past(next, "(")?, Fill::Name),
        _ => return None,
    })
}

/// The token after the qualified name that starts here.
fn past_name(code: &Tokens, start: usize) -> usize {
    let mut at = start;
    loop {
        at = past_angles(code, at + 1, false).unwrap_or(at + 1);
        if !(code.reads(at, ": :") && code.is(at + 2, Kind::Word)) || at > start + LOOKAHEAD {
            return at;
        }
        at += 2;
    }
}

/// The token after the list in angle brackets that starts here, if it can be one.
fn past_angles(code: &Tokens, start: usize, spaces_compare: bool) -> Option<usize> {
    let opens = code.reads(start, "<") && code.is(start.wrapping_sub(1), Kind::Word);
    let (mut at, mut depth) = (opens.then_some(start)?, 1);
    let is_spaced = |at: usize| !code.between(at..at).is_empty();
    while depth > 0 {
        at = code
            .find(at + 1, "< >")
            .filter(|it| *it < start + LOOKAHEAD)?;
        let is_joined_to = |signs| code.is_any(at + 1, signs) && !is_spaced(at + 1);
        if code.reads(at, ">") {
            depth -= usize::from(!(code.follows(at, "-") || is_joined_to("=") && is_spaced(at)));
        } else {
            let is_operator =
                is_joined_to("< =") || spaces_compare && is_spaced(at) && is_spaced(at + 1);
            depth += usize::from(code.is(at - 1, Kind::Word) && !is_operator);
        }
    }
    Some(at + 1)
}
