//! The mutants of one file.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;

use super::change::Mutating;
use super::edit::Edit;
use super::identity::Identities;
use super::matcher::{Matcher, Matches};
use super::outline::Outline;
use super::scope::Scopes;
use super::skipped::Skipped;
use super::suppress::Suppressions;
use super::{Mutant, MutantId, Source, filter, unrepaired};
use crate::error::Result;
use crate::language::ParseDetails as Arms;
use crate::language::syntax::{NodeId, Syntax};
use crate::text::lines::Lines;

/// Each costs a parse of the whole file.
const MAX_READINGS: usize = 8;

/// What a file gives.
#[derive(Default)]
pub(super) struct Yield {
    pub mutants: Vec<Mutant>,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

/// A source file, parsed and marked.
pub(super) struct ParsedFile<'a> {
    path: &'a Arc<str>,
    language: Arc<str>,
    pub outline: Outline<'a>,
    matches: Matches,
    scopes: Scopes,
    pub lines: Lines<'a>,
    source: &'a Source,
    /// Which arm of each statement-cutting `#if` was parsed.
    reading: usize,
    repairs: bool,
    arms: Arms,
}

struct Candidate<'a> {
    site: NodeId,
    job: &'a Mutating,
    variant: Cow<'a, str>,
    edit: Edit,
    /// Another edit with the same effect.
    like: Option<Edit>,
    objections: u64,
}

impl<'a> ParsedFile<'a> {
    pub(super) fn new(
        path: &'a Arc<str>,
        source: &'a Source,
        matcher: &'a Matcher,
    ) -> Result<Self> {
        Self::read(path, source, matcher, 0, true)
    }

    fn read(
        path: &'a Arc<str>,
        source: &'a Source,
        matcher: &'a Matcher,
        reading: usize,
        repairs: bool,
    ) -> Result<Self> {
        let (tree, arms) = source
            .language
            .read(&source.bytes, &source.macros, reading, repairs);
        let fix = "add the file to `exclude` in mutgrade.toml, or split that code";
        let syntax = Syntax::new(&tree, &source.bytes).map_err(|it| it.in_file(path, fix))?;
        let matches = matcher.matches(&tree, &syntax);
        drop(tree);
        let outline = Outline::new(syntax, matcher, &matches);
        let (scopes, lines) = (
            Scopes::new(&outline, &matches, &source.macros),
            Lines::new(&source.bytes),
        );
        let language = source.language.name.into();
        Ok(Self {
            path,
            language,
            outline,
            matches,
            scopes,
            lines,
            source,
            reading,
            repairs,
            arms,
        })
    }

    /// Every mutant that the enabled `filters` let through, in order of position.
    pub(super) fn generate(&mut self, filters: u64, skipped: Skipped) -> Result<Yield> {
        let mut made = self.generate_arms(filters, skipped)?;
        if self.arms.is_repaired
            && let Ok(mut plain) =
                Self::read(self.path, self.source, self.outline.matcher, 0, false)
            && let Ok(found) = plain.generate_arms(filters, Skipped::new(true))
        {
            // Only the repairs of C++ hide code, so elsewhere a mutant that goes was never there.
            let hides_code = self.source.language.family.preprocessor;
            let misread = |it: &Mutant| {
                !hides_code || plain.operation(it).is_some() && self.operation(it).is_none()
            };
            unrepaired::merge(&mut made, found, misread);
        }
        Ok(made)
    }

    /// The expression with an operator that a mutant replaces, or whose operator it replaces.
    fn operation(&self, mutant: &Mutant) -> Option<NodeId> {
        let (file, syntax) = (&self.outline, &self.outline.syntax);
        let node = syntax.covering(&(mutant.start_byte..mutant.end_byte));
        let node = syntax
            .parent(node)
            .filter(|_| !syntax.nodes[node].is_named)
            .unwrap_or(node);
        (!file.matcher.precedence.is_primary(file, node)).then_some(node)
    }

    fn generate_arms(&mut self, filters: u64, skipped: Skipped) -> Result<Yield> {
        let mut made = self.generate_reading(filters, skipped);
        let (mut reading, mut has_more) = (0, self.arms.has_more_arms);
        while has_more && reading + 1 < MAX_READINGS {
            reading += 1;
            let mut other = Self::read(
                self.path,
                self.source,
                self.outline.matcher,
                reading,
                self.repairs,
            )?;
            self.arms.is_repaired |= other.arms.is_repaired;
            let more = other.generate_reading(filters, made.skipped);
            (made.skipped, has_more) = (more.skipped, other.arms.has_more_arms);
            made.mutants.extend(more.mutants);
            made.mutants.sort_by_key(|it| it.start_byte);
        }
        if has_more {
            let cause = format!(
                "an `#if` cuts through a statement, and only its first {MAX_READINGS} arms are mutated"
            );
            made.warnings.push(format!("{}: {cause}", self.path));
        }
        Ok(made)
    }

