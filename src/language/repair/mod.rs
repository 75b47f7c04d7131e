//! Makes a grammar read the valid code that it refuses or misreads. C++ has its own way, in `cpp/`.
//!
//! A repair is an [`Edit`] of a copy of the source. Once the copy is parsed, each repair is edited
//! out of the tree again, so every position is the source's, and an inserted token has no width.

pub(super) mod python;
mod rule;
mod tree;
pub(super) mod typescript;

use tree_sitter::{Node, Parser, Tree};

use super::syntax::children;
use super::{Edit, Language, ParseDetails};
use tree::RepairedTree;

/// One repair can reveal the need for another, but no real code needs this many rounds.
const MAX_ROUNDS: usize = 8;

/// The repairs of one grammar that the patterns of `repairs.toml` cannot express.
#[derive(Clone, Copy, Debug)]
pub(super) struct Repairs {
    /// Finds repairs from the text alone, for a file whose tree has errors.
    from_text: fn(&[u8]) -> Vec<Edit>,
    regroup: Option<Regroup>,
}

/// Says how to repair a node that is grouped wrongly, given its ancestors from the root down.
type Regroup = fn(Node, &[Node], &[u8]) -> Option<Vec<Edit>>;

impl Repairs {
    pub const NONE: Self = Self {
        from_text: |_| Vec::new(),
        regroup: None,
    };
}

/// Parses `source` as its own compiler would. `earlier` is a tree that has been edited to fit it.
/// Without `repairs`, errors stay and expressions are only regrouped.
pub(super) fn parse(
    language: &Language,
    parser: &mut Parser,
    source: &[u8],
    earlier: Option<&Tree>,
    repairs: bool,
) -> (Tree, ParseDetails) {
    let mut parsed = RepairedTree::new(parser, source, earlier);
    let had_error = parsed.has_error();
    if had_error && repairs {
        parsed.add(parser, &(language.repairs.from_text)(source));
    }
    for _ in 0..MAX_ROUNDS {
        let count = parsed.repairs.len();
        for rule in rule::of(language).filter(|_| repairs) {
            rule.apply(parser, &mut parsed);
        }
        if let Some(regroup) = language.repairs.regroup {
            parsed.add(parser, &regroupings(&parsed, regroup));
        }
        if parsed.repairs.len() == count {
            break;
        }
    }
    let details = ParseDetails {
        is_repaired: had_error && !parsed.repairs.is_empty(),
        ..ParseDetails::default()
    };
    (parsed.tree, details)
}

fn regroupings(parsed: &RepairedTree, regroup: Regroup) -> Vec<Edit> {
    let (mut repairs, mut above) = (Vec::new(), Vec::new());
    let mut cursor = parsed.tree.walk();
    loop {
        let node = cursor.node();
        if cursor.goto_first_child() {
            if !node.has_error() {
                repairs.extend(regroup(node, &above, parsed.source).into_iter().flatten());
            }
            above.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if above.pop().is_none() {
                return repairs;
            }
            cursor.goto_parent();
        }
    }
}

/// Puts parentheses around all from `first` to `last`.
fn group(first: Node, last: Node) -> Vec<Edit> {
    let (start, end) = (first.start_byte(), last_token(last).end_byte());
    vec![Edit::insert(start, "("), Edit::insert(end, ")")]
}

/// The token that a node ends with. The node's own end may lie after a comment that follows it.
fn last_token(mut node: Node) -> Node {
    while let Some(child) = children(node).last() {
        node = child;
    }
    node
}

/// The last of `node` and its ancestors that all start with it and that `continues` accepts.
fn chain_end<'t>(node: Node<'t>, above: &[Node<'t>], continues: impl Fn(Node) -> bool) -> Node<'t> {
    let links = above.iter().rev().copied();
    let chain = links.take_while(|it| it.start_byte() == node.start_byte() && continues(*it));
    chain.last().unwrap_or(node)
}
