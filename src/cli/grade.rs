//! `mutgrade grade`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use super::cancel_on_signals;
use super::flags::{prefer, up_to};
use super::output::{self, FormatArg, Progress};
use crate::config::{Config, MAX_JOBS};
use crate::error::{Error, Result};
use crate::grade::{
    Audit, Grader, Grading, Ledger, Offer, Operands, Options, Reception, SourceMutants,
};

const SCHEMA: &str = "mutgrade-grade/1";
/// Where the source mutants that a case rejects are saved as patches.
const OFFERS: &str = ".mutgrade/controls";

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

#[derive(Serialize)]
struct Results {
    schema: &'static str,
    lock_hash: String,
    audits: Vec<Audit>,
    gradings: Vec<Grading>,
    /// Why a row is not in the ledger.
    #[serde(skip)]
    ledger_error: Option<Error>,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let mut config = Config::load(root)?;
    prefer(&args.jobs, &mut config.jobs);
    let operands = Operands::read(root, &args.paths)?;
    if operands.patches.is_empty() && !args.audit {
        let fix = "name a patch after the case, or add `--audit` to test the case itself";
        return Err(Error::usage("there is no patch to grade", fix));
    }
    let results = judge(root, &config, &args, &operands)?;
    let (audits, gradings) = (&results.audits, &results.gradings);
    (args.format).print(&results, |out| output::grade::write(out, audits, gradings))?;
    let codes =
        (audits.iter().map(Audit::exit_code)).chain(gradings.iter().map(Grading::exit_code));
    let code = ExitCode::from(codes.max().unwrap_or(0));
    results.ledger_error.map_or(Ok(code), Err)
}

fn judge(root: &Path, config: &Config, args: &Args, operands: &Operands) -> Result<Results> {
    let progress = Progress::of("patches");
    let options = Options {
        keep_going: args.keep_going,
        checks_lock: !args.no_lock && !operands.patches.is_empty(),
        observer: &progress,
        cancel: cancel_on_signals()?,
    };
    let grader = Grader::new(root, config, &operands.cases, options)?;
    let ledger = (args.ledger.as_ref()).map(|it| Ledger::open(it, grader.lock_hash()));
    let ledger = ledger.transpose()?;
    let source_mutants = match args.sample {
        _ if args.no_source_mutants => SourceMutants::None,
        Some(size) => SourceMutants::Sample(size.get()),
        None => SourceMutants::All,
    };
    // A full disk must not cost the user the printed result, so a lost row only sets the exit code.
    let lost = std::sync::OnceLock::new();
    let record = |add: &dyn Fn(&Ledger) -> Result<()>| {
        if let Some(Err(error)) = ledger.as_ref().map(add) {
            lost.get_or_init(|| error);
        }
    };
    let mut audits = Vec::new();
    for case in operands.cases.iter().filter(|_| args.audit) {
        let mut audit = grader.audit(case, source_mutants)?;
        if operands.patches.is_empty() {
            record(&|ledger| ledger.add_audit(&audit));
        }
        if let Err(cause) = save(root, &mut audit.source_mutants) {
            output::warning(format_args!(
                "cannot write the offered controls to {OFFERS}: {cause}"
            ));
        }
        audits.push(audit);
    }
    let gradings = grader.grade(operands, &|grading| {
        let audit = audits.iter().find(|it| it.case == grading.case);
        record(&|ledger| ledger.add_grading(grading, audit));
    })?;
    Ok(Results {
        schema: SCHEMA,
        lock_hash: grader.lock_hash(),
        audits,
        gradings,
        ledger_error: lost.into_inner(),
    })
}

fn save(root: &Path, offers: &mut [Offer]) -> std::io::Result<()> {
    for offer in (offers.iter_mut()).filter(|it| it.status == Reception::Rejected) {
        let id = offer.mutant.id.to_string();
        let name = id.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let path = format!("{OFFERS}/{name}.diff");
        std::fs::create_dir_all(root.join(OFFERS))?;
        std::fs::write(root.join(&path), &offer.exact_diff)?;
        offer.patch = Some(path);
    }
    crate::files::own_folder::hide_from_git(root);
    Ok(())
}
