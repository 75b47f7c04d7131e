//! Reads a command line of the form `python OPTIONS -m MODULE ARGUMENTS`.

use crate::language::Runtime;
use crate::shell::file_name;

/// The interpreter's one-letter options that take no value and do not end the option list.
const SWITCHES: &str = "bBdEiIOPqRsSuv";

#[derive(Debug, PartialEq, Eq)]
pub(in crate::runner) struct ModuleCall<'a> {
    /// The interpreter's own, one a word.
    pub options: Vec<String>,
    pub module: &'a str,
    pub arguments: &'a [String],
}

impl<'a> ModuleCall<'a> {
    pub fn parse(words: &'a [String]) -> Option<Self> {
        let mut words = words.iter();
        (Runtime::of_interpreter(file_name(words.next()?))? == Runtime::Python).then_some(())?;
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
            if !matches!(option, "W" | "X") {
                return (option == "m").then_some(Self {
                    options,
                    module: value,
                    arguments: words.as_slice(),
                });
            }
            options.extend([format!("-{option}"), value.into()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn interpreter_options_are_kept_apart_from_the_modules() {
        let test = words(".venv/bin/python3.12 -BWerror -X dev -Impytest -W ignore -m slow");
        let expected = ModuleCall {
            module: "pytest",
            options: words("-B -W error -X dev -I"),
            arguments: &words("-W ignore -m slow"),
        };
        assert_eq!(ModuleCall::parse(&test), Some(expected));
    }

    #[test]
    fn other_programs_are_not_recognised() {
        let lines = [
            "python run.py -m pytest",
            "python -c pass -m pytest",
            "python - -m pytest",
            "python -m",
            "pytest-watch",
        ];
        for line in lines {
            assert_eq!(ModuleCall::parse(&words(line)), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn what_follows_the_module_is_never_read(options in "( -[BIuOé]{1,3}| -Xdev)*", rest in "( [-mWé]{1,3})*") {
            let test = words(&format!("python{options} -m unittest{rest}"));
            match ModuleCall::parse(&test) {
                Some(ModuleCall { arguments, .. }) => {
                    prop_assert_eq!(arguments.join(" "), rest.trim_start());
                }
                _ => prop_assert!(options.contains('é')),
            }
        }
    }
}
