//! The rules of a language's `repairs.toml`.
//!
//! A pattern cannot tell code from a string, or a type from a value, and a tree with errors cannot
//! either. So each match is only tried, and kept if the parser then reads it as the rule expects.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use tree_sitter::{Node, Parser, Tree};

use super::{Draft, MAX_ROUNDS, Repair};
use crate::language::{self, Language};

/// How many nodes a rule sees: one, and those around it.
const PATH_LENGTH: usize = 12;

/// The kinds of node whose children are statements or members.
const LISTS: [&str; 5] = [
    "block",
    "class_body",
    "module",
    "program",
    "statement_block",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    repair: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    find: Pattern,
    put: String,
    becomes: Pattern,
    misread_as: Option<Pattern>,
    #[serde(default)]
    anywhere: bool,
    language: Option<String>,
}

/// A regular expression that is compiled when first used, since few files need any.
#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    text: String,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

static RULES: LazyLock<HashMap<&str, Rules>> = LazyLock::new(|| {
    let families = language::families().iter().filter(|it| !it.preprocessor);
    let load = |name| (name, language::data(&format!("{name}/repairs.toml")));
    families.map(|it| load(it.name)).collect()
});

pub(super) fn of(language: &Language) -> impl Iterator<Item = &'static Rule> {
    let rules = RULES[language.family.name].repair.iter();
    rules.filter(|rule| rule.language.as_ref().is_none_or(|it| it == language.name))
}

impl Pattern {
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let mut builder = RegexBuilder::new(&self.text);
            builder.unicode(false).build().expect("built in")
        })
    }

    /// Whether it matches the kinds of the last node and its ancestors, each followed by a space.
    fn describes(&self, lineage: &[Node]) -> bool {
        let path = lineage.iter().rev().take(PATH_LENGTH);
        let kinds = String::from_iter(path.flat_map(|it| [it.kind(), " "]));
        self.regex().is_match(kinds.as_bytes())
    }
}

impl Rule {
    /// The draft with those of this rule's repairs that the parser bears out.
    pub(super) fn apply<'s>(&self, parser: &mut Parser, draft: Draft<'s>) -> Draft<'s> {
        let is_broken = |it: &Draft| it.tree.root_node().has_error();
        if self.misread_as.is_none() && !is_broken(&draft) {
            return draft;
        }
        let mut repairs = self.candidates(&draft);
        for _ in 0..MAX_ROUNDS {
            if repairs.is_empty() {
                break;
            }
            let (trial, tried) = (draft.trial(parser, &repairs), repairs.len());
            let places =
                HashMap::<_, _>::from_iter(trial.repairs().iter().map(|it| (&it.0, &it.1)));
            repairs.retain(|repair| {
                let place = places.get(repair);
                place.is_some_and(|it| self.is_borne_out(&trial.tree_of_copy, it))
            });
            if repairs.len() == tried {
                let does_harm = is_broken(&trial) && !is_broken(&draft);
                return if does_harm { draft } else { trial };
            }
        }
        draft
    }

    fn candidates(&self, draft: &Draft) -> Vec<Repair> {
        let made = HashSet::<_>::from_iter(draft.repairs().iter().map(|it| &it.0));
        let (mut repairs, mut from) = (Vec::new(), 0);
        while let Some(found) = self.find.regex().captures_at(draft.source, from) {
            let whole = found.get_match();
            let Some(group) = found.iter().skip(1).flatten().next() else {
                from = whole.end();
                continue;
            };
            // What follows the group may be the start of the next match.
            from = group.end().max(whole.start() + 1);
            let repair = Repair::new(group.range(), &self.put);
            if !made.contains(&repair) && self.is_due(&draft.tree, whole.start(), group.start()) {
                repairs.push(repair);
            }
        }
        repairs
    }

    /// Code that is read rightly is left alone, because a repair can change its mutants' IDs.
    fn is_due(&self, tree: &Tree, start: usize, group_start: usize) -> bool {
        let at = |offset| lineage(tree, &(offset..offset + 1));
        let is_misread = || (self.misread_as.as_ref()).is_some_and(|it| it.describes(&at(start)));
        tree.root_node().has_error() && (self.anywhere || is_near_error(&at(group_start)))
            || is_misread()
    }

    fn is_borne_out(&self, tree: &Tree, place: &Range<usize>) -> bool {
        let lineage = lineage(tree, place);
        let follows_error = lineage.last().and_then(Node::prev_sibling);
        self.becomes.describes(&lineage) && !follows_error.is_some_and(|it| it.is_error())
    }
}

/// The nodes that hold these bytes, from the root down.
fn lineage<'t>(tree: &'t Tree, bytes: &Range<usize>) -> Vec<Node<'t>> {
    let root = tree.root_node();
    let innermost = root.descendant_for_byte_range(bytes.start, bytes.end);
    let innermost = innermost.unwrap_or(root);
    let down = |it: &Node<'t>| (*it != innermost).then(|| it.child_with_descendant(innermost))?;
    std::iter::successors(Some(root), down).collect()
}

/// Whether the statement around the last node, or one beside that, has an error or lies in one.
fn is_near_error(lineage: &[Node]) -> bool {
    let pairs = lineage.windows(2);
    let statement = pairs.rev().find(|pair| LISTS.contains(&pair[0].kind()));
    let statement = statement.map_or(lineage[0], |pair| pair[1]);
    let near = [statement.prev_sibling(), statement.next_sibling()];
    lineage.iter().any(Node::is_error)
        || statement.has_error()
        || near.iter().flatten().any(Node::has_error)
}
