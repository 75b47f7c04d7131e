//! Everything that one grammar needs to make mutants, with all its queries combined into one.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use tree_sitter::{Query, QueryCursor, StreamingIterator, Tree};

use super::change::Mutating;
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

/// The groups and marks that every language defines.
pub(super) struct Roles {
    pub function: Class,
    pub statement: Class,
    pub entry: Class,
    pub parentheses: Class,
    pub parameter: u64,
    pub typed_parameter: u64,
    pub declaring: u64,
    /// A use of a name that stands in for its declaration, where that is in another file.
    pub hinting: u64,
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

impl MarksFile {
    /// Every mark's name, the filters' first.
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
    pub(super) fn new(
        language: &'static Language,
        operators: &[Arc<Operator>],
        operator_names: Vec<String>,
    ) -> Result<Self> {
        let mut file: MarksFile = language::data(&format!("{}/marks.toml", language.family.name));
        let marks = file.names();
        file.scope.retain(|it| it.rule.is_for(language.dialect));
        file.mark.retain(|it| it.rule.is_for(language.dialect));
        for operator in operators.iter().filter(|it| it.is_custom) {
            operator.validate(language, &marks)?;
        }
        let rules: Vec<_> = (operators.iter())
            .flat_map(|operator| operator.rules.iter().map(move |rule| (operator, rule)))
            .filter(|(_, it)| it.rule.is_for(language.dialect))
            .collect();
        Self::compile(language, &file, marks, &rules, operator_names).map_err(|cause| {
            let message = format!("the rules for {} do not compile: {cause}", language.dialect);
            Error::usage(
                message,
                "check the queries of your own operators, or report this bug",
            )
        })
    }

    fn compile(
        language: &'static Language,
        file: &MarksFile,
        marks: Vec<String>,
        rules: &[(&Arc<Operator>, &OperatorRule)],
        operator_names: Vec<String>,
    ) -> Result<Self, String> {
        let mut combined = Combined::default();
        let own = file
            .scope
            .iter()
            .map(|it| &it.rule)
            .chain(file.mark.iter().map(|it| &it.rule));
        for rule in own.chain(rules.iter().map(|it| &it.1.rule)) {
            combined.add(&rule.query);
        }
        let query = Query::new(&language.grammar, &combined.text).map_err(|it| it.to_string())?;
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
        let mutating = |(operator, text): &(&Arc<Operator>, &OperatorRule)| {
            combined.job(&text.rule, &words, Mutating::new(operator, text, &words)?)
        };
        let owner = |pattern| {
            let start = query.start_byte_for_pattern(pattern);
            combined.starts.partition_point(|it| *it <= start) - 1
        };
        Ok(Self {
            language,
            roles: Roles::new(&words)?,
            precedence: Precedence::new(language.family, &words)?,
            namings: file.scope.iter().map(naming).collect::<Result<_, _>>()?,
            markings: file.mark.iter().map(marking).collect::<Result<_, _>>()?,
            mutatings: rules.iter().map(mutating).collect::<Result<_, _>>()?,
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
            hinting: words.mark("used-as-pointer"),
            declaring: words.mark("declared-name"),
        })
    }
}
