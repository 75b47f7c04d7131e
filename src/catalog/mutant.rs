//! One mutant: a replacement of some bytes in one file.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::language::{Edit, Runtime};
use crate::verdict::Verdict;

/// A mutant's name, the same in every checkout and after reformatting.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct MutantId(pub(crate) Box<str>);

impl Display for MutantId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// A small fault that can be put into one file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Mutant {
    /// Stable across runs, machines, checkouts, reformatting and edits elsewhere.
    pub id: MutantId,
    /// The path from the project's root, with `/`.
    pub file: Arc<str>,
    /// `javascript`, `typescript`, `python` or `cpp`.
    pub language: Arc<str>,
    /// The qualified name of the enclosing function.
    pub scope: Arc<str>,
    /// The operator that made it.
    pub operator: Arc<str>,
    /// The line of its first byte, from 1.
    pub line: usize,
    /// The column of its first byte, in characters from 1.
    pub column: usize,
    /// The first byte that is replaced.
    pub start_byte: usize,
    /// The byte after the last that is replaced.
    pub end_byte: usize,
    /// The text that is replaced.
    pub original: String,
    /// The text that takes its place.
    pub replacement: String,
    /// The exact replacement, only where its bytes are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replacement_base64: Option<String>,
    /// For a hand-written mutant, the only test to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The bytes of the enclosing function or, outside one, of the top-level statement.
    #[serde(skip)]
    pub(crate) context: Range<usize>,
    /// The operator's instruction, as `instruction()` needs it.
    #[serde(skip)]
    pub(crate) advice: Arc<str>,
    /// The expression around what is replaced, for the instruction.
    #[serde(skip)]
    pub(crate) subject: Box<str>,
    /// The last line whose change brings this mutant into `--since`.
    #[serde(skip)]
    pub(crate) last_line: usize,
    /// A verdict that needs no run: `ignored`, `equivalent`, `invalid` or `bad-pattern`.
    #[serde(skip)]
    pub(crate) settled: Option<Box<Verdict>>,
}

impl Mutant {
    /// A mutant that changes nothing yet, at the start of its file.
    pub(super) fn unplaced(
        id: MutantId,
        file: Arc<str>,
        language: Arc<str>,
        operator: Arc<str>,
    ) -> Self {
        Self {
            id,
            file,
            language,
            scope: Arc::default(),
            operator,
            line: 1,
            column: 1,
            start_byte: 0,
            end_byte: 0,
            original: String::new(),
            replacement: String::new(),
            replacement_base64: None,
            target: None,
            context: 0..0,
            advice: Arc::default(),
            subject: Box::default(),
            last_line: 1,
            settled: None,
        }
    }

    pub(super) fn set_replacement(&mut self, bytes: &[u8]) {
        self.replacement = String::from_utf8_lossy(bytes).into_owned();
        let is_lossy = self.replacement.as_bytes() != bytes;
        self.replacement_base64 = is_lossy.then(|| BASE64_STANDARD.encode(bytes));
    }

    /// `None` for a hand-written mutant in a file of no known language.
    pub(crate) fn runtime(&self) -> Option<Runtime> {
        Runtime::of(&*self.file)
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.runtime() == Some(Runtime::Native)
    }

    /// The exact bytes of the replacement.
    pub(crate) fn replacement_bytes(&self) -> Vec<u8> {
        let exact = self.replacement_base64.as_ref();
        exact
            .and_then(|text| BASE64_STANDARD.decode(text).ok())
            .unwrap_or_else(|| self.replacement.clone().into_bytes())
    }

    pub(crate) fn edit(&self) -> Edit {
        Edit::new(self.start_byte..self.end_byte, self.replacement_bytes())
    }

    /// The mutated file, given the original.
    pub(crate) fn apply(&self, source: &[u8]) -> Vec<u8> {
        self.edit().apply(source)
    }

    /// `source` with all of these mutants of it, but for any that overlaps an earlier one.
    pub(crate) fn apply_all(mutants: &[&Self], source: &[u8]) -> Vec<u8> {
        let mut edits = Vec::from_iter(mutants.iter().map(|it| it.edit()));
        // Of two that overlap, the one that ends first leaves room for more.
        edits.sort_by_key(|it| (it.range.end, it.range.start));
        edits.dedup_by(|next, kept| next.range.start < kept.range.end);
        Edit::apply_all(source, edits)
    }
}
