//! Tests that a request for the kill matrix has rewritten, and the marks that they leave as they run.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::engine::{Judge, NoVerdict};
use crate::error::Result;
use crate::sandbox::{self, Sandbox};
use crate::verdict::Verdict;
use crate::workspace::{Context, MatrixRequest};

/// A sandbox's file of marks: a number a line.
pub(super) struct Marks(PathBuf);

impl Marks {
    pub fn of(sandbox: &Sandbox) -> Self {
        Self(sandbox.scratch().join("mutgrade-marks"))
    }

    /// Puts the rewritten files in the sandbox for good.
    pub fn install(context: &Context, sandbox: &mut Sandbox) -> Result<()> {
        if context.rewritten().is_empty() {
            return Ok(());
        }
        let path = Self::of(sandbox).0;
        fs::write(&path, "").map_err(sandbox::failure)?;
        // A string of JSON is one in all three languages.
        let literal = serde_json::Value::from(path.to_string_lossy()).to_string();
        for (file, text) in context.rewritten() {
            sandbox.write(file, &text.replace(MatrixRequest::MARKS, &literal))?;
        }
        sandbox.accept()
    }

    /// Has each verdict of `judge` carry the marks that were left on the way to it, if any can be.
    pub fn attach_to<'a>(self, judge: Box<dyn Judge + 'a>) -> Box<dyn Judge + 'a> {
        match self.0.exists() {
            true => Box::new(Marking { judge, marks: self }),
            false => judge,
        }
    }

    /// The marks since the last call.
    pub fn take(&self) -> Result<BTreeSet<usize>> {
        let text = fs::read_to_string(&self.0).unwrap_or_default();
        if !text.is_empty() {
            fs::write(&self.0, "").map_err(sandbox::failure)?;
        }
        Ok(text.lines().flat_map(str::parse).collect())
    }
}

struct Marking<'a> {
    judge: Box<dyn Judge + 'a>,
    marks: Marks,
}

impl Judge for Marking<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict> {
        self.marks.take()?;
        let mut verdict = self.judge.judge(mutant)?;
        verdict.row.get_or_insert_default().marks = self.marks.take()?;
        Ok(verdict)
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        self.judge.control()
    }
}
