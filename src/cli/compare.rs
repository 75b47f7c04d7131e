//! `mutgrade compare`: kills gained and lost between two reports.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::diff::harmless;
use super::output::{self, Format};
use super::summary::{BOLD, one_line};
use crate::error::{Error, Result};
use crate::report::Report;
use crate::report::compare::Comparison;
use crate::text::phrase::counted;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier report
    #[arg(value_name = "A.json")]
    a: PathBuf,
    /// The later report; exit 1 if it lost a kill
    #[arg(value_name = "B.json")]
    b: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let (a, b) = (read_whole(&args.a)?, read_whole(&args.b)?);
    let comparison = Comparison::new(&a, &b);
    match args.format {
        Format::Json => output::json(&comparison)?,
        Format::Text => output::styled(|out| write(out, &comparison))?,
    }
    if comparison.only_in_b.len() == b.mutants().len() {
        output::warning("the reports have no mutant in common, so no kill could be compared");
    }
    Ok(ExitCode::from(u8::from(!comparison.lost.is_empty())))
}

/// A report that lacks verdicts would hide the kills that were lost.
pub(super) fn read_whole(path: &Path) -> Result<Report> {
    Some(Report::read(path)?)
        .filter(|it| it.complete)
        .ok_or_else(|| {
            let message = format!("{} is of a run that stopped early", path.display());
            Error::usage(message, "give the report of a whole run")
        })
}

fn write(out: &mut dyn Write, all: &Comparison) -> io::Result<()> {
    let lists = [
        ("lost", &all.lost),
        ("gained", &all.gained),
        ("in one score only", &all.recounted),
        ("only in A", &all.only_in_a),
        ("only in B", &all.only_in_b),
    ];
    for (title, changes) in lists.into_iter().filter(|it| !it.1.is_empty()) {
        writeln!(out, "{BOLD}{title}{BOLD:#}")?;
        for it in changes {
            let statuses = Vec::from_iter(it.a.iter().chain(&it.b).map(|it| it.to_string()));
            writeln!(
                out,
                "  {}  {}",
                statuses.join(", now "),
                it.mutant.map_or_else(|| "held out".into(), one_line)
            )?;
        }
        writeln!(out)?;
    }
    let (a, b) = (&all.a, &all.b);
    let counts = lists.map(|(title, changes)| format!("{} {title}", changes.len()));
    writeln!(out, "{}", counts.join(", "))?;
    writeln!(
        out,
        "{BOLD}score: {} in A, {} in B{BOLD:#}",
        a.summary.percent(),
        b.summary.percent()
    )?;
    let shared = a.shared.counted();
    if shared != a.summary.counted() || shared != b.summary.counted() {
        let (a, b) = (a.shared.percent(), b.shared.percent());
        writeln!(
            out,
            "on the {} in both scores: {a} in A, {b} in B",
            counted(shared, "mutant")
        )?;
    }
    if a.operators != b.operators {
        let (a, b) = (harmless(a.operators), harmless(b.operators));
        writeln!(out, "the operators differ: {a} in A, {b} in B")?;
    }
    if all.rose_by_shrinking {
        writeln!(out, "the score rose only because the catalog shrank")?;
    }
    Ok(())
}
