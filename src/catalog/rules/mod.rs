//! The rule language of operators and of `marks.toml`. docs/guides/custom-operators.md explains it.
//!
//! A rule is a tree-sitter query, a path from a captured node to the *site* that the rule is about,
//! and conditions on both. A *mark* is a named fact about a node that other rules can ask for.

mod condition;
pub(crate) mod filter;
mod marked_tree;
pub(super) mod number;
mod path;
mod precedence;
mod queries;
mod vocabulary;

use serde::Deserialize;

use crate::language::Family;
use crate::text::suggest::unknown;
use condition::Condition;
pub(super) use marked_tree::{MarkedTree, Roles};
pub(super) use path::{Bindings, NodePath};
pub(super) use precedence::PRIMARY;
pub(super) use queries::{Captures, Matches, Queries};
pub(super) use vocabulary::Vocabulary;

/// The keys that every rule has, whether it marks, names or mutates.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct RuleText {
    pub query: String,
    /// The path from a capture to the site. It is `node` when absent.
    at: Option<String>,
    #[serde(default)]
    when: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    /// The grammars that it is for. An empty list means all of its family's.
    #[serde(default)]
    dialects: Vec<String>,
}

/// A rule that is compiled for one grammar.
pub(super) struct Rule {
    /// The index of its query among the [`Queries`].
    pub query: usize,
    at: NodePath,
    /// Conditions on the captures alone, with the answer that each must give.
    on_match: Vec<(Condition, bool)>,
    /// Conditions that involve the site.
    on_site: Vec<(Condition, bool)>,
}

impl RuleText {
    pub fn is_for(&self, dialect: &str) -> bool {
        self.dialects.is_empty() || self.dialects.iter().any(|it| it == dialect)
    }

    /// Fits a built-in rule of `family`'s base to `family`, by taking each `(kind)` that it lacks
    /// out of the query. False if nothing is left of the rule.
    pub fn inherit(&mut self, family: &Family) -> bool {
        let has = |kind: &str| {
            (family.languages()).all(|it| it.grammar.id_for_node_kind(kind, true) != 0)
        };
        let keep = |it: &regex::Captures| if has(&it[1]) { &it[0] } else { "" }.to_owned();
        self.query = (regex::regex!(r"(?-u)\((\w+)\)").replace_all(&self.query, keep)).into();
        self.query.contains('(') && family.languages().any(|it| self.is_for(it.dialect))
    }

    pub fn check_dialects(&self, family: &Family) -> Result<(), String> {
        let known = || family.languages().map(|it| it.dialect);
        let stray = (self.dialects.iter()).find(|name| !known().any(|it| it == *name));
        stray.map_or(Ok(()), |name| Err(unknown("dialect", name, known())))
    }

    pub fn compile(&self, vocabulary: &Vocabulary) -> Result<Rule, String> {
        let at = NodePath::parse(self.at.as_deref().unwrap_or("node"), vocabulary)?;
        let when = self.when.iter().map(|text| (text, true));
        let (mut on_match, mut on_site) = (Vec::new(), Vec::new());
        for (text, answer) in when.chain(self.unless.iter().map(|text| (text, false))) {
            let condition = Condition::parse(text, vocabulary)
                .map_err(|cause| format!("in `{text}`: {cause}"))?;
            match condition.uses_site() {
                true => on_site.push((condition, answer)),
                false => on_match.push((condition, answer)),
            }
        }
        Ok(Rule {
            query: vocabulary.queries.index_of(&self.query),
            at,
            on_match,
            on_site,
        })
    }
}

impl Rule {
    /// Each site in the file that meets the conditions.
    pub fn sites<'m>(
        &self,
        tree: &MarkedTree,
        matches: &'m Matches,
    ) -> impl Iterator<Item = Bindings<'m>> {
        (matches.of(self.query)).flat_map(|it| self.sites_of_match(tree, it))
    }

    pub fn sites_of_match<'m>(
        &self,
        tree: &MarkedTree,
        captures: &'m Captures,
    ) -> Vec<Bindings<'m>> {
        let hold = |conditions: &[(Condition, bool)], bindings| {
            let mut conditions = conditions.iter();
            conditions.all(|(it, answer)| it.holds(tree, bindings) == *answer)
        };
        let (without_site, mut sites) = (Bindings { captures, site: 0 }, Vec::new());
        if hold(&self.on_match, without_site) {
            self.at.any(tree, without_site, &mut |site| {
                sites.push(Bindings { captures, site });
                false
            });
        }
        sites.retain(|it| hold(&self.on_site, *it));
        sites
    }
}
