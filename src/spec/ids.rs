//! Finds requirement IDs in a spec, and in the names of tests.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

/// `AC-1`, `AC-1.2` and `AC-1b` are three requirements.
const DEFAULT_PATTERN: &str = r"(?i:AC)-[0-9]+(\.[0-9]+)*[a-z]?";
/// The most words and numbers in an ID that is spelled as in `test_ac_1`.
const MAX_PARTS: usize = 8;

/// What an ID looks like.
pub(crate) struct Pattern {
    anywhere: Regex,
    /// For a whole text, in any letter case.
    loose: Regex,
    pub text: String,
}

impl Pattern {
    pub fn new(pattern: Option<&str>) -> Result<Self> {
        let text = pattern.unwrap_or(DEFAULT_PATTERN);
        let wrong = |cause: &dyn std::fmt::Display| {
            Error::usage(
                format!("the pattern of requirement IDs, `{text}`, {cause}"),
                r"give a regular expression such as 'FR-\d+'",
            )
        };
        let invalid = |cause| wrong(&format_args!("is not valid: {cause}"));
        let anywhere = Regex::new(text).map_err(invalid)?;
        if anywhere.is_match("") {
            return Err(wrong(&"matches an empty text"));
        }
        let mut loose = RegexBuilder::new(&format!("^(?:{text})$"));
        Ok(Self {
            loose: loose.case_insensitive(true).build().map_err(invalid)?,
            anywhere,
            text: pattern.unwrap_or("AC-1").to_owned(),
        })
    }

    /// The IDs that stand as words of their own in `text`, which has plain hyphens.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let is_word = |it: Option<char>| it.is_some_and(|it| it.is_ascii_alphanumeric());
        let found = self.anywhere.find_iter(text).map(|it| it.range());
        let stands_alone = |it: &Range<usize>| {
            !it.is_empty()
                && !is_word(text[..it.start].chars().next_back())
                && !is_word(text[it.end..].chars().next())
        };
        found.filter(stands_alone).collect()
    }
}

/// Word processors turn a hyphen into one of these.
pub(super) fn with_plain_hyphens(text: &str) -> String {
    text.replace(
        ['\u{2010}', '\u{2011}', '\u{2012}', '\u{2013}', '\u{2212}'],
        "-",
    )
}

/// The same for each spelling of an ID or a name: `AC-1`, `ac_1` and `Ac1`.
pub(super) fn key(text: &str) -> String {
    let parts = parts(text).into_iter().map(|it| text[it].to_lowercase());
    Vec::from_iter(parts).join("-")
}

/// The words and numbers of a name. Small letters after a number belong to it, as in `1b`.
fn parts(text: &str) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut before = ' ';
    for (at, this) in text.char_indices() {
        let end = at + this.len_utf8();
        let starts_word = || !before.is_uppercase() || text[end..].starts_with(char::is_lowercase);
        let is_start = !before.is_alphanumeric()
            || this.is_numeric() && !before.is_numeric()
            || this.is_uppercase() && starts_word();
        match parts.last_mut() {
            _ if !this.is_alphanumeric() => {}
            Some(last) if !is_start => last.end = end,
            _ => parts.push(at..end),
        }
        before = this;
    }
    parts
}

/// The IDs of one spec.
pub(super) struct Known {
    pattern: Pattern,
    by_key: HashMap<String, usize>,
    /// The first word of each ID.
    prefixes: HashSet<String>,
}

/// The IDs in a name.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Named {
    /// By their place in the spec.
    pub known: BTreeSet<usize>,
    pub unknown: BTreeSet<String>,
}

