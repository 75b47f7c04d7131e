//! One mutant: a replacement of some bytes in one file.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::language::{Edit, Runtime};
use crate::verdict::{Status, Verdict};

/// The operator of every hand-written mutant.
pub(super) const HAND_WRITTEN: &str = "hand-written";
/// That of a patch's edit to a further file, until the patch's mutant takes it in.
pub(super) const LATER_PART: &str = "later part";

/// A mutant's name, the same in every checkout and after reformatting.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct MutantId(pub(crate) Box<str>);

impl MutantId {
    /// Bytes that are evenly spread even where IDs are not, as hand-written ones may be.
    pub(super) fn hashed(&self) -> [u8; 32] {
        blake3::hash(self.0.as_bytes()).into()
    }
}

impl Display for MutantId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// A small fault that can be put into a file.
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
    /// For a patch of several files, its edit to each of the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Mutant>,
    /// The bytes of the enclosing function or, outside one, of the top-level statement.
    #[serde(skip)]
    pub(crate) context: Range<usize>,
    /// The operator's instruction, with the holes that `instruction()` fills.
    #[serde(skip)]
    pub(crate) instruction_template: Arc<str>,
    /// The expression around what is replaced, for the instruction.
    #[serde(skip)]
    pub(crate) surrounding_code: Box<str>,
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
            also: Vec::new(),
            context: 0..0,
            instruction_template: Arc::default(),
            surrounding_code: Box::default(),
            last_line: 1,
            settled: None,
        }
    }

    pub(super) fn set_replacement(&mut self, bytes: &[u8]) {
        self.replacement = String::from_utf8_lossy(bytes).into_owned();
        let is_lossy = self.replacement.as_bytes() != bytes;
        self.replacement_base64 = is_lossy.then(|| BASE64_STANDARD.encode(bytes));
    }

    pub(super) fn settled_status(&self) -> Option<Status> {
        self.settled.as_ref().map(|it| it.status)
    }

    /// Whether it fails every gate without being run, as a `bad-pattern` mutant does.
    pub(super) fn always_fails_gate(&self) -> bool {
        self.settled_status().is_some_and(|it| it.fails_gate())
    }

    /// Its edit to each of its files.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.also)
    }

    /// Whether it has a test command of its own, or several files, which no fast engine allows for.
    pub(crate) fn needs_plain(&self) -> bool {
        self.target.is_some() || !self.also.is_empty()
    }

    /// A mutant of the same place that changes nothing.
    pub(crate) fn decoy(&self, source: &[u8]) -> Self {
        let mut decoy = self.clone();
        decoy.id = MutantId(format!("decoy of {}", self.id).into());
        decoy.set_replacement(&source[self.start_byte..self.end_byte]);
        decoy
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

/// A digest of a list of mutants. Like their IDs, it stays the same when the code is reformatted.
pub(super) fn digest(mutants: &[Mutant]) -> String {
    let mut text = Vec::new();
    for mutant in mutants {
        text.extend(mutant.id.0.bytes().chain([0]));
        for part in mutant.parts().filter(|it| &*it.operator == HAND_WRITTEN) {
            for field in [&*part.file, &part.original, &part.replacement] {
                text.extend(field.bytes().filter(|it| *it != b'\r').chain([0]));
            }
        }
    }
    blake3::hash(&text).to_hex()[..32].into()
}
