//! Parses one file, applies the operators to it, and gives each mutant its ID.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;

use super::ids::IdGenerator;
use super::ignore_comments::{Change, IgnoreComments};
use super::matcher::Matcher;
use super::replacement::MutationRule;
use super::scopes::Scopes;
use super::{FileMutants, unrepaired};
use crate::catalog::rules::filter::{self, Marks};
use crate::catalog::rules::{MarkedTree, Matches};
use crate::catalog::{Mutant, MutantId, Source, instruction};
use crate::error::Result;
use crate::language::syntax::{NodeId, Syntax};
use crate::language::{Edit, ParseDetails, ParseMemo, ParseOptions};
use crate::text::lines::Lines;

/// How many arms are mutated of an `#if` that cuts through a statement. Each costs a whole parse.
const MAX_ARMS: usize = 8;

/// One parse of a source file, with its nodes marked.
pub(crate) struct ParsedFile<'a> {
    path: &'a Arc<str>,
    pub source: &'a Source,
    matcher: &'a Matcher,
    /// The language's name, which all the mutants share.
    language: Arc<str>,
    pub tree: MarkedTree<'a>,
    matches: Matches,
    scopes: Scopes,
    pub lines: Lines<'a>,
    options: ParseOptions,
    details: ParseDetails,
    memo: ParseMemo,
}

/// An edit that becomes a mutant unless a filter leaves it out.
struct Candidate<'a> {
    site: NodeId,
    rule: &'a MutationRule,
    variant: Cow<'a, str>,
    edit: Edit,
    equivalent_edit: Option<Edit>,
    /// The enabled filters that leave it out.
    filters: Marks,
}

impl<'a> ParsedFile<'a> {
    pub fn new(path: &'a Arc<str>, source: &'a Source, matcher: &'a Matcher) -> Result<Self> {
        let mut memo = ParseMemo::default();
        let file = Self::parse(path, source, matcher, ParseOptions::default(), &mut memo)?;
        Ok(Self { memo, ..file })
    }

    fn reparse(&self, options: ParseOptions, memo: &mut ParseMemo) -> Result<Self> {
        Self::parse(self.path, self.source, self.matcher, options, memo)
    }

    fn parse(
        path: &'a Arc<str>,
        source: &'a Source,
        matcher: &'a Matcher,
        options: ParseOptions,
        memo: &mut ParseMemo,
    ) -> Result<Self> {
        let (parsed, details) =
            (source.language).parse_with(&source.bytes, &source.macros, options, memo);
        let fix = "add the file to `exclude` in mutgrade.toml, or split that code";
        let syntax = Syntax::new(&parsed, &source.bytes).map_err(|it| it.in_file(path, fix))?;
        let matches = matcher.queries.matches(&parsed, &syntax);
        drop(parsed);
        let tree = matcher.mark(syntax, &matches);
        Ok(Self {
            path,
            source,
            matcher,
            language: source.language.name.into(),
            scopes: Scopes::new(&tree, &matcher.scope_rules, &matches, &source.macros),
            tree,
            matches,
            lines: Lines::new(&source.bytes),
            options,
            details,
            memo: ParseMemo::default(),
        })
    }

    /// Every mutant that the enabled `filters` let through.
    pub(in crate::catalog) fn generate(
        &mut self,
        filters: Marks,
        explain: bool,
    ) -> Result<FileMutants> {
        let memo = &mut std::mem::take(&mut self.memo);
        let mut found = self.mutate_all_arms(filters, explain, memo)?;
        if self.details.is_repaired
            && let Ok(mut plain) = self.reparse(ParseOptions::UNREPAIRED, memo)
            && let Ok(without_repairs) = plain.mutate_all_arms(filters, true, memo)
        {
            // Only the repairs for a preprocessor hide real code. In other languages, a mutant
            // that a repair removes came from a wrong parse.
            let hides_code = self.source.language.family.preprocessor;
            let misread =
                |it: &Mutant| !hides_code || plain.is_operation(it) && !self.is_operation(it);
            unrepaired::merge(&mut found, without_repairs, misread);
        }
        Ok(found)
    }

