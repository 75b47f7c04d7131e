//! Moving around a syntax tree.
//!
//! [`SyntaxNode`] is the one set of helpers, and works on both forms of a tree. Tree-sitter's own
//! nodes suit code that looks at a few places or parses again after an edit. [`Syntax`] suits code
//! that visits every node, because it finds a parent in one step where tree-sitter has to search
//! down from the root.

mod flat;

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

pub(crate) use flat::{FlatNode, NodeId, Syntax};

/// A node of tree-sitter's tree, or a [`FlatNode`].
pub(crate) trait SyntaxNode: Copy + PartialEq {
    fn kind_name(&self) -> &str;

    /// The bytes of the source that the node covers.
    fn span(self) -> Range<usize>;

    /// The node and its ancestors, innermost first.
    fn outward(self) -> impl Iterator<Item = Self>;

    /// From the parent up to the root.
    fn ancestors(self) -> impl Iterator<Item = Self> {
        self.outward().skip(1)
    }

    /// The first child in the field of this name.
    fn field(self, name: &str) -> Option<Self>;

    /// All the children in the field of this name.
    fn fields(self, name: &str) -> Vec<Self>;

    /// Whether the node is in this field of its parent.
    fn fills(self, field: &str) -> bool {
        (self.ancestors().next()).is_some_and(|parent| parent.fields(field).contains(&self))
    }

    /// The named children, without comments.
    fn parts(self) -> impl Iterator<Item = Self>;

    /// The node and all below it, tokens too, in order of position with parents first. A node that
    /// `enter` refuses is given, but nothing below it is. `enter` is asked about this node too.
    fn descendants(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self>;

    /// The node and all below it, in the order of [`Self::descendants`].
    fn subtree(self) -> impl Iterator<Item = Self> {
        self.descendants(|_| true)
    }

    fn bytes_in(self, source: &[u8]) -> &[u8] {
        &source[self.span()]
    }

    fn text_in(self, source: &[u8]) -> Cow<'_, str> {
        self.bytes_in(source).to_str_lossy()
    }

    /// The expression inside any number of parentheses.
    fn without_parentheses(mut self) -> Self {
        while self.kind_name() == "parenthesized_expression"
            && let Some(inner) = self.parts().next()
        {
            self = inner;
        }
        self
    }
}

impl SyntaxNode for Node<'_> {
    fn kind_name(&self) -> &str {
        self.kind()
    }

    fn span(self) -> Range<usize> {
        self.byte_range()
    }

    fn outward(self) -> impl Iterator<Item = Self> {
        successors(Some(self), Node::parent)
    }

    fn field(self, name: &str) -> Option<Self> {
        self.child_by_field_name(name)
    }

    fn fields(self, name: &str) -> Vec<Self> {
        self.children_by_field_name(name, &mut self.walk())
            .collect()
    }

    fn parts(self) -> impl Iterator<Item = Self> {
        children(self).filter(Node::is_named)
    }

    fn descendants(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let mut cursor = self.walk();
        successors(Some(self), move |node| {
            if !(enter(*node) && cursor.goto_first_child()) {
                while !cursor.goto_next_sibling() {
                    cursor.goto_parent().then_some(())?;
                }
            }
            Some(cursor.node())
        })
    }
}

/// The children of a node, tokens too, without comments.
pub(crate) fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    let first = cursor.goto_first_child().then(|| cursor.node());
    let next = move |_: &_| cursor.goto_next_sibling().then(|| cursor.node());
    successors(first, next).filter(|it| !it.is_extra())
}

/// The nodes from `top` down to `node`, with both ends. One descent finds them all, so this is
/// quicker than [`SyntaxNode::outward`].
pub(crate) fn path_down<'t>(top: Node<'t>, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let down = move |it: &Node<'t>| (*it != node).then(|| it.child_with_descendant(node))?;
    successors(Some(top), down)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe<N: SyntaxNode>(root: N) -> Vec<String> {
        let nodes = root.descendants(|it| it.kind_name() != "arrow_function");
        let describe = |it: N| {
            let (inner, depth) = (it.without_parentheses(), it.ancestors().count());
            format!(
                "{:?} {depth} {} {}",
                inner.span(),
                it.parts().count(),
                it.fills("left")
            )
        };
        let code = nodes.filter(|it| it.kind_name() != "comment");
        code.map(describe).collect()
    }

    #[test]
    fn both_forms_of_a_tree_give_the_same_answers() {
        let source = b"f(a, /* why */ ((b + 1)), () => c);";
        let language = crate::language::for_path("a.js".as_ref()).unwrap();
        let tree = language.parse(source, &Default::default());
        let flat = Syntax::new(&tree, source).ok().unwrap();
        let described = describe(flat.root());
        assert_eq!(described, describe(tree.root_node()));
        assert!(
            described.contains(&"17..18 7 0 true".into()),
            "`b` is a left operand"
        );
        assert!(
            !described.iter().any(|it| it.starts_with("32..")),
            "`c` is not visited"
        );
    }
}
