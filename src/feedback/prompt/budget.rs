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

    /// The longest start of it that `write` turns into at most so many tokens, with that text. If
    /// none does, one mutant without its sample.
    pub(crate) fn cut(
        &self,
        tokens: usize,
        write: impl Fn(&Self) -> Result<String>,
    ) -> Result<(Self, String)> {
        let attempt = |prompt: Self| write(&prompt).map(|text| (prompt, text));
        let mut best = attempt(self.first(1))?;
        if self::tokens(&best.1) > tokens {
            for function in &mut best.0.functions {
                (function.sample, function.related) = (None, Vec::new());
            }
            return attempt(best.0);
        }
        let (mut low, mut high) = (1, self.ids().count() + 1);
        while low + 1 < high {
            let middle = low.midpoint(high);
            match attempt(self.first(middle))? {
                longer if self::tokens(&longer.1) <= tokens => (low, best) = (middle, longer),
                _ => high = middle,
            }
        }
        Ok(best)
    }

    /// The text of [`Self::cut`], which must fit.
    pub(crate) fn within(
        &self,
        most: usize,
        write: impl Fn(&Self) -> Result<String>,
    ) -> Result<String> {
        let (_, text) = self.cut(most, write)?;
        match tokens(&text) {
            size if size <= most => Ok(text),
            size => Err(Error::usage(
                format!("the prompt for one mutant takes about {size} tokens"),
                "raise --max-tokens, or give a shorter --template",
            )),
        }
    }
}

/// An estimate from above.
fn tokens(text: &str) -> usize {
    text.len().div_ceil(BYTES_A_TOKEN)
}
