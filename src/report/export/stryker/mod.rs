//! JSON in the mutation-testing-report-schema, which the HTML viewer and Stryker's dashboard read.
//!
//! A reader works the score out from the mutants, so each must be there and have a place. One that
//! has none in its file, or may not show it, gets a line of its own after the file's text.

mod test_files;

use std::borrow::Cow;
use std::io::{self, Write};

use bstr::ByteSlice;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::position::{Position, Span};
use super::view::{Module, Shown};
use super::{View, wording};
use crate::text::lines::without_bom;
use crate::text::printable::harmless_lines;
use crate::verdict::Status;
use test_files::Tests;

const STALE: &str = "mutgrade: this file has changed since the run, or is gone, so its text is not \
                     shown. Its mutants were these.";
const UNPLACED: &str = "mutgrade: the file ends above. These mutants also count in its score.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    schema_version: &'a str,
    thresholds: Value,
    framework: Value,
    /// The schema's place for whatever else a tool has to say.
    config: Value,
    files: Files<'a>,
    #[serde(skip_serializing_if = "Tests::is_empty")]
    test_files: &'a Tests<'a>,
}

/// Made one at a time, as they are written.
struct Files<'a> {
    view: &'a View<'a>,
    tests: &'a Tests<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    language: &'a str,
    source: String,
    mutants: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: Cow<'a, str>,
    mutator_name: &'a str,
    location: Span,
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<String>,
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    covered_by: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    killed_by: Vec<&'a str>,
}

pub(crate) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let (report, tests) = (view.report, &Tests::new(view));
    let document = Document {
        schema_version: "2",
        thresholds: json!({ "high": 80, "low": 60 }),
        framework: json!({ "name": "mutgrade", "version": report.version }),
        config: json!({
            "operators": report.operators,
            "complete": report.complete,
            "summary": report.summary(),
            "notes": view.notes(),
        }),
        files: Files { view, tests },
        test_files: tests,
    };
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

impl Serialize for Files<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let modules = self.view.modules.iter();
        out.collect_map(modules.map(|(name, module)| (name, file(name, module, self.tests))))
    }
}

/// A file's text, and the lines that are added after it.
struct Text {
    text: String,
    /// What is said before the first added line.
    heading: Option<&'static str>,
    /// Where the text ends, once a line has been added.
    end: Position,
}

impl Text {
    fn add(&mut self, label: &str, code: &str) -> Span {
        if let Some(heading) = self.heading.take() {
            let gap = if self.text.is_empty() { "" } else { "\n\n" };
            self.text.extend([gap, heading, "\n\n"]);
            self.end = Position::FIRST.after(self.text.as_bytes());
        }
        let start = self.end.after(label.as_bytes());
        let end = start.after(code.as_bytes());
        self.text.extend([label, code, "\n"]);
        self.end = end.after(b"\n");
        Span { start, end }
    }
}

fn file<'a>(name: &str, module: &'a Module, tests: &'a Tests) -> File<'a> {
    let source = without_bom(module.source.as_deref().unwrap_or_default());
    let mut text = Text {
        text: one_kind_of_line(&source.to_str_lossy()),
        heading: Some(if module.is_stale { STALE } else { UNPLACED }),
        end: Position::FIRST,
    };
    let mut mutants = Vec::new();
    for shown in &module.shown {
        let mutant = &shown.judged.mutant;
        let location = shown.span.unwrap_or_else(|| match &*mutant.original {
            "" => text.add("", "a mutant with no place"),
            code => text.add(&format!("line {}: ", mutant.line), &one_kind_of_line(code)),
        });
        mutants.push(entry(shown, location, tests));
    }
    if !module.held_out.is_empty() {
        let location = text.add("", "held-out mutants");
        let numbered = module.held_out.iter().zip(1..);
        mutants.extend(numbered.map(|(status, number)| Entry {
            id: format!("held-out:{name}:{number}").into(),
            mutator_name: "held-out",
            location,
            status: status_name(*status),
            status_reason: None,
            replacement: None,
            description: "Only the status of a held-out mutant is shown.".into(),
            covered_by: Vec::new(),
            killed_by: Vec::new(),
        }));
    }
    File {
        language: module.language,
        source: text.text,
        mutants,
    }
}

fn entry<'a>(shown: &Shown<'a>, location: Span, tests: &'a Tests) -> Entry<'a> {
    let judged = shown.judged;
    let (mutant, verdict) = (&judged.mutant, &judged.verdict);
    let (covered_by, remark) = tests.covering(judged);
    let instruction = wording::explanation(judged).filter(|_| verdict.status.is_missed());
    let sentences = [Some(format!("Mutant {}.", mutant.id)), instruction, remark];
    let description = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    // Several statuses share one name in the schema, so the reason starts with mutgrade's own.
    let label = match verdict.status {
        Status::Killed => verdict.cause.map(|it| it.to_string()),
        Status::Timeout | Status::Survived | Status::NoCoverage => None,
        status => Some(status.to_string()),
    };
    let reasons = [&label, &verdict.reason, &verdict.output];
    let reasons = Vec::from_iter(reasons.into_iter().filter_map(Option::as_deref));
    Entry {
        id: Cow::Borrowed(&mutant.id.0),
        mutator_name: &mutant.operator,
        location,
        status: status_name(verdict.status),
        status_reason: (!reasons.is_empty()).then(|| harmless_lines(&reasons.join(": "))),
        replacement: Some(one_kind_of_line(&mutant.replacement)),
        description,
        covered_by,
        killed_by: tests.killing(judged),
    }
}

/// Each counts in the schema's score just as it does in mutgrade's.
fn status_name(status: Status) -> &'static str {
    match status {
        Status::Killed => "Killed",
        Status::Timeout => "Timeout",
        Status::Survived => "Survived",
        Status::NoCoverage => "NoCoverage",
        Status::Invalid => "CompileError",
        Status::Equivalent | Status::Ignored => "Ignored",
        Status::BadPattern | Status::NoTests | Status::Error => "RuntimeError",
    }
}

/// The viewer ends a line at a lone CR, U+2028 and U+2029 for its diffs, but not for its listing.
/// Each becomes a sign of the same width, so that both agree with mutgrade's lines.
fn one_kind_of_line(text: &str) -> String {
    let lines = text.split("\r\n");
    let lines = lines.map(|it| it.replace('\r', "␍").replace(['\u{2028}', '\u{2029}'], "␤"));
    Vec::from_iter(lines).join("\r\n")
}
