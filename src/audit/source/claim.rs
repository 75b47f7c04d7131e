//! What an assertion claims, in any language, and whether that is weak as written.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

/// How an assertion falls short of pinning a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Weakness {
    TypeOnly,
    NotNull,
    Truthy,
    Substring,
    LengthOnly,
    SelfComparison,
    /// Of a whole test.
    NoAssertion,
}

impl Weakness {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::TypeOnly => "type only",
            Self::NotNull => "not null",
            Self::Truthy => "truthy",
            Self::Substring => "substring",
            Self::LengthOnly => "length only",
            Self::SelfComparison => "compared with itself",
            Self::NoAssertion => "no assertion",
        }
    }
}

/// Expressions whose value keeps only one aspect of what they are made from.
static ASPECTS: LazyLock<[(Regex, Weakness); 4]> = LazyLock::new(|| {
    let aspects = [
        (
            concat!(
                r"^typeof\b|^(type|typeid|isinstance|issubclass|callable|Array\.isArray)\(.*\)$",
                r"|\sinstanceof\s[\w.]+$|\.(__class__(\.__name__)?|constructor(\.name)?)$",
                r"|^type\(.*\)\.__name__$|^std::is_same",
            ),
            Weakness::TypeOnly,
        ),
        (
            r"^(len|(std::)?strlen)\(.*\)$|\.(length|size)$|(\.|->)(length|size)\(\)$",
            Weakness::LengthOnly,
        ),
        (
            concat!(
                r"(\.|->)(includes|indexOf|contains|starts_?[wW]ith|ends_?[wW]ith)\(.*\)$",
                r#"|(\.|->)find\(["'].*\)$|^(std::)?strstr\(|^re\.search\(|^/[^^].*/\w*\.test\("#,
            ),
            Weakness::Substring,
        ),
        (r"^hasattr\(.*\)$|\.has_value\(\)$", Weakness::NotNull),
    ];
    aspects.map(|(it, weakness)| (regex(&format!("(?s){it}")), weakness))
});
/// A call whose name says that it gives a boolean, so that its truth is its whole value.
static PREDICATE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)^([\w.]+\.)?((is|has|can|should)([A-Z_]\w*)?|all|every|isclose|allclose)\(.*\)$")
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"^-?[0-9][\w.]*$"));

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

fn aspect(expression: &str) -> Option<Weakness> {
    let found = ASPECTS.iter().find(|it| it.0.is_match(expression));
    found.map(|it| it.1)
}

fn is_same(one: &str, other: &str) -> bool {
    // Spaces may be what two strings differ by.
    let has_quote = one.contains(['"', '\'', '`']);
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    one == other || !has_quote && bare(one) == bare(other)
}

fn is_null(expression: &str) -> bool {
    [
        "null",
        "undefined",
        "None",
        "nullptr",
        "NULL",
        "std::nullopt",
    ]
    .contains(&expression)
}

/// `one` equals `other`.
pub(super) fn equal(one: &str, other: &str) -> Option<Weakness> {
    if is_same(one, other) {
        return Some(Weakness::SelfComparison);
    }
    let found = aspect(one).or_else(|| aspect(other))?;
    // A length of nought pins the value, and a position is more than a presence.
    let is_exact = |it: &str| match found {
        Weakness::LengthOnly => length(it).is_none(),
        Weakness::Substring => NUMBER.is_match(it),
        _ => false,
    };
    (!is_exact(one) && !is_exact(other)).then_some(found)
}

/// `one` differs from `other`.
pub(super) fn unequal(one: &str, other: &str) -> Option<Weakness> {
    let is_presence = is_null(one) || is_null(other);
    ordered(one, other).or(is_presence.then_some(Weakness::NotNull))
}

/// `one` is below or above `other`.
pub(super) fn ordered(one: &str, other: &str) -> Option<Weakness> {
    let itself = is_same(one, other).then_some(Weakness::SelfComparison);
    itself.or_else(|| aspect(one)).or_else(|| aspect(other))
}

/// Two operands with this operator between them.
pub(super) fn comparison(one: &str, operator: &str, other: &str) -> Option<Weakness> {
    match operator {
        "==" | "===" => equal(one, other),
        "!=" | "!==" | "is not" => unequal(one, other),
        "<" | "<=" | ">" | ">=" => ordered(one, other),
        "instanceof" => Some(Weakness::TypeOnly),
        _ => None,
    }
}

pub(super) fn length(expected: &str) -> Option<Weakness> {
    (!["0", "0u", "0U"].contains(&expected)).then_some(Weakness::LengthOnly)
}

/// Something holds `needle`, or does not.
pub(super) fn holds(needle: &str) -> Option<Weakness> {
    (!NUMBER.is_match(needle)).then_some(Weakness::Substring)
}

/// Some text matches this pattern, which is weak unless it is anchored at both ends.
pub(super) fn matches(pattern: &str) -> Option<Weakness> {
    static ANCHORED: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?s)^\w*["'/]+\^.*\$["'/]+\w*$"#));
    (!ANCHORED.is_match(pattern)).then_some(Weakness::Substring)
}

/// An expression that is no comparison is true, or is false.
pub(super) fn truth(expression: &str) -> Option<Weakness> {
    let is_exact = PREDICATE.is_match(expression) || ["false", "False"].contains(&expression);
    aspect(expression).or((!is_exact).then_some(Weakness::Truthy))
}

/// The same in a language where a call that stands as a condition nearly always gives a boolean.
pub(super) fn typed_truth(expression: &str) -> Option<Weakness> {
    match expression.ends_with(')') {
        true => aspect(expression),
        false => truth(expression),
    }
}
