//! Makes the mutants of one file. Start reading at `file.rs`.

mod computed;
mod edits;
pub(crate) mod examples;
mod file;
pub(super) mod hand_written;
mod ids;
pub(super) mod ignore_comments;
pub(super) mod machine_written;
mod matcher;
pub(super) mod patches;
mod regex_changes;
mod replacement;
mod scopes;
mod unrepaired;

use super::Mutant;
use super::skipped::Skipped;
pub(super) use file::ParsedFile;
pub(super) use matcher::Matcher;

/// The mutants of one file in order of position, and what was left out of it.
pub(super) struct FileMutants {
    pub mutants: Vec<Mutant>,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

impl FileMutants {
    /// With `explain`, the mutants that a filter leaves out are kept, and not only counted.
    pub fn new(explain: bool) -> Self {
        Self {
            mutants: Vec::new(),
            skipped: Skipped::new(explain),
            warnings: Vec::new(),
        }
    }
}
