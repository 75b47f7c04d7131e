//! `mutgrade score`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::flags::{JudgingArgs, SelectionArgs, print_warnings, seconds};
use super::in_workspace;
use super::output::{self, harmless};
use crate::catalog::{self, from_root};
use crate::error::{Error, Result};
use crate::feedback::score::{Batch, Scored, score};
use crate::run::CacheMode;
use crate::text::printable::shortened;

/// The characters of an ID that the table shows.
const MAX_ID: usize = 60;
const TEST_LIMIT: Duration = Duration::from_secs(30);

/// Score many candidate test suites on one catalog, with one result a line
///
/// Each candidate's files are added to a copy of the project, and only their tests run. Results come
/// as they are ready, so not always in order. A bad line or a broken candidate gets a result that
/// says so, and the exit code stays 0. --jobs is the number of candidates at a time.
#[derive(clap::Args)]
pub(super) struct Args {
    /// A file of JSON lines such as {"id": "a", "files": {"tests/test_a.py": "…"}}; `-` is standard
    /// input
    #[arg(value_name = "CANDIDATES")]
    candidates: PathBuf,
    /// Let a candidate have files that match this glob, whatever they are called; may be repeated
    #[arg(long, value_name = "GLOB")]
    tests: Vec<String>,
    /// Seconds that one run of a candidate's tests may take with nothing mutated [default: `timeout`,
    /// or else 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    test_limit: Option<Duration>,
    /// Seconds that a candidate may take in all
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "900")]
    time_limit: Duration,
    /// Reuse and keep no result [env: MUTGRADE_NO_CACHE]
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    /// `text` prints a ranked table at the end, in place of the lines
    #[arg(long, default_value = "json", help_heading = "Output")]
    format: output::Format,
}

/// A line of the table.
struct Row {
    score: Option<f64>,
    line: usize,
    text: String,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let (mut config, selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;
    let input: Box<dyn BufRead + Send> = if args.candidates == Path::new("-") {
        Box::new(BufReader::new(io::stdin()))
    } else {
        let file = File::open(&args.candidates);
        Box::new(BufReader::new(
            file.map_err(|it| Error::unreadable(&args.candidates, &it))?,
        ))
    };
    // No candidate is to read the others.
    let inside = from_root(root, &args.candidates.to_string_lossy());
    config.no_copy.extend(inside.map(|it| globset::escape(&it)));
    let catalog = catalog::build(root, &config, &selection)?;
    print_warnings(&catalog, &selection);
    let test_limit = args
        .test_limit
        .or(config.timeout.map(Duration::from_secs_f64));
    let batch = Batch {
        name: &args.candidates,
        input,
        tests: &args.tests,
        limits: [test_limit.unwrap_or(TEST_LIMIT), args.time_limit],
        cache: if args.no_cache {
            CacheMode::Off
        } else {
            CacheMode::Reuse.or_as_asked()
        },
    };
    let rows = Mutex::new(Vec::new());
    in_workspace(root, &config, |workspace| {
        score(workspace, &catalog, batch, |result| match args.format {
            output::Format::Json => print_line(&result),
            output::Format::Text => {
                rows.lock()
                    .expect("no worker panicked")
                    .push(Row::of(&result));
                Ok(true)
            }
        })
    })?;
    if args.format == output::Format::Text {
        output::styled(|out| write_table(out, rows.into_inner().expect("no worker panicked")))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// False once nobody reads the results.
fn print_line(result: &Scored) -> Result<bool> {
    let mut is_read = false;
    output::exact(|out| {
        serde_json::to_writer(&mut *out, result)?;
        writeln!(out)?;
        out.flush().inspect(|()| is_read = true)
    })?;
    Ok(is_read)
}

impl Row {
    fn of(
        Scored {
            id, line, outcome, ..
        }: &Scored,
    ) -> Self {
        let word = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let percent = |it: Option<f64>| {
            it.map_or("-".into(), |it| {
                format!("{:.1}%", (10.0 * it).floor() / 10.0)
            })
        };
        let id = if id.is_null() {
            format!("line {line}")
        } else {
            word(id)
        };
        let text = columns([
            &percent(outcome.score),
            &percent(outcome.score_on_reached),
            &format!(
                "{}/{}",
                outcome.tests.passed,
                outcome.tests.passed + outcome.tests.failed
            ),
            &outcome.adds.map_or("-".into(), |it| it.to_string()),
            &word(&json!(outcome.status)),
            &harmless(&shortened(&id, MAX_ID)),
        ]);
        Self {
            score: outcome.score,
            line: *line,
            text,
        }
    }
}

fn columns([score, reached, tests, adds, status, id]: [&str; 6]) -> String {
    format!("{score:>6}  {reached:>7}  {tests:>7}  {adds:>4}  {status:<13}  {id}")
}

fn write_table(out: &mut dyn Write, mut rows: Vec<Row>) -> io::Result<()> {
    let rank = |row: &Row| -row.score.unwrap_or(-1.0);
    rows.sort_by(|a, b| rank(a).total_cmp(&rank(b)).then(a.line.cmp(&b.line)));
    writeln!(
        out,
        "{}",
        columns(["score", "reached", "passing", "adds", "status", "id"])
    )?;
    rows.iter().try_for_each(|it| writeln!(out, "{}", it.text))
}
