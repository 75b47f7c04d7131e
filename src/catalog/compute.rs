//! Replacements that no template can spell, which rules ask for by name.

use bstr::ByteSlice;
use serde::Deserialize;

use super::change::Variant;
use super::edit::Edit;
use super::outline::Outline;
use super::{literal, pattern};
use crate::language::syntax::NodeId;

/// More would swamp a function with many parameters.
const MAX_OTHER_PARAMETERS: usize = 3;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Compute {
    /// A number plus one.
    Increment,
    /// A number less one.
    Decrement,
    /// An empty string for any other, and a word for an empty one.
    OtherText,
    /// For the name of a parameter, those of the next ones.
    OtherParameter,
    /// A list without this item and its comma.
    DropItem,
    /// A regular expression with one part changed.
    OtherPattern,
}

impl Compute {
    pub(super) fn variants(self, file: &Outline, site: NodeId) -> Vec<Variant<'static>> {
        let text = file.syntax.text(site);
        let one = |name: &'static str, new: Option<Vec<u8>>| {
            Vec::from_iter(new.map(|new| (name.into(), Edit::of_node(file, site, new))))
        };
        match self {
            Self::Increment => one("+1", literal::add(text, 1)),
            Self::Decrement => one("-1", literal::add(text, -1)),
            Self::OtherText => one("text", literal::other_text(text)),
            Self::OtherParameter => (other_parameters(file, site).into_iter())
                .map(|name| {
                    (
                        name.to_str_lossy().into_owned().into(),
                        Edit::of_node(file, site, name.into()),
                    )
                })
                .collect(),
            Self::DropItem => vec![("drop".into(), drop_item(file, site))],
            Self::OtherPattern => (pattern::others(text).into_iter())
                .map(|(name, text)| {
                    (
                        name.into(),
                        Edit {
                            range: file.syntax.range(site),
                            text,
                        },
                    )
                })
                .collect(),
        }
    }
}

fn other_parameters<'a>(file: &Outline<'a>, site: NodeId) -> Vec<&'a [u8]> {
    let (syntax, name) = (&file.syntax, file.syntax.text(site));
    let Some(function) = file.function_around(site) else {
        return Vec::new();
    };
    let body = syntax.children(function).last().unwrap_or(site);
    let is_parameter = |it: &NodeId| {
        file.has_mark(*it, file.matcher.roles.parameter)
            && file.function_around(*it) == Some(function)
    };
    let mut parameters: Vec<NodeId> = (function..body).filter(is_parameter).collect();
    let Some(own) = parameters.iter().position(|it| syntax.text(*it) == name) else {
        return Vec::new();
    };
    parameters.rotate_left(own);
    let own_type = declared_type(file, parameters[0]);
    let others = parameters[1..]
        .iter()
        .filter(|it| declared_type(file, **it) == own_type);
    others
        .take(MAX_OTHER_PARAMETERS)
        .map(|it| syntax.text(*it))
        .collect()
}

/// Where a compiler checks types, the tokens before a parameter's name.
fn declared_type<'a>(file: &Outline<'a>, name: NodeId) -> Vec<&'a [u8]> {
    let syntax = &file.syntax;
    let is_typed = |it: &NodeId| file.has_mark(*it, file.matcher.roles.typed_parameter);
    let start = syntax.ancestors(name).find(is_typed).unwrap_or(name);
    let tokens = (start..name).filter(|it| syntax.subtree(*it).len() == 1);
    tokens.map(|it| syntax.text(it)).collect()
}

fn drop_item(file: &Outline, site: NodeId) -> Edit {
    let (syntax, item) = (&file.syntax, file.wrapped(site));
    let is_comma = |it: &NodeId| syntax.text(*it) == b",";
    let comma_before = syntax.previous_sibling(item).filter(is_comma);
    let comma_after = syntax.next_sibling(item).filter(is_comma);
    let mut range = syntax.range(item);
    if let Some(previous) = comma_before.and_then(|it| syntax.previous_sibling(it)) {
        range.start = syntax.range(previous).end;
    } else if let Some(next) = comma_after.and_then(|it| syntax.next_sibling(it)) {
        range.end = syntax.range(next).start;
    }
    Edit::spaced(syntax.source, range, Vec::new())
}
