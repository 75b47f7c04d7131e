//! One entry of `forbidden_diff`.

use std::fmt::{self, Display};

use bstr::ByteSlice;
use regex::bytes::Regex;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::catalog::patch::{Change, Side};

#[derive(Clone)]
pub(in crate::grade) struct Rule {
    matcher: Matcher,
    /// `None` for both sides.
    lines: Option<Side>,
}

#[derive(Clone)]
enum Matcher {
    Text(String),
    Pattern(Regex),
}

impl Rule {
    /// Only a rule that holds the mark of a comment looks at comments.
    pub fn forbids(&self, change: &Change) -> bool {
        let line = |rule: &str| match regex::regex!(r"//|/\\?\*|#").is_match(rule) {
            true if !regex::regex!(r"^\^?(\\s\*)?#(\\s\*)?(include|define|if|pragma|undef)")
                .is_match(rule) =>
            {
                &change.text
            }
            _ => &change.code,
        };
        self.lines.is_none_or(|it| it == change.side)
            && match &self.matcher {
                Matcher::Text(text) => line(text).contains_str(text),
                Matcher::Pattern(pattern) => pattern.is_match(line(pattern.as_str())),
            }
    }
}

/// What the rule forbids, as a noun.
impl Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = match self.lines {
            Some(Side::Added) => "an added line",
            Some(Side::Removed) => "a removed line",
            None => "a changed line",
        };
        match &self.matcher {
            Matcher::Text(text) => write!(out, "{line} with `{text}`"),
            Matcher::Pattern(pattern) => write!(out, "{line} that matches `{pattern}`"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawRule {
    contains: Option<String>,
    pattern: Option<String>,
    lines: Option<Side>,
}

impl RawRule {
    fn checked<E: Error>(self) -> Result<Rule, E> {
        let is_sound = |text: &str| !text.is_empty() && !text.contains('\n');
        let matcher = match (self.contains, self.pattern) {
            (Some(text), None) if is_sound(&text) => Matcher::Text(text),
            (None, Some(text)) if is_sound(&text) => {
                Matcher::Pattern(Regex::new(&text).map_err(|cause| {
                    let cause = cause.to_string();
                    let cause = cause.rsplit("error: ").next().unwrap_or_default();
                    E::custom(format!("the pattern `{text}` is malformed: {cause}"))
                })?)
            }
            (Some(_), None) | (None, Some(_)) => {
                return Err(E::custom("a rule must be one line, and not empty"));
            }
            _ => return Err(E::custom("a rule has either `contains` or `pattern`")),
        };
        let lines = self.lines;
        Ok(Rule { matcher, lines })
    }
}

/// An untagged enum would not say which key of a rule is wrong.
struct TextOrTable;

impl<'de> Visitor<'de> for TextOrTable {
    type Value = Rule;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string, or `contains` or `pattern` in {braces}")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Rule, E> {
        let raw = RawRule {
            contains: Some(text.into()),
            ..RawRule::default()
        };
        raw.checked()
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Rule, A::Error> {
        RawRule::deserialize(MapAccessDeserializer::new(map))?.checked()
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TextOrTable)
    }
}
