//! Makes the grammars of Python, JavaScript and TypeScript read the valid code that they refuse or
//! misread.
//!
//! A [`Repair`] changes a copy of the source. Once the copy is parsed, each repair is edited out of
//! the tree again, so every position is the source's, and a token that was inserted has no width.

mod draft;
mod python;
mod rule;
mod typescript;

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use super::Language;
use draft::Draft;

/// One repair can bring the need for another to light, but no real code goes this deep.
const MAX_ROUNDS: usize = 8;

/// Text that the grammar is shown in place of some bytes, which may be none.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Repair {
    range: Range<usize>,
    text: Vec<u8>,
}

impl Repair {
    fn new(range: Range<usize>, text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref().into();
        Self { range, text }
    }

    /// Parentheses around all from `first` to `last`.
    fn group(first: Node, last: Node) -> [Self; 2] {
        let (start, end) = (first.start_byte(), last_token(last).end_byte());
        [Self::new(start..start, "("), Self::new(end..end, ")")]
    }
}

/// Parses `source` as its own compiler would. `earlier` is a tree that has been edited to fit it.
///
/// Also says whether the grammar found errors and repairs were made. Without `repairs`, errors stay
/// and expressions are only regrouped.
pub(super) fn read(
    language: &Language,
    parser: &mut Parser,
    source: &[u8],
    earlier: Option<&Tree>,
    repairs: bool,
) -> (Tree, bool) {
    let mut draft = Draft::new(parser, source, earlier);
    let had_error = draft.tree.root_node().has_error();
    if language.name == "python" && had_error && repairs {
        draft = draft.with(parser, &python::by_brackets(source));
    }
    for _ in 0..MAX_ROUNDS {
        let count = draft.repairs().len();
        for rule in rule::of(language).filter(|_| repairs) {
            draft = rule.apply(parser, draft);
        }
        let groups = match language.name {
            "python" => regroupings(&draft, python::regroup),
            "typescript" => regroupings(&draft, typescript::regroup),
            _ => Vec::new(),
        };
        draft = draft.with(parser, &groups);
        if draft.repairs().len() == count {
            break;
        }
    }
    let is_repaired = had_error && !draft.repairs().is_empty();
    (draft.tree, is_repaired)
}

/// Says how to repair a node that is grouped wrongly, given its ancestors from the root down.
type Regroup = fn(Node, &[Node], &[u8]) -> Option<Vec<Repair>>;

fn regroupings(draft: &Draft, regroup: Regroup) -> Vec<Repair> {
    let (mut repairs, mut above) = (Vec::new(), Vec::new());
    let mut cursor = draft.tree.walk();
    loop {
        let node = cursor.node();
        if cursor.goto_first_child() {
            if !node.has_error() {
                repairs.extend(regroup(node, &above, draft.source).into_iter().flatten());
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

/// A node's children, without comments.
fn parts(node: Node) -> Vec<Node> {
    Vec::from_iter(node.children(&mut node.walk()).filter(|it| !it.is_extra()))
}

/// Where a node ends, for it can take in the comment that follows it.
fn last_token(mut node: Node) -> Node {
    while let Some(child) = parts(node).pop() {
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

/// Whether a repair inserted all of `node` but the code that it wraps.
pub(super) fn is_inserted_wrapper(node: Node) -> bool {
    let is_inserted = |token: Option<Node>, kinds: &[&str]| {
        token.is_some_and(|it| {
            it.byte_range().is_empty() && !it.has_error() && kinds.contains(&it.kind())
        })
    };
    // Only the nodes around a repair have been edited.
    node.has_changes()
        && !node.has_error()
        && (is_inserted(node.child(0), &["(", "!"])
            || is_inserted(node.child_by_field_name("arguments"), &["arguments"]))
}
