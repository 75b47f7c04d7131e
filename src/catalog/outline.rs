//! What is known of each node of a file: its marks, its function and the filters over it.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::filter;
use super::matcher::{Marking, Matcher, Matches};
use super::rule::Class;
use crate::language::syntax::{NodeId, Syntax};

pub(super) struct Outline<'a> {
    pub syntax: Syntax<'a>,
    pub matcher: &'a Matcher,
    marks: Vec<u64>,
    /// The function around each node, or the root.
    functions: Vec<u32>,
    /// The marks of each node and of all above it.
    inherited: Vec<u64>,
    /// Marks that stop only some operators.
    spots: HashMap<NodeId, Vec<&'a Marking>>,
    declarations: OnceCell<Declarations<'a>>,
    /// For each name, a use that tells of its type.
    hints: HashMap<&'a [u8], NodeId>,
}

/// The nodes that declare each name in each function, in source order.
type Declarations<'a> = HashMap<(Option<NodeId>, &'a [u8]), Vec<NodeId>>;

impl<'a> Outline<'a> {
    pub(super) fn new(syntax: Syntax<'a>, matcher: &'a Matcher, matches: &Matches) -> Self {
        let count = syntax.nodes.len();
        let mut file = Self {
            syntax,
            matcher,
            marks: vec![0; count],
            functions: vec![0; count],
            inherited: Vec::new(),
            spots: HashMap::new(),
            declarations: OnceCell::new(),
            hints: HashMap::new(),
        };
        for node in 1..count {
            let parent = file.syntax.parent(node).unwrap_or(0);
            let is_function = file.is_function(parent);
            file.functions[node] = if is_function {
                parent as u32
            } else {
                file.functions[parent]
            };
        }
        file.mark(matches);
        file.inherit();
        file
    }

    fn mark(&mut self, matches: &Matches) {
        let mut sites = Vec::new();
        for job in &self.matcher.markings {
            // Inner nodes go first, so that a mark can spread outward, as text does through `+`.
            for captures in matches.of(job).rev() {
                job.rule
                    .sites(self, captures, |found| sites.push(found.site));
                for site in sites.drain(..) {
                    if job.action.bit == self.matcher.roles.hinting {
                        self.hints.insert(self.syntax.text(site), site);
                    }
                    if job.action.operators.is_empty() {
                        self.marks[site] |= job.action.bit;
                    } else {
                        self.spots.entry(site).or_default().push(&job.action);
                    }
                }
            }
        }
    }

    fn inherit(&mut self) {
        let broken = filter::bit("syntax-error");
        let mut inherited = self.marks.clone();
        let spreading = filter::spreading();
        for node in (1..inherited.len()).rev() {
            if let (1.., Some(parent)) = (inherited[node] & spreading, self.syntax.parent(node))
                && self.syntax.named_children(parent).next() == Some(node)
            {
                let children = self.syntax.named_children(parent);
                inherited[parent] |= children.fold(spreading, |common, it| common & inherited[it]);
            }
        }
        for &error in &self.syntax.errors {
            let statement = || self.statement_around(error);
            inherited[self
                .function_around(error)
                .or_else(statement)
                .unwrap_or(error)] |= broken;
        }
        for node in 1..inherited.len() {
            let above = inherited[self.syntax.parent(node).unwrap_or(0)];
            // A function that parsed is sound, whatever went wrong around it.
            let is_sound = above & broken != 0 && self.is_function(node);
            inherited[node] |= if is_sound { above & !broken } else { above };
        }
        self.inherited = inherited;
    }

    /// The marks that stand against this operator at this site.
    pub(super) fn objections(&self, site: NodeId, operator: &str) -> u64 {
        let spots = self.spots.get(&site).into_iter().flatten();
        let spots = spots.filter(|it| it.operators.iter().any(|name| name == operator));
        spots.fold(self.inherited[site], |bits, it| bits | it.bit)
    }

    pub(super) fn is(&self, node: NodeId, class: &Class) -> bool {
        class.contains(self.syntax.nodes[node].kind, self.marks[node])
    }

    pub(super) fn has_mark(&self, node: NodeId, bit: u64) -> bool {
        self.marks[node] & bit != 0
    }

    pub(super) fn is_function(&self, node: NodeId) -> bool {
        self.is(node, &self.matcher.roles.function)
    }

    pub(super) fn is_statement(&self, node: NodeId) -> bool {
        self.is(node, &self.matcher.roles.statement)
    }

    pub(super) fn function_around(&self, node: NodeId) -> Option<NodeId> {
        Some(self.functions[node] as usize).filter(|it| *it != 0)
    }

    pub(super) fn statement_around(&self, node: NodeId) -> Option<NodeId> {
        self.syntax
            .ancestors(node)
            .find(|it| self.is_statement(*it))
    }

    fn is_parentheses(&self, node: NodeId) -> bool {
        self.is(node, &self.matcher.roles.parentheses)
    }

    /// What is inside any parentheses.
    pub(super) fn unwrapped(&self, mut node: NodeId) -> NodeId {
        while self.is_parentheses(node)
            && let Some(inner) = self.syntax.named_children(node).next()
        {
            node = inner;
        }
        node
    }

    /// The node with any parentheses around it.
    pub(super) fn wrapped(&self, node: NodeId) -> NodeId {
        if !self.syntax.nodes[node].is_named {
            return node;
        }
        let around = self
            .syntax
            .ancestors(node)
            .take_while(|it| self.is_parentheses(*it));
        around.last().unwrap_or(node)
    }

    /// The parent, past any parentheses.
    pub(super) fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.syntax
            .ancestors(node)
            .find(|it| !self.is_parentheses(*it))
    }

    /// Where this name was last declared: in its function, in one around that, or outside all.
    pub(super) fn declaration_of(&self, name: NodeId) -> Option<NodeId> {
        let declarations = self.declarations.get_or_init(|| {
            let mut all = Declarations::new();
            let nodes = self.syntax.subtree(0);
            for node in nodes.filter(|it| self.has_mark(*it, self.matcher.roles.declaring)) {
                let key = (self.function_around(node), self.syntax.text(node));
                all.entry(key).or_default().push(node);
            }
            all
        });
        if self.syntax.subtree(name).len() > 1 {
            return None;
        }
        let outward = |it: &Option<NodeId>| it.map(|function| self.function_around(function));
        let declared =
            std::iter::successors(Some(self.function_around(name)), outward).find_map(|function| {
                let nodes = declarations.get(&(function, self.syntax.text(name)))?;
                Some(nodes[nodes.partition_point(|it| *it <= name).saturating_sub(1)])
            });
        declared.or_else(|| self.hints.get(self.syntax.text(name)).copied())
    }
}
