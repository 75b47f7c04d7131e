//! `mutgrade compare`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::complete_report;
use super::output::summary::one_line;
use super::output::{self, BOLD, FormatArg, harmless, line};
use crate::error::Result;
use crate::report::compare::Comparison;
use crate::text::phrase::counted;

/// List the kills gained and lost between two reports; exit 1 if one was lost
#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier report
    #[arg(value_name = "A.json")]
    a: PathBuf,
    /// The later report
    #[arg(value_name = "B.json")]
    b: PathBuf,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let (a, b) = (complete_report(&args.a)?, complete_report(&args.b)?);
    let comparison = Comparison::new(&a, &b);
    args.format
        .print(&comparison, |out| write(out, &comparison))?;
    if comparison.only_in_b.len() == b.mutants().len() {
        output::warning("the reports have no mutant in common, so no kill could be compared");
    }
    Ok(ExitCode::from(u8::from(!comparison.lost.is_empty())))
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
            let mutant = it.mutant.map_or_else(|| "held out".into(), one_line);
            line(out, format_args!("  {}  {mutant}", statuses.join(", now ")))?;
        }
        writeln!(out)?;
    }
    let (a, b) = (&all.a, &all.b);
    let counts = lists.map(|(title, changes)| format!("{} {title}", changes.len()));
    writeln!(out, "{}", counts.join(", "))?;
    let both = |a: String, b: String| format!("{a} in A, {b} in B");
    let scores = both(a.summary.percent(), b.summary.percent());
    writeln!(out, "{BOLD}score: {scores}{BOLD:#}")?;
    let shared = a.shared.counted();
    if shared != a.summary.counted() || shared != b.summary.counted() {
        let scores = both(a.shared.percent(), b.shared.percent());
        let shared = counted(shared, "mutant");
        writeln!(out, "on the {shared} in both scores: {scores}")?;
    }
    if a.operators != b.operators {
        let operators = both(harmless(a.operators), harmless(b.operators));
        writeln!(out, "the operators differ: {operators}")?;
    }
    if all.rose_by_shrinking {
        writeln!(out, "the score rose only because the catalog shrank")?;
    }
    Ok(())
}
