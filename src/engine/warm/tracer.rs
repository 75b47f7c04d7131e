//! Learns from a worker which functions each trial runs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::catalog::Functions;
use crate::language::Runtime;
use crate::verdict::Trace;
use crate::workspace::Context;

/// In the scratch folder. It has one byte for each function's number, which is 1 if that ran.
/// Byte 0 is 1 if any may have. The file outlasts a worker that is ended in mid-trial.
const FILE: &str = "trace";

pub(super) struct Tracer {
    file: File,
    is_ready: bool,
    /// The marks of the last trial with the present mutant, and of all such trials.
    last: Vec<u8>,
    all: Vec<u8>,
}

impl Tracer {
    pub fn new(scratch: &Path, functions: &Functions) -> io::Result<Self> {
        let (path, marks) = (scratch.join(FILE), vec![0; functions.end()]);
        std::fs::write(&path, &marks)?;
        Ok(Self {
            file: File::options().read(true).write(true).open(path)?,
            is_ready: false,
            last: marks.clone(),
            all: marks,
        })
    }

    pub fn start_mutant(&mut self) {
        self.last.fill(0);
        self.all.fill(0);
    }

    /// For a verdict from a run in which other mutants decided what ran.
    pub fn lose_track(&mut self) {
        self.all[0] = 1;
    }

    /// Unless the worker then writes its marks, any function may have run.
    pub fn before_trial(&mut self) {
        self.is_ready = self.file.write_all_at(&[1], 0).is_ok();
    }

    pub fn after_trial(&mut self) {
        if !self.is_ready || self.file.read_exact_at(&mut self.last, 0).is_err() {
            self.last[0] = 1;
        }
        std::iter::zip(&mut self.all, &self.last).for_each(|(all, last)| *all |= last);
    }

    /// What a verdict rests on, beside the functions that count `always`. For a detection that is
    /// the last trial.
    pub fn trace(&self, is_detected: bool, always: impl Iterator<Item = usize>) -> Option<Trace> {
        let marks = if is_detected { &self.last } else { &self.all };
        let ran = (1..marks.len()).filter(|it| marks[*it] != 0);
        (marks[0] == 0).then(|| ran.chain(always).collect())
    }
}

/// The functions that a worker of this runtime cannot see. Each counts as having run.
pub(super) fn unseen(context: &Context, runtime: Runtime) -> Vec<usize> {
    let is_unseen = |name: &str| {
        let source = &context.catalog.sources[name];
        source.language.runtime() != runtime
            || runtime == Runtime::Node && str::from_utf8(&source.bytes).is_err()
    };
    let files = context.functions.files.iter().filter(|it| is_unseen(it.0));
    files.flat_map(|it| it.1.numbers()).collect()
}

/// For the Python worker: each file's own number, and the offset and number of its functions.
pub(super) fn python_plan(functions: &Functions) -> serde_json::Value {
    let files = functions
        .files
        .iter()
        .filter(|it| Runtime::Python.runs(&**it.0));
    let plans = files.map(|(name, file)| {
        let inner = Vec::from_iter(file.all[1..].iter().map(|it| (it.start, it.number)));
        (&**name, serde_json::json!([file.all[0].number, inner]))
    });
    plans.collect()
}
