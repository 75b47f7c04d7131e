//! Paths such as `node.function.name`, which lead from a capture to the nodes around it.
//!
//! Each step passes through parentheses, so redundant ones change no rule's answer.

use super::{Captures, Class, Vocabulary};
use crate::catalog::outline::Outline;
use crate::language::syntax::NodeId;

/// What a path can start from.
#[derive(Clone, Copy)]
pub(in crate::catalog) struct Bindings<'a> {
    pub captures: &'a Captures,
    pub site: NodeId,
}

pub(in crate::catalog) struct NodePath {
    /// The capture that it starts from, or else the site.
    capture: Option<u32>,
    steps: Vec<Step>,
}

enum Step {
    Field(u16),
    Nth(usize),
    Last,
    Children,
    Subtree,
    Parent,
    Ancestors,
    Nearest(Class),
    Enclosing,
    Later,
    Next,
    Previous,
    Declared,
}

impl NodePath {
    pub(in crate::catalog) fn parse(text: &str, vocabulary: &Vocabulary) -> Result<Self, String> {
        let mut words = text.split('.');
        let capture = words.next().filter(|start| *start != "site");
        let capture = capture.map(|name| vocabulary.capture(name)).transpose()?;
        let step = |word: &str| {
            Ok(match word {
                "last" => Step::Last,
                "*" => Step::Children,
                "**" => Step::Subtree,
                "parent" => Step::Parent,
                "ancestor" => Step::Ancestors,
                "enclosing" => Step::Enclosing,
                "later" => Step::Later,
                _ if word.starts_with('^') => Step::Nearest(vocabulary.class([&word[1..]])?),
                "next" => Step::Next,
                "previous" => Step::Previous,
                "declared" => Step::Declared,
                _ => match word.parse() {
                    Ok(index) => Step::Nth(index),
                    Err(_) => Step::Field(vocabulary.field(word)?),
                },
            })
        };
        let steps = words.map(step).collect::<Result<_, String>>()?;
        Ok(Self { capture, steps })
    }

    pub(super) fn uses_site(&self) -> bool {
        self.capture.is_none()
    }

    /// Whether `test` holds for any node that the path leads to, in source order.
    pub(in crate::catalog) fn any(
        &self,
        file: &Outline,
        bindings: Bindings,
        test: &mut dyn FnMut(NodeId) -> bool,
    ) -> bool {
        let Some(capture) = self.capture else {
            return follow(file, bindings.site, &self.steps, test);
        };
        let mut starts = bindings.captures.iter().filter(|it| it.0 == capture);
        starts.any(|(_, start)| follow(file, *start, &self.steps, test))
    }

    pub(in crate::catalog) fn first(&self, file: &Outline, bindings: Bindings) -> Option<NodeId> {
        let mut found = None;
        self.any(file, bindings, &mut |node| found.replace(node).is_none());
        found
    }
}

fn follow(
    file: &Outline,
    node: NodeId,
    steps: &[Step],
    test: &mut dyn FnMut(NodeId) -> bool,
) -> bool {
    let (syntax, node) = (&file.syntax, file.unwrapped(node));
    let Some((step, rest)) = steps.split_first() else {
        return test(node);
    };
    let go = |next: NodeId| follow(file, next, rest, test);
    let is_named = |it: &NodeId| syntax.nodes[*it].is_named;
    let sibling = |step: &dyn Fn(NodeId) -> Option<NodeId>| {
        std::iter::successors(step(file.wrapped(node)), |it| step(*it)).find(is_named)
    };
    match *step {
        Step::Field(field) => syntax.children_in(node, field).any(go),
        Step::Nth(index) => syntax.named_children(node).nth(index).is_some_and(go),
        Step::Last => syntax.named_children(node).last().is_some_and(go),
        Step::Children => syntax.named_children(node).any(go),
        Step::Subtree => syntax.subtree(node).filter(is_named).any(go),
        Step::Parent => file.parent(node).is_some_and(go),
        Step::Ancestors => {
            let inner = |it: &NodeId| file.parent(*it).filter(|_| !file.is_function(*it));
            std::iter::successors(file.parent(node), inner).any(go)
        }
        Step::Nearest(ref class) => syntax
            .ancestors(node)
            .find(|it| file.is(*it, class))
            .is_some_and(go),
        Step::Later => {
            let next = |it: &NodeId| syntax.next_sibling(*it);
            std::iter::successors(next(&file.wrapped(node)), next)
                .filter(is_named)
                .any(go)
        }
        Step::Enclosing => file.function_around(node).is_some_and(go),
        Step::Next => sibling(&|it| syntax.next_sibling(it)).is_some_and(go),
        Step::Previous => sibling(&|it| syntax.previous_sibling(it)).is_some_and(go),
        Step::Declared => file.declaration_of(node).is_some_and(go),
    }
}
