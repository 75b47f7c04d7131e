//! Rules: a tree-sitter query that finds nodes, and conditions that choose among them.

mod condition;
mod path;
mod vocabulary;

use serde::Deserialize;

use super::outline::Outline;
use crate::language::Family;
use crate::language::syntax::NodeId;
use crate::text::suggest::unknown;
use condition::Condition;
pub(super) use path::{Bindings, NodePath};
pub(super) use vocabulary::{Class, Vocabulary};

/// The keys that every rule has, whether it marks, names or mutates.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct RuleText {
    pub query: String,
    /// The path from a capture to the site. `node` when absent.
    at: Option<String>,
    #[serde(default)]
    when: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    /// The grammars that it is for. All of its family's when empty.
    #[serde(default)]
    dialects: Vec<String>,
}

/// The nodes that one match of a query captured, by the capture's index.
pub(super) type Captures = [(u32, NodeId)];

/// A rule, ready for one grammar.
pub(super) struct Rule {
    at: NodePath,
    /// Conditions on the captures alone, with the answer that each must give.
    on_match: Vec<(Condition, bool)>,
    /// Conditions that involve the site.
    on_site: Vec<(Condition, bool)>,
}

impl RuleText {
    pub(super) fn is_for(&self, dialect: &str) -> bool {
        self.dialects.is_empty() || self.dialects.iter().any(|it| it == dialect)
    }

    pub(super) fn check_dialects(&self, family: &Family) -> Result<(), String> {
        let known = || family.languages().map(|it| it.dialect);
        let stray = self
            .dialects
            .iter()
            .find(|name| !known().any(|it| it == *name));
        stray.map_or(Ok(()), |name| Err(unknown("dialect", name, known())))
    }

    pub(super) fn compile(&self, vocabulary: &Vocabulary) -> Result<Rule, String> {
        let at = NodePath::parse(self.at.as_deref().unwrap_or("node"), vocabulary)?;
        let when = self.when.iter().map(|text| (text, true));
        let (mut on_match, mut on_site) = (Vec::new(), Vec::new());
        for (text, answer) in when.chain(self.unless.iter().map(|text| (text, false))) {
            let condition = Condition::parse(text, vocabulary)
                .map_err(|cause| format!("in `{text}`: {cause}"))?;
            let list = if condition.uses_site() {
                &mut on_site
            } else {
                &mut on_match
            };
            list.push((condition, answer));
        }
        Ok(Rule {
            at,
            on_match,
            on_site,
        })
    }
}

impl Rule {
    /// Visits each site of one match that meets the conditions.
    pub(super) fn sites(
        &self,
        file: &Outline,
        captures: &Captures,
        mut visit: impl FnMut(Bindings),
    ) {
        let hold = |conditions: &[(Condition, bool)], bindings| {
            let mut conditions = conditions.iter();
            conditions.all(|(it, answer)| it.holds(file, bindings) == *answer)
        };
        let unplaced = Bindings { captures, site: 0 };
        if hold(&self.on_match, unplaced) {
            self.at.any(file, unplaced, &mut |site| {
                let bindings = Bindings { captures, site };
                if hold(&self.on_site, bindings) {
                    visit(bindings);
                }
                false
            });
        }
    }
}
