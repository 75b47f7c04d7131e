//! What an operator's rule does at a site: fill a template, swap a token or compute a value.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;

use super::compute::Compute;
use super::edit::Edit;
use super::operator::{Operator, OperatorRule};
use super::outline::Outline;
use super::precedence::parenthesised;
use super::rule::{Bindings, NodePath, Vocabulary};
use crate::language::syntax::NodeId;

/// One rule of an operator, ready for one grammar.
pub(super) struct Mutating {
    pub operator: Arc<Operator>,
    pub instruction: Arc<str>,
    pub change: Change,
    /// The place and the text of an edit with the same effect.
    pub like: Option<(NodePath, String)>,
    pub is_final: bool,
}

impl Mutating {
    pub(super) fn new(
        operator: &Arc<Operator>,
        text: &OperatorRule,
        words: &Vocabulary,
    ) -> Result<Self, String> {
        let like = text
            .like
            .as_ref()
            .map(|it| NodePath::parse(&it.at, words).map(|at| (at, it.text.clone())));
        Ok(Self {
            operator: operator.clone(),
            instruction: text
                .instruction
                .as_ref()
                .unwrap_or(&operator.instruction)
                .clone(),
            change: Change::new(text, words)?,
            like: like.transpose()?,
            is_final: text.is_final,
        })
    }
}

pub(super) enum Change {
    Replace {
        templates: Vec<Template>,
        from: Option<NodePath>,
    },
    Swap(BTreeMap<String, Vec<String>>),
    Compute(Compute),
}

/// One edit at a site, and a name for it that formatting does not change.
pub(super) type Variant<'a> = (Cow<'a, str>, Edit);

pub(super) struct Template {
    text: String,
    parts: Vec<Part>,
}

enum Part {
    Text(String),
    /// `${path}`
    Node(NodePath),
    /// `${(path)}`, which gets parentheses unless it binds as tightly as a name.
    Operand(NodePath),
}

impl Change {
    pub(super) fn new(rule: &OperatorRule, words: &Vocabulary) -> Result<Self, String> {
        match (&rule.replace, &rule.swap, rule.compute) {
            (Some(texts), None, None) => {
                let templates = texts.iter().map(|text| Template::parse(text, words));
                let from = rule.from.as_ref().map(|it| NodePath::parse(it, words));
                Ok(Self::Replace {
                    templates: templates.collect::<Result<_, _>>()?,
                    from: from.transpose()?,
                })
            }
            (None, Some(table), None) => Ok(Self::Swap(table.clone())),
            (None, None, Some(compute)) => Ok(Self::Compute(compute)),
            _ => Err("a rule needs exactly one of `replace`, `swap` and `compute`".into()),
        }
    }

    pub(super) fn variants(&self, file: &Outline, found: Bindings) -> Vec<Variant<'_>> {
        let site = found.site;
        match self {
            Self::Replace { templates, from } => {
                let edit = |text| match from {
                    None => Some(Edit::of_node(file, site, text)),
                    Some(from) => {
                        let inside = |it: &NodeId| file.syntax.subtree(site).contains(it);
                        let start = file
                            .syntax
                            .range(from.first(file, found).filter(inside)?)
                            .start;
                        Some(Edit::spaced(
                            file.syntax.source,
                            start..file.syntax.range(site).end,
                            text,
                        ))
                    }
                };
                let variants = templates
                    .iter()
                    .map(|it| Some((it.text.as_str().into(), edit(it.fill(file, found)?)?)));
                variants.flatten().collect()
            }
            Self::Swap(table) => {
                let swap = |new: &str| {
                    let regrouped = file.matcher.precedence.regroup(file, site, new.as_bytes());
                    regrouped.unwrap_or_else(|| Edit::of_node(file, site, new.into()))
                };
                let others = table.get(token(file, found).as_ref()).into_iter().flatten();
                others.map(|new| (new.into(), swap(new))).collect()
            }
            Self::Compute(compute) => compute.variants(file, site),
        }
    }
}

/// The site's text, with one space between the words of an operator such as `not in`.
fn token<'a>(file: &Outline<'a>, found: Bindings) -> Cow<'a, str> {
    let syntax = &file.syntax;
    if syntax.nodes[found.site].is_named || syntax.subtree(found.site).len() == 1 {
        return syntax.text(found.site).to_str_lossy();
    }
    let words = syntax
        .children(found.site)
        .map(|it| syntax.text(it).to_str_lossy());
    words.collect::<Vec<_>>().join(" ").into()
}

impl Template {
    fn parse(text: &str, words: &Vocabulary) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, hole)) = rest.split_once("${") {
            let (path, after) = hole
                .split_once('}')
                .ok_or_else(|| format!("`{text}` lacks a `}}`"))?;
            let parse =
                |path| NodePath::parse(path, words).map_err(|it| format!("in `{text}`: {it}"));
            parts.push(Part::Text(before.into()));
            parts.push(
                match path.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
                    Some(path) => Part::Operand(parse(path)?),
                    None => Part::Node(parse(path)?),
                },
            );
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        let text = text.into();
        Ok(Self { text, parts })
    }

    /// The text, unless a path leads nowhere.
    fn fill(&self, file: &Outline, found: Bindings) -> Option<Vec<u8>> {
        // Parentheses around the site stay where they are. Any other node brings its own.
        let node = |path: &NodePath| {
            let node = path.first(file, found)?;
            Some(if node == found.site {
                node
            } else {
                file.wrapped(node)
            })
        };
        let mut text = Vec::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text.extend(literal.as_bytes()),
                Part::Node(path) => text.extend(file.syntax.text(node(path)?)),
                Part::Operand(path) => {
                    let node = node(path)?;
                    let operand = file.syntax.text(node);
                    // Taken out of its brackets, a line break could end the statement.
                    let is_bare = file.matcher.precedence.is_primary(file, node)
                        && !operand.first().is_some_and(u8::is_ascii_digit)
                        && (file.unwrapped(node) != node || !operand.contains(&b'\n'));
                    text.extend(parenthesised(operand, !is_bare));
                }
            }
        }
        Some(text)
    }
}
