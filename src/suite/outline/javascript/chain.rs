//! A chain of members and calls, such as `test.each(rows)(title, body)` or `expect(a).not.toBe(b)`.

use std::borrow::Cow;

use crate::language::syntax::{FlatNode, SyntaxNode};

/// One step of `a.b(c).d`: a name, and the arguments if it is called.
pub(super) struct Link<'a> {
    /// Empty if the chain starts with an expression that is no name.
    pub name: Cow<'a, str>,
    /// All of the chain before this name.
    pub receiver: Option<FlatNode<'a>>,
    pub arguments: Option<FlatNode<'a>>,
}

impl<'a> Link<'a> {
    pub fn values(&self) -> Vec<FlatNode<'a>> {
        let list = self.arguments.filter(|it| it.kind() == "arguments");
        list.into_iter().flat_map(FlatNode::parts).collect()
    }
}

/// Whether `node` is only the start of a longer chain.
pub(super) fn is_continued(node: FlatNode) -> bool {
    match node.parent().map(FlatNode::kind) {
        Some("call_expression") => node.fills("function"),
        Some("member_expression") => node.fills("object"),
        _ => false,
    }
}

/// The links from first to last. Of two calls in a row, only the later one's arguments are kept.
pub(super) fn links(node: FlatNode<'_>) -> Vec<Link<'_>> {
    let (mut links, mut arguments, mut next) = (Vec::new(), None, Some(node));
    while let Some(node) = next {
        if let ("call_expression", Some(function)) = (node.kind(), node.field("function")) {
            (arguments, next) = (arguments.or(node.field("arguments")), Some(function));
            continue;
        }
        next = node
            .field("object")
            .filter(|_| node.kind() == "member_expression");
        let name = next.and(node.field("property")).unwrap_or(node);
        let is_name = name.kind().ends_with("identifier");
        links.push(Link {
            name: if is_name { name.text() } else { "".into() },
            receiver: next,
            arguments: arguments.take(),
        });
    }
    links.reverse();
    links
}
