//! A file of tests, which is parsed when something first asks for its outline.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use tree_sitter::Tree;
use walkdir::{DirEntry, WalkDir};

use super::conventions::{Conventions, Words};
use super::outline::{Mark, Outline};
use super::title;
use crate::error::Error;
use crate::language::paths::{self, SkipReason};
use crate::language::syntax::Syntax;
use crate::language::{self, Language, Macros};

pub(crate) struct TestFile {
    pub path: String,
    pub language: &'static Language,
    pub bytes: Vec<u8>,
    parsed: OnceLock<Parsed>,
}

struct Parsed {
    tree: Tree,
    line_starts: Vec<usize>,
    outline: Outline,
    /// Why the outline is empty, if the file could not be read.
    error: Option<Error>,
}

/// The files under `root` that may declare tests, as paths from there. Hidden files, the folders
/// that are `skipped` and files of more than `max_bytes` are left out.
pub(crate) fn candidate_files(root: &Path, skipped: &[SkipReason], max_bytes: u64) -> Vec<PathBuf> {
    let inside = |it: &DirEntry| it.path().strip_prefix(root).unwrap_or(it.path()).to_owned();
    let is_wanted = |entry: &DirEntry| match entry.file_type().is_dir() {
        _ if entry.file_name().as_encoded_bytes().starts_with(b".") => false,
        true => paths::of_folder(root, &inside(entry)).is_none_or(|it| !skipped.contains(&it)),
        false => entry
            .path()
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= max_bytes),
    };
    let entries = WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_wanted);
    entries
        .flatten()
        .filter(|it| !it.file_type().is_dir())
        .map(|it| inside(&it))
        .collect()
}

impl TestFile {
    /// `None` for a file in none of the languages.
    pub fn new(path: &str, bytes: Vec<u8>) -> Option<Self> {
        Some(Self {
            path: path.to_owned(),
            language: language::for_path(Path::new(path))?,
            bytes,
            parsed: OnceLock::new(),
        })
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| {
            let Self {
                language, bytes, ..
            } = self;
            // Where tests are macros, the repairs would hide the very arguments that are read here.
            let tree = match language.family.preprocessor {
                true => language.parse_unrepaired(bytes, &Macros::default()),
                false => language.parse(bytes, &Macros::default()),
            };
            let (outline, error) = match Syntax::new(&tree, bytes) {
                Ok(syntax) => (Outline::read(syntax.root(), language.family), None),
                Err(deep) => (Outline::default(), Some(deep.in_file(&self.path, ""))),
            };
            let line_ends = bytes.find_iter("\n").map(|it| it + 1);
            let line_starts = std::iter::once(0).chain(line_ends).collect();
            Parsed {
                tree,
                line_starts,
                outline,
                error,
            }
        })
    }

    pub fn tree(&self) -> &Tree {
        &self.parsed().tree
    }

    /// It is empty if there is an [`error`](Self::error).
    pub fn outline(&self) -> &Outline {
        &self.parsed().outline
    }

    pub fn error(&self) -> Option<&Error> {
        self.parsed().error.as_ref()
    }

    /// The line of this byte, from 1.
    pub fn line_of(&self, byte: usize) -> usize {
        self.parsed().line_starts.partition_point(|it| *it <= byte)
    }

    /// The index of the innermost test that has a part of this line.
    pub fn test_on_line(&self, line: usize) -> Option<usize> {
        let (starts, tests) = (&self.parsed().line_starts, &self.outline().tests);
        let start = *starts.get(line.checked_sub(1)?)?;
        let end = starts.get(line).copied().unwrap_or(self.bytes.len());
        let started = &tests[..tests.partition_point(|it| it.span.start < end)];
        started.iter().rposition(|it| start < it.span.end)
    }

    pub fn text(&self, span: &Range<usize>) -> &[u8] {
        &self.bytes[span.clone()]
    }

    /// Whether it has tests of its own, and so is no helper that the tests of any file may use.
    pub fn holds_tests(&self) -> bool {
        match paths::of_file(Path::new(&self.path)) {
            Some(SkipReason::Test) => !paths::supports_tests(Path::new(&self.path)),
            _ => !self.words().tests.is_empty() && self.outline().registers_tests,
        }
    }

    /// Whether it may turn off the tests of other files, as one `.only` does with some runners.
    pub fn may_skip_other_files(&self) -> bool {
        self.mentions(&self.words().only) && (self.outline().has_only || self.error().is_some())
    }

    /// For each test or group that is expected to fail, a regular expression for the names that a
    /// report may give it and what it holds.
    pub fn expected_failures(&self) -> Vec<String> {
        if !self.mentions(&self.words().expected_failure) {
            return Vec::new();
        }
        let Outline {
            tests,
            other_tests,
            groups,
            ..
        } = self.outline();
        let all = tests.iter().chain(other_tests).chain(groups);
        let failing = all.filter(|it| it.mark == Some(Mark::ExpectedFailure));
        let separator = regex::escape(&self.words().subtest_separator);
        let patterns = failing.filter_map(|it| title::reported_pattern(&it.title));
        patterns.map(|it| format!("{it}({separator}.*)?")).collect()
    }

    fn words(&self) -> &'static Conventions {
        Conventions::of(self.language.family)
    }

    /// A search for these words spares most files a parse.
    fn mentions(&self, words: &Words) -> bool {
        words.iter().any(|it| self.bytes.contains_str(it))
    }
}
