//! Conditions such as `node.left is string`: a path, a verb and what the verb needs.

use regex::bytes::{Regex, RegexBuilder};

use super::{Bindings, Class, NodePath, Vocabulary};
use crate::catalog::literal;
use crate::catalog::outline::Outline;
use crate::text::suggest::unknown;

const VERBS: [&str; 8] = [
    "exists",
    "is",
    "is-not",
    "fills",
    "equals",
    "matches",
    "same-as",
    "one-below",
];

pub(super) struct Condition {
    path: NodePath,
    test: Test,
}

enum Test {
    Exists,
    Is(Class),
    IsNot(Class),
    Fills(Vec<u16>),
    Equals(Vec<String>),
    Matches(Regex),
    SameAs(NodePath),
    OneBelow(NodePath),
}

fn first_word(text: &str) -> (&str, &str) {
    let split = text.trim().split_once(char::is_whitespace);
    split.map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

impl Condition {
    pub(super) fn parse(text: &str, vocabulary: &Vocabulary) -> Result<Self, String> {
        let (path, rest) = first_word(text);
        let (verb, rest) = first_word(rest);
        let words = rest.split_whitespace();
        let test = match verb {
            "exists" => Test::Exists,
            _ if !VERBS.contains(&verb) => return Err(unknown("verb", verb, VERBS)),
            _ if rest.is_empty() => return Err(format!("nothing follows `{verb}`")),
            "is" => Test::Is(vocabulary.class(words)?),
            "is-not" => Test::IsNot(vocabulary.class(words)?),
            "fills" => Test::Fills(
                words
                    .map(|it| vocabulary.field(it))
                    .collect::<Result<_, _>>()?,
            ),
            "equals" => Test::Equals(words.map(String::from).collect()),
            "one-below" => Test::OneBelow(NodePath::parse(rest, vocabulary)?),
            "same-as" => Test::SameAs(NodePath::parse(rest, vocabulary)?),
            _ => {
                // Source is bytes, and Unicode tables would be most of the time to start.
                let regex = RegexBuilder::new(rest).unicode(false).build();
                Test::Matches(regex.map_err(|cause| cause.to_string())?)
            }
        };
        let path = NodePath::parse(path, vocabulary)?;
        Ok(Self { path, test })
    }

    pub(super) fn uses_site(&self) -> bool {
        self.path.uses_site()
            || matches!(&self.test, Test::SameAs(other) | Test::OneBelow(other) if other.uses_site())
    }

    pub(super) fn holds(&self, file: &Outline, bindings: Bindings) -> bool {
        let syntax = &file.syntax;
        self.path.any(file, bindings, &mut |node| match &self.test {
            Test::Exists => true,
            Test::Is(class) => file.is(node, class),
            Test::IsNot(class) => !file.is(node, class),
            Test::Fills(fields) => fields.contains(&syntax.nodes[file.wrapped(node)].field),
            Test::Equals(words) => words.iter().any(|it| it.as_bytes() == syntax.text(node)),
            Test::Matches(regex) => regex.is_match(syntax.text(node)),
            Test::OneBelow(other) => literal::add(syntax.text(node), 1)
                .is_some_and(|next| other.any(file, bindings, &mut |it| syntax.text(it) == next)),
            Test::SameAs(other) => other.any(file, bindings, &mut |it| {
                syntax.text(it) == syntax.text(node)
            }),
        })
    }
}
