//! `mutgrade lock`.

use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use super::output::{self, FormatArg, line};
use crate::catalog::{self, Selection};
use crate::config::Config;
use crate::error::Result;
use crate::grade::lock::{Difference, FILE_NAME, Harness, Lock, RELOCK, Section};

const SCHEMA: &str = "mutgrade-lock-check/1";

/// Record or check the hashes of prompts, cases and the catalog, in prompt.lock.json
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
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Serialize)]
struct LockCheck {
    schema: &'static str,
    lock_hash: String,
    differences: Vec<Difference>,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let config = Config::load(root)?;
    let harness = Harness::survey(root, &config)?;
    let mut now = harness.lock;
    let locked = match (Lock::read(root), harness.faults.into_iter().next()) {
        (locked, _) if args.check => locked?,
        (_, Some(fault)) => return Err(fault),
        (locked, None) => locked.unwrap_or_else(|damage| {
            output::warning(format_args!("replacing the lock: {}", damage.message()));
            None
        }),
    };
    if args.catalog || !args.no_catalog && locked.as_ref().is_some_and(Lock::is_frozen) {
        now.freeze(&catalog::build_allowing_empty(
            root,
            &config,
            &Selection::default(),
        )?);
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
    let result = LockCheck {
        schema: SCHEMA,
        lock_hash: now.hash(),
        differences,
    };
    args.format.print(&result, |out| {
        (result.differences.iter()).try_for_each(|it| line(out, it))?;
        let verb = if args.check { "matches" } else { "written" };
        match fails {
            true => Ok(()),
            false => writeln!(out, "{FILE_NAME} {verb}: {}", result.lock_hash),
        }
    })?;
    let failure = format!("the project does not match {FILE_NAME}\n{RELOCK}");
    Ok(output::fail_on(fails.then_some(failure)))
}
