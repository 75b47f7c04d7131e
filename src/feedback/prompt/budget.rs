//! A prompt cut to a number of tokens.

use super::Prompt;
use crate::error::{Error, Result};

/// Few tokenisers need more tokens than this gives, even for code.
const BYTES_A_TOKEN: usize = 3;

impl Prompt {
    /// The same with only the first `count` mutants.
    pub(crate) fn first(&self, mut count: usize) -> Self {
        let mut short = Self {
            test: self.test.clone(),
            flags: self.flags.clone(),
            functions: Vec::new(),
            left_out: self.left_out + self.ids().count().saturating_sub(count),
        };
        for function in self.functions.iter() {
            if count == 0 {
                break;
            }
            let mut function = function.clone();
            function.mutants.truncate(count);
            count -= function.mutants.len();
            short.functions.push(function);
        }
        short
    }

    /// The longest start of it that `write` turns into at most so many tokens, as that text.
    /// `Err` inside holds the text for one mutant, if even that is too long.
    pub(crate) fn within(
        &self,
        tokens: usize,
        write: impl Fn(&Self) -> Result<String>,
    ) -> Result<Result<String, String>> {
        let fits = |text: &String| self::tokens(text) <= tokens;
        let mut best = write(&self.first(1))?;
        if !fits(&best) {
            let mut bare = self.first(1);
            for function in &mut bare.functions {
                (function.sample, function.used_by) = (None, Vec::new());
            }
            let text = write(&bare)?;
            return Ok(if fits(&text) { Ok(text) } else { Err(text) });
        }
        let (mut low, mut high) = (1, self.ids().count() + 1);
        while low + 1 < high {
            let middle = low.midpoint(high);
            match write(&self.first(middle))? {
                text if fits(&text) => (low, best) = (middle, text),
                _ => high = middle,
            }
        }
        Ok(Ok(best))
    }
}

/// An estimate from above.
fn tokens(text: &str) -> usize {
    text.len().div_ceil(BYTES_A_TOKEN)
}

/// The error for a limit that not even one mutant's `text` fits.
pub(crate) fn too_long(text: &str) -> Error {
    Error::usage(
        format!(
            "the prompt for one mutant takes about {} tokens",
            tokens(text)
        ),
        "raise --max-tokens, or give a shorter --template",
    )
}
