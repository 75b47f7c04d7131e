//! Which mutants are kept from whoever writes the tests.
//!
//! The unit is a line of code: the mutants of one line give each other away.

use bstr::ByteSlice;

use crate::catalog::{Catalog, Mutant};
use crate::config::Config;
use crate::text::lines::{bom_length, line_start};

/// The variable that holds the key. A file in the project would show it to an agent.
pub(crate) const KEY_VARIABLE: &str = "MUTGRADE_HOLDOUT_KEY";
/// Of a longer line, only the start tells it from others.
const MAX_LINE_BYTES: usize = 1000;

/// A share of the lines, chosen by a hash with a secret key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holdout {
    pub percent: f64,
    key: [u8; 32],
}

impl Holdout {
    pub(crate) fn of(config: &Config) -> Option<Self> {
        let percent = config.holdout.filter(|it| *it > 0.0)?;
        let key = std::env::var_os(KEY_VARIABLE).unwrap_or_default();
        Some(Self::new(percent, key.as_encoded_bytes()))
    }

    fn new(percent: f64, key: &[u8]) -> Self {
        let key = blake3::derive_key("mutgrade holdout 1", key);
        Self { percent, key }
    }

    /// A digest that shows whether two runs had the same key, without giving the key away.
    pub(crate) fn key_digest(&self) -> String {
        blake3::hash(&self.key).to_hex()[..8].into()
    }

    fn holds(&self, file: &str, line: &[u8]) -> bool {
        let is_layout = |byte: &u8| byte.is_ascii_whitespace() || b"(){},;'\"".contains(byte);
        let line = &line[bom_length(line)..];
        let words = line.iter().copied().filter(|it| !is_layout(it));
        let site: Vec<u8> = (file.bytes().chain([0]))
            .chain(words.take(MAX_LINE_BYTES))
            .collect();
        let hash = blake3::keyed_hash(&self.key, &site);
        let place = u32::from_le_bytes(*hash.as_bytes().first_chunk().expect("it has 32 bytes"));
        f64::from(place) < self.percent / 100.0 * 2_f64.powi(32)
    }
}

impl Catalog {
    /// A hand-written mutant that was not found is never held out, because its author must see that.
    pub(crate) fn is_held_out(&self, mutant: &Mutant) -> bool {
        let (Some(holdout), Some(source)) = (&self.holdout, self.sources.get(&mutant.file)) else {
            return false;
        };
        let start = line_start(&source.bytes, mutant.start_byte);
        let line = source.bytes[start..].lines().next().unwrap_or_default();
        !mutant.always_fails_gate() && holdout.holds(&mutant.file, line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(percent: f64, key: &str) -> Vec<usize> {
        let holdout = Holdout::new(percent, key.as_bytes());
        let holds = |n: &usize| holdout.holds("a.py", format!("return x + {n}").as_bytes());
        (0..2000).filter(holds).collect()
    }

    #[test]
    fn the_share_is_as_asked_and_a_larger_one_takes_in_a_smaller() {
        let (fifth, half) = (held(20.0, "k"), held(50.0, "k"));
        assert!((340..460).contains(&fifth.len()), "{}", fifth.len());
        assert!(fifth.iter().all(|it| half.contains(it)));
        assert_eq!(held(100.0, "k").len(), 2000);
        assert_ne!(held(20.0, "other"), fifth);
    }

    #[test]
    fn layout_moves_no_line_in_or_out() {
        let holdout = Holdout::new(50.0, b"");
        for n in 0..50 {
            let [tight, loose] = [format!("f('a',{n})"), format!("\t f( \"a\", {n} );\r")];
            assert_eq!(
                holdout.holds("a.js", tight.as_bytes()),
                holdout.holds("a.js", loose.as_bytes())
            );
        }
    }
}
