//! An audit for a terminal: a table of the tests, then each kind of finding, then the scores.

use std::io::{self, Write};

use super::{BOLD, line, when};
use crate::audit::{Assertion, Audit, Rating, Score, Test};
use crate::report::Summary;
use crate::verdict::Status;

/// With `--since`, the old tests and their assertions are left out.
pub fn write(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    let tests = Vec::from_iter(audit.tests.iter().filter(|it| it.new != Some(false)));
    table(out, &tests)?;
    for (standing, heading) in [
        (Rating::KillsNothing, "Tests that kill nothing"),
        (Rating::Failing, "Failing tests, credited with nothing"),
        (Rating::Flaky, "Flaky tests, credited with nothing"),
        (
            Rating::ReadsSource,
            "Tests that read the source's text, credited with nothing",
        ),
        (
            Rating::Redundant,
            "Redundant tests, which can all go with no kill lost",
        ),
    ] {
        let chosen = tests.iter().filter(|it| it.status == standing);
        section(out, heading, chosen.map(|it| describe(it)))?;
    }
    let emptied = audit.emptied.iter().map(|it| {
        let unreached = when(it.status == Status::NoCoverage, " (no test reaches it)");
        let inner = when(it.inner, "an unnamed function in ");
        format!("{}:{}  {inner}{}{unreached}", it.file, it.line, it.scope)
    });
    section(out, "Functions that can be emptied unnoticed", emptied)?;
    assertions(out, audit)?;
    scores(out, audit, &tests)
}

fn table(out: &mut dyn Write, tests: &[&Test]) -> io::Result<()> {
    if tests.is_empty() {
        return Ok(());
    }
    writeln!(out, "{BOLD}kills  alone  by assertion  test{BOLD:#}")?;
    for test in tests {
        let (kills, alone, asserted) = (test.kills, test.unique_kills, test.assertion_kills);
        write!(out, "{kills:>5}  {alone:>5}  {asserted:>12}  ")?;
        let skipped = when(test.status == Rating::Skipped, " (skipped)");
        line(out, format_args!("{}{skipped}", test.name))?;
    }
    writeln!(out)
}

fn describe(test: &Test) -> String {
    let place = match (&test.file, test.line) {
        (Some(file), Some(line)) => format!("{file}:{line}  "),
        _ => String::new(),
    };
    let remark = match &test.covered_by {
        Some(other) => format!(" (covered by {other})"),
        None if test.unknown > 0 => {
            format!(" (not run to its end on {} of the mutants)", test.unknown)
        }
        None => String::new(),
    };
    format!("{place}{}{remark}", test.name)
}

fn assertions(out: &mut dyn Write, audit: &Audit) -> io::Result<()> {
    let shown = || audit.assertions.iter().filter(|it| !it.is_old);
    let place = |it: &Assertion| format!("{}:{}", it.file, it.line);
    let weak = shown().filter_map(|it| {
        let weakness = it.weakness?.label();
        Some(format!("{}  {weakness}: {}", place(it), it.text))
    });
    section(out, "Assertions that are weak as written", weak)?;
    let idle = shown().filter(|it| it.lost_kills == Some(0));
    let idle = idle.map(|it| match it.shared_kills {
        Some(shared @ 1..) => format!("{}  {} (shares {shared} with others)", place(it), it.text),
        _ => format!("{}  {}", place(it), it.text),
    });
    section(out, "Assertions whose weakening loses no kill", idle)
}

fn section(
    out: &mut dyn Write,
    heading: &str,
    lines: impl Iterator<Item = String>,
) -> io::Result<()> {
    let lines = Vec::from_iter(lines);
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(out, "{BOLD}{heading}: {}{BOLD:#}", lines.len())?;
    (lines.iter()).try_for_each(|it| line(out, format_args!("  {it}")))?;
    writeln!(out)
}

fn scores(out: &mut dyn Write, audit: &Audit, tests: &[&Test]) -> io::Result<()> {
    let plain = Score::new(audit.summary.detected(), audit.summary.counted());
    for (label, score) in [
        ("score", Some(&plain)),
        ("score over dominator mutants", Some(&audit.dominators)),
        ("score with assertions weakened", audit.weakened.as_ref()),
    ] {
        let Some(score) = score else { continue };
        let (detected, counted) = (score.detected, score.counted);
        let percent = Summary::percent_of(detected, counted);
        write!(out, "{BOLD}{label}: {percent}{BOLD:#} ")?;
        writeln!(out, "({detected} of {counted} detected)")?;
    }
    let unjudged = audit.summary.count_if(Status::fails_gate);
    if unjudged > 0 {
        writeln!(out, "mutants with no verdict: {unjudged}")?;
    }
    if audit.tests.iter().any(|it| it.new.is_some()) {
        writeln!(out, "new tests: {} of {}", tests.len(), audit.tests.len())?;
    }
    Ok(())
}
