//! A syntax tree as one array in order of position, so that a parent or a sibling is one step away.
//!
//! Comments are kept apart, and so are the parentheses that a repair has inserted.

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::SyntaxNode;
use crate::error::Error;

/// The deepest tree that is read. A chain of operators or of `else if` takes a level or two a link.
const MAX_DEPTH: usize = 5_000;

/// A node's place in [`Syntax::nodes`]. Parents come before their children.
pub(crate) type NodeId = usize;

pub(crate) struct NodeData {
    pub kind: u16,
    /// The field that it fills in its parent, or 0.
    pub field: u16,
    pub is_named: bool,
    /// Whether any child fills a field. If none does, a long list need not be searched for one.
    has_fields: bool,
    start: u32,
    end: u32,
    parent: u32,
    /// The first node that is not below this one.
    after: u32,
    /// Tree-sitter's ID for the node.
    key: usize,
}

pub(crate) struct Syntax<'a> {
    pub source: &'a [u8],
    grammar: tree_sitter::Language,
    pub nodes: Vec<NodeData>,
    pub comments: Vec<Range<usize>>,
    /// Nodes that the parser could not place, or had to make up.
    pub errors: Vec<NodeId>,
}

/// The tree gets deeper than [`MAX_DEPTH`] on this line.
pub(crate) struct TooDeep {
    line: usize,
}

impl TooDeep {
    /// The error for users, with what they can do about it.
    pub(crate) fn in_file(self, path: &str, fix: &str) -> Error {
        let line = self.line;
        Error::usage(
            format!("{path}:{line}: nested more than {MAX_DEPTH} levels deep"),
            fix,
        )
    }
}

impl<'a> Syntax<'a> {
    pub(crate) fn new(tree: &Tree, source: &'a [u8]) -> Result<Self, TooDeep> {
        let mut syntax = Self {
            source,
            grammar: tree.language().clone(),
            nodes: Vec::with_capacity(tree.root_node().descendant_count()),
            comments: Vec::new(),
            errors: Vec::new(),
        };
        let has_error = tree.root_node().has_error();
        let mut cursor = tree.walk();
        // The nodes above the cursor. A wrapper that a repair inserted is left out: it stands here
        // as its parent, with the field that it hands on to what it wraps.
        let mut open: Vec<(NodeId, Option<u16>)> = Vec::new();
        loop {
            let (node, id) = (cursor.node(), syntax.nodes.len());
            if open.len() > MAX_DEPTH {
                let line = node.start_position().row + 1;
                return Err(TooDeep { line });
            }
            let is_error = has_error && (node.is_error() || node.is_missing());
            let (parent, handed_on) = open.last().copied().unwrap_or_default();
            let field = cursor.field_id().map_or(0, u16::from);
            let field = handed_on.filter(|_| field == 0).unwrap_or(field);
            if node.is_extra() && !is_error {
                syntax.comments.push(node.byte_range());
            } else if handed_on.is_some() && node.byte_range().is_empty() {
                // This is the wrapper's own token.
            } else if is_inserted_wrapper(node) && cursor.goto_first_child() {
                open.push((parent, Some(field)));
                continue;
            } else {
                syntax.errors.extend(is_error.then_some(id));
                syntax.nodes.push(NodeData {
                    kind: node.kind_id(),
                    field,
                    is_named: node.is_named(),
                    has_fields: false,
                    start: node.start_byte() as u32,
                    end: node.end_byte() as u32,
                    parent: parent as u32,
                    after: id as u32 + 1,
                    key: node.id(),
                });
                syntax.nodes[parent].has_fields |= field != 0;
                if cursor.goto_first_child() {
                    open.push((id, None));
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some((parent, handed_on)) = open.pop() else {
                    return Ok(syntax);
                };
                cursor.goto_parent();
                if handed_on.is_none() {
                    syntax.close(parent);
                }
            }
        }
    }

    pub(crate) fn root(&'a self) -> FlatNode<'a> {
        FlatNode {
            syntax: self,
            id: 0,
        }
    }

    fn close(&mut self, id: NodeId) {
        let (after, last_end) = (self.nodes.len(), self.nodes[self.nodes.len() - 1].end);
        let node = &mut self.nodes[id];
        node.after = after as u32;
        // A block may take in the comments that follow it, which are not a mutant's to change.
        if self.comments.last().map(|it| it.end) == Some(node.end as usize) {
            node.end = last_end;
        }
    }

    /// The ID of a node of the tree that this was made from. A comment has none.
    pub(crate) fn find(&self, node: Node) -> Option<NodeId> {
        let (start, key) = (node.start_byte() as u32, node.id());
        let first = self.nodes.partition_point(|it| it.start < start);
        let mut same_start = self.nodes[first..]
            .iter()
            .take_while(|it| it.start == start);
        Some(first + same_start.position(|it| it.key == key)?)
    }

    /// The first node that starts at this byte or later.
    pub(crate) fn first_from(&self, offset: usize) -> Option<NodeId> {
        let first = self
            .nodes
            .partition_point(|it| (it.start as usize) < offset)
            .max(1);
        (first < self.nodes.len()).then_some(first)
    }

    /// The smallest node that holds all of these bytes.
    pub(crate) fn covering(&self, bytes: &Range<usize>) -> NodeId {
        let last = self.first_from(bytes.start + 1).unwrap_or(self.nodes.len()) - 1;
        let mut outward = std::iter::once(last).chain(self.ancestors(last));
        outward
            .find(|it| self.range(*it).end >= bytes.end)
            .unwrap_or(0)
    }

    pub(crate) fn range(&self, id: NodeId) -> Range<usize> {
        self.nodes[id].start as usize..self.nodes[id].end as usize
    }

    pub(crate) fn text(&self, id: NodeId) -> &'a [u8] {
        &self.source[self.range(id)]
    }

    pub(crate) fn parent(&self, id: NodeId) -> Option<NodeId> {
        (id > 0).then(|| self.nodes[id].parent as usize)
    }

    /// From the parent up to the root.
    pub(crate) fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.parent(id), |it| self.parent(*it))
    }

    /// The node and all below it.
    pub(crate) fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.nodes[id].after as usize
    }

    pub(crate) fn is_leaf(&self, id: NodeId) -> bool {
        self.subtree(id).len() == 1
    }

    pub(crate) fn next_sibling(&self, id: NodeId) -> Option<NodeId> {
        let next = self.nodes[id].after as usize;
        self.subtree(self.parent(id)?)
            .contains(&next)
            .then_some(next)
    }

    pub(crate) fn previous_sibling(&self, id: NodeId) -> Option<NodeId> {
        let parent = self.parent(id)?;
        let mut upward = std::iter::once(id - 1).chain(self.ancestors(id - 1));
        let found = upward.find(|it| *it == parent || self.parent(*it) == Some(parent));
        found.filter(|it| *it != parent)
    }

    pub(crate) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let first = Some(id + 1).filter(|first| self.subtree(id).contains(first));
        std::iter::successors(first, |it| self.next_sibling(*it))
    }

    pub(crate) fn children_in(&self, id: NodeId, field: u16) -> impl Iterator<Item = NodeId> {
        let children = self
            .children(id)
            .take_while(move |_| self.nodes[id].has_fields);
        children.filter(move |it| self.nodes[*it].field == field)
    }

    pub(crate) fn named_children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.children(id).filter(|it| self.nodes[*it].is_named)
    }
}

