//! The qualified name of the function or class around each node.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::matcher::Matches;
use super::outline::Outline;
use crate::language::is_word;
use crate::language::syntax::NodeId;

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

impl Scopes {
    pub(super) fn new(file: &Outline, matches: &Matches) -> Self {
        let mut names = HashMap::new();
        for job in &file.matcher.namings {
            for captures in matches.of(job) {
                job.rule.sites(file, captures, |found| {
                    let signature = job.action.signature.as_ref();
                    let signature = signature.and_then(|it| it.first(file, found));
                    if let Some(node) = job.action.node.first(file, found) {
                        names.entry(node).or_insert((found.site, signature));
                    }
                });
            }
        }
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_unstable();

        let family = file.matcher.language.family;
        let name = family.top_scope.as_str().into();
        let mut all = vec![Scope {
            name,
            signature: None,
            function: None,
        }];
        let mut places = vec![0; file.syntax.nodes.len()];
        for (node, (name, signature)) in names {
            let (outer, name) = (&all[places[node] as usize], tidy(file.syntax.text(name)));
            let name = match places[node] {
                0 => name,
                _ => format!("{}{}{name}", outer.name, family.separator),
            };
            let function = file.is_function(node).then_some(node).or(outer.function);
            let (name, signature) = (name.into(), signature.or(outer.signature));
            places[file.syntax.subtree(node)].fill(all.len() as u32);
            all.push(Scope {
                name,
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
