//! A report for a terminal: each missed mutant's diff, then a table by module and the score.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::diff::{self, harmless};
use super::output::{self, Format};
use crate::catalog::{Extent, Mutant};
use crate::error::Result;
use crate::feedback::prompt::finding;
use crate::report::{Judged, Missed, Report, Summary};
use crate::text::phrase::counted;
use crate::verdict::Status;

pub(super) const BOLD: Style = Style::new().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const COLUMNS: [Status; 4] = [
    Status::Killed,
    Status::Timeout,
    Status::Survived,
    Status::NoCoverage,
];

pub(super) fn print(report: &Report, format: Format) -> Result<()> {
    match format {
        Format::Json => output::json(report)?,
        Format::Text => output::styled(|out| write(out, report))?,
    }
    // It depends on the machine's speed, and stdout must be the same for the same verdicts.
    report.confirmation.iter().for_each(output::note);
    Ok(())
}

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let with = |wanted: fn(Status) -> bool| {
        let mutants = report.mutants().iter();
        mutants.filter(move |it| wanted(it.verdict.status) && it.is_shown())
    };
    for judged in with(Status::is_missed) {
        heading(out, judged)?;
        match judged.missed.as_ref().and_then(Missed::hunk) {
            Some(hunk) => diff::write(out, hunk, &judged.mutant)?,
            None => writeln!(out, "  {}", change(&judged.mutant))?,
        }
        if let Some(evidence) = judged.evidence() {
            let finding = finding(judged.verdict.status, Some(evidence));
            (finding.lines()).try_for_each(|line| writeln!(out, "  {}", harmless(line)))?;
        }
        writeln!(out)?;
    }
    for judged in with(|it| it == Status::Equivalent).chain(with(Status::fails_gate)) {
        heading(out, judged)?;
        let reason = judged.verdict.reason.as_deref().unwrap_or_default();
        writeln!(out, "  {}\n", harmless(reason))?;
    }
    if !report.mutants().is_empty() {
        table(out, report)?;
    }
    if let Some(trace) = &report.spec {
        super::spec::write(out, trace, Some(report))?;
    }
    score(out, report)?;
    if !report.suites.is_empty() {
        super::suites::write(out, &report.suites)?;
    }
    Ok(())
}

fn heading(out: &mut dyn Write, judged: &Judged) -> io::Result<()> {
    let (status, mutant) = (judged.verdict.status, &judged.mutant);
    let place = format!("{}:{}:{}", mutant.file, mutant.line, mutant.column);
    let rest = format!(
        "{}  {place}  {}  {}",
        mutant.id, mutant.operator, mutant.scope
    );
    writeln!(
        out,
        "{WARNING}{status}{WARNING:#}  {}",
        harmless(rest.trim_end())
    )
}

/// A mutant's ID, place and change, shortened to fit a line.
pub(super) fn one_line(mutant: &Mutant) -> String {
    let Mutant { id, file, line, .. } = mutant;
    harmless(&format!("{id}  {file}:{line}  {}", change(mutant)))
}

fn change(mutant: &Mutant) -> String {
    let short = |text: &str| {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        match text.char_indices().nth(60) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None if text.is_empty() => "nothing".into(),
            None => text,
        }
    };
    let (old, new) = (short(&mutant.original), short(&mutant.replacement));
    harmless(&format!("{old}  →  {new}"))
}

fn table(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let modules = report
        .mutants()
        .chunk_by(|a, b| a.mutant.file == b.mutant.file);
    let rows: Vec<_> = modules
        .map(|it| (harmless(&it[0].mutant.file), Summary::of(it)))
        .collect();
    let width = rows
        .iter()
        .map(|it| it.0.chars().count())
        .fold("module".len(), usize::max);
    let headings = COLUMNS.map(|status| status.to_string());
    writeln!(
        out,
        "{BOLD}{:width$}   score  {}{BOLD:#}",
        "module",
        headings.join("  ")
    )?;
    for (file, summary) in rows {
        write!(out, "{file:width$}  {:>6}", summary.percent())?;
        for (status, heading) in COLUMNS.into_iter().zip(&headings) {
            write!(out, "  {:>1$}", summary.count(status), heading.len())?;
        }
        writeln!(out)?;
    }
    writeln!(out)
}

fn score(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let summary = report.summary();
    let (detected, in_score) = (summary.detected(), summary.counted());
    write!(
        out,
        "{BOLD}score: {}{BOLD:#} ({detected} of {in_score} detected",
        summary.percent()
    )?;
    let (some, all) = (report.mutants().len(), report.catalog_size);
    if let Some(part) = &report.shard {
        write!(out, ", in shard {}", part.cut.shard)?;
    } else if !report.complete {
        write!(
            out,
            ", in a run that stopped after {some} of {}",
            counted(all, "mutant")
        )?;
    } else if some < all {
        write!(
            out,
            ", in a sample of {} from {all}",
            counted(some, "mutant")
        )?;
    }
    if report.extent == Extent::Changed {
        write!(out, ", with --since")?;
    }
    writeln!(out, ")")?;
    let apart = Status::ALL
        .into_iter()
        .filter(|it| !COLUMNS.contains(it) && summary.count(*it) > 0);
    let apart: Vec<_> = apart
        .map(|it| format!("{} {it}", summary.count(it)))
        .collect();
    if !apart.is_empty() {
        writeln!(out, "not in the score: {}", apart.join(", "))?;
    }
    if let Some(split) = &report.holdout {
        writeln!(out, "{split}")?;
    }
    for (test, why) in &report.distrusted {
        writeln!(
            out,
            "not counted, because it {}: {}",
            why.reason(),
            harmless(test)
        )?;
    }
    if let Some(check) = &report.cross_check {
        writeln!(out, "cross-check: {check}")?;
    }
    Ok(())
}
