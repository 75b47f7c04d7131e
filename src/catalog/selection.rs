//! The part of a project's mutants that one command asks for.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changed::{Base, Changed};
use super::discover::Pattern;
use super::{Mutant, MutantId, suppress};
use crate::error::{Error, Result};
use crate::text::phrase::counted;
use crate::verdict::Status;

/// The part of a project's mutants that one command asks for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Files, folders and globs to keep, each with an optional `:LINE` or `:FIRST-LAST`. Empty keeps all.
    pub paths: Vec<String>,
    /// Keep only mutants on lines changed since this git revision.
    pub since: Option<String>,
    /// Keep only this many, the same ones on every run.
    pub sample: Option<usize>,
    /// Keep only mutants in functions or classes of these names, which may be globs.
    pub functions: Vec<String>,
    /// Keep only mutants that start on these lines.
    pub lines: Vec<RangeInclusive<usize>>,
    /// Mutants that `since` keeps though their lines have not changed.
    pub(crate) also: HashSet<MutantId>,
    /// Record each mutant that a filter leaves out, and not only their number.
    pub(crate) explain: bool,
    /// What `since` came to, for a command that asks more than once.
    pub(crate) base: Option<Base>,
}

/// How much of the project was selected, before any `--sample` or `--shard`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Extent {
    #[default]
    Whole,
    /// Some files, functions or lines.
    Chosen,
    /// What `--since` kept, which may rightly be nothing.
    Changed,
}

impl Selection {
    pub(super) fn extent(&self) -> Extent {
        match self.since {
            Some(_) => Extent::Changed,
            None if self.is_narrowed() => Extent::Chosen,
            None => Extent::Whole,
        }
    }

    /// Whether it names files, functions or lines.
    pub(super) fn is_narrowed(&self) -> bool {
        !(self.paths.is_empty() && self.functions.is_empty() && self.lines.is_empty())
    }

    /// The commit that `since` compares with.
    pub(crate) fn base(&self, root: &Path) -> Result<Option<Base>> {
        let find = |name| self.base.clone().map_or_else(|| Base::find(root, name), Ok);
        self.since.as_deref().map(find).transpose()
    }
}

/// Reads `12` or `12-30`.
pub(crate) fn line_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(first..=last),
        _ => Err(format!(
            "`{text}` is not a line or a range of lines, such as 12 or 12-30"
        )),
    }
}

/// A selection, ready to try on files and mutants.
pub(super) struct Sieve<'a> {
    selection: &'a Selection,
    pub paths: Vec<Pattern>,
    /// The lines that go with each path.
    path_lines: Vec<RangeInclusive<usize>>,
    functions: Vec<GlobMatcher>,
    changed: Option<Changed>,
}

impl<'a> Sieve<'a> {
    pub(super) fn new(root: &Path, selection: &'a Selection) -> Result<Self> {
        let (mut paths, mut path_lines) = (Vec::new(), Vec::new());
        for text in &selection.paths {
            let (path, lines) = match text.rsplit_once(':') {
                Some((path, lines)) if !root.join(text).exists() => {
                    let fix = "write PATH:LINE or PATH:FIRST-LAST, or use --function for a name";
                    (
                        path,
                        line_range(lines).map_err(|cause| Error::usage(cause, fix))?,
                    )
                }
                _ => (text.as_str(), 1..=usize::MAX),
            };
            paths.push(Pattern::new(root, path)?);
            path_lines.push(lines);
        }
        // A name such as `operator[]` is no glob, and is compared as it is.
        let globs = selection
            .functions
            .iter()
            .filter_map(|it| Glob::new(it).ok());
        let functions = globs.map(|it| it.compile_matcher()).collect();
        let changed = selection
            .base(root)?
            .map(|it| Changed::since(root, &it))
            .transpose()?;
        Ok(Self {
            selection,
            paths,
            path_lines,
            functions,
            changed,
        })
    }

    pub(super) fn may_keep_from(&self, path: &str) -> bool {
        self.changed.as_ref().is_none_or(|it| it.has_file(path)) || !self.selection.also.is_empty()
    }

    pub(super) fn has_path(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|it| it.covers(path))
    }

    /// The test for the mutants of one file.
    pub(super) fn of_file(&self, path: &str) -> impl Fn(&Mutant) -> bool {
        let covering = self
            .paths
            .iter()
            .zip(&self.path_lines)
            .filter(|it| it.0.covers(path));
        let path_lines: Vec<_> = covering.map(|it| it.1).collect();
        let lines = &self.selection.lines;
        move |mutant| {
            (self.paths.is_empty() || path_lines.iter().any(|it| it.contains(&mutant.line)))
                && (lines.is_empty() || lines.iter().any(|it| it.contains(&mutant.line)))
                && (self.selection.functions.is_empty() || self.names(&mutant.scope))
                && (self.changed.as_ref().is_none_or(|it| it.touches(mutant))
                    || self.selection.also.contains(&mutant.id))
        }
    }

    /// A warning if a changed comment may have set aside mutants that `--since` does not show.
    pub(super) fn newly_ignored(
        &self,
        path: &str,
        source: &[u8],
        all: &[Mutant],
    ) -> Option<String> {
        let changed = self.changed.as_ref()?;
        let is_ignored = |it: &&Mutant| {
            it.settled
                .as_ref()
                .is_some_and(|it| it.status == Status::Ignored)
        };
        let unseen = all
            .iter()
            .filter(is_ignored)
            .filter(|it| !changed.touches(it));
        let mutants = counted(Some(unseen.count()).filter(|it| *it > 0)?, "mutant");
        let line = suppress::comment_lines(source).find(|it| changed.has_any(path, *it, *it))?;
        Some(format!(
            "{path}:{line}: this `mutgrade:` comment is new or edited, and the file ignores {mutants} on unchanged lines"
        ))
    }

    /// Whether a function asked for is any run of the parts of this qualified name.
    fn names(&self, scope: &str) -> bool {
        let cuts = || scope.match_indices(['.', ':']).map(|it| it.0);
        let mut starts = std::iter::once(0).chain(cuts().map(|it| it + 1));
        starts.any(|start| {
            cuts()
                .chain([scope.len()])
                .filter(|end| *end > start)
                .any(|end| {
                    let name = &scope[start..end];
                    self.selection.functions.iter().any(|it| it == name)
                        || self.functions.iter().any(|it| it.is_match(name))
                })
        })
    }
}

/// Keeps the `size` mutants whose IDs hash lowest, so that an edit elsewhere changes few of them.
///
/// Settled mutants need no run and take no place in the sample, but one that fails a gate stays.
pub(super) fn sample(mutants: &mut Vec<Mutant>, size: usize) {
    if mutants.len() <= size {
        return;
    }
    let key = |it: &Mutant| {
        (
            it.settled.is_some(),
            *blake3::hash(it.id.0.as_bytes()).as_bytes(),
        )
    };
    let mut keys: Vec<_> = mutants.iter().map(key).collect();
    let first_out = *keys.select_nth_unstable(size).1;
    let fails_gate = |it: &Mutant| it.settled.as_ref().is_some_and(|it| it.status.fails_gate());
    mutants.retain(|it| key(it) < first_out || fails_gate(it));
}
