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

use super::{MAX_ROUNDS, RepairedTree};
use crate::language::syntax::path_down;
use crate::language::{self, Edit, Family, Language};

/// How many nodes a pattern is matched against: one node and its nearest ancestors.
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

/// `grammars/javascript/repairs.toml` explains the keys.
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
    let load = |family: &Family| {
        let path = format!("{}/repairs.toml", family.name);
        (language::DATA.contains(&path)).then(|| (family.name, language::data(&path)))
    };
    language::families().iter().filter_map(load).collect()
});

pub(super) fn of(language: &Language) -> impl Iterator<Item = &'static Rule> {
    let file = RULES.get(language.family.name);
    let rules = file.into_iter().flat_map(|it| &it.repair);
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
    fn describes(&self, path: &[Node]) -> bool {
        let nearest = path.iter().rev().take(PATH_LENGTH);
        let kinds = String::from_iter(nearest.flat_map(|it| [it.kind(), " "]));
        self.regex().is_match(kinds.as_bytes())
    }
}

impl Rule {
    /// Makes those of this rule's repairs that the parser then reads as the rule expects.
    pub(super) fn apply(&self, parser: &mut Parser, parsed: &mut RepairedTree) {
        if self.misread_as.is_none() && !parsed.has_error() {
            return;
        }
        let mut repairs = self.candidates(parsed);
        for _ in 0..MAX_ROUNDS {
            if repairs.is_empty() {
                break;
            }
            let (attempt, tried) = (parsed.with(parser, &repairs), repairs.len());
            let ranges = attempt.ranges_in_copy();
            let has_worked = |it| self.has_worked(&attempt.tree_of_copy, it);
            repairs.retain(|it| ranges.get(it).is_some_and(has_worked));
            if repairs.len() == tried {
                if parsed.has_error() || !attempt.has_error() {
                    *parsed = attempt;
                }
                return;
            }
        }
    }

    fn candidates(&self, parsed: &RepairedTree) -> Vec<Edit> {
        let made = HashSet::<_>::from_iter(&parsed.repairs);
        let (mut repairs, mut from) = (Vec::new(), 0);
        while let Some(found) = self.find.regex().captures_at(parsed.source, from) {
            let whole = found.get_match();
            let Some(group) = found.iter().skip(1).flatten().next() else {
                from = whole.end();
                continue;
            };
            // What follows the group may be the start of the next match.
            from = group.end().max(whole.start() + 1);
            let repair = Edit::new(group.range(), &*self.put);
            if !made.contains(&repair) && self.is_needed(&parsed.tree, whole.start(), group.start())
            {
                repairs.push(repair);
            }
        }
        repairs
    }

    /// Code that is read rightly is left alone, because a repair can change its mutants' IDs.
    fn is_needed(&self, tree: &Tree, start: usize, group_start: usize) -> bool {
        let at = |offset| path_to(tree, &(offset..offset + 1));
        let is_misread = || (self.misread_as.as_ref()).is_some_and(|it| it.describes(&at(start)));
        tree.root_node().has_error() && (self.anywhere || is_near_error(&at(group_start)))
            || is_misread()
    }

    fn has_worked(&self, tree: &Tree, range: &Range<usize>) -> bool {
        let path = path_to(tree, range);
        let follows_error = path.last().and_then(Node::prev_sibling);
        self.becomes.describes(&path) && !follows_error.is_some_and(|it| it.is_error())
    }
}

/// The nodes that hold these bytes, from the root down.
fn path_to<'t>(tree: &'t Tree, bytes: &Range<usize>) -> Vec<Node<'t>> {
    let root = tree.root_node();
    let innermost = root.descendant_for_byte_range(bytes.start, bytes.end);
    path_down(root, innermost.unwrap_or(root)).collect()
}

/// Whether the statement around the last node, or one beside that, has an error or lies in one.
fn is_near_error(path: &[Node]) -> bool {
    let pairs = path.windows(2);
    let statement = pairs.rev().find(|pair| LISTS.contains(&pair[0].kind()));
    let statement = statement.map_or(path[0], |pair| pair[1]);
    let near = [statement.prev_sibling(), statement.next_sibling()];
    path.iter().any(Node::is_error)
        || statement.has_error()
        || near.iter().flatten().any(Node::has_error)
}
