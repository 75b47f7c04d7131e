//! How tightly each expression binds, from `precedence` in `language.toml`.

use std::collections::HashMap;

use super::vocabulary::{NodeSet, Vocabulary};
use crate::language::Family;
use crate::language::syntax::{NodeId, Syntax};

/// How tightly an expression binds. Higher is tighter.
type Level = usize;

/// The level of a name, a literal, a call or anything in brackets.
pub const PRIMARY: Level = Level::MAX;

pub struct Precedence {
    operators: HashMap<&'static [u8], Level>,
    kinds: HashMap<u16, Level>,
    binary: NodeSet,
    operator_field: u16,
}

impl Precedence {
    pub(super) fn new(family: &'static Family, vocabulary: &Vocabulary) -> Result<Self, String> {
        let (mut operators, mut kinds) = (HashMap::new(), HashMap::new());
        for (level, names) in family.precedence.iter().enumerate() {
            for name in names.split(' ') {
                match vocabulary.kind(name) {
                    Some(kind) => kinds.insert(kind, level),
                    None => operators.insert(name.as_bytes(), level),
                };
            }
        }
        Ok(Self {
            operators,
            kinds,
            binary: vocabulary.node_set(["binary"])?,
            operator_field: vocabulary.field("operator")?,
        })
    }

    /// The operator of a binary expression.
    pub fn operator(&self, syntax: &Syntax, node: NodeId) -> Option<NodeId> {
        let is_binary = self.binary.contains(syntax.nodes[node].kind, 0);
        syntax
            .children_in(is_binary.then_some(node)?, self.operator_field)
            .next()
    }

    pub fn level_of_operator(&self, operator: &[u8]) -> Option<Level> {
        self.operators.get(operator).copied()
    }

    pub fn level(&self, syntax: &Syntax, node: NodeId) -> Level {
        let level = match self.operator(syntax, node) {
            Some(operator) => self.level_of_operator(syntax.text(operator)),
            None => self.kinds.get(&syntax.nodes[node].kind).copied(),
        };
        level.unwrap_or(PRIMARY)
    }
}
