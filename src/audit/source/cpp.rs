//! The tests and assertions of GoogleTest, Catch2, doctest and plain `assert`.
//!
//! They are macros, whose arguments need not parse, so only the tree's tokens are used.

use std::borrow::Cow;
use std::ops::Range;

use super::node::Node;
use super::{ANY, Definition, Edit, MARK, Outline, Weakness, claim, insert};

const SUPPORT: &str = include_str!("../weakened/support.hpp");

struct Tokens<'a> {
    all: Vec<Node<'a>>,
    /// For each opening bracket, where it closes. For any other token, its own place.
    ends: Vec<usize>,
}

/// A name and the parentheses after it. Positions are of tokens.
struct Call {
    name: usize,
    close: usize,
    arguments: Vec<Range<usize>>,
}

pub(super) fn outline(root: Node) -> Outline {
    let (mut outline, tokens) = (Outline::default(), Tokens::of(root));
    for at in 0..tokens.all.len() {
        let (name, start) = (tokens.word(at), tokens.all[at].span().start);
        outline.checks.extend((name == "throw").then_some(start));
        let Some(call) = tokens.call(at) else {
            continue;
        };
        if tokens.word(call.close + 1) == "{" {
            let span = tokens.bytes(&(at..tokens.ends[call.close + 1] + 1));
            match tokens.title(&name, &call) {
                Some(title) => outline.tests.push(Definition { title, span }),
                None => outline.functions.push((name.into(), span)),
            }
        } else if let Some((weakness, edits)) = tokens.assertion(&name, &call) {
            outline.assert(tokens.bytes(&(at..call.close + 1)), weakness, edits);
        } else {
            outline.calls.push((name.into(), start));
        }
    }
    let has_bom = root.source().starts_with("\u{feff}".as_bytes());
    outline.support = vec![insert(if has_bom { 3 } else { 0 }, SUPPORT)];
    outline
}

impl<'a> Tokens<'a> {
    fn of(root: Node<'a>) -> Self {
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

    fn title(&self, name: &str, call: &Call) -> Option<String> {
        let argument = |at: usize| Some(self.text(call.arguments.get(at)?));
        let quoted = |at| Some(serde_json::from_str(&argument(at)?).unwrap_or(ANY.to_string()));
        Some(match name.strip_prefix("DOCTEST_").unwrap_or(name) {
            "TEST" | "TEST_F" => format!("{}.{}", argument(0)?, argument(1)?),
            "TEST_P" => format!("{ANY}{}.{}/{ANY}", argument(0)?, argument(1)?),
            "TYPED_TEST" | "TYPED_TEST_P" => {
                format!("{ANY}{}/{ANY}.{}", argument(0)?, argument(1)?)
            }
            "TEST_CASE" => quoted(0)?,
            "TEST_CASE_METHOD" | "TEST_CASE_FIXTURE" => quoted(1)?,
            "SCENARIO" => format!("{ANY}Scenario: {}", quoted(0)?),
            "TEMPLATE_TEST_CASE" | "TEST_CASE_TEMPLATE" => format!("{}{ANY}", quoted(0)?),
            "main" => "main".into(),
            _ => return None,
        })
    }

    fn assertion(&self, name: &str, call: &Call) -> Option<(Option<Weakness>, Vec<Edit>)> {
        let (family, kind) = name.split_once('_').unwrap_or((name, ""));
        let truth = match family {
            "EXPECT" | "ASSERT" if !kind.is_empty() => format!("{family}_TRUE"),
            "CHECK" | "REQUIRE" => family.to_owned(),
            "assert" if kind.is_empty() => family.to_owned(),
            _ => return None,
        };
        let whole = call.arguments.first()?.start..call.close;
        let pair = match &call.arguments[..] {
            [one, other, ..] => Some((self.text(one), self.text(other))),
            _ => None,
        };
        let weakness = match (kind, &pair) {
            ("" | "TRUE" | "FALSE" | "UNARY", _) => self.truth(whole.clone()),
            ("EQ" | "STREQ", Some((one, other))) => claim::equal(one, other),
            ("NE" | "STRNE", Some((one, other))) => claim::unequal(one, other),
            ("LT" | "LE" | "GT" | "GE", Some((one, other))) => claim::ordered(one, other),
            ("THAT", Some((_, matcher))) => matcher_weakness(matcher),
            _ => None,
        };
        let (open, close) = (self.all[call.name + 1].span(), self.all[call.close].span());
        let around = |before: &str, after: &str| {
            let opening = format!("{truth}(mutgrade_weakened({MARK}, {before}");
            let name = self.all[call.name].span().start..open.end;
            vec![(name, opening), (close.clone(), format!("{after}))"))]
        };
        let comma = |with: &str| (self.all[call.arguments[0].end].span(), with.to_owned());
        let (tried, missed) = ("[&] { try { ", "return false; }()");
        let edits = match (kind, call.arguments.len()) {
            ("" | "TRUE", 1)
                if self
                    .operator(whole.clone())
                    .is_some_and(|it| self.word(it) == "==") =>
            {
                around("static_cast<bool>(", ")")
            }
            ("EQ", 2) => [around("(", ")"), vec![comma(") == (")]].concat(),
            ("STREQ", 2) => around("mutgrade_same_text(", ")"),
            ("THROWS" | "ANY_THROW", 1) => around(
                tried,
                &format!("; }} catch (...) {{ return true; }} {missed}"),
            ),
            ("THROW" | "THROWS_AS", 2) => {
                let rest = format!(">::type const&) {{ return true; }} catch (...) {{}} {missed}");
                [
                    around(tried, &rest),
                    vec![comma("; } catch (typename std::decay<")],
                ]
                .concat()
            }
            _ => Vec::new(),
        };
        Some((weakness, edits))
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

    fn truth(&self, tokens: Range<usize>) -> Option<Weakness> {
        let Some(at) = self.operator(tokens.clone()) else {
            return claim::typed_truth(self.text(&tokens).trim_start_matches('!'));
        };
        let (one, other) = (tokens.start..at, at + 1..tokens.end);
        if one.is_empty() || other.is_empty() {
            return None;
        }
        claim::comparison(&self.text(&one), &self.word(at), &self.text(&other))
    }
}

fn matcher_weakness(matcher: &str) -> Option<Weakness> {
    let (name, rest) = matcher.split_once('(')?;
    match name.rsplit("::").next()? {
        "HasSubstr" | "ContainsSubstring" | "StartsWith" | "EndsWith" | "ContainsRegex" => {
            Some(Weakness::Substring)
        }
        "SizeIs" => claim::length(rest.trim_end_matches(')')),
        "NotNull" => Some(Weakness::NotNull),
        _ => None,
    }
}
