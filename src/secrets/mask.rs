//! Finds secrets in text, also where a runner has cut, escaped or encoded them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// Any run of this many characters of a secret gives it away, wherever it was cut.
const PIECE: usize = 8;
/// Beside the mark of a cut, this many of a secret's first or last characters do.
const END: usize = 3;
const CUTS: [&str; 2] = ["...", "…"];
const RESERVED_IN_URLS: &str = "!\"#$%&'()*+,/:;<=>?@[\\]^`{|} ";

/// The ways in which text gets written out. Letter case is ignored.
const SPELLINGS: [fn(&str) -> String; 9] = [
    str::to_owned,
    in_json,
    |it| in_json(&in_json(it)),
    |it| escaped(it, |it| format!("\\{it}"), "\\'"),
    |it| it.as_bytes().escape_ascii().to_string(),
    |it| utf8_percent_encode(it, NON_ALPHANUMERIC).to_string(),
    |it| escaped(it, |it| format!("%{:02x}", it as u32), RESERVED_IN_URLS),
    |it| quick_xml::escape::escape(it).into(),
    |it| in_hex(it.as_bytes(), ""),
];

pub(super) struct Mask {
    finder: AhoCorasick,
    /// For each of the finder's patterns, the variable that it is from.
    names: Vec<String>,
}

impl Mask {
    /// A mask for each piece of the secrets, which come as a variable's name and a value.
    pub fn of_pieces<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self::new(secrets, |secret| {
            let mut patterns = pieces(secret, PIECE);
            // Six bytes are eight characters of Base64, whatever comes before and after them.
            for bytes in secret.as_bytes().windows(6) {
                patterns.extend([BASE64_STANDARD, BASE64_URL_SAFE].map(|it| it.encode(bytes)));
            }
            // Node shows a buffer as bytes in hexadecimal, with spaces between.
            let buffers = secret.as_bytes().windows(PIECE.min(secret.len()));
            patterns.extend(buffers.map(|it| in_hex(it, " ")));
            let characters = Vec::from_iter(secret.chars());
            for length in END..PIECE.min(characters.len()) {
                let first = String::from_iter(&characters[..length]);
                let last = String::from_iter(&characters[characters.len() - length..]);
                for cut in CUTS {
                    patterns.extend([format!("{first}{cut}"), format!("{cut}{last}")]);
                }
            }
            patterns
        })
    }

    /// A mask for the secrets alone, or for pieces too long to be anything else.
    pub fn of_wholes<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self::new(secrets, |secret| pieces(secret, 2 * PIECE))
    }

    fn new<'a>(
        secrets: impl Iterator<Item = (&'a str, &'a str)>,
        patterns: impl Fn(&str) -> Vec<String>,
    ) -> Self {
        let mut all = BTreeMap::new();
        for (name, secret) in secrets {
            all.extend(patterns(secret).into_iter().map(|it| (it, name)));
        }
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(all.keys());
        Self {
            finder: finder.expect("a process's variables fit"),
            names: all.into_values().map(str::to_owned).collect(),
        }
    }

    /// `text` with `[secret NAME]` in place of each stretch that is found.
    pub fn apply(&self, text: &str) -> String {
        let mut stretches: Vec<(Range<usize>, &str)> = Vec::new();
        // The finder gives its matches in the order of their ends.
        for found in self.finder.find_overlapping_iter(text) {
            let mut stretch = (found.range(), &*self.names[found.pattern()]);
            while let Some((earlier, name)) = stretches.pop_if(|it| it.0.end >= stretch.0.start) {
                stretch = (earlier.start.min(stretch.0.start)..stretch.0.end, name);
            }
            stretches.push(stretch);
        }
        let (mut masked, mut from) = (String::new(), 0);
        for (stretch, name) in stretches {
            masked.extend([&text[from..stretch.start], "[secret ", name, "]"]);
            from = stretch.end;
        }
        masked + &text[from..]
    }
}

/// Each spelling of each run of `length` characters in `secret`.
fn pieces(secret: &str, length: usize) -> Vec<String> {
    let characters = Vec::from_iter(secret.chars());
    let pieces = characters.windows(length.min(characters.len()));
    // A run of one or two characters, such as a rule of dashes, is in much output and tells nothing.
    let varied = pieces.filter(|it| BTreeSet::from_iter(*it).len() > 2);
    let spellings = |piece: String| SPELLINGS.map(|spell| spell(&piece));
    varied.map(String::from_iter).flat_map(spellings).collect()
}

fn in_hex(bytes: &[u8], separator: &str) -> String {
    Vec::from_iter(bytes.iter().map(|it| format!("{it:02x}"))).join(separator)
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn escaped(text: &str, escape: fn(char) -> String, special: &str) -> String {
    let spell = |it: char| match special.contains(it) {
        true => escape(it),
        false => it.into(),
    };
    text.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn masked(secret: &str, text: &str) -> String {
        Mask::of_pieces([("KEY", secret)].into_iter()).apply(text)
    }

    #[test]
    fn a_cut_escaped_or_encoded_secret_is_masked() {
        let secret = "tk-9f\"Q2/é'Lm\\Z7bWc4RtY";
        for shown in [
            secret,
            "tk-9...RtY",
            "tk-9f\"…",
            r#"tk-9f\"Q2/é'Lm\\Z7bWc4RtY"#,
            r#"tk-9f"Q2/é\'Lm\\Z7bWc4RtY"#,
            r#"tk-9f\"Q2/\xc3\xa9\'Lm\\Z7bWc4RtY"#,
            "Z7BWC4RTY",
            "Lm%5CZ7bWc4RtY",
            "tk-9f&quot;Q2/é&apos;Lm",
            "74 6b 2d 39 66 22 51 32 2f",
        ] {
            assert_eq!(
                masked(secret, &format!("<{shown}>")),
                "<[secret KEY]>",
                "{shown}"
            );
        }
        let header = BASE64_STANDARD.encode(format!("user:{secret}"));
        assert!(masked(secret, &header).len() <= 8 + "[secret KEY]".len() + 4);
    }

    #[test]
    fn other_text_is_left_as_it_is() {
        let text = "-------- tk-9 é … assert 1 == 2";
        assert_eq!(masked("tk-9fQ2---------x", text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn no_long_piece_is_left(
            secret in "[g-pG-P0-9é/+]{12,30}",
            (from, length) in (0..5usize, PIECE..30),
            (before, after) in ("[ü: \n]{0,5}", "[ü: \n]{0,5}"),
        ) {
            let piece = String::from_iter(secret.chars().skip(from).take(length));
            let shown = masked(&secret, &format!("{before}{piece}{after}"));
            prop_assert_eq!(shown, format!("{before}[secret KEY]{after}"));
        }
    }
}
