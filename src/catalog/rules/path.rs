//! Paths such as `node.function.name`, which lead from a capture to the nodes around it.
//!
//! Each step passes through parentheses, so redundant ones change no rule's answer.

use std::iter::successors;

use super::marked_tree::MarkedTree;
use super::queries::Captures;
use super::vocabulary::{NodeSet, Vocabulary};
use crate::language::syntax::{NodeId, Syntax};

/// What a path can start from.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub captures: &'a Captures,
    pub site: NodeId,
}

pub struct NodePath {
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
    Nearest(NodeSet),
    Enclosing,
    Later,
    Next,
    Previous,
    Declared,
}

impl NodePath {
    pub(crate) fn parse(text: &str, vocabulary: &Vocabulary) -> Result<Self, String> {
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
                _ if word.starts_with('^') => Step::Nearest(vocabulary.node_set([&word[1..]])?),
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

    /// Parses the path of a key that may be absent.
    pub(crate) fn optional(
        text: Option<&String>,
        vocabulary: &Vocabulary,
    ) -> Result<Option<Self>, String> {
        text.map(|it| Self::parse(it, vocabulary)).transpose()
    }

    pub fn uses_site(&self) -> bool {
        self.capture.is_none()
    }

    /// Whether `test` holds for any node that the path leads to, in source order.
    pub(crate) fn any(
        &self,
        tree: &MarkedTree,
        bindings: Bindings,
        test: &mut dyn FnMut(NodeId) -> bool,
    ) -> bool {
        let Some(capture) = self.capture else {
            return follow(tree, bindings.site, &self.steps, test);
        };
        let mut starts = bindings.captures.iter().filter(|it| it.0 == capture);
        starts.any(|(_, start)| follow(tree, *start, &self.steps, test))
    }

    pub(crate) fn first(&self, tree: &MarkedTree, bindings: Bindings) -> Option<NodeId> {
        let mut found = None;
        self.any(tree, bindings, &mut |node| found.replace(node).is_none());
        found
    }
}

fn follow<'a>(
    tree: &MarkedTree<'a>,
    node: NodeId,
    steps: &[Step],
    test: &mut dyn FnMut(NodeId) -> bool,
) -> bool {
    let (syntax, node) = (&tree.syntax, tree.unwrapped(node));
    let Some((step, rest)) = steps.split_first() else {
        return test(node);
    };
    let go = |next: NodeId| follow(tree, next, rest, test);
    let is_named = |it: &NodeId| syntax.nodes[*it].is_named;
    let siblings = |step: fn(&Syntax<'a>, NodeId) -> Option<NodeId>| {
        successors(step(syntax, tree.wrapped(node)), move |it| {
            step(syntax, *it)
        })
        .filter(is_named)
    };
    match *step {
        Step::Field(field) => syntax.children_in(node, field).any(go),
        Step::Nth(index) => syntax.named_children(node).nth(index).is_some_and(go),
        Step::Last => syntax.named_children(node).last().is_some_and(go),
        Step::Children => syntax.named_children(node).any(go),
        Step::Subtree => syntax.subtree(node).filter(is_named).any(go),
        Step::Parent => tree.parent(node).is_some_and(go),
        Step::Ancestors => {
            let inner = |it: &NodeId| tree.parent(*it).filter(|_| !tree.is_function(*it));
            successors(tree.parent(node), inner).any(go)
        }
        Step::Nearest(ref set) => {
            (syntax.ancestors(node).find(|it| tree.is(*it, set))).is_some_and(go)
        }
        Step::Enclosing => tree.function_around(node).is_some_and(go),
        Step::Later => siblings(Syntax::next_sibling).any(go),
        Step::Next => siblings(Syntax::next_sibling).take(1).any(go),
        Step::Previous => siblings(Syntax::previous_sibling).take(1).any(go),
        Step::Declared => tree.declaration_of(node).is_some_and(go),
    }
}
