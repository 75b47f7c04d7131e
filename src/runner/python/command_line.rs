//! Reads which module or script a command has Python run, be it through `coverage run`.

use crate::language::Runtime;
use crate::shell::file_name;

/// The interpreter's one-letter options that take no value and do not end the option list.
const SWITCHES: &str = "bBdEiIOPqRsSuv";
/// The options of `coverage run` whose value may be the next word.
const COVERAGE_VALUES: &str =
    "--concurrency --context --data-file --debug --include --omit --rcfile --save-signal --source";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::runner) enum Entry<'a> {
    Module(&'a str),
    Script(&'a str),
}

#[derive(Debug, PartialEq, Eq)]
pub(in crate::runner) struct PythonCall<'a> {
    /// If not, the program is a script whose first line names the interpreter.
    pub names_interpreter: bool,
    /// The interpreter's own, one a word.
    pub options: Vec<String>,
    pub entry: Entry<'a>,
    /// The index of the entry's first argument.
    pub arguments: usize,
}

impl<'a> PythonCall<'a> {
    /// Any program that is no interpreter is taken for a script.
    pub fn parse(words: &'a [String]) -> Option<Self> {
        let program = words.first()?;
        let mut rest = words[1..].iter();
        let names_interpreter =
            Runtime::of_interpreter(file_name(program)) == Some(Runtime::Python);
        let mut options = Vec::new();
        let mut entry = match names_interpreter {
            true => after_options(&mut rest, &mut options)?,
            false => Entry::Script(program),
        };
        if entry.is_coverage() {
            entry = after_coverage(&mut rest)?;
        }
        Some(Self {
            names_interpreter,
            options,
            entry,
            arguments: words.len() - rest.len(),
        })
    }
}

impl Entry<'_> {
    /// Whether it is this module, or a script that has one of these file names.
    pub fn is(self, module: &str, scripts: &[&str]) -> bool {
        match self {
            Self::Module(name) => name == module,
            Self::Script(path) => scripts.contains(&file_name(path)),
        }
    }

    fn is_coverage(self) -> bool {
        let script = regex::regex!(r"^(python3-)?coverage(3|-3\.[0-9]+)?$");
        match self {
            Self::Module(name) => name == "coverage",
            Self::Script(path) => script.is_match(file_name(path)),
        }
    }
}

type Words<'a> = std::slice::Iter<'a, String>;

fn after_options<'a>(words: &mut Words<'a>, options: &mut Vec<String>) -> Option<Entry<'a>> {
    loop {
        let word = words.next()?;
        // Switches can share a word, which may end in an option with a value: `-BWerror`.
        let Some(letters) = word.strip_prefix('-') else {
            return Some(Entry::Script(word));
        };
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
            return (option == "m").then_some(Entry::Module(value));
        }
        options.extend([format!("-{option}"), value.into()]);
    }
}

fn after_coverage<'a>(words: &mut Words<'a>) -> Option<Entry<'a>> {
    (words.next()? == "run").then_some(())?;
    let mut entry: fn(&'a str) -> Entry<'a> = Entry::Script;
    loop {
        let word = words.next()?;
        if !word.starts_with('-') {
            return Some(entry(word));
        } else if COVERAGE_VALUES.split(' ').any(|it| it == word) {
            words.next();
        } else if word == "--module" || !word.starts_with("--") && word.contains('m') {
            entry = Entry::Module;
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
        let expected = PythonCall {
            names_interpreter: true,
            entry: Entry::Module("pytest"),
            options: words("-B -W error -X dev -I"),
            arguments: 5,
        };
        assert_eq!(PythonCall::parse(&test), Some(expected));
    }

    #[test]
    fn the_entry_is_found_behind_the_interpreter_and_coverage() {
        use Entry::{Module, Script};
        for (line, expected) in [
            ("python run.py -m pytest", Some((Script("run.py"), 2))),
            ("./manage.py test", Some((Script("./manage.py"), 1))),
            ("coverage run -m pytest -x", Some((Module("pytest"), 4))),
            ("python bin/coverage run -pm a", Some((Module("a"), 5))),
            (
                "python -Im coverage run --source m --omit=m a.py -m b",
                Some((Script("a.py"), 8)),
            ),
            ("coverage report -m pytest", None),
            ("coverage run", None),
            ("python -c pass -m pytest", None),
            ("python - -m pytest", None),
            ("python -m", None),
        ] {
            let words = words(line);
            let found = PythonCall::parse(&words).map(|it| (it.entry, it.arguments));
            assert_eq!(found, expected, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn what_follows_the_module_is_never_read(options in "( -[BIuOé]{1,3}| -Xdev)*", rest in "( [-mWé]{1,3})*") {
            let test = words(&format!("python{options} -m unittest{rest}"));
            match PythonCall::parse(&test) {
                Some(PythonCall { arguments, .. }) => {
                    prop_assert_eq!(test[arguments..].join(" "), rest.trim_start());
                }
                _ => prop_assert!(options.contains('é')),
            }
        }
    }
}
