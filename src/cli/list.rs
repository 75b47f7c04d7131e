//! `mutgrade list`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use rayon::prelude::*;
use serde::Serialize;

use super::flags::{SelectionArgs, print_warnings};
use super::output::{self, BOLD, DIM, FormatArg, harmless, line, when};
use crate::catalog::instruction::excerpt;
use crate::catalog::skipped::Skipped;
use crate::catalog::{self, Catalog, Checkout, Cut, Mutant, Shard};
use crate::error::Result;
use crate::text::phrase::counted;
use crate::verdict::Verdict;

const SCHEMA: &str = "mutgrade-catalog/1";
/// The mutants that one thread writes out at a time.
const JSON_CHUNK: usize = 512;

/// List the mutants, without running any test
#[derive(clap::Args)]
pub(super) struct Args {
    /// Keep only the Kth of N parts of the mutants, split by ID
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Also show each file and mutant that was left out, and why
    #[arg(long, help_heading = "Output")]
    explain: bool,
    #[command(flatten)]
    format: FormatArg,
}

/// All of the JSON listing but its mutants.
#[derive(Serialize)]
struct Heading<'a> {
    schema: &'static str,
    operators: &'a str,
    digest: &'a str,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<&'a Skipped>,
    warnings: &'a [String],
}

/// With `--shard`, these fields show before a run whether two machines' shards would merge.
#[derive(Serialize)]
struct Part {
    #[serde(flatten)]
    shard: Shard,
    selected: usize,
    checkout: Checkout,
}

/// A mutant, with its status if that needs no run.
#[derive(Serialize)]
pub(super) struct Listed<'a> {
    #[serde(flatten)]
    mutant: &'a Mutant,
    #[serde(flatten)]
    settled: Option<&'a Verdict>,
}

impl<'a> From<&'a Mutant> for Listed<'a> {
    fn from(mutant: &'a Mutant) -> Self {
        Self {
            mutant,
            settled: mutant.settled.as_deref(),
        }
    }
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let (config, mut selection) = args.selection.resolve(root)?;
    selection.explain = args.explain;
    let mut catalog = match args.explain {
        // Unlike `build`, this accepts an empty catalog, which is when an explanation helps most.
        true => catalog::build_allowing_empty(root, &config, &selection)?,
        false => catalog::build(root, &config, &selection)?,
    };
    print_warnings(&catalog, &selection);
    let cut = args.shard.map(|it| catalog.cut(it));
    if args.format.is_json() {
        let part = cut.map(|it| Part {
            shard: it.shard,
            selected: it.selected,
            checkout: Checkout::of(root),
        });
        output::exact(|out| write_json(out, &catalog, part, args.explain))?;
    } else {
        output::styled(|out| write(out, &catalog, cut, args.explain))?;
    }
    // The process ends here, which frees a million mutants far sooner than dropping them does.
    std::mem::forget(catalog);
    Ok(ExitCode::SUCCESS)
}

/// One mutant a line. They are serialised in parallel, as they were made.
fn write_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    shard: Option<Part>,
    explain: bool,
) -> io::Result<()> {
    let mut heading = serde_json::to_string_pretty(&Heading {
        schema: SCHEMA,
        operators: &catalog.operators,
        digest: &catalog.digest,
        total: catalog.total,
        shard,
        skipped: explain.then_some(&catalog.skipped),
        warnings: &catalog.warnings,
    })?;
    heading.pop();
    write!(out, "{},\n  \"mutants\": [", heading.trim_end())?;
    let lines = |mutants: &[Mutant]| {
        let mut text = Vec::new();
        for mutant in mutants {
            text.extend(b",\n    ");
            serde_json::to_writer(&mut text, &Listed::from(mutant))?;
        }
        Ok(text)
    };
    // The very first line has no comma before it.
    let mut skipped = 1;
    for batch in catalog.mutants.chunks(64 * JSON_CHUNK) {
        let texts: io::Result<Vec<Vec<u8>>> = batch.par_chunks(JSON_CHUNK).map(lines).collect();
        for text in texts? {
            out.write_all(&text[std::mem::take(&mut skipped)..])?;
        }
    }
    writeln!(out, "\n  ]\n}}")
}

