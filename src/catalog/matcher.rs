//! Everything that one grammar needs to make mutants, with all its queries combined into one.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use tree_sitter::{Query, QueryCursor, QueryError, QueryErrorKind, StreamingIterator, Tree};

use super::change::Change;
use super::filter;
use super::operator::{Operator, OperatorRule};
use super::precedence::Precedence;
use super::rule::{Captures, Class, NodePath, Rule, RuleText, Vocabulary};
use crate::error::{Error, Result};
use crate::language::syntax::{NodeId, Syntax};
use crate::language::{self, Language};

/// A language's `marks.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MarksFile {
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

/// A rule, the query that feeds it, and what to do at its sites.
pub(super) struct Job<T> {
    pub query: usize,
    pub rule: Rule,
    pub action: T,
}

/// Names the scope that `@node` opens after the site.
pub(super) struct Naming {
    pub node: NodePath,
    /// What tells overloads apart.
    pub signature: Option<NodePath>,
}

pub(super) struct Marking {
    pub bit: u64,
    /// If any, the mark stops only these operators, and only at the site itself.
    pub operators: Vec<String>,
}

pub(super) struct Mutating {
    pub operator: Arc<Operator>,
    pub instruction: Arc<str>,
    pub change: Change,
    /// The place and the text of an edit with the same effect.
    pub like: Option<(NodePath, String)>,
    pub is_final: bool,
}

impl Mutating {
    fn new(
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

/// The groups and marks that every language defines.
pub(super) struct Roles {
    pub function: Class,
    pub statement: Class,
    pub entry: Class,
    pub parentheses: Class,
    pub parameter: u64,
    pub typed_parameter: u64,
    pub declaring: u64,
}

pub(super) struct Matcher {
    pub language: &'static Language,
    pub roles: Roles,
    pub precedence: Precedence,
    pub namings: Vec<Job<Naming>>,
    pub markings: Vec<Job<Marking>>,
    pub mutatings: Vec<Job<Mutating>>,
    /// Every operator that a comment may name, chosen or not.
    pub operator_names: Vec<String>,
    query: Query,
    /// For each pattern of the combined query, the distinct query that it came from.
    owners: Vec<usize>,
}

/// The matches of each distinct query in one file.
pub(super) struct Matches {
    captures: Vec<(u32, NodeId)>,
    by_query: Vec<Vec<std::ops::Range<usize>>>,
}

impl Matches {
    pub(super) fn of<T>(&self, job: &Job<T>) -> impl DoubleEndedIterator<Item = &Captures> {
        let spans = self.by_query.get(job.query).into_iter().flatten();
        spans.map(|span| &self.captures[span.clone()])
    }
}

/// Distinct queries end to end. Rules that share a query share its cost.
#[derive(Default)]
struct Combined<'a> {
    text: String,
    starts: Vec<usize>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Combined<'a> {
    fn add(&mut self, query: &'a str) {
        self.places.entry(query).or_insert_with(|| {
            self.starts.push(self.text.len());
            self.text.extend([query, "\n"]);
            self.starts.len() - 1
        });
    }

    fn job<T>(
        &self,
        text: &RuleText,
        vocabulary: &Vocabulary,
        action: T,
    ) -> Result<Job<T>, String> {
        let (query, rule) = (self.places[text.query.as_str()], text.compile(vocabulary)?);
        Ok(Job {
            query,
            rule,
            action,
        })
    }
}

impl Matcher {
    pub(super) fn new(
        language: &'static Language,
        operators: &[Arc<Operator>],
        operator_names: Vec<String>,
    ) -> Result<Self> {
        let path = format!("{}/marks.toml", language.family.name);
        let mut file: MarksFile = language::data(&path);
        file.scope.retain(|it| it.rule.is_for(language.dialect));
        let mut marks: Vec<String> = filter::all().iter().map(|it| it.name.clone()).collect();
        for mark in &file.mark {
            if !marks.contains(&mark.name) {
                marks.push(mark.name.clone());
            }
        }
        file.mark.retain(|it| it.rule.is_for(language.dialect));
        let rules: Vec<_> = (operators.iter())
            .filter(|operator| operator.family == language.family.name)
            .flat_map(|operator| operator.rules.iter().map(move |rule| (operator, rule)))
            .filter(|(_, it)| it.rule.is_for(language.dialect))
            .collect();
        for (operator, rule) in rules.iter().filter(|it| it.0.is_custom) {
            check_alone(language, &rule.rule.query).map_err(|cause| operator.fault(cause))?;
        }

        let mut combined = Combined::default();
        file.scope
            .iter()
            .for_each(|it| combined.add(&it.rule.query));
        file.mark.iter().for_each(|it| combined.add(&it.rule.query));
        rules.iter().for_each(|it| combined.add(&it.1.rule.query));
        let built_in =
            |cause: String| Error::usage(format!("grammars/{path}: {cause}"), "report this bug");
        let query =
            Query::new(&language.grammar, &combined.text).map_err(|it| built_in(it.to_string()))?;
        let words = Vocabulary::new(language, query.capture_names(), marks);

        let naming = |text: &ScopeText| {
            let node = NodePath::parse("node", &words)?;
            let signature = text
                .signature
                .as_ref()
                .map(|it| NodePath::parse(it, &words));
            let signature = signature.transpose()?;
            combined.job(&text.rule, &words, Naming { node, signature })
        };
        let marking = |text: &MarkText| {
            let (bit, operators) = (words.mark(&text.name), text.operators.clone());
            combined.job(&text.rule, &words, Marking { bit, operators })
        };
        let mut mutatings = Vec::new();
        for (operator, text) in rules {
            let job = Mutating::new(operator, text, &words)
                .and_then(|it| combined.job(&text.rule, &words, it));
            mutatings.push(job.map_err(|cause| operator.fault(cause))?);
        }
        let owner = |pattern| {
            let start = query.start_byte_for_pattern(pattern);
            combined.starts.partition_point(|it| *it <= start) - 1
        };
        Ok(Self {
            language,
            roles: Roles::new(&words).map_err(built_in)?,
            precedence: Precedence::new(language.family, &words).map_err(built_in)?,
            namings: file
                .scope
                .iter()
                .map(naming)
                .collect::<Result<_, _>>()
                .map_err(built_in)?,
            markings: file
                .mark
                .iter()
                .map(marking)
                .collect::<Result<_, _>>()
                .map_err(built_in)?,
            mutatings,
            operator_names,
            owners: (0..query.pattern_count()).map(owner).collect(),
            query,
        })
    }

