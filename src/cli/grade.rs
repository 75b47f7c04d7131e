//! `mutgrade grade`: grade patches on cases, or audit the cases.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use super::grade_text;
use super::output::{self, Format};
use super::progress::Progress;
use crate::config::{Config, MAX_JOBS};
use crate::error::{Error, Result};
use crate::grade::{
    Audit, Grader, Grading, Ledger, Offer, Operands, Options, Reception, SourceMutants,
};
use crate::sandbox::{self, Cancel};

const SCHEMA: &str = "mutgrade-grade/1";
/// Where the source mutants that a case rejects are saved as patches.
const OFFERS: &str = ".mutgrade/controls";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Cases (.json), then patches; a folder stands for those in it, and `-` for standard input
    #[arg(value_name = "CASE|PATCH", required = true)]
    paths: Vec<PathBuf>,
    /// Mutate each case, and exit 1 unless its controls kill every mutant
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
    /// How many patches to grade at once [default: one a core]
    #[arg(long, short, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=MAX_JOBS as u64))]
    jobs: Option<usize>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Outcome {
    schema: &'static str,
    lock_hash: String,
    audits: Vec<Audit>,
    gradings: Vec<Grading>,
    /// Why a row is not in the ledger.
    #[serde(skip)]
    lost: Option<Error>,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let mut config = Config::load(root)?;
    config.jobs = args.jobs.or(config.jobs);
    let operands = Operands::read(root, &args.paths)?;
    if operands.patches.is_empty() && !args.audit {
        let fix = "name a patch after the case, or add `--audit` to test the case itself";
        return Err(Error::usage("there is no patch to grade", fix));
    }
    let outcome = judge(root, &config, &args, &operands)?;
    let Outcome {
        audits, gradings, ..
    } = &outcome;
    match args.format {
        Format::Json => output::json(&outcome)?,
        Format::Text => output::styled(|out| grade_text::write(out, audits, gradings))?,
    }
    if let Some(error) = &outcome.lost {
        return Err(error.clone());
    }
    let codes = audits
        .iter()
        .map(Audit::exit_code)
        .chain(gradings.iter().map(Grading::exit_code));
    Ok(ExitCode::from(codes.max().unwrap_or(0)))
}

fn judge(root: &Path, config: &Config, args: &Args, operands: &Operands) -> Result<Outcome> {
    let progress = Progress::of("patches");
    let options = Options {
        keep_going: args.keep_going,
        checks_lock: !args.no_lock && !operands.patches.is_empty(),
        observer: &progress,
        cancel: Cancel::on_signals().map_err(sandbox::failure)?,
    };
    let grader = Grader::new(root, config, &operands.cases, options)?;
    let ledger = args
        .ledger
        .as_ref()
        .map(|it| Ledger::open(it, grader.lock_hash()));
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
    Ok(Outcome {
        schema: SCHEMA,
        lock_hash: grader.lock_hash(),
        audits,
        gradings,
        lost: lost.into_inner(),
    })
}

fn save(root: &Path, offers: &mut [Offer]) -> std::io::Result<()> {
    for offer in offers
        .iter_mut()
        .filter(|it| it.status == Reception::Rejected)
    {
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
