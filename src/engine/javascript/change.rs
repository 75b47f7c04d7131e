//! A file's syntax before and after one mutant, to tell how far the mutant's effect spreads.
//!
//! A mutant is any replacement of bytes. It can regroup its neighbours or declare a name that is
//! seen elsewhere, so the bytes alone do not say which code it changes.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::{Node, Tree};

use super::excerpt::Excerpt;
use super::{is_function, is_loop};
use crate::catalog::Mutant;
use crate::language::syntax::{SyntaxNode, path_down};
use crate::language::{Edit, Language};

/// Tokens that stop a whole file from loading when they stand in the wrong place.
const CHECKED_AT_LOAD: [&str; 6] = [
    "await",
    "export",
    "import_statement",
    "private_property_identifier",
    "super",
    "yield",
];

/// Its nodes and offsets are those of the excerpt.
pub(super) struct Change<'a> {
    pub excerpt: &'a Excerpt,
    pub source: &'a [u8],
    pub mutated: Vec<u8>,
    /// The nodes around the replaced bytes, innermost first.
    path: Vec<Node<'a>>,
    tree: Tree,
}

impl<'a> Change<'a> {
    pub(super) fn new(language: &Language, excerpt: &'a Excerpt, mutant: &Mutant) -> Option<Self> {
        let Range { start, end } = excerpt.range_of(mutant.start_byte..mutant.end_byte);
        let (source, tree) = (&excerpt.text[..], &excerpt.tree);
        let root = tree.root_node();
        let innermost = root.descendant_for_byte_range(start, end)?;
        let mut path = path_up(root, innermost);
        path.retain(|it| *it == root || (it.start_byte() <= start && end <= it.end_byte()));

        let edit = Edit::new(start..end, mutant.replacement_bytes());
        let (mutated, mut edited) = (edit.apply(source), tree.clone());
        edited.edit(&edit.for_tree(source));
        let tree = language.parse_script(&mutated, Some(&edited));
        Some(Self {
            excerpt,
            source,
            mutated,
            path,
            tree,
        })
    }

    /// The nodes that hold the replaced bytes, innermost first. The last is the root.
    pub(super) fn enclosing(&self) -> impl Iterator<Item = Node<'a>> {
        self.path.iter().copied()
    }

    /// Each enclosing node but the root, with its parent.
    pub(super) fn with_parents(&self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        self.enclosing().zip(self.enclosing().skip(1))
    }

    /// Where an enclosing node's text lies in the mutated file.
    pub(super) fn range(&self, node: Node) -> Range<usize> {
        node.start_byte()..self.shifted(node.end_byte())
    }

    fn shifted(&self, offset: usize) -> usize {
        offset + self.mutated.len() - self.source.len()
    }

    /// What `node` has become, if the mutant changes nothing outside it.
    pub(super) fn confined_to(&self, node: Node, parent: Node) -> Option<Confined<'_>> {
        if parent.has_error() {
            return None;
        }
        let confined = match self.counterpart(node, parent) {
            Some(new) => Confined::As(new),
            None if self.is_dropped(node, parent) => Confined::Dropped,
            None => return None,
        };
        let new = confined.node();
        let new_names = new.map(|new| declared(new, &self.mutated));
        let same_names = new_names.unwrap_or_default() == declared(node, self.source);
        (same_names && new.is_none_or(|new| self.surely_loads(node, new))).then_some(confined)
    }

    /// The node that stands exactly where `node` stood, in a parent like the old one.
    fn counterpart(&self, node: Node, parent: Node) -> Option<Node<'_>> {
        let (range, root) = (self.range(node), self.tree.root_node());
        let inner = root.descendant_for_byte_range(range.start, range.end)?;
        let path = path_up(root, inner);
        let mut pairs = path.iter().zip(&path[1..]);
        let (new, _) = pairs.find(|(new, new_parent)| {
            new.byte_range() == range
                && new_parent.kind_id() == parent.kind_id()
                && (new_parent.byte_range() == self.range(parent) || **new_parent == root)
                && !new_parent.has_error()
        })?;
        Some(*new)
    }

    /// Whether a statement is gone from its list, and the one after it stands as before.
    fn is_dropped(&self, node: Node, parent: Node) -> bool {
        let root = self.tree.root_node();
        let stands = |next: Node| {
            let range = self.shifted(next.start_byte())..self.shifted(next.end_byte());
            let found = root.descendant_for_byte_range(range.start, range.end);
            let same = |it: &Node| it.byte_range() == range && it.kind_id() == next.kind_id();
            found.is_some_and(|found| path_up(root, found).iter().any(same))
        };
        super::is_list(parent)
            && matches!(self.mutated[self.range(node)].trim(), b"" | b";")
            && !root.has_error()
            && node.next_named_sibling().is_none_or(stands)
    }

    /// Whether `new` uses nothing that is checked at load and that `old` did not use too.
    fn surely_loads(&self, old: Node, new: Node) -> bool {
        let mut in_function = self.enclosing().take_while(|it| !is_function(*it));
        let in_loop = in_function.any(is_loop);
        let is_checked = |it: &Node| {
            CHECKED_AT_LOAD.contains(&it.kind())
                || it.kind() == "statement_identifier"
                || (!in_loop && matches!(it.kind(), "break" | "continue"))
        };
        let uses = |top: Node, text: &[u8]| -> BTreeSet<Vec<u8>> {
            let nodes = top.subtree().filter(is_checked);
            nodes.map(|it| text[it.byte_range()].to_vec()).collect()
        };
        let needed = uses(new, &self.mutated);
        (needed.is_empty() || needed.is_subset(&uses(old, self.source)))
            && !new.subtree().any(|it| is_early_error(it, &self.mutated))
    }
}