fn write(
    out: &mut dyn Write,
    catalog: &Catalog,
    cut: Option<Cut>,
    explain: bool,
) -> io::Result<()> {
    let modules = catalog.mutants.chunk_by(|a, b| a.file == b.file);
    for mutants in modules.clone() {
        let (file, count) = (harmless(&mutants[0].file), counted(mutants.len(), "mutant"));
        writeln!(out, "{BOLD}{file}{BOLD:#}: {count}")?;
        for in_scope in mutants.chunk_by(|a, b| a.scope == b.scope) {
            if !in_scope[0].scope.is_empty() {
                writeln!(out, "  {}", harmless(&in_scope[0].scope))?;
            }
            for mutant in in_scope {
                let place = format!("{}:{}", mutant.line, mutant.column);
                let (id, operator, change) = (&mutant.id, &mutant.operator, change(mutant));
                // One write for the whole row keeps a long listing fast.
                let row = format!("    {DIM}{id}{DIM:#}  {place:<8} {operator:<19} {change}\n");
                out.write_all(row.as_bytes())?;
            }
        }
        writeln!(out)?;
    }
    if explain {
        write_skipped(out, &catalog.skipped)?;
    }
    let mutants = counted(catalog.mutants.len(), "mutant");
    let files = counted(modules.count(), "file");
    write!(out, "{BOLD}{mutants}{BOLD:#} in {files}")?;
    if let Some(cut) = &cut {
        write!(out, ", shard {} of {}", cut.shard, cut.selected)?;
    }
    if catalog.total > cut.map_or(catalog.mutants.len(), |it| it.selected) {
        write!(out, ", sampled from {}", catalog.total)?;
    }
    let (operators, digest) = (&catalog.operators, &catalog.digest);
    writeln!(out, " (operators {operators}, digest {digest})")?;
    let counts = (catalog.skipped.counts.iter()).map(|(filter, count)| format!("{count} {filter}"));
    let counts = Vec::from_iter(counts).join(", ");
    if !counts.is_empty() {
        let hint = when(!explain, "; --explain shows them");
        writeln!(
            out,
            "{DIM}Filtered out of these files: {counts}{hint}{DIM:#}"
        )?;
    }
    Ok(())
}

fn write_skipped(out: &mut dyn Write, skipped: &Skipped) -> io::Result<()> {
    writeln!(out, "{BOLD}Skipped{BOLD:#}")?;
    for file in &skipped.files {
        let reason = file.reason.to_string();
        line(out, format_args!("  {reason:<15} {}", file.path))?;
    }
    for skipped in skipped.mutants.iter().flatten() {
        let (it, filter) = (&skipped.mutant, skipped.filter);
        let place = harmless(&format!("{}:{}:{}", it.file, it.line, it.column));
        let (operator, change) = (&it.operator, change(it));
        writeln!(out, "  {filter:<15} {place}  {operator}  {change}")?;
    }
    writeln!(out)
}

/// What a mutant does, on one line.
fn change(mutant: &Mutant) -> String {
    let short = |text: &str| match excerpt(text.as_bytes()) {
        text if text.is_empty() => "(nothing)".into(),
        text if text.chars().count() > 40 => text.chars().take(39).chain(['…']).collect(),
        text => text,
    };
    let (old, new) = (short(&mutant.original), short(&mutant.replacement));
    let change = format!("{old} → {new}");
    harmless(&match mutant.settled.as_deref().map(settled) {
        Some(verdict) if mutant.original.is_empty() => verdict,
        Some(verdict) => format!("{change}  [{verdict}]"),
        None => change,
    })
}

pub(super) fn settled(verdict: &Verdict) -> String {
    let reason = verdict.reason.as_deref().unwrap_or_default();
    format!("{}: {reason}", verdict.status)
}
