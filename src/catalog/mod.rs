//! Sources and operators in, mutants with IDs out. Runs no test and writes nothing.

mod mutant;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use mutant::{Mutant, MutantId};

/// The part of a project's mutants that one command asks for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Files, folders and globs to keep. Empty keeps all.
    pub paths: Vec<String>,
    /// Keep only mutants on lines changed since this git revision.
    pub since: Option<String>,
    /// Keep only this many, the same ones on every run.
    pub sample: Option<usize>,
}

/// A source file as it was read.
#[derive(Debug)]
pub(crate) struct Source {
    pub language: &'static str,
    pub bytes: Vec<u8>,
}

/// The mutants of a project, in order of file and position.
#[derive(Debug)]
pub struct Catalog {
    /// The operator sets and names that were used, with versions: `default@1`.
    pub(crate) operators: String,
    /// A digest of the mutants before `--sample` narrowed them.
    pub(crate) digest: String,
    /// How many there were before `--sample` narrowed them.
    pub(crate) total: usize,
    /// Each file that has a mutant, by its path from the root.
    pub(crate) sources: BTreeMap<Arc<str>, Source>,
    pub(crate) mutants: Vec<Mutant>,
    /// One line each, with the place.
    pub(crate) warnings: Vec<String>,
}