/// A node of a [`Syntax`], with its kind and its fields by name.
#[derive(Clone, Copy)]
pub(crate) struct FlatNode<'a> {
    syntax: &'a Syntax<'a>,
    id: NodeId,
}

impl PartialEq for FlatNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'a> FlatNode<'a> {
    fn at(self, id: NodeId) -> Self {
        Self { id, ..self }
    }

    pub fn kind(self) -> &'a str {
        let kind = self.syntax.nodes[self.id].kind;
        self.syntax
            .grammar
            .node_kind_for_id(kind)
            .unwrap_or_default()
    }

    pub fn source(self) -> &'a [u8] {
        self.syntax.source
    }

    pub fn text(self) -> Cow<'a, str> {
        self.text_in(self.source())
    }

    pub fn parent(self) -> Option<Self> {
        self.syntax.parent(self.id).map(|it| self.at(it))
    }

    /// The children, tokens too.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.syntax.children(self.id).map(move |it| self.at(it))
    }
}

impl SyntaxNode for FlatNode<'_> {
    fn kind_name(&self) -> &str {
        self.kind()
    }

    fn span(self) -> Range<usize> {
        self.syntax.range(self.id)
    }

    fn outward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| it.parent())
    }

    fn field(self, name: &str) -> Option<Self> {
        let field = self.syntax.grammar.field_id_for_name(name)?;
        let mut found = self.syntax.children_in(self.id, field.into());
        found.next().map(|it| self.at(it))
    }

    fn fields(self, name: &str) -> Vec<Self> {
        self.children().filter(|it| it.fills(name)).collect()
    }

    fn fills(self, field: &str) -> bool {
        let field = self.syntax.grammar.field_id_for_name(field);
        field.is_some_and(|it| self.syntax.nodes[self.id].field == u16::from(it))
    }

    fn parts(self) -> impl Iterator<Item = Self> {
        self.syntax
            .named_children(self.id)
            .map(move |it| self.at(it))
    }

    fn descendants(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let end = self.syntax.subtree(self.id).end;
        std::iter::successors(Some(self), move |node| {
            let next = match enter(*node) {
                true => node.id + 1,
                false => self.syntax.subtree(node.id).end,
            };
            (next < end).then(|| self.at(next))
        })
    }
}

/// Whether a repair inserted all of `node` but the code that it wraps.
fn is_inserted_wrapper(node: Node) -> bool {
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
