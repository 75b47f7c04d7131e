//! Small walks over a syntax tree.

use std::borrow::Cow;

use bstr::ByteSlice;
use tree_sitter::Node;

/// `node` and all above it.
pub(super) fn outward(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

/// What is below `top`, parents first, going no deeper than a node that `stops`.
pub(super) fn below<'a>(top: Node<'a>, stops: impl Fn(Node) -> bool) -> Vec<Node<'a>> {
    let (mut found, mut pending) = (Vec::new(), vec![top]);
    while let Some(node) = pending.pop() {
        found.extend((node != top).then_some(node));
        if node == top || !stops(node) {
            let first = pending.len();
            pending.extend(node.children(&mut node.walk()));
            pending[first..].reverse();
        }
    }
    found
}

/// The named children, without comments.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    let children = node.named_children(&mut cursor);
    children.filter(|it| !it.is_extra()).collect()
}

/// Whether `node` fills this field of its parent.
pub(super) fn fills(node: Node, field: &str) -> bool {
    node.parent().is_some_and(|parent| {
        let mut cursor = parent.walk();
        let mut fillers = parent.children_by_field_name(field, &mut cursor);
        fillers.any(|it| it == node)
    })
}

pub(super) fn text<'a>(node: Node, source: &'a [u8]) -> Cow<'a, str> {
    source[node.byte_range()].to_str_lossy()
}

/// Where the line that holds `offset` starts.
pub(super) fn line_start(source: &[u8], offset: usize) -> usize {
    source[..offset].rfind_byte(b'\n').map_or(0, |it| it + 1)
}
