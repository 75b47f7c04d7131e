//! What an assertion claims, in any language, and whether that is weak as written.

use std::ops::Range;

use regex::regex;
use serde::{Deserialize, Serialize};

pub(crate) struct Assertion {
    pub span: Range<usize>,
    pub weakness: Option<Weakness>,
    /// What it claims and where its operands are, if it pins a value and is written in a known
    /// form.
    pub exact: Option<(Claim, Form)>,
}

/// What an assertion claims that pins a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    Equal,
    Identical,
    /// Two C strings have the same text.
    SameText,
    /// A promise gives an equal value.
    Resolves,
    Throws,
    /// The block that the assertion opens throws.
    BlockThrows,
}

/// How an assertion is written. `open` is the parenthesis before its last arguments.
pub(crate) enum Form {
    /// As in `assert left == right`.
    Operator {
        left: Range<usize>,
        right: Range<usize>,
    },
    /// As in `callee(a, b)`. Only a macro has its `comma` noted, since macros are not parsed.
    Call {
        callee: Range<usize>,
        open: usize,
        comma: Option<usize>,
    },
    /// As in `expect(subject).toBe(b)`, where `list` is `(subject)`, or in
    /// `subject.should.equal(b)`.
    Chain {
        subject: Range<usize>,
        list: Option<Range<usize>>,
        open: usize,
    },
}

/// What the name of an assertion says that it checks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Matcher {
    Equal,
    Identical,
    Unequal,
    Ordered,
    Truthy,
    Boolean,
    Present,
    Absent,
    Property,
    Length,
    Empty,
    NotEmpty,
    Type,
    Contains,
    Matches,
    Throws,
}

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
    /// A whole test asserts nothing.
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

impl Matcher {
    /// The weakness of this check on these operands, as far as their text shows it.
    pub fn weakness(self, subject: &str, expected: &str) -> Option<Weakness> {
        let is_null = |it| regex!("^(null|undefined|None|nullptr|NULL|std::nullopt)$").is_match(it);
        let is_anchored = |it| regex!(r#"(?s)^\w*["'/]+\^.*\$["'/]+\w*$"#).is_match(it);
        let either_aspect = || aspect(subject).or_else(|| aspect(expected));
        match self {
            Self::Equal | Self::Identical | Self::Unequal | Self::Ordered
                if is_same(subject, expected) =>
            {
                Some(Weakness::SelfComparison)
            }
            // A length of nought pins the value, and a position is more than a presence.
            Self::Equal | Self::Identical => either_aspect().filter(|found| match found {
                Weakness::LengthOnly => !is_zero(subject) && !is_zero(expected),
                Weakness::Substring => !is_number(subject) && !is_number(expected),
                _ => true,
            }),
            Self::Unequal if is_null(subject) || is_null(expected) => {
                either_aspect().or(Some(Weakness::NotNull))
            }
            Self::Unequal | Self::Ordered => either_aspect(),
            Self::Truthy => aspect(subject).or((!is_boolean(subject)).then_some(Weakness::Truthy)),
            Self::Boolean => Self::Equal.weakness(subject, "true"),
            Self::Present => Some(Weakness::NotNull),
            Self::Length => (!is_zero(expected)).then_some(Weakness::LengthOnly),
            Self::NotEmpty => Some(Weakness::LengthOnly),
            Self::Type => Some(Weakness::TypeOnly),
            Self::Contains => (!is_number(expected)).then_some(Weakness::Substring),
            Self::Matches => (!is_anchored(expected)).then_some(Weakness::Substring),
            Self::Absent | Self::Property | Self::Empty | Self::Throws => None,
        }
    }
}

/// The weakness of a condition that has this operator between two operands.
pub(super) fn comparison(left: &str, operator: &str, right: &str) -> Option<Weakness> {
    let matcher = match operator {
        "==" | "===" => Matcher::Equal,
        "!=" | "!==" | "is not" => Matcher::Unequal,
        "<" | "<=" | ">" | ">=" => Matcher::Ordered,
        "instanceof" => Matcher::Type,
        _ => return None,
    };
    matcher.weakness(left, right)
}

/// The one aspect of a value that this expression keeps, if it drops all the rest.
pub(super) fn aspect(expression: &str) -> Option<Weakness> {
    let type_only = regex!(
        r"(?sx) ^typeof\b | ^(type|typeid|isinstance|issubclass|callable|Array\.isArray)\(.*\)$
        | \sinstanceof\s[\w.]+$ | \.(__class__(\.__name__)?|constructor(\.name)?)$
        | ^type\(.*\)\.__name__$ | ^std::is_same"
    );
    let length =
        regex!(r"(?s)^(len|(std::)?strlen)\(.*\)$|\.(length|size)$|(\.|->)(length|size)\(\)$");
    let substring = regex!(
        r#"(?sx) (\.|->)(includes|indexOf|contains|starts_?[wW]ith|ends_?[wW]ith)\(.*\)$
        | (\.|->)find\(["'].*\)$ | ^(std::)?strstr\( | ^re\.search\( | ^/[^^].*/\w*\.test\("#
    );
    let presence = regex!(r"(?s)^hasattr\(.*\)$|\.has_value\(\)$");
    let aspects = [
        (type_only, Weakness::TypeOnly),
        (length, Weakness::LengthOnly),
        (substring, Weakness::Substring),
        (presence, Weakness::NotNull),
    ];
    Some(aspects.iter().find(|it| it.0.is_match(expression))?.1)
}

/// Whether its text says that the expression is a boolean, so that its truth is its whole value.
fn is_boolean(expression: &str) -> bool {
    let predicate = regex!(
        r"(?s)^([\w.]+\.)?((is|has|can|should)([A-Z_]\w*)?|all|every|isclose|allclose)\(.*\)$"
    );
    predicate.is_match(expression) || ["false", "False"].contains(&expression)
}

fn is_number(expression: &str) -> bool {
    regex!(r"^-?[0-9][\w.]*$").is_match(expression)
}

fn is_zero(expression: &str) -> bool {
    ["0", "0u", "0U"].contains(&expression)
}

fn is_same(one: &str, other: &str) -> bool {
    // Spaces may be what two strings differ by.
    let has_quote = one.contains(['"', '\'', '`']);
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    one == other || !has_quote && bare(one) == bare(other)
}