/// Whether `node` is of a form that the grammar takes and JavaScript refuses.
fn is_early_error(node: Node, text: &[u8]) -> bool {
    let operator = |it: Node| text.get(it.field("operator")?.byte_range());
    let mut parts = node.parts();
    match operator(node) {
        Some(b"??") => parts.any(|it| matches!(operator(it), Some(b"&&" | b"||"))),
        Some(b"&&" | b"||") => parts.any(|it| operator(it) == Some(b"??")),
        _ if node.kind() == "statement_block" => {
            let lexical = parts.filter(|it| it.kind() == "lexical_declaration");
            let names = lexical.flat_map(|it| declared(it, text));
            let mut seen = BTreeSet::new();
            names
                .filter(|name| !matches!(*name, b"const" | b"let"))
                .any(|name| !seen.insert(name))
        }
        _ => false,
    }
}

/// What a mutant makes of a node.
#[derive(Clone, Copy)]
pub(super) enum Confined<'t> {
    As(Node<'t>),
    /// A statement that is no longer there.
    Dropped,
}

impl<'t> Confined<'t> {
    pub(super) fn node(self) -> Option<Node<'t>> {
        match self {
            Self::As(node) => Some(node),
            Self::Dropped => None,
        }
    }
}

/// `node` and its ancestors, innermost first.
fn path_up<'t>(root: Node<'t>, node: Node<'t>) -> Vec<Node<'t>> {
    let mut path = Vec::from_iter(path_down(root, node));
    path.reverse();
    path
}

/// The names that `top` declares for the code around it.
pub(super) fn declared<'s>(top: Node, text: &'s [u8]) -> Vec<&'s [u8]> {
    let is_hoisted =
        |node: &Node| matches!(node.kind(), "variable_declaration" | "function_declaration");
    let is_body = top.parent().is_some_and(is_function);
    let hoisted = top
        .descendants(|node| !is_function(node))
        .filter(|node| !is_body && *node != top && is_hoisted(node));
    let own = top.kind().ends_with("_declaration").then_some(top);
    let mut names = Vec::new();
    for declaration in own.into_iter().chain(hoisted) {
        let declarators = declaration
            .parts()
            .filter(|child| child.kind() == "variable_declarator");
        let keyword = declaration.child(0);
        let named = declarators.chain([declaration]);
        let named = named.filter_map(|it| it.field("name"));
        names.extend(named.chain(keyword).map(|it| &text[it.byte_range()]));
    }
    names
}
