//! `mutgrade grade`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::cancel_on_signals;
use super::flags::{prefer, up_to};
use super::output::{self, FormatArg, Progress};
use crate::config::{Config, MAX_JOBS};
use crate::error::{Error, Result};
use crate::grade::{Grader, Operands, Options, SourceMutants};

/// Grade patches against cases, or mutation-test the cases
///
/// The exit code is the highest of: 0 all passed, 1 a patch or an audit failed, 2 a case or a flag
/// is wrong, 3 could not judge.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The first path and each .json file is a case, and any other file is a patch; `-` is standard
    /// input. A folder stands for its cases or, with none, its .diff, .patch, .md and .txt files
    #[arg(value_name = "CASE|PATCH", required = true)]
    paths: Vec<PathBuf>,
    /// Mutate each case, and exit 1 unless its controls kill every mutant; then grade any patches
    #[arg(long)]
    audit: bool,
    /// Run the remaining layers after one has failed
    #[arg(long)]
    keep_going: bool,
    /// Skip the lock layer
    #[arg(long)]
    no_lock: bool,
    /// Append a row for each grading to this CSV file
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    /// Run only this many source mutants through each case
    #[arg(long, value_name = "N", requires = "audit")]
    sample: Option<NonZeroUsize>,
    /// Run no source mutants through the cases
    #[arg(long, requires = "audit", conflicts_with = "sample")]
    no_source_mutants: bool,
    /// How many patches to grade at once [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = up_to(MAX_JOBS))]
    jobs: Option<usize>,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let mut config = Config::load(root)?;
    prefer(&args.jobs, &mut config.jobs);
    let operands = Operands::read(root, &args.paths)?;
    if operands.patches.is_empty() && !args.audit {
        let fix = "name a patch after the case, or add `--audit` to test the case itself";
        return Err(Error::usage("there is no patch to grade", fix));
    }
    let source_mutants = match args.sample {
        _ if args.no_source_mutants => SourceMutants::None,
        Some(size) => SourceMutants::Sample(size.get()),
        None => SourceMutants::All,
    };
    // The progress bar is cleared at the end of this block, before the results are printed.
    let results = {
        let options = Options {
            keep_going: args.keep_going,
            checks_lock: !args.no_lock && !operands.patches.is_empty(),
            observer: &Progress::of("patches"),
            cancel: cancel_on_signals()?,
        };
        let grader = Grader::new(root, &config, &operands.cases, options)?;
        let audit = args.audit.then_some(source_mutants);
        grader.run(&operands, audit, args.ledger.as_deref())?
    };
    let (audits, gradings) = (&results.audits, &results.gradings);
    (args.format).print(&results, |out| output::grade::write(out, audits, gradings))?;
    results.exit_code().map(ExitCode::from)
}
