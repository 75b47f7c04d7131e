//! `mutgrade show`: one mutant, with its function and its diff.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use base64::prelude::*;
use bstr::ByteSlice;
use serde::Serialize;

use super::diff::harmless;
use super::list::{Listed, settled};
use super::output::{self, Format};
use crate::catalog::{self, Catalog, Mutant, Selection};
use crate::config::Config;
use crate::error::Result;
use crate::feedback::prompt;
use crate::report::evidence::Evidence;
use crate::report::{Judged, Report};

const SCHEMA: &str = "mutgrade-mutant/1";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The mutant's ID, or as much of its start as tells it from the others
    id: String,
    /// Look only among these sets or operators
    #[arg(long, value_name = "SET", value_delimiter = ',')]
    operators: Vec<String>,
    /// The TOML or JSON file of a hand-written mutant
    #[arg(long, value_name = "FILE")]
    mutants: Vec<PathBuf>,
    /// Print only the diff, for `git apply`
    #[arg(long, conflicts_with = "format")]
    diff: bool,
    /// Run no test to find out why the last run missed it
    #[arg(long)]
    no_evidence: bool,
    /// How to print the mutant
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Shown<'a> {
    schema: &'static str,
    #[serde(flatten)]
    mutant: Listed<'a>,
    function: &'a str,
    diff: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_base64: Option<String>,
    instruction: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<&'a Evidence>,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let mut config = Config::load(root)?;
    if !args.mutants.is_empty() {
        config.mutants = args.mutants.clone();
    }
    let catalog = if args.operators.is_empty() {
        Catalog::holding(root, &config, std::slice::from_ref(&args.id))?
    } else {
        config.operators = args.operators.clone();
        catalog::gather(root, &config, &Selection::default())?
    };
    let mutant = catalog.find(&args.id)?;
    let missed = match args.diff {
        true => None,
        false => missed(&config, mutant, !args.no_evidence)?,
    };
    let finding = (missed.as_ref()).map(|it| prompt::finding(it.verdict.status, it.evidence()));
    let (diff, (first_line, function)) = (catalog.diff(mutant), function(&catalog, mutant));
    match args.format {
        Format::Json => output::json(&Shown {
            schema: SCHEMA,
            mutant: mutant.into(),
            function: &function.to_str_lossy(),
            diff: &diff.to_str_lossy(),
            diff_base64: (!diff.is_utf8()).then(|| BASE64_STANDARD.encode(&diff)),
            instruction: mutant.instruction(),
            finding,
            evidence: missed.as_ref().and_then(Judged::evidence),
        })?,
        Format::Text => {
            if !args.diff {
                output::styled(|out| write_function(out, mutant, finding, first_line, function))?;
            }
            // In a pipe the diff keeps its exact bytes, so that `git apply` takes it.
            match io::stdout().is_terminal() {
                true => output::styled(|out| write_coloured(out, &diff))?,
                false => output::exact(|out| out.write_all(&diff))?,
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The mutant as the last report has it, with its evidence, if it was missed there.
fn missed(config: &Config, mutant: &Mutant, gathers: bool) -> Result<Option<Judged>> {
    let (root, path) = (Path::new("."), Path::new(super::run::REPORT));
    let Ok(mut report) = Report::read(path) else {
        return Ok(None);
    };
    let mut missed = prompt::missed(&report).into_iter();
    let place = missed.find(|&it| report.mutants()[it].mutant.id == mutant.id);
    let Some(place) = place.filter(|_| report.source(root, &mutant.file).is_ok()) else {
        return Ok(None);
    };
    if gathers {
        super::prompt::explain(config, &mut report, path, &[place], None)?;
    }
    Ok(Some(report.mutants()[place].clone()))
}

/// The whole lines of the function around a mutant, and the number of the first.
fn function<'a>(catalog: &'a Catalog, mutant: &Mutant) -> (usize, &'a [u8]) {
    let Some(source) = catalog
        .sources
        .get(&mutant.file)
        .filter(|_| !mutant.context.is_empty())
    else {
        return (1, b"");
    };
    let (head, tail) = (
        &source.bytes[..mutant.context.start],
        &source.bytes[mutant.context.end..],
    );
    let start = head.rfind_byte(b'\n').map_or(0, |it| it + 1);
    let end = mutant.context.end + tail.find_byteset("\r\n").unwrap_or(tail.len());
    (1 + head.find_iter("\n").count(), &source.bytes[start..end])
}

fn write_function(
    out: &mut dyn Write,
    mutant: &Mutant,
    finding: Option<String>,
    first_line: usize,
    function: &[u8],
) -> io::Result<()> {
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let Mutant {
        id,
        operator,
        file,
        line,
        column,
        scope,
        ..
    } = mutant;
    let place = harmless(&format!("{file}:{line}:{column}  {scope}"));
    writeln!(out, "{bold}{id}{bold:#}  {operator}  {}", place.trim_end())?;
    let about = match (mutant.settled.as_deref(), &finding) {
        (Some(verdict), _) => settled(verdict),
        (None, Some(_)) => mutant.instruction(),
        // An instruction takes for granted that the tests pass.
        (None, None) => format!("If it is missed: {}", mutant.instruction()),
    };
    writeln!(out, "{}\n", harmless(&about))?;
    if let Some(finding) = finding {
        (finding.lines()).try_for_each(|line| writeln!(out, "{}", harmless(line)))?;
        writeln!(out)?;
    }
    for (number, text) in (first_line..).zip(function.lines()) {
        let (mark, text) = (
            if number == *line { '>' } else { '|' },
            harmless(&text.to_str_lossy()),
        );
        writeln!(out, "{dim}{number:>5} {mark}{dim:#} {text}")?;
    }
    writeln!(out)
}

fn write_coloured(out: &mut dyn Write, diff: &[u8]) -> io::Result<()> {
    diff.lines().enumerate().try_for_each(|(index, line)| {
        let style = match line.first() {
            _ if index < 2 => Style::new().bold(),
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        writeln!(out, "{style}{}{style:#}", harmless(&line.to_str_lossy()))
    })
}
