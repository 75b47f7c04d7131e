//! Starting again when a file that the tests read is edited during the run.

use std::collections::HashMap;
use std::path::PathBuf;

use super::CacheLookup;
use crate::cache::{self, Touched};
use crate::error::{Error, ErrorKind, Result};
use crate::files::user_file;
use crate::run::Job;
use crate::run::settle::Doubt;
use crate::run::verdicts::Verdicts;
use crate::sandbox::Openings;
use crate::workspace::Workspace;
use crate::workspace::baseline::opened::bytecode_of;

/// How often a run starts afresh because a file that the tests read was touched.
const MAX_RESTARTS: usize = 2;

impl CacheLookup<'_> {
    /// Fills `verdicts` by `work`, and does that again if a file that the tests read outside their
    /// sandboxes was touched meanwhile, since any verdict may then have met another version of it.
    pub fn judge<T>(
        &mut self,
        verdicts: &Verdicts,
        work: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let mut restarts = 0;
        loop {
            let outcome = work(self);
            // The next run looks into what this one has stored.
            if (outcome.as_ref()).is_err_and(|it| it.kind() == ErrorKind::Interrupted) {
                return outcome;
            }
            let mut touched = self.touched()?;
            if let Some(opened) = &*self.job.workspace.reads.paths() {
                touched.add_among(self.subject(), opened, self.started);
            }
            let Some(file) = self.first_read(&touched.inputs, outcome.is_err())? else {
                let closed = self.conclude(verdicts, touched.places, outcome.as_ref().err());
                return outcome.and_then(|it| closed.map(|()| it));
            };
            verdicts.reopen_all(Doubt::ChangedInput);
            let changed = [file.display().to_string()];
            if let Some(mut cache) = self.cache().take() {
                // If this fails, the verdicts stay unchecked and no run takes them.
                let _ = cache.settle(self.subject(), changed.to_vec());
            }
            let changed = cache::have_changed(&changed) + " during the run, and the tests read it";
            if restarts == MAX_RESTARTS {
                let fix =
                    "run again once nothing writes it; if the tests do, name it in `allow_write`";
                return Err(Error::cannot_judge(changed, fix));
            }
            restarts += 1;
            self.job.note(&format!("starting again: {changed}"));
            self.job.workspace.file_changed(&file);
            *self = Self::open(self.job)?;
        }
    }

    fn touched(&self) -> Result<Touched> {
        let touched = match &*self.cache() {
            Some(cache) => cache.touched(self.subject()),
            None => Touched::since(self.subject(), self.started),
        };
        touched.or_else(|error| {
            if error.kind() == ErrorKind::Interrupted {
                return Err(error);
            }
            *self.cache() = None;
            let reason = error.message();
            (self.job).note(&format!(
                "warning: edits during the run cannot be seen: {reason}"
            ));
            Ok(Touched::default())
        })
    }

    /// One of `paths` that the baseline reads, or may read. If the run `has_failed`, a baseline that
    /// fails too shows that as well as one that passes.
    fn first_read(&self, paths: &[PathBuf], has_failed: bool) -> Result<Option<PathBuf>> {
        let (job, mut openings) = (self.job, None);
        if paths.is_empty() {
            return Ok(None);
        }
        let apart = Workspace::new(job.root, job.config, &(), job.workspace.cancel.clone());
        let baseline = apart.open_with(
            job.catalog,
            Some(&mut |_| {
                let mut listings = HashMap::new();
                let forms = paths.iter().flat_map(|path| {
                    let forms = bytecode_of(path, &mut listings).into_iter();
                    // A file says more in a message than the folder that it is in.
                    forms
                        .chain([path.clone()])
                        .map(move |it| (it, (path.is_dir(), path)))
                });
                openings = Openings::watch_reads(forms).ok();
                Ok(())
            }),
        );
        match (baseline, openings) {
            (Err(error), _) if error.kind() == ErrorKind::Interrupted => Err(error),
            (baseline, Some(openings)) if baseline.is_ok() || has_failed => {
                Ok(openings.opened().first().map(|it| it.1.clone()))
            }
            _ => Ok(paths.iter().min_by_key(|it| it.is_dir()).cloned()),
        }
    }

    pub(super) fn note_edited_sources(&self) {
        let Job { root, catalog, .. } = self.job;
        let edited = catalog.sources.iter().filter(|(file, source)| {
            !user_file::bytes(root.join(&***file)).is_ok_and(|it| it == source.bytes)
        });
        let edited = Vec::from_iter(edited.map(|it| it.0.to_string()));
        if !edited.is_empty() {
            self.job.note(&format!(
                "warning: {} during the run; the verdicts are about the text from before",
                cache::have_changed(&edited)
            ));
        }
    }
}