impl Known {
    pub fn new<'a>(pattern: Pattern, ids: impl Iterator<Item = &'a str>) -> Self {
        let by_key: HashMap<_, _> = ids.map(key).zip(0..).collect();
        let prefix = |key: &String| key.split('-').next().map(str::to_owned);
        Self {
            pattern,
            prefixes: by_key.keys().filter_map(prefix).collect(),
            by_key,
        }
    }

    pub fn named_in(&self, name: &str) -> Named {
        let (name, mut named) = (&with_plain_hyphens(name), Named::default());
        let mut rest = 0;
        for found in self.pattern.find(name) {
            self.add_spelled(&name[rest..found.start], &mut named);
            rest = found.end;
            match self.by_key.get(&key(&name[found.clone()])) {
                Some(&index) => named.known.insert(index),
                None => named.unknown.insert(name[found].to_owned()),
            };
        }
        self.add_spelled(&name[rest..], &mut named);
        named
    }

    /// Adds the IDs that are spelled as parts of an identifier.
    fn add_spelled(&self, name: &str, named: &mut Named) {
        let parts = parts(name);
        let is_joined =
            |at: usize| matches!(&name[parts[at - 1].end..parts[at].start], "" | "_" | "-");
        for first in 0..parts.len() {
            let mut keys = vec![name[parts[first].clone()].to_lowercase()];
            if !self.prefixes.contains(&keys[0]) {
                continue;
            }
            for at in (first + 1..parts.len())
                .take(MAX_PARTS - 1)
                .take_while(|&at| is_joined(at))
            {
                let part = name[parts[at].clone()].to_lowercase();
                keys.push(format!("{}-{part}", keys[keys.len() - 1]));
            }
            if let Some(&index) = keys.iter().rev().find_map(|it| self.by_key.get(it)) {
                named.known.insert(index);
            } else if let Some(id) = keys.iter().find(|it| self.pattern.loose.is_match(it)) {
                named.unknown.insert(id.to_uppercase());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ids(pattern: Option<&str>, spec: &[&str], name: &str) -> String {
        let known = Known::new(Pattern::new(pattern).unwrap(), spec.iter().copied());
        let Named { known, unknown } = known.named_in(name);
        let known = known.into_iter().map(|it| spec[it].to_owned());
        Vec::from_iter(known.chain(unknown.iter().map(|it| format!("?{it}")))).join(" ")
    }

    #[test]
    fn each_spelling_names_its_own_id_and_no_other() {
        for (name, expected) in [
            ("AC-10: rounds", "AC-10"),
            ("[AC-1][ac-10] both", "AC-1 AC-10"),
            ("AC\u{2011}1", "AC-1"),
            ("AC-1.2 and AC-1b.", "AC-1.2 AC-1b"),
            ("AC-1.3", "?AC-1.3"),
            ("AC-100", "?AC-100"),
            ("test_ac_1_b_is_kept", "AC-1"),
            ("test_ac_1b", "AC-1b"),
            ("test_ac_1_2_items", "AC-1.2"),
            ("test_ac_1[2]", "AC-1"),
            ("TestAC10Totals.testAc1", "AC-1 AC-10"),
            ("test_ac_7_is_new", "?AC-7"),
            ("HVAC-1 mac_1 test_hmac1 9ac1 test_ac[1] AC/1", ""),
        ] {
            assert_eq!(
                ids(None, &["AC-1", "AC-10", "AC-1.2", "AC-1b"], name),
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn a_wide_pattern_takes_no_ordinary_word_for_an_id() {
        let named = |name| ids(Some(r"[A-Z]+-\d+"), &["FR-001", "NFR-001"], name);
        assert_eq!(named("test_nfr_001_reads_utf8"), "NFR-001");
        assert_eq!(named("test_fr_002"), "?FR-002");
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn a_number_names_only_itself(number in 0..130, form in 0..4usize, noise in "[^aA]{0,12}") {
            let spec = Vec::from_iter((0..120).map(|it| format!("AC-{it}")));
            let spelled = ["AC-", "test_ac_", "TestAc", "ac"][form];
            let name = format!("{noise} {spelled}{number} {noise}");
            let found = ids(None, &Vec::from_iter(spec.iter().map(|it| &**it)), &name);
            let mark = if number < 120 { "" } else { "?" };
            prop_assert_eq!(found, format!("{mark}AC-{number}"));
        }
    }
}
