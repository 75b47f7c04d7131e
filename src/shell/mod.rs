//! Just enough shell syntax to see the steps of a command line. Words stay as they were typed.

mod command;
mod finished;
mod invocation;
mod tokens;

pub(crate) use command::ShellCommand;
pub(crate) use finished::Finished;
pub(crate) use invocation::Invocation;
use tokens::{Kind, Token, tokens};

/// Commands that change the shell which runs them.
const SETUP: &str = ". cd export set source ulimit umask unset";
/// Commands after which the rest of a line cannot be told by reading it.
const UNFOLLOWABLE: &str = "alias builtin case coproc declare enable eval function getopts let \
    local mapfile popd pushd read readarray readonly return select shift shopt trap typeset wait";

/// One command, however much it holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Part {
    /// Its words or, if it is compound, all of its text as one.
    pub words: Vec<String>,
    /// It has a pipe, a redirection, a condition or the like.
    pub is_compound: bool,
    /// It changes the shell for the commands after it.
    pub sets_up: bool,
    /// It may end the shell with a failure.
    pub exits: bool,
    /// Any failure of it does, as `|| exit 1` followed it.
    pub is_guarded: bool,
}

/// The parts of `a && b; c`, with a list for what each `;` or line ends.
/// `None` where a part may depend on more than the success of those before it.
pub(crate) fn split(text: &str) -> Option<Vec<Vec<Part>>> {
    let tokens = tokens(text)?;
    let mut lists = Vec::new();
    for list in cut(&tokens, &[";", "\n"])? {
        let (list, exits) = match list {
            [] => continue,
            [rest @ .., or, exit, code] if or.is("||") && is_failing_exit(exit, code) => {
                (rest, true)
            }
            _ => (list, false),
        };
        let pieces = match cut(list, &["||"])?.len() {
            1 => cut(list, &["&&"])?,
            _ => vec![list],
        };
        let parts = pieces.into_iter().map(|it| part(text, it, exits));
        lists.push(parts.collect::<Option<_>>()?);
    }
    (!lists.is_empty()).then_some(lists)
}

fn is_failing_exit(exit: &Token, code: &Token) -> bool {
    exit.text == "exit" && code.text.parse::<u8>().is_ok_and(|it| it > 0)
}

/// Cuts at those `operators` that are in no block or subshell.
fn cut<'a, 'b>(tokens: &'a [Token<'b>], operators: &[&str]) -> Option<Vec<&'a [Token<'b>]>> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, token) in tokens.iter().enumerate() {
        match (token.kind, token.text) {
            (Kind::Operator, "(") | (Kind::Keyword, "if" | "for" | "while" | "until" | "{") => {
                depth += 1;
            }
            (Kind::Operator, ")") | (Kind::Keyword, "fi" | "done" | "}") => {
                depth = depth.checked_sub(1)?;
            }
            (Kind::Operator, text) if depth == 0 && operators.contains(&text) => {
                pieces.push(&tokens[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&tokens[start..]);
    (depth == 0).then_some(pieces)
}

fn part(text: &str, tokens: &[Token], exits: bool) -> Option<Part> {
    let whole = &text[tokens.first()?.start..tokens.last()?.end()];
    let mut part = Part {
        exits,
        is_guarded: exits,
        ..Part::default()
    };
    let mut subshells = 0;
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        let is_in = |names: &str| names.split(' ').any(|it| it == token.text);
        let is_last_word = next.is_none_or(|it| it.kind == Kind::Operator);
        match (token.kind, token.text) {
            (Kind::Operator, "(") if next?.is(")") => return None,
            (Kind::Operator, "(") => subshells += 1,
            (Kind::Operator, ")") => subshells -= 1,
            (Kind::Program, "exit") if is_failing_exit(token, next?) => part.exits = true,
            (Kind::Program, "exit") => return None,
            (Kind::Program, "exec") if is_last_word || next?.text.len() == 1 => return None,
            (Kind::Program, _) if is_in(UNFOLLOWABLE) => return None,
            // These set a variable without looking like an assignment.
            (Kind::Program, word) if word.contains("+=") => return None,
            (_, word) if word.contains("${") && word.contains(":=") => return None,
            (Kind::Program, _) => part.sets_up |= subshells == 0 && is_in(SETUP),
            (Kind::Assignment, _) => part.sets_up |= subshells == 0 && is_last_word,
            _ => {}
        }
    }
    let is_syntax = |it: &Token| matches!(it.kind, Kind::Operator | Kind::Keyword);
    part.is_compound =
        tokens.iter().any(is_syntax) || !part.sets_up && tokens.iter().any(|it| it.substitutes);
    part.words = match part.is_compound {
        true => vec![whole.to_owned()],
        false => tokens
            .iter()
            .map(|it| it.text.replace("\\\n", ""))
            .collect(),
    };
    (!["$?", "$!", "$$"].iter().any(|it| whole.contains(it))).then_some(part)
}

/// A word without its quotes.
pub(crate) fn unquoted(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.concat())
}

/// `text` as one word, whatever it holds.
pub(crate) fn quoted(text: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(text).unwrap_or_default().into_owned()
}

/// The last part of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the word sets a variable, as in `NAME=value command`.
pub(crate) fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn words(text: &str) -> Vec<Vec<String>> {
        let parts = split(text).unwrap().into_iter().flatten();
        parts.map(|it| it.words).collect()
    }

    #[test]
    fn operators_inside_quotes_are_text() {
        let steps = words(r#"A="x && y" run 'a|b' && other \; "\"""#);
        assert_eq!(steps[0], [r#"A="x && y""#, "run", "'a|b'"]);
        assert_eq!(steps[1], ["other", r"\;", r#""\"""#]);
    }

    #[test]
    fn a_compound_command_is_one_part() {
        for text in [
            "a && b || c",
            "a |\n b 2>&1",
            "a $(b \")\"; c)",
            "(a; b)",
            "if a; then b && c; fi",
            "for x in done fi\ndo a; done",
        ] {
            assert_eq!(words(&format!("x # y\n{text}; z")), [["x"], [text], ["z"]]);
        }
    }

    #[test]
    fn a_part_that_changes_the_shell_says_so() {
        let sets_up = |text| split(text).unwrap()[0][0].sets_up;
        assert!(sets_up("A=$(b)") && sets_up("if a; then . ./b; fi") && sets_up("a || B=1"));
        assert!(!sets_up("A=1 b") && !sets_up("(cd a; b)") && !sets_up("a cd"));
    }

    #[test]
    fn a_line_whose_parts_depend_on_each_other_is_not_understood() {
        for line in [
            "a & b",
            "a &&",
            "'a",
            "a; exit $?",
            "a || exit 0",
            "f() { a; }; f",
            "a <<E\nb\nE",
            "exec >log; a",
            "trap a EXIT; b",
            "a; fi",
        ] {
            assert_eq!(split(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn quoted_words_come_back_whole(given in prop::collection::vec("[ -#%-~é\n]{0,8}", 1..5)) {
            prop_assume!(!given.concat().contains("\\\n"));
            let line: Vec<_> = given.iter().map(|it| quoted(it)).collect();
            let steps = words(&format!("run {}", line.join(" ")));
            let back: Vec<_> = steps.concat()[1..].iter().map(|it| unquoted(it)).collect();
            prop_assert_eq!(back, given);
        }

        #[test]
        fn no_text_is_a_panic(text in r#"([a=é \n;&|<>(){}$`'"\\#]|if |fi|exit )*"#) {
            split(&text);
        }
    }
}
