//! Adds the parentheses that keep a changed expression grouped as it was.

use std::collections::HashMap;

use super::edit::Edit;
use super::outline::Outline;
use super::rule::{Class, Vocabulary};
use crate::language::Family;
use crate::language::syntax::NodeId;

/// How tightly an expression binds. Higher is tighter.
type Level = usize;

/// The level of a name, a literal, a call or anything in brackets.
const PRIMARY: Level = Level::MAX;

pub(super) struct Precedence {
    operators: HashMap<&'static [u8], Level>,
    kinds: HashMap<u16, Level>,
    binary: Class,
    operator_field: u16,
}

impl Precedence {
    pub(super) fn new(family: &'static Family, words: &Vocabulary) -> Result<Self, String> {
        let (mut operators, mut kinds) = (HashMap::new(), HashMap::new());
        for (level, names) in family.precedence.iter().enumerate() {
            for name in names.split(' ') {
                match words.kind(name) {
                    Some(kind) => kinds.insert(kind, level),
                    None => operators.insert(name.as_bytes(), level),
                };
            }
        }
        let (binary, operator_field) = (words.class(["binary"])?, words.field("operator")?);
        Ok(Self {
            operators,
            kinds,
            binary,
            operator_field,
        })
    }

    fn operator(&self, file: &Outline, node: NodeId) -> Option<NodeId> {
        let binary = file.is(node, &self.binary).then_some(node)?;
        file.syntax.children_in(binary, self.operator_field).next()
    }

    fn level(&self, file: &Outline, node: NodeId) -> Level {
        let level = match self.operator(file, node) {
            Some(operator) => self.operators.get(file.syntax.text(operator)),
            None => self.kinds.get(&file.syntax.nodes[node].kind),
        };
        level.copied().unwrap_or(PRIMARY)
    }

    /// Whether the node can stand anywhere that a name can.
    pub(super) fn is_primary(&self, file: &Outline, node: NodeId) -> bool {
        self.level(file, node) == PRIMARY
    }

    /// Puts `new` for the operator at `site`, if that needs parentheses anywhere.
    pub(super) fn regroup(&self, file: &Outline, site: NodeId, new: &[u8]) -> Option<Edit> {
        let syntax = &file.syntax;
        let (whole, level) = (syntax.parent(site)?, *self.operators.get(new)?);
        if self.operator(file, whole) != Some(site) || self.level(file, whole) == level {
            return None;
        }
        let (left, right) = (syntax.previous_sibling(site)?, syntax.next_sibling(site)?);
        let outer = syntax.parent(whole)?;
        let unmixed = &file.matcher.language.family.unmixed;
        let is_unmixed = |it| {
            unmixed
                .iter()
                .any(|name| name.as_bytes() == syntax.text(it))
        };
        let outer_level = self.level(file, outer);
        let wrap_whole = outer_level != PRIMARY
            && (outer_level > level
                || outer_level == level && outer + 1 != whole
                || self.operator(file, outer).is_some_and(is_unmixed));
        let (wrap_left, wrap_right) = (
            self.level(file, left) < level,
            self.level(file, right) <= level,
        );
        if !(wrap_left || wrap_right || wrap_whole) {
            return None;
        }
        let gap = |a: NodeId, b: NodeId| &syntax.source[syntax.range(a).end..syntax.range(b).start];
        let parts: [&[u8]; 5] = [
            &parenthesised(syntax.text(left), wrap_left),
            gap(left, site),
            new,
            gap(site, right),
            &parenthesised(syntax.text(right), wrap_right),
        ];
        Some(Edit::of_node(
            file,
            whole,
            parenthesised(&parts.concat(), wrap_whole),
        ))
    }
}

pub(super) fn parenthesised(text: &[u8], is_needed: bool) -> Vec<u8> {
    if is_needed {
        [b"(", text, b")"].concat()
    } else {
        text.to_vec()
    }
}
