//! The qualified name of the function or class around each node.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::matcher::Matches;
use super::outline::Outline;
use crate::language::syntax::NodeId;
use crate::language::{Macros, is_word};

pub(super) struct Scope {
    pub name: Arc<str>,
    /// What tells this function from its overloads.
    pub signature: Option<NodeId>,
    /// The named function that this scope is, or lies in.
    function: Option<NodeId>,
}

pub(super) struct Scopes {
    all: Vec<Scope>,
    /// Each node's place in `all`.
    places: Vec<u32>,
}

/// Nodes that lie in a scope, and the scope's own part of its name.
struct Opening {
    nodes: Range<NodeId>,
    name: String,
    signature: Option<NodeId>,
    function: Option<NodeId>,
}

impl Scopes {
    pub(super) fn new(file: &Outline, matches: &Matches, macros: &Macros) -> Self {
        let (syntax, family) = (&file.syntax, file.matcher.language.family);
        let node_at = |offset| syntax.first_from(offset).unwrap_or(syntax.nodes.len());
        let namespaces = family
            .preprocessor
            .then(|| macros.namespaces(syntax.source));
        let by_macro = namespaces
            .into_iter()
            .flatten()
            .rev()
            .map(|(bytes, name)| Opening {
                nodes: node_at(bytes.start)..node_at(bytes.end),
                name: name.into(),
                signature: None,
                function: None,
            });
        let mut openings: Vec<_> = by_macro
            .filter(|it| !it.nodes.is_empty())
            .chain(named(file, matches))
            .collect();
        openings.sort_by_key(|it| it.nodes.start);

        let name = family.top_scope.as_str().into();
        let mut all = vec![Scope {
            name,
            signature: None,
            function: None,
        }];
        let mut places = vec![0; syntax.nodes.len()];
        for Opening {
            nodes,
            name,
            signature,
            function,
        } in openings
        {
            let outer = &all[places[nodes.start] as usize];
            let name = match places[nodes.start] {
                0 => name,
                _ => format!("{}{}{name}", outer.name, family.separator),
            };
            let (signature, function) =
                (signature.or(outer.signature), function.or(outer.function));
            places[nodes].fill(all.len() as u32);
            all.push(Scope {
                name: name.into(),
                signature,
                function,
            });
        }
        Self { all, places }
    }

    pub(super) fn of(&self, node: NodeId) -> &Scope {
        &self.all[self.places[node] as usize]
    }

    /// The bytes of the named function around a node or, outside one, of its statement.
    pub(super) fn context(&self, file: &Outline, node: NodeId) -> Range<usize> {
        let function = self
            .of(node)
            .function
            .or_else(|| file.function_around(node));
        let own = || file.is_statement(node).then_some(node);
        let around = function
            .or_else(own)
            .or_else(|| file.statement_around(node));
        file.syntax.range(around.unwrap_or(node))
    }
}

/// The functions, classes and namespaces that the language's rules name.
fn named(file: &Outline, matches: &Matches) -> impl Iterator<Item = Opening> {
    let mut openings = HashMap::new();
    for job in &file.matcher.namings {
        for captures in matches.of(job) {
            job.rule.sites(file, captures, |found| {
                let Some(node) = job.action.node.first(file, found) else {
                    return;
                };
                openings.entry(node).or_insert_with(|| Opening {
                    nodes: file.syntax.subtree(node),
                    name: tidy(file.syntax.text(found.site)),
                    signature: job
                        .action
                        .signature
                        .as_ref()
                        .and_then(|it| it.first(file, found)),
                    function: file.is_function(node).then_some(node),
                });
            });
        }
    }
    openings.into_values()
}

/// A name as it reads however it is laid out or quoted.
fn tidy(text: &[u8]) -> String {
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
