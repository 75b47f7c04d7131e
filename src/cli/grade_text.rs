//! Gradings and audits for a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::diff::harmless;
use crate::grade::{Audit, Grade, Grading, Reception};
use crate::text::phrase::counted;

const BOLD: Style = Style::new().bold();

pub(super) fn write(out: &mut dyn Write, audits: &[Audit], gradings: &[Grading]) -> io::Result<()> {
    let mut gap = "";
    for it in audits {
        write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
        audit(out, it)?;
    }
    for it in gradings {
        write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
        let (patch, case) = (harmless(&it.patch), harmless(&it.case));
        writeln!(
            out,
            "{}  {BOLD}{patch}{BOLD:#} on {case}",
            coloured(it.grade)
        )?;
        layers(out, it)?;
    }
    if gradings.len() > 1 {
        let count = |grade| gradings.iter().filter(|it| it.grade == grade).count();
        let [pass, fail, error] = [Grade::Pass, Grade::Fail, Grade::Error].map(count);
        writeln!(
            out,
            "\n{pass} passed, {fail} failed, {error} could not be judged"
        )?;
    }
    Ok(())
}

fn coloured(grade: Grade) -> String {
    let style = match grade {
        Grade::Pass => AnsiColor::Green.on_default(),
        Grade::Fail => AnsiColor::Red.on_default().bold(),
        Grade::Error => AnsiColor::Yellow.on_default().bold(),
        Grade::Skipped => Style::new().dimmed(),
    };
    format!("{style}{grade}{style:#}")
}

fn layers(out: &mut dyn Write, grading: &Grading) -> io::Result<()> {
    for (layer, finding) in &grading.layers {
        writeln!(out, "  {layer:<9} {}", coloured(finding.grade))?;
        for line in finding.reason.lines() {
            writeln!(out, "    {}", harmless(line))?;
        }
        for line in finding.output.lines() {
            writeln!(out, "    | {}", harmless(line))?;
        }
    }
    Ok(())
}

fn audit(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    writeln!(out, "{BOLD}controls of {}{BOLD:#}", harmless(&audit.case))?;
    if audit.controls.is_empty() {
        writeln!(out, "  none")?;
    }
    for control in &audit.controls {
        let grading = &control.grading;
        let role = if control.expected == Grade::Pass {
            "accept"
        } else {
            "reject"
        };
        let mark = if control.is_right { "right" } else { "WRONG" };
        let layer = grading
            .stopped_at
            .map(|it| format!(" at {it}"))
            .unwrap_or_default();
        writeln!(
            out,
            "  {mark}  {role}  {}: {}{layer}",
            harmless(&grading.patch),
            grading.grade
        )?;
        if !control.is_right {
            layers(out, grading)?;
        }
    }
    let grade = coloured(audit.grade);
    if audit.case_mutants.is_empty() {
        let cause = "each control must apply and get its known grade before the case is mutated";
        return writeln!(out, "\naudit: {grade}, {cause}");
    }
    source_mutants(out, audit)?;
    writeln!(out, "\n{BOLD}case mutants{BOLD:#}")?;
    for it in &audit.case_mutants {
        writeln!(
            out,
            "  {:<8}  {:<15}  {}",
            it.status.to_string(),
            it.mutator,
            harmless(&it.change)
        )?;
        match &it.needs {
            Some(needs) => writeln!(out, "    needs {}", harmless(needs))?,
            None => writeln!(out, "    by {}", harmless(&it.killed_by.join(", ")))?,
        }
        if !it.offers.is_empty() {
            writeln!(
                out,
                "    these source mutants would do: {}",
                harmless(&it.offers.join(", "))
            )?;
        }
    }
    writeln!(
        out,
        "\naudit: {grade}, {} of {} killed",
        audit.killed,
        counted(audit.total, "case mutant")
    )
}

fn source_mutants(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    if let Some(cause) = &audit.no_source_mutants {
        return writeln!(out, "\nno source mutants: {cause}");
    }
    let kinds = [
        (
            Reception::Rejected,
            "source mutants that the case rejects: copy any as a `reject` control",
        ),
        (Reception::Accepted, "source mutants that the case accepts"),
        (Reception::Invalid, "source mutants that do not build"),
        (Reception::Error, "source mutants that could not be judged"),
    ];
    for (status, title) in kinds {
        for (at, offer) in audit
            .source_mutants
            .iter()
            .filter(|it| it.status == status)
            .enumerate()
        {
            if at == 0 {
                writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
            }
            let mutant = &offer.mutant;
            let name = offer.patch.clone().unwrap_or(mutant.id.to_string());
            let line = format!(
                "{name}  {}:{}  {}",
                mutant.file, mutant.line, mutant.operator
            );
            writeln!(out, "  {}", harmless(&line))?;
        }
    }
    Ok(())
}
