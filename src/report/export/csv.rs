//! CSV: a row for each mutant.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};
use serde::Serialize;

use super::View;
use super::notes::partiality;
use crate::report::Judged;
use crate::suite::Cause;
use crate::text::printable::{harmless_lines, no_formula};
use crate::verdict::Status;

const HEADER: [&str; 14] = [
    "id",
    "file",
    "line",
    "column",
    "scope",
    "operator",
    "status",
    "cause",
    "killed_by",
    "original",
    "replacement",
    "reason",
    "engine",
    "notes",
];

/// In the order of [`HEADER`].
#[derive(Default, Serialize)]
struct Row {
    id: String,
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    scope: String,
    operator: String,
    status: Option<Status>,
    cause: Option<Cause>,
    killed_by: String,
    original: String,
    replacement: String,
    reason: String,
    engine: String,
    notes: String,
}

pub(crate) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let mut table = WriterBuilder::new()
        .has_headers(false)
        // An ID such as 1234567e890123, or the code `Infinity`, is text all the same.
        .quote_style(QuoteStyle::Always)
        .from_writer(out);
    table.write_record(HEADER).map_err(cause)?;
    let partiality = partiality(view.report).into_iter();
    let partiality = Vec::from_iter(partiality.map(|it| format!("from {it}")));
    for (file, module) in &view.modules {
        let mut notes = partiality.clone();
        notes.extend(module.is_stale.then(|| "file has changed".into()));
        let common = |status, notes: &[String]| Row {
            file: cell(file),
            status: Some(status),
            notes: notes.join(", "),
            ..Row::default()
        };
        for shown in &module.shown {
            let common = common(shown.judged.verdict.status, &notes);
            table.serialize(row(shown.judged, common)).map_err(cause)?;
        }
        notes.push("held out".into());
        for status in &module.held_out {
            table.serialize(common(*status, &notes)).map_err(cause)?;
        }
    }
    table.flush()
}

fn row(judged: &Judged, common: Row) -> Row {
    let (mutant, verdict) = (&judged.mutant, &judged.verdict);
    Row {
        id: cell(&mutant.id.0),
        line: Some(mutant.line),
        column: Some(mutant.column),
        scope: cell(&mutant.scope),
        operator: cell(&mutant.operator),
        cause: verdict.cause,
        killed_by: cell(&verdict.killed_by.as_deref().unwrap_or_default().join("\n")),
        original: cell(&mutant.original),
        replacement: cell(&mutant.replacement),
        reason: cell(verdict.reason.as_deref().unwrap_or_default()),
        engine: cell(verdict.engine.as_deref().unwrap_or_default()),
        ..common
    }
}

fn cell(text: &str) -> String {
    no_formula(&harmless_lines(text))
}

/// The library's own conversion would hide that a pipe was closed.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
