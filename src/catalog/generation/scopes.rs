//! The qualified name of the function or class around each node.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::matcher::ScopeRule;
use crate::catalog::rules::{MarkedTree, Matches};
use crate::language::syntax::NodeId;
use crate::language::{Macros, is_word};

#[derive(Default)]
pub(super) struct Scope {
    pub name: Arc<str>,
    /// The node that tells this function from its overloads.
    pub signature: Option<NodeId>,
    /// The named function that this scope is, or lies in.
    function: Option<NodeId>,
}

pub(super) struct Scopes {
    all: Vec<Scope>,
    /// For each node, the index of its scope in `all`.
    indices: Vec<u32>,
}

/// The nodes that lie in a scope, and that scope with nothing yet of the scopes around it.
type Unqualified = (Range<NodeId>, Scope);

impl Scope {
    fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

impl Scopes {
    pub fn new(tree: &MarkedTree, rules: &[ScopeRule], matches: &Matches, macros: &Macros) -> Self {
        let mut found = opened_by_macros(tree, macros);
        found.extend(opened_by_rules(tree, rules, matches));
        found.sort_by_key(|(nodes, _)| nodes.start);

        let mut all = vec![Scope::named(&tree.family.top_scope)];
        let mut indices = vec![0; tree.syntax.nodes.len()];
        for (nodes, mut scope) in found {
            if let outer @ 1.. = indices[nodes.start] {
                let outer = &all[outer as usize];
                scope.name =
                    format!("{}{}{}", outer.name, tree.family.separator, scope.name).into();
                scope.signature = scope.signature.or(outer.signature);
                scope.function = scope.function.or(outer.function);
            }
            indices[nodes].fill(all.len() as u32);
            all.push(scope);
        }
        Self { all, indices }
    }

    pub fn of(&self, node: NodeId) -> &Scope {
        &self.all[self.indices[node] as usize]
    }

    /// The bytes of the named function around a node or, outside one, of its statement.
    pub fn context(&self, tree: &MarkedTree, node: NodeId) -> Range<usize> {
        let around = (self.of(node).function)
            .or_else(|| tree.function_around(node))
            .or_else(|| tree.is_statement(node).then_some(node))
            .or_else(|| tree.statement_around(node));
        tree.syntax.range(around.unwrap_or(node))
    }
}

/// The namespaces that macros open, each before those inside it.
fn opened_by_macros(tree: &MarkedTree, macros: &Macros) -> Vec<Unqualified> {
    if !tree.family.preprocessor {
        return Vec::new();
    }
    let syntax = &tree.syntax;
    let node_at = |offset| syntax.first_from(offset).unwrap_or(syntax.nodes.len());
    (macros.namespaces(syntax.source).into_iter().rev())
        .map(|(bytes, name)| (node_at(bytes.start)..node_at(bytes.end), Scope::named(name)))
        .filter(|(nodes, _)| !nodes.is_empty())
        .collect()
}

/// The functions, classes and namespaces that the language's rules name. The first rule wins.
fn opened_by_rules(tree: &MarkedTree, rules: &[ScopeRule], matches: &Matches) -> Vec<Unqualified> {
    let mut scopes = HashMap::new();
    for it in rules {
        for found in it.rule.sites(tree, matches) {
            if let Some(node) = it.node.first(tree, found) {
                scopes.entry(node).or_insert_with(|| Scope {
                    name: normalised(tree.syntax.text(found.site)).into(),
                    signature: it.signature.as_ref().and_then(|it| it.first(tree, found)),
                    function: tree.is_function(node).then_some(node),
                });
            }
        }
    }
    let with_nodes = |(node, scope)| (tree.syntax.subtree(node), scope);
    scopes.into_iter().map(with_nodes).collect()
}

/// A name without the spaces and quotes that a formatter may change.
fn normalised(text: &[u8]) -> String {
    // A conversion operator's name runs on into its parameters.
    let is_conversion = text.starts_with(b"operator ") || text.contains_str("::operator ");
    let end = text
        .rfind_byte(b'(')
        .filter(|at| is_conversion && !text[..*at].trim().ends_with(b"operator"));
    let mut name = Vec::new();
    for word in text[..end.unwrap_or(text.len())].fields() {
        if name.last().is_some_and(|it| is_word(*it)) && is_word(word[0]) {
            name.push(b' ');
        }
        name.extend(word.iter().filter(|it| !b"'\"".contains(it)));
    }
    name.to_str_lossy().into_owned()
}
