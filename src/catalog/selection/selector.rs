//! Tests files and mutants against a [`Selection`].

use std::iter::{once, zip};
use std::ops::RangeInclusive;
use std::path::Path;

use globset::{Glob, GlobMatcher};

use super::{Selection, line_range};
use crate::catalog::Mutant;
use crate::catalog::changes::lines::ChangedLines;
use crate::catalog::generation::ignore_comments;
use crate::catalog::sources::pattern::{Pattern, selects};
use crate::error::{Error, Result};
use crate::language::Runtime;
use crate::text::phrase::counted;
use crate::verdict::Status;

/// A selection with its globs compiled and its changed lines read from git.
pub(crate) struct Selector<'a> {
    pub selection: &'a Selection,
    pub paths: Vec<Pattern>,
    /// The lines that go with each path.
    path_lines: Vec<RangeInclusive<usize>>,
    functions: Vec<GlobMatcher>,
    changed: Option<ChangedLines>,
}

impl<'a> Selector<'a> {
    pub fn new(root: &Path, selection: &'a Selection) -> Result<Self> {
        let (mut paths, mut path_lines) = (Vec::new(), Vec::new());
        let fix = "write PATH:LINE or PATH:FIRST-LAST, or use --function for a name";
        for text in &selection.paths {
            let (path, lines) = match text.rsplit_once(':') {
                Some((path, lines)) if !root.join(text).exists() => (path, line_range(lines)),
                _ => (text.as_str(), Ok(1..=usize::MAX)),
            };
            path_lines.push(lines.map_err(|cause| Error::usage(cause, fix))?);
            paths.push(Pattern::new(root, path)?);
        }
        // A name such as `operator[]` is not a valid glob, and is only compared as it is.
        let globs = selection.functions.iter().flat_map(|it| Glob::new(it));
        let base = selection.base(root)?;
        Ok(Self {
            selection,
            paths,
            path_lines,
            functions: globs.map(|it| it.compile_matcher()).collect(),
            changed: base.map(|it| ChangedLines::since(root, &it)).transpose()?,
        })
    }

    /// Whether `--since` can keep any mutant of this file. If not, the file need not be read.
    pub fn may_keep_from(&self, path: &str) -> bool {
        self.changed.as_ref().is_none_or(|it| it.has_file(path)) || !self.selection.also.is_empty()
    }

    /// A function that says whether a mutant of this file is selected.
    pub fn for_file(&self, path: &str) -> impl Fn(&Mutant) -> bool {
        let covering = zip(&self.paths, &self.path_lines).filter(|it| it.0.covers(path));
        let path_lines = Vec::from_iter(covering.map(|it| it.1));
        let (lines, has_path) = (&self.selection.lines, selects(&self.paths, path));
        move |mutant| {
            // A hand-written mutant that was not found has no line, and must still fail the gate.
            has_path && mutant.always_fails_gate()
                || (self.paths.is_empty() || path_lines.iter().any(|it| it.contains(&mutant.line)))
                    && (lines.is_empty() || lines.iter().any(|it| it.contains(&mutant.line)))
                    && (self.selection.functions.is_empty() || self.has_function(&mutant.scope))
                    && (self.is_changed(mutant) || self.selection.also.contains(&mutant.id))
        }
    }

    /// Without `--since`, every mutant counts as changed.
    fn is_changed(&self, mutant: &Mutant) -> bool {
        (self.changed.as_ref())
            .is_none_or(|it| it.has_any(&mutant.file, mutant.line, mutant.last_line))
    }

    /// A warning if a changed comment may have set aside mutants that `--since` does not show.
    pub fn newly_ignored(&self, path: &str, source: &[u8], all: &[Mutant]) -> Option<String> {
        let changed = self.changed.as_ref()?;
        let is_hidden =
            |it: &&Mutant| it.settled_status() == Some(Status::Ignored) && !self.is_changed(it);
        let count = Some(all.iter().filter(is_hidden).count()).filter(|it| *it > 0)?;
        let line = ignore_comments::lines(Runtime::of(path)?, source)
            .find(|it| changed.has_any(path, *it, *it))?;
        let mutants = counted(count, "mutant");
        Some(format!(
            "{path}:{line}: this comment is new or edited, and the file ignores {mutants} on unchanged lines"
        ))
    }

    /// Whether `--function` names any run of the parts of this qualified name.
    fn has_function(&self, scope: &str) -> bool {
        let is_asked = |name: &str| {
            self.selection.functions.iter().any(|it| it == name)
                || self.functions.iter().any(|it| it.is_match(name))
        };
        let cuts = || scope.match_indices(['.', ':']).map(|it| it.0);
        once(0).chain(cuts().map(|it| it + 1)).any(|start| {
            let mut ends = cuts().chain([scope.len()]);
            ends.any(|end| start < end && is_asked(&scope[start..end]))
        })
    }
}
