//! The condition of an `if`. `None` is an answer that only CMake can give.

use std::path::Path;

use super::variables::{Variables, items, known};

type Word = (String, bool);

/// Deeper conditions are not followed, so that none overflows the stack.
const MAX_WORDS: usize = 200;

/// The truth of a value, such as a variable's.
pub(super) fn truth(value: &str) -> Option<bool> {
    Some(constant(known(value)?).unwrap_or(true))
}

fn constant(text: &str) -> Option<bool> {
    match &*text.to_ascii_uppercase() {
        "ON" | "YES" | "TRUE" | "Y" => Some(true),
        "" | "OFF" | "NO" | "FALSE" | "N" | "IGNORE" | "NOTFOUND" => Some(false),
        other if other.ends_with("-NOTFOUND") => Some(false),
        other => other.parse::<i64>().ok().map(|it| it != 0),
    }
}

/// `exists` says whether there is a file at a path, if that can be known.
pub(super) fn evaluate(
    words: &[Word],
    variables: &Variables,
    exists: &dyn Fn(&Path) -> Option<bool>,
) -> Option<bool> {
    let inner = |words| evaluate(words, variables, exists);
    let is = |word: &Word, keyword: &str| !word.1 && word.0 == keyword;
    if words.len() > MAX_WORDS {
        return None;
    }
    // CMake gives AND and OR the same precedence, and takes them from the left.
    let mut depth = 0;
    let last_operator = words.iter().rposition(|word| {
        depth += i32::from(is(word, ")")) - i32::from(is(word, "("));
        depth == 0 && (is(word, "AND") || is(word, "OR"))
    });
    if let Some(at) = last_operator {
        let deciding = Some(is(&words[at], "OR"));
        let (left, right) = (inner(&words[..at]), inner(&words[at + 1..]));
        return if left == deciding || right == deciding {
            deciding
        } else {
            left.and(right)
        };
    }
    let value = |(text, is_quoted): &'_ Word| -> Option<String> {
        let is_name = !is_quoted && (variables.has(text) || text.starts_with("CMAKE_"));
        known(if is_name { variables.get(text) } else { text }).map(str::to_owned)
    };
    match words {
        [] => Some(false),
        [not, rest @ ..] if is(not, "NOT") => inner(rest).map(|it| !it),
        [open, inside @ .., close] if is(open, "(") && is(close, ")") => inner(inside),
        [(text, true)] => Some(constant(known(text)?).unwrap_or(false)),
        [(name, false)] => constant(known(name)?).or_else(|| truth(variables.get(name))),
        [test, (name, _)] if is(test, "DEFINED") => {
            let is_sure = known(variables.get(name)).is_some();
            is_sure.then(|| variables.has(name))
        }
        [test, (path, _)] if is(test, "EXISTS") => exists(Path::new(known(path)?)),
        [left, test, right] if is(test, "STREQUAL") => Some(value(left)? == value(right)?),
        [item, test, (list, _)] if is(test, "IN_LIST") => {
            let item = value(item)?;
            Some(items(known(variables.get(list))?).any(|it| it == item))
        }
        _ => None,
    }
}