    /// Whether, in this parse, the mutant replaces an expression with an operator, or its operator.
    fn is_operation(&self, mutant: &Mutant) -> bool {
        let syntax = &self.tree.syntax;
        let node = syntax.covering(&(mutant.start_byte..mutant.end_byte));
        let around_token = syntax.parent(node).filter(|_| !syntax.nodes[node].is_named);
        !self.tree.is_primary(around_token.unwrap_or(node))
    }

    /// Where an `#if` cuts through a statement, one parse sees only one of its arms.
    fn mutate_all_arms(
        &mut self,
        filters: Marks,
        explain: bool,
        memo: &mut ParseMemo,
    ) -> Result<FileMutants> {
        let mut found = self.mutate(filters, explain);
        let (mut options, mut has_more) = (self.options, self.details.has_more_arms);
        while has_more && options.arm + 1 < MAX_ARMS {
            options.arm += 1;
            let mut other = self.reparse(options, memo)?;
            self.details.is_repaired |= other.details.is_repaired;
            has_more = other.details.has_more_arms;
            let more = other.mutate(filters, explain);
            found.skipped.merge(more.skipped);
            found.mutants.extend(more.mutants);
            found.mutants.sort_by_key(|it| it.start_byte);
        }
        if has_more {
            let cause = format!(
                "an `#if` cuts through a statement, and only its first {MAX_ARMS} arms are mutated"
            );
            found.warnings.push(format!("{}: {cause}", self.path));
        }
        Ok(found)
    }

    /// The mutants of this one parse.
    fn mutate(&mut self, filters: Marks, explain: bool) -> FileMutants {
        let mut candidates = self.candidates(filters);
        if self.options.arm > 0 {
            candidates.retain(|Candidate { edit, .. }| {
                let mut arms = self.details.new_arms.iter();
                arms.any(|it| it.start <= edit.range.start && edit.range.end <= it.end)
            });
        }
        filter_duplicates(&mut candidates, &self.source.bytes, filters);
        // Filtered candidates take their IDs too, so that turning a filter off changes no other ID.
        candidates.sort_by_key(|it| it.site);
        let mut ids = IdGenerator::new(self.path, self.options.arm, &self.tree);
        let mut id = |it: &Candidate| {
            let scope = self.scopes.of(it.site);
            ids.next(scope, it.site, &it.rule.operator, &it.variant)
        };
        let mut with_ids = Vec::from_iter(candidates.iter().map(|it| (id(it), it)));
        with_ids.sort_by_key(|(_, it)| it.edit.range.start);

        let mut found = FileMutants::new(explain);
        found.warnings.extend(self.syntax_warning());
        let (path, known) = (self.path, &self.matcher.operator_names);
        let warn = |line, cause: &str| found.warnings.push(format!("{path}:{line}: {cause}"));
        let mut comments = IgnoreComments::new(&self.tree, &self.lines, known, warn);
        found.mutants.reserve(with_ids.len());
        for (id, candidate) in with_ids {
            let Candidate { rule, edit, .. } = candidate;
            let change = Change {
                operator: &rule.operator,
                old: &self.source.bytes[self.tree.syntax.range(candidate.site)],
                new: &candidate.variant,
            };
            let make = || Mutant {
                instruction_template: rule.instruction.clone(),
                settled: comments.verdict(edit.range.start, change),
                ..self.mutant(id, rule.operator.clone(), candidate.site, edit)
            };
            match filter::first(candidate.filters) {
                Some(filter) => found.skipped.add_mutant(filter, make),
                None => found.mutants.push({ make }()),
            }
        }
        found.mutants.shrink_to_fit();
        found
    }

