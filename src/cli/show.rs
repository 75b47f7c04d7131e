//! `mutgrade show`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use base64::prelude::*;
use bstr::ByteSlice;
use serde::Serialize;

use super::flags::prefer;
use super::in_workspace;
use super::list::{Listed, settled};
use super::output::{self, BOLD, DIM, FormatArg, GREEN, RED, harmless, lines};
use crate::catalog::{self, Catalog, Mutant, Selection};
use crate::config::Config;
use crate::error::Result;
use crate::feedback::{evidence, prompt};
use crate::files::own_folder::REPORT;
use crate::report::evidence::Evidence;
use crate::report::{Judged, Report};

const SCHEMA: &str = "mutgrade-mutant/1";

/// Show one mutant: its function, its diff and, if it was missed, why
#[derive(clap::Args)]
pub(super) struct Args {
    /// The mutant's ID, or an unambiguous prefix of it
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
    #[command(flatten)]
    format: FormatArg,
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

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let mut config = Config::load(root)?;
    prefer(&args.mutants, &mut config.mutants);
    let catalog = if args.operators.is_empty() {
        Catalog::with_ids(root, &config, std::slice::from_ref(&args.id))?
    } else {
        config.operators = args.operators.clone();
        catalog::build_allowing_empty(root, &config, &Selection::default())?
    };
    let mutant = catalog.find(&args.id)?;
    let missed = match args.diff {
        true => None,
        false => missed(root, &config, mutant, !args.no_evidence)?,
    };
    let finding = (missed.as_ref()).map(|it| prompt::finding(it.verdict.status, it.evidence()));
    let (diff, (first_line, function)) = (catalog.diff(mutant), function(&catalog, mutant));
    if args.format.is_json() {
        output::json(&Shown {
            schema: SCHEMA,
            mutant: mutant.into(),
            function: &function.to_str_lossy(),
            diff: &diff.to_str_lossy(),
            diff_base64: (!diff.is_utf8()).then(|| BASE64_STANDARD.encode(&diff)),
            instruction: mutant.instruction(),
            finding,
            evidence: missed.as_ref().and_then(Judged::evidence),
        })?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.diff {
        output::styled(|out| write_function(out, mutant, finding, first_line, function))?;
    }
    // In a pipe the diff keeps its exact bytes, so that `git apply` takes it.
    match io::stdout().is_terminal() {
        true => output::styled(|out| write_coloured(out, &diff))?,
        false => output::exact(|out| out.write_all(&diff))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The mutant as the last report has it, with its evidence, if it was missed there.
fn missed(root: &Path, config: &Config, mutant: &Mutant, gathers: bool) -> Result<Option<Judged>> {
    let path = Path::new(REPORT);
    let Ok(mut report) = Report::read(path) else {
        return Ok(None);
    };
    let mut missed = prompt::missed(&report).into_iter();
    let place = missed.find(|&it| report.mutants()[it].mutant.id == mutant.id);
    let Some(place) = place.filter(|_| report.source(root, &mutant.file).is_ok()) else {
        return Ok(None);
    };
    if gathers {
        in_workspace(root, config, |workspace| {
            evidence::supply_and_keep(workspace, &mut report, path, &[place], None)
        })?;
    }
    Ok(Some(report.mutants()[place].clone()))
}

/// The whole lines of the function around a mutant, and the number of the first.
fn function<'a>(catalog: &'a Catalog, mutant: &Mutant) -> (usize, &'a [u8]) {
    let source = catalog.sources.get(&mutant.file);
    let Some(source) = source.filter(|_| !mutant.context.is_empty()) else {
        return (1, b"");
    };
    let head = &source.bytes[..mutant.context.start];
    let tail = &source.bytes[mutant.context.end..];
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
    let place = format!("{}:{}:{}", mutant.file, mutant.line, mutant.column);
    write!(out, "{BOLD}{}{BOLD:#}  {}  ", mutant.id, mutant.operator)?;
    output::line(out, format!("{place}  {}", mutant.scope).trim_end())?;
    let about = match (mutant.settled.as_deref(), &finding) {
        (Some(verdict), _) => settled(verdict),
        (None, Some(_)) => mutant.instruction(),
        // An instruction assumes that the tests miss the mutant, which is not known here.
        (None, None) => format!("If it is missed: {}", mutant.instruction()),
    };
    writeln!(out, "{}\n", harmless(&about))?;
    if let Some(finding) = finding {
        lines(out, "", finding)?;
        writeln!(out)?;
    }
    for (number, text) in (first_line..).zip(function.lines()) {
        let mark = if number == mutant.line { '>' } else { '|' };
        write!(out, "{DIM}{number:>5} {mark}{DIM:#} ")?;
        output::line(out, text.to_str_lossy())?;
    }
    writeln!(out)
}

fn write_coloured(out: &mut dyn Write, diff: &[u8]) -> io::Result<()> {
    diff.lines().enumerate().try_for_each(|(index, line)| {
        let style = match line.first() {
            _ if index < 2 => BOLD,
            Some(b'-') => RED,
            Some(b'+') => GREEN,
            Some(b'@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        writeln!(out, "{style}{}{style:#}", harmless(&line.to_str_lossy()))
    })
}
