//! All the rules for one grammar, compiled: those of its `marks.toml` and those of the operators.

use std::sync::Arc;

use serde::Deserialize;
use tree_sitter::{QueryError, QueryErrorKind};

use super::replacement::MutationRule;
use crate::catalog::operators::operator::{Operator, OperatorRule};
use crate::catalog::rules::filter::{self, Marks};
use crate::catalog::rules::{
    MarkedTree, Matches, NodePath, Queries, Roles, Rule, RuleText, Vocabulary,
};
use crate::error::{Error, Result};
use crate::language::syntax::Syntax;
use crate::language::{self, Family, Language};

/// A language's `marks.toml`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct MarksFile {
    #[serde(default)]
    scope: Vec<ScopeText>,
    mark: Vec<MarkText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScopeText {
    #[serde(flatten)]
    rule: RuleText,
    signature: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MarkText {
    name: String,
    #[serde(flatten)]
    rule: RuleText,
    #[serde(default)]
    operators: Vec<String>,
}

/// Says that `@node` opens a scope, whose name is the site.
pub(super) struct ScopeRule {
    pub rule: Rule,
    pub node: NodePath,
    /// The node that tells overloads apart.
    pub signature: Option<NodePath>,
}

/// Gives each of its sites a mark.
struct MarkRule {
    rule: Rule,
    mark: Marks,
    /// If there are any, the mark stops only these operators, and only at the site itself.
    operators: Vec<String>,
}

pub(crate) struct Matcher {
    pub language: &'static Language,
    pub(super) queries: Queries,
    roles: Roles,
    pub(super) scope_rules: Vec<ScopeRule>,
    mark_rules: Vec<MarkRule>,
    pub(super) mutation_rules: Vec<MutationRule>,
    /// Every operator that a comment may name, chosen or not.
    pub operator_names: Vec<String>,
}

impl MarksFile {
    /// The rules of a family, after those that it inherits.
    fn of(family: &'static Family) -> Self {
        let mut all = Self::default();
        for source in family.lineage() {
            // What is there by now is inherited.
            all.scope.retain_mut(|it| it.rule.inherit(family));
            all.mark.retain_mut(|it| it.rule.inherit(family));
            let file: Self = language::data(&format!("{}/marks.toml", source.name));
            all.scope.extend(file.scope);
            all.mark.extend(file.mark);
        }
        all
    }

    /// The name of every mark, in the order of their bits.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = filter::all().iter().map(|it| it.name.clone()).collect();
        for mark in &self.mark {
            if !names.contains(&mark.name) {
                names.push(mark.name.clone());
            }
        }
        names
    }
}

impl Matcher {
    pub fn new(
        language: &'static Language,
        operators: &[Arc<Operator>],
        operator_names: Vec<String>,
    ) -> Result<Self> {
        let file = MarksFile::of(language.family);
        let marks = file.names();
        for operator in operators.iter().filter(|it| it.is_custom) {
            for rule in &operator.rules {
                check_custom(language, &marks, operator, rule).map_err(|it| operator.error(it))?;
            }
        }
        Self::compile(language, file, &marks, operators, operator_names).map_err(|cause| {
            let message = format!("the rules for {} do not compile: {cause}", language.dialect);
            let fix = "check the queries of your own operators, or report this bug";
            Error::usage(message, fix)
        })
    }

    fn compile(
        language: &'static Language,
        mut file: MarksFile,
        marks: &[String],
        operators: &[Arc<Operator>],
        operator_names: Vec<String>,
    ) -> Result<Self, String> {
        file.scope.retain(|it| it.rule.is_for(language.dialect));
        file.mark.retain(|it| it.rule.is_for(language.dialect));
        let mutations = operators
            .iter()
            .flat_map(|it| it.rules.iter().map(move |rule| (it, rule)));
        let mutations = mutations.filter(|it| it.1.rule.is_for(language.dialect));
        let texts = (file.scope.iter().map(|it| &it.rule.query))
            .chain(file.mark.iter().map(|it| &it.rule.query))
            .chain(mutations.clone().map(|it| &it.1.rule.query));
        let queries = Queries::new(language, texts).map_err(|it| it.to_string())?;
        let vocabulary = &Vocabulary::new(language, &queries, marks);
        let scope_rules = file.scope.iter().map(|text| {
            Ok(ScopeRule {
                rule: text.rule.compile(vocabulary)?,
                node: NodePath::parse("node", vocabulary)?,
                signature: NodePath::optional(text.signature.as_ref(), vocabulary)?,
            })
        });
        let mark_rules = file.mark.iter().map(|text| {
            Ok(MarkRule {
                rule: text.rule.compile(vocabulary)?,
                mark: vocabulary.mark(&text.name),
                operators: text.operators.clone(),
            })
        });
        let mutation_rules = mutations.map(|(it, text)| MutationRule::new(it, text, vocabulary));
        Ok(Self {
            language,
            roles: Roles::new(language.family, vocabulary)?,
            scope_rules: scope_rules.collect::<Result<_, String>>()?,
            mark_rules: mark_rules.collect::<Result<_, String>>()?,
            mutation_rules: mutation_rules.collect::<Result<_, _>>()?,
            operator_names,
            queries,
        })
    }

    /// Applies the mark rules in order, so that each can ask for the marks of those before it.
    pub(super) fn mark<'a>(&'a self, syntax: Syntax<'a>, matches: &Matches) -> MarkedTree<'a> {
        let mut tree = MarkedTree::new(syntax, self.language.family, &self.roles);
        for it in &self.mark_rules {
            // Inner nodes go first, so that a mark can spread outward, as text does through `+`.
            for captures in matches.of(it.rule.query).rev() {
                for found in it.rule.sites_of_match(&tree, captures) {
                    tree.mark(found.site, it.mark, &it.operators);
                }
            }
        }
        tree.inherit_marks();
        tree
    }
}

/// Compiles a user's rule alone, so that an error is blamed on it and not on a neighbour, and so
/// that it cannot use a capture of another rule's query.
fn check_custom(
    language: &'static Language,
    marks: &[String],
    operator: &Operator,
    text: &OperatorRule,
) -> Result<(), String> {
    text.rule.check_dialects(language.family)?;
    if !text.rule.is_for(language.dialect) {
        return Ok(());
    }
    let query = &text.rule.query;
    let queries = Queries::new(language, [query]).map_err(|it| explain(it, language, query))?;
    for pattern in 0..queries.combined.pattern_count() {
        if let [predicate, ..] = queries.combined.general_predicates(pattern) {
            return Err(format!("unknown predicate `#{}`", predicate.operator));
        }
    }
    MutationRule::new(operator, text, &Vocabulary::new(language, &queries, marks)).map(drop)
}

fn explain(error: QueryError, language: &Language, query: &str) -> String {
    let (dialect, message, line) = (language.dialect, error.message, error.row + 1);
    let cause = match error.kind {
        QueryErrorKind::NodeType => format!("{dialect} has no node {message}"),
        QueryErrorKind::Field => format!("{dialect} has no field {message}"),
        QueryErrorKind::Structure => format!("no code has this shape:\n{message}"),
        _ => format!("it is not well formed:\n{message}"),
    };
    format!("line {line} of the query `{}`: {cause}", query.trim())
}