    /// Every edit of every operator, in the order of the rules.
    fn candidates(&self, filters: Marks) -> Vec<Candidate<'a>> {
        let (tree, mut candidates) = (&self.tree, Vec::new());
        // These are the sites where a `final` rule of an operator has made a mutant.
        let mut finished = HashSet::new();
        for rule in &self.matcher.mutation_rules {
            for found in rule.rule.sites(tree, &self.matches) {
                let (site, variants) = (found.site, rule.variants(tree, found));
                if variants.is_empty() || finished.contains(&(site, &rule.operator)) {
                    continue;
                }
                finished.extend(rule.is_final.then_some((site, &rule.operator)));
                candidates.extend(variants.into_iter().map(|(variant, edit)| Candidate {
                    site,
                    rule,
                    variant,
                    edit,
                    equivalent_edit: rule.equivalent_edit(tree, found),
                    filters: tree.filters_at(site, &rule.operator, rule.in_types) & filters,
                }));
            }
        }
        candidates
    }

    /// The mutant that makes this edit at this node.
    pub(super) fn mutant(
        &mut self,
        id: MutantId,
        operator: Arc<str>,
        site: NodeId,
        edit: &Edit,
    ) -> Mutant {
        let (tree, syntax, range) = (&self.tree, &self.tree.syntax, &edit.range);
        let (line, end_line) = (self.lines.line(range.start), self.lines.line(range.end));
        // An edit inside a body must not bring the mutant of the whole body into `--since`.
        let is_body =
            end_line > line && syntax.subtree(site).skip(1).any(|it| tree.is_statement(it));
        // An operator or a method's name means little without the expression around it.
        let is_token = syntax.is_leaf(site) || !syntax.nodes[site].is_named;
        let surrounding = tree.parent(site).filter(|_| is_token).unwrap_or(site);
        let mut mutant = Mutant {
            scope: self.scopes.of(site).name.clone(),
            line,
            column: self.lines.column(range.start),
            last_line: if is_body { line } else { end_line },
            start_byte: range.start,
            end_byte: range.end,
            original: syntax.source[range.clone()].to_str_lossy().into_owned(),
            context: self.scopes.context(tree, site),
            surrounding_code: instruction::excerpt(syntax.text(surrounding)).into(),
            ..Mutant::unplaced(id, self.path.clone(), self.language.clone(), operator)
        };
        mutant.set_replacement(&edit.text);
        mutant
    }

    fn syntax_warning(&mut self) -> Option<String> {
        let syntax = &self.tree.syntax;
        // The innermost node of the first error is the nearest to its cause.
        let outer = syntax.subtree(*syntax.errors.first()?);
        let inner = syntax.errors.iter().skip(1).find(|it| outer.contains(it));
        let start = syntax.range(*inner.unwrap_or(&outer.start)).start;
        let line_of = |it: &NodeId| self.lines.line(syntax.range(*it).start);
        let mut lines = Vec::from_iter(syntax.errors.iter().map(line_of));
        lines.dedup();
        let more = match lines.len() - 1 {
            0 => String::new(),
            count => format!(" (and on {count} more of the file's lines)"),
        };
        let (line, column) = (self.lines.line(start), self.lines.column(start));
        Some(format!(
            "{}:{line}:{column}: syntax error, or syntax that mutgrade cannot read{more}; \
             the function or statement around it is not mutated",
            self.path
        ))
    }
}

/// Filters each candidate that changes nothing, or that gives the same text as an earlier one.
fn filter_duplicates(candidates: &mut [Candidate], source: &[u8], enabled: Marks) {
    let duplicate = filter::bit("duplicate") & enabled;
    let mut seen = HashSet::with_capacity(candidates.len());
    for candidate in candidates.iter_mut().filter(|it| it.filters == 0) {
        let edit = (candidate.equivalent_edit.as_ref()).unwrap_or(&candidate.edit);
        let (Edit { range, text }, (head, tail)) = (edit, edit.unchanged_ends(source));
        let changed = range.start + head..range.end - tail;
        let difference = (changed, &text[head..text.len() - tail]);
        if source[range.clone()] == *text || !seen.insert(difference) {
            candidate.filters = duplicate;
        }
    }
}
