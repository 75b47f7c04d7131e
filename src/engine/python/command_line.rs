//! Reads a command line that starts pytest or unittest.

use super::Framework;
use crate::project::Invocation;

/// The interpreter's one-letter options that take no value and do not end the option list.
const SWITCHES: &str = "bBdEiIOPqRsSuv";

/// How the framework is started.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum CommandLine<'a> {
    /// By the `pytest` script.
    Script,
    /// By `python OPTIONS -m FRAMEWORK ARGUMENTS`.
    Module {
        framework: Framework,
        options: Vec<String>,
        arguments: &'a [String],
    },
}

impl<'a> CommandLine<'a> {
    pub fn parse(test: &'a Invocation) -> Option<Self> {
        let program = test.program();
        if matches!(program, "pytest" | "py.test" | "pytest-3") {
            return Some(Self::Script);
        }
        let version = program.strip_prefix("python")?;
        let is_version = version.chars().all(|it| it.is_ascii_digit() || it == '.');
        is_version.then(|| Self::parse_options(&test.argv[1..]))?
    }

    fn parse_options(words: &'a [String]) -> Option<Self> {
        let mut words = words.iter();
        let mut options = Vec::new();
        loop {
            // Switches can share a word, which may end in an option with a value: `-BWerror`.
            let letters = words.next()?.strip_prefix('-')?;
            let rest = letters.trim_start_matches(|it| SWITCHES.contains(it));
            let switches = letters[..letters.len() - rest.len()].chars();
            options.extend(switches.map(|it| format!("-{it}")));
            if rest.is_empty() && !letters.is_empty() {
                continue;
            }
            let (option, attached) = rest.split_at_checked(1)?;
            let value = match attached {
                "" => words.next()?,
                _ => attached,
            };
            let framework = match (option, value) {
                ("W" | "X", _) => {
                    options.extend([format!("-{option}"), value.into()]);
                    continue;
                }
                ("m", "pytest") => Framework::Pytest,
                ("m", "unittest") => Framework::Unittest,
                _ => return None,
            };
            return Some(Self::Module {
                framework,
                options,
                arguments: words.as_slice(),
            });
        }
    }

    pub fn framework(&self) -> Framework {
        match self {
            Self::Script => Framework::Pytest,
            Self::Module { framework, .. } => *framework,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn invocation(line: &str) -> Invocation {
        Invocation {
            env: Vec::new(),
            argv: line.split(' ').map(str::to_owned).collect(),
        }
    }

    #[test]
    fn interpreter_options_are_kept_apart_from_the_frameworks() {
        let test = invocation(".venv/bin/python3.12 -BWerror -X dev -Impytest -W ignore -m slow");
        let expected = CommandLine::Module {
            framework: Framework::Pytest,
            options: invocation("-B -W error -X dev -I").argv,
            arguments: &invocation("-W ignore -m slow").argv,
        };
        assert_eq!(CommandLine::parse(&test), Some(expected));
    }

    #[test]
    fn other_programs_are_not_recognised() {
        let lines = [
            "python run.py -m pytest",
            "python -c pass -m pytest",
            "python -m tox",
            "python - -m pytest",
            "python -m",
            "python-config -m pytest",
            "pytest-watch",
        ];
        for line in lines {
            assert_eq!(CommandLine::parse(&invocation(line)), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_follows_the_module_is_never_read(options in "( -[BIuOé]{1,3}| -Xdev)*", rest in "( [-mWé]{1,3})*") {
            let test = invocation(&format!("python{options} -m unittest{rest}"));
            match CommandLine::parse(&test) {
                Some(CommandLine::Module { arguments, .. }) => {
                    prop_assert_eq!(arguments.join(" "), rest.trim_start());
                }
                _ => prop_assert!(options.contains('é')),
            }
        }
    }
}
