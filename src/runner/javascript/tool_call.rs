//! A test command that calls a framework's own program, directly or through `node`.

use serde_json::json;

use crate::runner::Launch;
use crate::shell::Invocation;

/// Node's options that change nothing about which code runs, or that the worker gets too.
const NODE_OPTIONS: &str = "experimental-vm-modules expose-gc max-old-space-size no-warnings \
    disable-warning no-deprecation trace-warnings trace-deprecation enable-source-maps \
    unhandled-rejections stack-size no-compilation-cache";

/// Nearly all that a run allocates dies with it, so a roomy young generation saves copying.
const YOUNG_HEAP: &str = "--min-semi-space-size=16";

pub(in crate::runner) struct ToolCall<'a> {
    test: &'a Invocation,
    /// `node` and its options, where the command spells them out.
    node: &'a [String],
    pub program: &'a str,
    pub args: Vec<&'a str>,
}

impl<'a> ToolCall<'a> {
    pub fn find(test: &'a Invocation, programs: &[&str]) -> Result<Self, String> {
        let position = super::program_at(&test.argv, programs);
        let (node, rest) = test
            .argv
            .split_at(position.ok_or("the command is not understood")?);
        Ok(Self {
            test,
            node,
            program: &rest[0],
            args: rest[1..].iter().map(String::as_str).collect(),
        })
    }

    pub fn has_node_options(&self) -> bool {
        self.node.len() > 1
    }

    /// Refuses any option that is not among the space-separated `known` ones.
    pub fn check_options(&self, known: &str) -> Result<(), String> {
        let node_options = self.node.iter().skip(1).map(String::as_str);
        let options = self.args.iter().copied().filter(|it| it.starts_with('-'));
        let unknown = (node_options.filter(|it| !is_among(it, NODE_OPTIONS)))
            .chain(options.filter(|it| !is_among(it, known)))
            .next();
        unknown.map_or(Ok(()), |it| {
            Err(format!("it does not know the option {it}"))
        })
    }

    /// The same call, with these arguments after its own.
    pub fn with(&self, more: &[&str]) -> Invocation {
        let words = [&[self.program], &self.args[..], more].concat();
        self.test
            .with_argv(self.node.iter().map(String::as_str).chain(words))
    }

    /// Takes out these options, each with its value if it has one.
    pub fn drop_options(&mut self, options: &str, is_value: fn(&str) -> bool) {
        let mut words = std::mem::take(&mut self.args).into_iter().peekable();
        while let Some(word) = words.next() {
            if is_among(word, options) {
                words.next_if(|it| !word.contains('=') && is_value(it));
            } else {
                self.args.push(word);
            }
        }
    }

    /// Starts `worker`, which will give the framework these arguments.
    pub fn launch(&self, worker: String) -> Launch {
        let mut argv = self.node.to_vec();
        if argv.is_empty() {
            argv.push("node".into());
        }
        argv.insert(1, YOUNG_HEAP.into());
        argv.push(worker);
        Launch {
            command: self.test.with_argv(argv),
            setup: json!({"program": self.program, "args": self.args}),
        }
    }
}

/// Whether `word` is one of `known`, however it is cased, hyphenated, negated or given a value.
pub(in crate::runner) fn is_among(word: &str, known: &str) -> bool {
    let Some(option) = word.strip_prefix('-') else {
        return false;
    };
    let name = option.trim_start_matches('-').split(['=', '.']).next();
    let name = name.unwrap_or_default();
    let fold = |text: &str| match text.len() {
        1 => text.to_owned(),
        _ => text.replace(['-', '_'], "").to_ascii_lowercase(),
    };
    let spellings = [name, name.strip_prefix("no-").unwrap_or(name)].map(fold);
    known
        .split_whitespace()
        .any(|it| spellings.contains(&fold(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[&str] = &["jest"];

    #[test]
    fn finds_the_program_behind_node_and_its_options() {
        let test =
            Invocation::from("node --experimental-vm-modules node_modules/jest/bin/jest.js -i");
        let call = ToolCall::find(&test, NAMES).unwrap();
        assert_eq!(call.args, ["-i"]);
        assert_eq!(call.check_options("i"), Ok(()));
    }

    #[test]
    fn knows_an_option_in_every_spelling() {
        for word in [
            "--runInBand",
            "--run-in-band",
            "--no-runInBand",
            "--runInBand=true",
        ] {
            assert!(is_among(word, "ci runInBand"), "{word}");
        }
        for word in ["runInBand", "--", "-I", "--runInBands"] {
            assert!(!is_among(word, "i runInBand"), "{word}");
        }
    }

    #[test]
    fn names_the_option_that_it_refuses() {
        for (line, option) in [
            ("jest --watch", "--watch"),
            ("node --import=x .bin/jest", "--import=x"),
        ] {
            let test = Invocation::from(line);
            let refusal = ToolCall::find(&test, NAMES).unwrap().check_options("ci");
            assert_eq!(
                refusal,
                Err(format!("it does not know the option {option}"))
            );
        }
    }
}
