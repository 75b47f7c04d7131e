//! A test command that calls a framework's own program, directly or through `node`.

use std::path::Path;

use serde_json::json;

use crate::engine::warm::Launch;
use crate::project::Invocation;

/// Node's options that change nothing about which code runs, or that the worker gets too.
const NODE_OPTIONS: &str = "experimental-vm-modules expose-gc max-old-space-size no-warnings \
    disable-warning no-deprecation trace-warnings trace-deprecation enable-source-maps \
    unhandled-rejections stack-size no-compilation-cache";

/// Nearly all that a run allocates dies with it, so a roomy young generation saves copying.
const YOUNG_HEAP: &str = "--min-semi-space-size=16";

pub(super) struct ToolCall<'a> {
    test: &'a Invocation,
    /// `node` and its options, where the command spells them out.
    node: &'a [String],
    program: &'a str,
    pub args: Vec<&'a str>,
}

impl<'a> ToolCall<'a> {
    /// `names` are the file names that the framework's program goes by.
    pub fn find(test: &'a Invocation, names: &[&str]) -> Option<Self> {
        let position = match test.program() {
            "node" => 1 + test.argv[1..].iter().position(|it| !it.starts_with('-'))?,
            _ => 0,
        };
        let (node, rest) = test.argv.split_at(position);
        let (program, args) = rest.split_first()?;
        let name = program.rsplit('/').next()?;
        // `node jest.js` could be any script of the project.
        let is_installed = name == names[0] || program.contains("node_modules/");
        (is_installed && names.contains(&name)).then_some(Self {
            test,
            node,
            program,
            args: args.iter().map(String::as_str).collect(),
        })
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
        let argv = self.node.iter().cloned();
        Invocation {
            env: self.test.env.clone(),
            argv: argv.chain(words.into_iter().map(str::to_owned)).collect(),
        }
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
    pub fn launch(&self, worker: &Path) -> Launch {
        let mut argv = self.node.to_vec();
        if argv.is_empty() {
            argv.push("node".into());
        }
        argv.insert(1, YOUNG_HEAP.into());
        argv.push(worker.to_string_lossy().into_owned());
        let env = self.test.env.clone();
        Launch {
            command: Invocation { env, argv },
            setup: json!({"program": self.program, "args": self.args}),
        }
    }
}

/// Whether `word` is one of `known`, however it is cased, hyphenated, negated or given a value.
pub(super) fn is_among(word: &str, known: &str) -> bool {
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

    const NAMES: &[&str] = &["jest", "jest.js"];

    fn invocation(line: &str) -> Invocation {
        let argv = line.split(' ').map(str::to_owned).collect();
        Invocation { env: vec![], argv }
    }

    #[test]
    fn finds_the_program_behind_node_and_its_options() {
        let test = invocation("node --experimental-vm-modules node_modules/jest/bin/jest.js -i");
        let call = ToolCall::find(&test, NAMES).unwrap();
        assert_eq!(call.args, ["-i"]);
        assert_eq!(call.check_options("i"), Ok(()));
    }

    #[test]
    fn leaves_other_programs_alone() {
        for line in ["node", "node --test", "node scripts/jest.js", "mocha jest"] {
            assert!(ToolCall::find(&invocation(line), NAMES).is_none(), "{line}");
        }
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
            let test = invocation(line);
            let refusal = ToolCall::find(&test, NAMES).unwrap().check_options("ci");
            assert_eq!(
                refusal,
                Err(format!("it does not know the option {option}"))
            );
        }
    }
}
