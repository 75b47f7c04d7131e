//! The outline of C++, in which tests and assertions are macros.
//!
//! The arguments of a macro need not parse, so only the tree's tokens are used.

use std::borrow::Cow;
use std::ops::Range;

use regex::regex;

use super::{Definition, Mark, Outline};
use crate::language::syntax::{FlatNode, SyntaxNode};
use crate::suite::assertion::{self, Claim, Form, Matcher, Weakness};
use crate::suite::conventions::Conventions;
use crate::suite::title::ANY;
use crate::text::lines::BOM;

struct Tokens<'a> {
    all: Vec<FlatNode<'a>>,
    /// For each opening bracket, where it closes. For any other token, its own place.
    ends: Vec<usize>,
}

/// A name and the parentheses after it. Positions are of tokens.
struct Call {
    name: usize,
    close: usize,
    arguments: Vec<Range<usize>>,
}

pub(super) fn read(root: FlatNode, words: &Conventions, outline: &mut Outline) {
    let tokens = Tokens::of(root);
    for at in 0..tokens.all.len() {
        let (name, start) = (tokens.word(at), tokens.all[at].span().start);
        if name == "throw" {
            outline.possible_checks.push(start);
        } else if let Some(call) = tokens.call(at) {
            if tokens.word(call.close + 1) == "{" {
                tokens.define(&name, &call, words, outline);
            } else if tokens.assertion(&name, &call, words, outline).is_none() {
                outline.calls.push((name.into(), start));
            }
        }
    }
    if root.source().starts_with(BOM) {
        outline.code_start = BOM.len();
    }
}

impl<'a> Tokens<'a> {
    fn of(root: FlatNode<'a>) -> Self {
        let (mut all, mut covered) = (Vec::new(), 0);
        for node in root.subtree() {
            let is_whole = node.kind().ends_with("string_literal") || node.kind() == "char_literal";
            let is_token = is_whole || node.children().next().is_none();
            if is_token && node.span().start >= covered && !node.span().is_empty() {
                covered = node.span().end;
                all.push(node);
            }
        }
        let (mut ends, mut open) = (Vec::from_iter(0..all.len()), Vec::new());
        for (at, token) in all.iter().enumerate() {
            match &*token.text() {
                "(" | "{" | "[" => open.push(at),
                ")" | "}" | "]" => open.pop().into_iter().for_each(|it| ends[it] = at),
                _ => {}
            }
        }
        Self { all, ends }
    }

