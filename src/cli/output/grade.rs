//! Gradings and audits of cases for a terminal.

use std::io::{self, Write};

use super::{BOLD, DIM, GREEN, RED, YELLOW, harmless, line, lines};
use crate::grade::{Audit, Grade, Grading, SourceMutantStatus};
use crate::text::phrase::counted;

pub fn write(out: &mut dyn Write, audits: &[Audit], gradings: &[Grading]) -> io::Result<()> {
    let mut gap = "";
    for it in audits {
        write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
        audit(out, it)?;
    }
    for it in gradings {
        write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
        let (grade, patch, case) = (coloured(it.grade), harmless(&it.patch), harmless(&it.case));
        writeln!(out, "{grade}  {BOLD}{patch}{BOLD:#} on {case}")?;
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
        Grade::Pass => GREEN,
        Grade::Fail => RED.bold(),
        Grade::Error => YELLOW.bold(),
        Grade::Skipped => DIM,
    };
    format!("{style}{grade}{style:#}")
}

fn layers(out: &mut dyn Write, grading: &Grading) -> io::Result<()> {
    for (layer, finding) in &grading.layers {
        writeln!(out, "  {layer:<9} {}", coloured(finding.grade))?;
        lines(out, "    ", &finding.reason)?;
        lines(out, "    | ", &finding.output)?;
    }
    Ok(())
}

fn audit(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    writeln!(out, "{BOLD}controls of {}{BOLD:#}", harmless(&audit.case))?;
    if audit.controls.is_empty() {
        writeln!(out, "  none")?;
    }
    for control in &audit.controls {
        let Grading { patch, grade, .. } = &control.grading;
        let role = match control.expected {
            Grade::Pass => "accept",
            _ => "reject",
        };
        let mark = if control.is_right { "right" } else { "WRONG" };
        let at = (control.grading.stopped_at).map_or(String::new(), |it| format!(" at {it}"));
        line(out, format_args!("  {mark}  {role}  {patch}: {grade}{at}"))?;
        if !control.is_right {
            layers(out, &control.grading)?;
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
        write!(out, "  {:<8}  {:<15}  ", it.status.to_string(), it.mutator)?;
        line(out, &it.change)?;
        match &it.needs {
            Some(needs) => line(out, format_args!("    needs {needs}"))?,
            None => line(out, format_args!("    by {}", it.killed_by.join(", ")))?,
        }
        if !it.offers.is_empty() {
            write!(out, "    these source mutants would do: ")?;
            line(out, it.offers.join(", "))?;
        }
    }
    let (killed, total) = (audit.killed, counted(audit.total, "case mutant"));
    writeln!(out, "\naudit: {grade}, {killed} of {total} killed")
}

fn source_mutants(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    if let Some(cause) = &audit.no_source_mutants {
        return writeln!(out, "\nno source mutants: {cause}");
    }
    let rejected = "the case rejects: copy any as a `reject` control";
    for (status, title) in [
        (SourceMutantStatus::Rejected, rejected),
        (SourceMutantStatus::Accepted, "the case accepts"),
        (SourceMutantStatus::Invalid, "do not build"),
        (SourceMutantStatus::Error, "could not be judged"),
    ] {
        let offers = audit.source_mutants.iter().filter(|it| it.status == status);
        for (at, offer) in offers.enumerate() {
            if at == 0 {
                writeln!(out, "\n{BOLD}source mutants that {title}{BOLD:#}")?;
            }
            let it = &offer.mutant;
            let name = offer.patch.clone().unwrap_or(it.id.to_string());
            let place = format!("{}:{}", it.file, it.line);
            line(out, format_args!("  {name}  {place}  {}", it.operator))?;
        }
    }
    Ok(())
}
