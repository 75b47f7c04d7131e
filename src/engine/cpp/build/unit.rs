//! One mutated file on its way through the rounds of a build.

use std::sync::Arc;

use super::super::harness::Harness;
use super::super::plan::{FilePlan, Numbering, Rendering, SwitchedMutant};
use crate::error::Result;

pub(super) struct Unit<'a> {
    pub file: Arc<str>,
    pub plan: FilePlan<'a>,
    /// Stands for the file in the diagnostics of a draft, whatever path the build knows it by.
    pub alias: String,
    pub wants_draft: bool,
    /// The draft that is on disk, if it is one.
    pub draft: Option<Rendering>,
    /// What was last written.
    written: blake3::Hash,
}

impl<'a> Unit<'a> {
    pub fn new(file: Arc<str>, plan: FilePlan<'a>, original: &[u8], number: usize) -> Self {
        Self {
            file,
            plan,
            alias: format!("mutgrade-source-{number}"),
            wants_draft: false,
            draft: None,
            written: blake3::hash(original),
        }
    }

    /// Writes the file only if it has changed, so that no more is compiled than need be.
    pub fn write(&mut self, harness: &mut Harness) -> Result<()> {
        let is_draft = self.wants_draft && !self.plan.switched.is_empty();
        let lines = if is_draft {
            Numbering::Draft(&self.alias)
        } else {
            Numbering::Original
        };
        let rendering = self.plan.render(&harness.switch.header(), lines);
        let hash = blake3::hash(&rendering.text);
        if std::mem::replace(&mut self.written, hash) != hash {
            harness
                .sandbox
                .write_to_build(&*self.file, &rendering.text)?;
        }
        self.draft = is_draft.then_some(rendering);
        self.wants_draft = false;
        Ok(())
    }

    /// Whether a compiler's `path` may be this file.
    pub fn may_be(&self, path: &str) -> bool {
        path.rsplit('/').next() == self.file.rsplit('/').next()
    }

    /// Leaves the mutants that `picks` chooses to be built alone. False if there is none.
    pub fn give_up(&mut self, picks: impl Fn(usize, &SwitchedMutant) -> bool) -> bool {
        let before = self.plan.switched.len();
        self.plan.switched.retain(|&mutant, it| !picks(mutant, it));
        self.plan.switched.len() < before
    }
}