    /// Walks the tree once for all the rules.
    pub(super) fn matches(&self, tree: &Tree, syntax: &Syntax) -> Matches {
        let mut captures = Vec::new();
        let mut by_query = vec![Vec::new(); self.owners.last().map_or(0, |last| last + 1)];
        let mut cursor = QueryCursor::new();
        let mut found = cursor.matches(&self.query, tree.root_node(), syntax.source);
        while let Some(found) = found.next() {
            let (start, all) = (captures.len(), found.captures().iter());
            captures.extend(all.filter_map(|it| Some((it.index, syntax.find(it.node)?))));
            by_query[self.owners[found.pattern_index]].push(start..captures.len());
        }
        Matches { captures, by_query }
    }
}

impl Roles {
    fn new(words: &Vocabulary) -> Result<Self, String> {
        Ok(Self {
            function: words.class(["function"])?,
            statement: words.class(["statement"])?,
            entry: words.class(["entry"])?,
            parentheses: words.class(["parentheses"])?,
            parameter: words.mark("parameter-name"),
            typed_parameter: words.mark("typed-parameter"),
            declaring: words.mark("declared-name"),
        })
    }
}

/// Compiles a user's query by itself, where a fault cannot be blamed on its neighbour.
fn check_alone(language: &Language, text: &str) -> Result<(), String> {
    let explain = |QueryError {
                       kind, message, row, ..
                   }| {
        let cause = match kind {
            QueryErrorKind::NodeType => format!("{} has no node {message}", language.dialect),
            QueryErrorKind::Field => format!("{} has no field {message}", language.dialect),
            QueryErrorKind::Structure => format!("no code has this shape:\n{message}"),
            _ => format!("it is not well formed:\n{message}"),
        };
        format!("line {} of the query `{}`: {cause}", row + 1, text.trim())
    };
    let query = Query::new(&language.grammar, text).map_err(explain)?;
    let mut unknown = (0..query.pattern_count()).flat_map(|it| query.general_predicates(it));
    match unknown.next() {
        Some(predicate) => Err(format!("unknown predicate `#{}`", predicate.operator)),
        None if query.capture_names().is_empty() => Err("the query captures no `@node`".into()),
        None => Ok(()),
    }
}