    fn word(&self, at: usize) -> Cow<'a, str> {
        self.all.get(at).map(|it| it.text()).unwrap_or_default()
    }

    fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.all[tokens.start].span().start..self.all[tokens.end - 1].span().end
    }

    fn text(&self, tokens: &Range<usize>) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.all[0].source()[self.bytes(tokens)])
    }

    /// The tokens in this range that no bracket in it holds.
    fn outermost(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |at: &usize| self.ends.get(*at).map(|it| it + 1);
        std::iter::successors(Some(tokens.start), next).take_while(move |it| *it < tokens.end)
    }

    fn call(&self, name: usize) -> Option<Call> {
        let is_name = self.all[name].kind().ends_with("identifier");
        let close = *self.ends.get(name + 1)?;
        if !is_name || self.word(name + 1) != "(" || close == name + 1 {
            return None;
        }
        let commas = self
            .outermost(name + 2..close)
            .filter(|it| self.word(*it) == ",");
        let cuts = Vec::from_iter([name + 1].into_iter().chain(commas).chain([close]));
        let arguments = cuts.windows(2).map(|it| it[0] + 1..it[1]);
        let arguments = arguments.filter(|it| !it.is_empty()).collect();
        Some(Call {
            name,
            close,
            arguments,
        })
    }

    /// The value of the string that an argument starts with. A decorator may follow it after a `*`.
    fn string(&self, argument: &Range<usize>) -> Option<String> {
        let is_whole = argument.len() == 1 || self.word(argument.start + 1) == "*";
        serde_json::from_str(&self.word(argument.start))
            .ok()
            .filter(|_| is_whole)
    }

    /// The name that a `template` of [`Conventions::macros`] gives the test. `None` if an argument
    /// is missing, for then this is another framework's macro of the same name.
    fn title(&self, template: &str, call: &Call) -> Option<String> {
        let mut title = String::new();
        for part in regex!("[$#][1-9]|.").find_iter(template) {
            let argument = |digit: u8| call.arguments.get(usize::from(digit - b'1'));
            title += &match *part.as_str().as_bytes() {
                [b'$', digit] => self.text(argument(digit)?).into(),
                [b'#', digit] => self.string(argument(digit)?).unwrap_or(ANY.into()),
                _ => part.as_str().replace('*', ANY),
            };
        }
        Some(title)
    }

    /// Notes the test or the function whose body follows `call`.
    fn define(&self, name: &str, call: &Call, words: &Conventions, outline: &mut Outline) {
        let end = self.ends[call.close + 1] + 1;
        let (span, head) = (
            self.bytes(&(call.name..end)),
            self.text(&(call.name..call.close + 1)),
        );
        // A tag ends in a bracket, and a decorator can be turned off by its argument.
        let is_on = |rest| regex!(r"^(\]|\((true)?\)|\([1-9])").is_match(rest);
        let has = |word: &String| head.split(word).skip(1).any(is_on);
        let test = |title| Definition {
            title,
            label: head.to_string(),
            span: span.clone(),
            body: Some(self.bytes(&(call.close + 1..end))),
            mark: (words.expected_failure.iter().any(has)).then_some(Mark::ExpectedFailure),
        };
        let bare = words
            .macro_prefixes
            .iter()
            .find_map(|it| name.strip_prefix(it));
        let template = words.macros.get(bare.unwrap_or(name));
        if let Some(title) = template.and_then(|it| self.title(it, call)) {
            return outline.tests.push(test(title));
        } else if name.contains("TEST") || name.contains("SCENARIO") {
            let title = call.arguments.iter().find_map(|it| self.string(it));
            let prefix = if name.contains("SCENARIO") {
                "Scenario: "
            } else {
                ""
            };
            let title = title.map_or(ANY.into(), |it| format!("{prefix}{it}"));
            outline.other_tests.push(test(title));
        }
        outline.functions.push((name.into(), span));
    }

    fn assertion(
        &self,
        name: &str,
        call: &Call,
        words: &Conventions,
        outline: &mut Outline,
    ) -> Option<()> {
        let (family, kind) = name.split_once('_').unwrap_or((name, ""));
        match (family, kind.is_empty()) {
            ("EXPECT" | "ASSERT", false) | ("CHECK" | "REQUIRE", _) | ("assert", true) => {}
            _ => return None,
        }
        let first = call.arguments.first()?;
        let whole = first.start..call.close;
        let weakness = match (words.matcher(kind), call.arguments.get(1)) {
            (Some(Matcher::Truthy), _) => self.truth(whole.clone()),
            (Some(matcher), Some(second)) => {
                matcher.weakness(&self.text(first), &self.text(second))
            }
            (None, Some(second)) if kind == "THAT" => matcher_weakness(&self.text(second), words),
            _ => None,
        };
        let is_equality = || self.operator(whole).is_some_and(|it| self.word(it) == "==");
        let claim = match (kind, call.arguments.len()) {
            ("" | "TRUE", 1) => is_equality().then_some(Claim::Equal),
            ("EQ", 2) => Some(Claim::Equal),
            ("STREQ", 2) => Some(Claim::SameText),
            ("THROWS" | "ANY_THROW", 1) | ("THROW" | "THROWS_AS", 2) => Some(Claim::Throws),
            _ => None,
        };
        let form = Form::Call {
            callee: self.all[call.name].span(),
            open: self.all[call.name + 1].span().start,
            comma: (call.arguments.len() > 1).then(|| self.all[first.end].span().start),
        };
        let span = self.bytes(&(call.name..call.close + 1));
        outline.add_assertion(span, weakness, claim.map(|it| (it, form)));
        Some(())
    }

    /// The loosest operator of a condition, if that is a comparison or joins several.
    fn operator(&self, tokens: Range<usize>) -> Option<usize> {
        let levels: [&[&str]; 3] = [
            &["&&", "||", "?", "and", "or"],
            &["==", "!="],
            &["<", "<=", ">", ">="],
        ];
        let is_template = |at: usize| {
            let parent = self.all[at].parent();
            parent.is_some_and(|it| it.kind() == "template_argument_list")
        };
        levels.iter().find_map(|level| {
            let mut outermost = self.outermost(tokens.clone());
            outermost.find(|it| level.contains(&&*self.word(*it)) && !is_template(*it))
        })
    }

    /// The weakness of asserting that this condition is true, or that it is false.
    fn truth(&self, tokens: Range<usize>) -> Option<Weakness> {
        let Some(at) = self.operator(tokens.clone()) else {
            let text = self.text(&tokens);
            // A call that stands as a condition nearly always gives a boolean.
            return match text.trim_start_matches('!') {
                call if call.ends_with(')') => assertion::aspect(call),
                value => Matcher::Truthy.weakness(value, ""),
            };
        };
        let (left, right) = (tokens.start..at, at + 1..tokens.end);
        if left.is_empty() || right.is_empty() {
            return None;
        }
        assertion::comparison(&self.text(&left), &self.word(at), &self.text(&right))
    }
}

/// The weakness of a matcher such as `testing::SizeIs(2)`.
fn matcher_weakness(matcher: &str, words: &Conventions) -> Option<Weakness> {
    let (name, rest) = matcher.split_once('(')?;
    let name = name.rsplit("::").next().filter(|it| !it.is_empty())?;
    words
        .matcher(name)?
        .weakness("", rest.trim_end_matches(')'))
}
