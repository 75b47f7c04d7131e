//! `mutgrade lock`: record the harness, or check it against the record.

use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use super::diff::harmless;
use super::output::{self, Format};
use crate::catalog::{self, Catalog, Extent, Selection};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::grade::lock::{Difference, FILE_NAME, Harness, Lock, Section};

const SCHEMA: &str = "mutgrade-lock-check/1";
const RELOCK: &str = "fix: undo the change or, if it is meant, run `mutgrade lock`";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write nothing; name what differs from the lock, and exit 1 if anything does
    #[arg(long)]
    check: bool,
    /// Freeze the catalog too, for `run --locked`; later locks keep it frozen
    #[arg(long, conflicts_with = "check")]
    catalog: bool,
    /// Stop freezing the catalog
    #[arg(long, conflicts_with_all = ["check", "catalog"])]
    no_catalog: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Outcome {
    schema: &'static str,
    lock_hash: String,
    differences: Vec<Difference>,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let config = Config::load(root)?;
    let Harness {
        lock: mut now,
        faults,
        ..
    } = Harness::survey(root, &config)?;
    let locked = match (Lock::read(root), faults.into_iter().next()) {
        (locked, _) if args.check => locked?,
        (_, Some(fault)) => return Err(fault),
        (locked, None) => locked.unwrap_or_else(|damage| {
            output::warning(format_args!("replacing the lock: {}", damage.message()));
            None
        }),
    };
    if args.catalog || !args.no_catalog && locked.as_ref().is_some_and(Lock::is_frozen) {
        now.freeze(&catalog::gather(root, &config, &Selection::default())?);
    }
    let differences = match &locked {
        Some(locked) => locked.differences(&now),
        None if args.check => vec![Difference::of_missing_lock()],
        None => Vec::new(),
    };
    let fails = args.check && !differences.is_empty();
    if !args.check {
        now.write(root)?;
        if now.count(Section::Prompts) == 0 {
            output::warning(
                "no prompt is locked; put them in prompts/, or list them as `lock.prompts` in mutgrade.toml",
            );
        }
    }
    let outcome = Outcome {
        schema: SCHEMA,
        lock_hash: now.hash(),
        differences,
    };
    match args.format {
        Format::Json => output::json(&outcome)?,
        Format::Text => output::styled(|out| {
            for difference in &outcome.differences {
                writeln!(out, "{}", harmless(&difference.to_string()))?;
            }
            let verb = if args.check { "matches" } else { "written" };
            match fails {
                true => Ok(()),
                false => writeln!(out, "{FILE_NAME} {verb}: {}", outcome.lock_hash),
            }
        })?,
    }
    if fails {
        output::error(format_args!(
            "the project does not match {FILE_NAME}\n{RELOCK}"
        ));
    }
    Ok(ExitCode::from(u8::from(fails)))
}

/// For `run --locked`: whether the harness and `catalog` are the locked ones. Says what is not.
pub(super) fn admits(root: &Path, config: &Config, catalog: &Catalog) -> Result<bool> {
    let Some(locked) = Lock::read(root)?.filter(Lock::is_frozen) else {
        let message =
            format!("`--locked` needs a frozen catalog, and there is none in {FILE_NAME}");
        return Err(Error::usage(message, "run `mutgrade lock --catalog`"));
    };
    let mut now = Harness::survey(root, config)?.lock;
    now.freeze(catalog);
    let mut differences = locked.differences(&now);
    let narrowing = match catalog.extent {
        _ if catalog.mutants.len() < catalog.total => Some("`--sample`"),
        Extent::Changed => Some("`--since`"),
        Extent::Chosen => Some("the choice of paths, functions or lines"),
        Extent::Whole => None,
    };
    if let Some(cause) = narrowing.filter(|_| !differences.is_empty()) {
        now.freeze(&catalog::gather(root, config, &Selection::default())?);
        differences = locked.differences(&now);
        if differences.is_empty() {
            output::error(format_args!(
                "not scored, because {cause} gives other mutants than {FILE_NAME} froze\nfix: run without it, or without `--locked`"
            ));
            return Ok(false);
        }
    }
    if !differences.is_empty() {
        let lines = differences
            .iter()
            .map(|it| format!("  {}\n", harmless(&it.to_string())));
        let lines: String = lines.collect();
        output::error(format_args!(
            "not scored, because this differs from {FILE_NAME}:\n{lines}{RELOCK}"
        ));
    }
    Ok(differences.is_empty())
}
