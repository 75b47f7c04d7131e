//! Conditions such as `node.left is string`: a path, a verb and what the verb needs.

use regex::bytes::{Regex, RegexBuilder};

use super::marked_tree::MarkedTree;
use super::number;
use super::path::{Bindings, NodePath};
use super::vocabulary::{NodeSet, Vocabulary};
use crate::text::suggest::unknown;

const VERBS: &str = "exists is is-not fills equals matches same-as one-below";

pub(super) struct Condition {
    path: NodePath,
    test: Test,
}

enum Test {
    Exists,
    Is(NodeSet),
    IsNot(NodeSet),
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
    pub fn parse(text: &str, vocabulary: &Vocabulary) -> Result<Self, String> {
        let (path, rest) = first_word(text);
        let (verb, rest) = first_word(rest);
        let words = rest.split_whitespace();
        let test = match verb {
            "exists" => Test::Exists,
            _ if !VERBS.split(' ').any(|it| it == verb) => {
                return Err(unknown("verb", verb, VERBS.split(' ')));
            }
            _ if rest.is_empty() => return Err(format!("nothing follows `{verb}`")),
            "is" => Test::Is(vocabulary.node_set(words)?),
            "is-not" => Test::IsNot(vocabulary.node_set(words)?),
            "fills" => {
                let fields = words.map(|it| vocabulary.field(it));
                Test::Fills(fields.collect::<Result<_, _>>()?)
            }
            "equals" => Test::Equals(words.map(String::from).collect()),
            "one-below" => Test::OneBelow(NodePath::parse(rest, vocabulary)?),
            "same-as" => Test::SameAs(NodePath::parse(rest, vocabulary)?),
            _ => {
                // Sources are bytes, and building Unicode tables would take most of the start-up time.
                let regex = RegexBuilder::new(rest).unicode(false).build();
                Test::Matches(regex.map_err(|cause| cause.to_string())?)
            }
        };
        let path = NodePath::parse(path, vocabulary)?;
        Ok(Self { path, test })
    }

    pub fn uses_site(&self) -> bool {
        self.path.uses_site()
            || matches!(&self.test, Test::SameAs(other) | Test::OneBelow(other) if other.uses_site())
    }

    pub fn holds(&self, tree: &MarkedTree, bindings: Bindings) -> bool {
        let syntax = &tree.syntax;
        self.path.any(tree, bindings, &mut |node| match &self.test {
            Test::Exists => true,
            Test::Is(set) => tree.is(node, set),
            Test::IsNot(set) => !tree.is(node, set),
            Test::Fills(fields) => fields.contains(&syntax.nodes[tree.wrapped(node)].field),
            Test::Equals(words) => words.iter().any(|it| it.as_bytes() == syntax.text(node)),
            Test::Matches(regex) => regex.is_match(syntax.text(node)),
            Test::OneBelow(other) => number::add(syntax.text(node), 1)
                .is_some_and(|next| other.any(tree, bindings, &mut |it| syntax.text(it) == next)),
            Test::SameAs(other) => other.any(tree, bindings, &mut |it| {
                syntax.text(it) == syntax.text(node)
            }),
        })
    }
}
