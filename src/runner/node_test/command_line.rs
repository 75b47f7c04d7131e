//! The options of `node --test`, and what the worker does with each.

use crate::runner::javascript;
use crate::shell::Invocation;

/// What the worker does with one of Node's options.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    /// It is about reports, coverage or scheduling, none of which decides a verdict.
    Dropped,
    /// The worker is started with it.
    Inherited,
    /// Only the real runner can honour it, so every test file gets a process.
    NeedsRealRunner,
}

/// The options that are understood. A trailing `=` marks one that takes a value.
const OPTIONS: [(Treatment, &str); 3] = [
    (
        Treatment::Dropped,
        "--test --experimental-test-coverage --test-concurrency= --test-coverage-branches= \
         --test-coverage-exclude= --test-coverage-functions= --test-coverage-include= \
         --test-coverage-lines= --test-reporter= --test-reporter-destination=",
    ),
    (
        Treatment::Inherited,
        "-C= --conditions= --disable-warning= --enable-source-maps --env-file= \
         --env-file-if-exists= --experimental-sqlite --experimental-strip-types \
         --experimental-test-module-mocks --experimental-test-snapshots \
         --experimental-transform-types --experimental-vm-modules --expose-gc \
         --max-old-space-size= --no-deprecation --no-experimental-strip-types --no-strip-types \
         --no-warnings --trace-deprecation --trace-uncaught --trace-warnings",
    ),
    (
        Treatment::NeedsRealRunner,
        "-r= --experimental-loader= --import= --loader= --require= --test-force-exit \
         --test-name-pattern= --test-only --test-skip-pattern= --test-timeout= --tsconfig= \
         --unhandled-rejections=",
    ),
];

pub(super) struct CommandLine<'a> {
    /// Each word of each option.
    words: Vec<(Treatment, &'a str)>,
    pub operands: &'a [String],
}

impl<'a> CommandLine<'a> {
    pub fn parse(mut rest: &'a [String]) -> Result<Self, String> {
        let mut words = Vec::new();
        while let Some(word) = rest.first().filter(|it| it.starts_with('-') && *it != "--") {
            let (treatment, length) =
                look_up(word).ok_or_else(|| format!("it does not know the option {word}"))?;
            let (option, after) = rest.split_at(length.min(rest.len()));
            words.extend(option.iter().map(|word| (treatment, word.as_str())));
            rest = after;
        }
        let operands = rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest);
        match operands.iter().find(|word| word.starts_with('-')) {
            Some(word) => Err(format!("Node reads {word} after a file as another file")),
            None => Ok(Self { words, operands }),
        }
    }

    pub fn needs_real_runner(&self, test: &Invocation) -> bool {
        test.program() != "node"
            || javascript::preloads(test)
            || !self.options(&[Treatment::NeedsRealRunner]).is_empty()
    }

    /// The words that say how many files run at once.
    pub fn concurrency(&self) -> Vec<&'a str> {
        let says_so = |at: usize| self.words[at].1.starts_with("--test-concurrency");
        let is_part =
            |at: &usize| says_so(*at) || !self.words[*at].1.starts_with('-') && says_so(at - 1);
        (0..self.words.len())
            .filter(is_part)
            .map(|at| self.words[at].1)
            .collect()
    }

    pub fn options(&self, wanted: &[Treatment]) -> Vec<&'a str> {
        let words = self.words.iter().filter(|(it, _)| wanted.contains(it));
        words.map(|(_, word)| *word).collect()
    }
}

/// An option's treatment, and how many words it takes.
fn look_up(word: &str) -> Option<(Treatment, usize)> {
    let name = word.split('=').next()?.replace('_', "-");
    OPTIONS.iter().find_map(|(treatment, names)| {
        let mut names = names.split_whitespace();
        let known = names.find(|known| known.trim_end_matches('=') == name)?;
        let value_follows = known.ends_with('=') && !word.contains('=');
        Some((*treatment, 1 + usize::from(value_follows)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn tells_the_values_of_options_from_test_files() {
        let words = words("--import tsx --test-reporter spec --test --env-file=.env -- a b");
        let line = CommandLine::parse(&words).unwrap();
        assert_eq!(
            line.options(&[Treatment::NeedsRealRunner]),
            ["--import", "tsx"]
        );
        assert_eq!(line.options(&[Treatment::Inherited]), ["--env-file=.env"]);
        assert_eq!(line.operands, ["a", "b"]);
    }

    #[test]
    fn refuses_unknown_options_and_a_script_that_takes_the_same_flag() {
        for (line, word) in [("--test --watch", "--watch"), ("run.js --test", "--test")] {
            let refusal = CommandLine::parse(&words(line)).err().unwrap();
            assert!(refusal.contains(word), "{refusal}");
        }
    }
}