    fn generate_reading(&mut self, filters: u64, mut skipped: Skipped) -> Yield {
        let mut candidates = self.candidates();
        let is_fresh = |edit: &Edit| {
            self.arms
                .new_arms
                .iter()
                .any(|arm| arm.start <= edit.range.start && edit.range.end <= arm.end)
        };
        candidates.retain(|it| self.reading == 0 || is_fresh(&it.edit));
        self.object_to_duplicates(&mut candidates, filters);
        // Filtered candidates take their IDs too, so that no filter can move another's.
        candidates.sort_by_key(|it| it.site);
        let mut identities = Identities::new(self.path, self.reading, &self.outline);
        let mut identify = |it: &Candidate| {
            identities.next(
                self.scopes.of(it.site),
                it.site,
                &it.job.operator.name,
                &it.variant,
            )
        };
        let mut identified: Vec<_> = candidates.iter().map(|it| (identify(it), it)).collect();
        identified.sort_by_key(|(_, it)| it.edit.range.start);

        let mut warnings = Vec::from_iter(self.syntax_warning());
        let mut suppressions =
            Suppressions::new(self.path, &self.outline, &self.lines, &mut warnings);
        let mut mutants = Vec::with_capacity(identified.len());
        for (
            id,
            Candidate {
                site,
                job,
                edit,
                objections,
                ..
            },
        ) in identified
        {
            let make = || Mutant {
                advice: job.instruction.clone(),
                settled: suppressions.verdict(edit.range.start, &job.operator.name),
                ..self.mutant(id, job.operator.name.clone(), *site, edit)
            };
            match filter::first(objections & filters) {
                Some(filter) => skipped.add_mutant(filter, make),
                None => mutants.push({ make }()),
            }
        }
        mutants.shrink_to_fit();
        Yield {
            mutants,
            skipped,
            warnings,
        }
    }

    fn candidates(&self) -> Vec<Candidate<'a>> {
        let (file, mut candidates) = (&self.outline, Vec::new());
        let mut taken = HashSet::new();
        for job in &file.matcher.mutatings {
            for captures in self.matches.of(job) {
                job.rule.sites(file, captures, |found| {
                    let (site, job) = (found.site, &job.action);
                    let variants = job.change.variants(file, found);
                    if variants.is_empty() || taken.contains(&(site, &job.operator.name)) {
                        return;
                    }
                    taken.extend(job.is_final.then_some((site, &job.operator.name)));
                    for (variant, edit) in variants {
                        let objections = file.objections(site, &job.operator.name);
                        let like = job.like.as_ref().and_then(|(at, text)| {
                            Some(Edit::of_node(
                                file,
                                at.first(file, found)?,
                                text.clone().into(),
                            ))
                        });
                        candidates.push(Candidate {
                            site,
                            job,
                            variant,
                            edit,
                            like,
                            objections,
                        });
                    }
                });
            }
        }
        candidates
    }

    fn object_to_duplicates(&self, candidates: &mut [Candidate], filters: u64) {
        let (source, duplicate) = (self.outline.syntax.source, filter::bit("duplicate"));
        let mut seen = HashSet::with_capacity(candidates.len());
        for Candidate {
            edit,
            like,
            objections,
            ..
        } in candidates
        {
            let edit = like.as_ref().unwrap_or(edit);
            let is_original = source[edit.range.clone()] == edit.text;
            if *objections & filters == 0 && (is_original || !seen.insert(edit.essence(source))) {
                *objections |= duplicate;
            }
        }
    }

    /// The mutant that makes this edit at this node.
    pub(super) fn mutant(
        &mut self,
        id: MutantId,
        operator: Arc<str>,
        site: NodeId,
        edit: &Edit,
    ) -> Mutant {
        let (file, range) = (&self.outline, &edit.range);
        let syntax = &file.syntax;
        let (line, end_line) = (self.lines.line(range.start), self.lines.line(range.end));
        let is_body = || syntax.subtree(site).skip(1).any(|it| file.is_statement(it));
        // An operator or a method's name means little without the expression around it.
        let is_token = syntax.subtree(site).len() == 1 || !syntax.nodes[site].is_named;
        let subject = file.parent(site).filter(|_| is_token).unwrap_or(site);
        let mut mutant = Mutant {
            scope: self.scopes.of(site).name.clone(),
            line,
            column: self.lines.column(range.start),
            last_line: if end_line > line && is_body() {
                line
            } else {
                end_line
            },
            start_byte: range.start,
            end_byte: range.end,
            original: syntax.source[range.clone()].to_str_lossy().into_owned(),
            context: self.scopes.context(file, site),
            subject: super::instruction::excerpt(syntax.text(subject)).into(),
            ..Mutant::unplaced(id, self.path.clone(), self.language.clone(), operator)
        };
        mutant.set_replacement(&edit.text);
        mutant
    }

    fn syntax_warning(&mut self) -> Option<String> {
        let syntax = &self.outline.syntax;
        // The innermost node of the first error is the nearest to its cause.
        let outer = syntax.subtree(*syntax.errors.first()?);
        let inner = syntax.errors.iter().skip(1).find(|it| outer.contains(it));
        let start = syntax.range(*inner.unwrap_or(&outer.start)).start;
        let mut lines: Vec<_> = syntax
            .errors
            .iter()
            .map(|it| self.lines.line(syntax.range(*it).start))
            .collect();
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
