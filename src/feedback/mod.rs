//! Missed mutants as a prompt for whoever writes the next tests.

mod markdown;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::catalog::MutantId;
use crate::error::Result;
use crate::report::{Judged, Report};
use crate::verdict::Status;

/// The version of the prompt's JSON format.
const SCHEMA: &str = "mutgrade-prompt/1";

/// The missed mutants of a report. Serialise it for JSON, or display it for Markdown.
#[derive(Debug, Serialize)]
pub struct Prompt {
    schema: &'static str,
    /// The command that passes with each of these mutants in place.
    test: Option<String>,
    mutants: Vec<Entry>,
}

#[derive(Debug, Serialize)]
struct Entry {
    id: MutantId,
    file: Arc<str>,
    line: usize,
    language: Arc<str>,
    scope: Arc<str>,
    operator: Arc<str>,
    status: Status,
    /// The source of the enclosing function.
    function: Arc<str>,
    diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_base64: Option<String>,
    /// What the tests did, in a sentence.
    finding: &'static str,
    instruction: String,
}

/// Makes the prompt for `report`. Fails if a source under `root` has changed since the run.
pub fn prompt(root: &Path, report: &Report) -> Result<Prompt> {
    let missed: Vec<_> = report
        .mutants()
        .iter()
        .filter(|it| it.missed.is_some())
        .collect();
    let mut mutants = Vec::new();
    for file in missed.chunk_by(|a, b| a.mutant.file == b.mutant.file) {
        let source = report.source(root, &file[0].mutant.file)?;
        mutants.extend(file.iter().filter_map(|judged| entry(judged, &source)));
    }
    Ok(Prompt {
        schema: SCHEMA,
        test: report.test.clone(),
        mutants,
    })
}

fn entry(judged: &Judged, source: &[u8]) -> Option<Entry> {
    let (mutant, missed) = (judged.mutant.clone(), judged.missed.clone()?);
    Some(Entry {
        function: excerpt(source, missed.scope_bytes, mutant.start_byte).into(),
        id: mutant.id,
        file: mutant.file,
        line: mutant.line,
        language: mutant.language,
        scope: mutant.scope,
        operator: mutant.operator,
        status: judged.verdict.status,
        diff: missed.diff,
        diff_base64: missed.diff_base64,
        finding: match judged.verdict.status {
            Status::NoCoverage => "The tests still pass with this change: none runs this code.",
            _ => "The tests still pass with this change.",
        },
        instruction: missed.instruction,
    })
}

/// The function from the start of its first line; of a very long one, the lines around `focus`.
fn excerpt(source: &[u8], [start, end]: [usize; 2], focus: usize) -> String {
    const MAX_BYTES: usize = 12_000;
    let (end, focus) = (end.min(source.len()), focus.min(source.len()));
    let (from, to) = if end.saturating_sub(start) > MAX_BYTES {
        let from = focus.saturating_sub(MAX_BYTES / 2).max(start);
        (from, (from + MAX_BYTES).min(end))
    } else {
        (start, end)
    };
    let before = source[..from.min(to)].iter().rev().take(200);
    let from = from.min(to) - before.take_while(|it| **it != b'\n').count();
    let text = String::from_utf8_lossy(&source[from..to]);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
