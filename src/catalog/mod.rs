//! Sources and operators in, mutants with IDs out. Runs no test and writes nothing.

mod build;
mod change;
mod changed;
mod checkout;
mod compute;
mod diff;
mod discover;
mod doctests;
mod edit;
mod equivalents;
pub(crate) mod examples;
pub(crate) mod filter;
mod generate;
mod hand_written;
pub(crate) mod holdout;
mod identity;
pub(crate) mod instruction;
mod literal;
mod matcher;
mod minified;
mod mutant;
mod narrow;
mod nothing;
pub(crate) mod operator;
mod outline;
mod pattern;
mod precedence;
mod request;
mod revision;
mod rule;
mod scope;
mod selection;
pub(crate) mod sets;
mod shard;
pub(crate) mod skipped;
mod source;
mod suppress;
mod test_settings;
mod unrepaired;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Result};
pub use build::build;
pub(crate) use build::gather;
pub(crate) use changed::*;
pub(crate) use checkout::Checkout;
pub(crate) use diff::{Hunk, header_path};
pub(crate) use discover::*;
pub(crate) use doctests::*;
pub(crate) use holdout::Holdout;
pub use mutant::{Mutant, MutantId};
pub(crate) use narrow::path_filter;
pub(crate) use nothing::why_nothing_since;
pub(crate) use request::Request;
pub(crate) use revision::Revision;
pub use selection::Selection;
pub(crate) use selection::{Extent, line_range};
pub(crate) use shard::{Cut, Shard};
pub(crate) use source::{Source, read as read_source};
pub(crate) use test_settings::*;

/// The mutants of a project, in order of file and position.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// The operator sets and names that were used, with versions: `default@1`.
    pub(crate) operators: String,
    /// A digest of the mutants before `--sample` narrowed them.
    pub(crate) digest: String,
    /// How many there were before `--sample` narrowed them.
    pub(crate) total: usize,
    pub(crate) extent: Extent,
    pub(crate) request: Request,
    /// Each file that has a mutant, by its path from the root.
    pub(crate) sources: BTreeMap<Arc<str>, Source>,
    pub(crate) mutants: Vec<Mutant>,
    /// One line each, with the place.
    pub(crate) warnings: Vec<String>,
    /// How many source files were parsed.
    pub(crate) files_read: usize,
    /// What was left out, and why.
    pub(crate) skipped: skipped::Skipped,
    pub(crate) holdout: Option<Holdout>,
    /// Test files that the sandboxes hold in place of the user's.
    pub(crate) overlay: Overlay,
}

/// Files by their path from the root, each with its content or `None` for one that is gone.
pub(crate) type Overlay = BTreeMap<String, Option<Arc<[u8]>>>;

impl Catalog {
    pub(crate) fn empty() -> Self {
        Self {
            operators: String::new(),
            digest: String::new(),
            total: 0,
            extent: Extent::Whole,
            request: Request::default(),
            sources: BTreeMap::new(),
            mutants: Vec::new(),
            warnings: Vec::new(),
            files_read: 0,
            skipped: skipped::Skipped::new(false),
            holdout: None,
            overlay: Overlay::new(),
        }
    }

    /// The mutants, in order of file and position.
    pub fn mutants(&self) -> &[Mutant] {
        &self.mutants
    }

    pub(crate) fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &Mutant> {
        let starts_so = |id: &str| {
            id.get(..prefix.len())
                .is_some_and(|it| it.eq_ignore_ascii_case(prefix))
        };
        self.mutants.iter().filter(move |it| starts_so(&it.id.0))
    }

    /// The mutant with this ID, or the only one whose ID starts so.
    pub fn find(&self, id: &str) -> Result<&Mutant> {
        let id = id.trim();
        if let Some(exact) = self.mutants.iter().find(|it| &*it.id.0 == id) {
            return Ok(exact);
        }
        match &self.starting_with(id).collect::<Vec<_>>()[..] {
            [only] if !id.is_empty() => Ok(only),
            [] | [_] => Err(Error::usage(
                format!("no mutant has the ID `{id}`"),
                "take an ID from `mutgrade list`; a mutant's changes when its statement does",
            )),
            several => {
                let shown = several
                    .iter()
                    .take(5)
                    .map(|it| format!("\n  {} {}:{}", it.id, it.file, it.line));
                let (count, shown) = (several.len(), shown.collect::<String>());
                let message = format!("`{id}` is ambiguous: {count} IDs start so, such as{shown}");
                Err(Error::usage(message, "give more of the ID"))
            }
        }
    }
}
