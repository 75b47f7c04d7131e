//! `mutgrade verify`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{JudgingArgs, prefer};
use super::in_workspace;
use super::output::{self, FormatArg, lines};
use crate::config::{Config, EngineChoice};
use crate::error::{Error, Result};
use crate::feedback::verify::verify;
use crate::files::own_folder::REPORT;
use crate::report::Report;

/// Judge these mutants again; exit 0 only if all are now detected
///
/// It runs the baseline and these mutants against the tests as they are now, and writes no report.
/// It reuses the last run's --test, --build, --mutants, --repeat and --sanitize unless you give
/// them. With -v it uses the plain engine and prints the whole command and its output. An unknown,
/// ambiguous or held-out ID exits 2.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The mutants' IDs, or unambiguous prefixes of them
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// The TOML or JSON file of a hand-written mutant
    #[arg(long, value_name = "FILE")]
    mutants: Vec<PathBuf>,
    /// Reuse the flags of this report's run [default: the last, if there is one]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Leave a copy of the project with each mutant applied, and a script that tests it
    #[arg(long)]
    keep_sandbox: bool,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let last = match &args.report {
        Some(path) => Some(Report::read(path)?),
        None => Report::read(Path::new(REPORT)).ok(),
    };
    let mut config = Config::load(root)?;
    last.iter().for_each(|it| it.flags.apply(&mut config));
    if output::log::is_on() {
        // Only `plain` has a command and an output to show.
        config.engine = EngineChoice::Plain;
    }
    args.judging.override_in(&mut config)?;
    if output::log::is_on() && config.engine == EngineChoice::Plain {
        output::note("-v asks for the plain engine, which runs the real command in a sandbox");
    }
    prefer(&args.mutants, &mut config.mutants);
    let result = in_workspace(root, &config, |workspace| {
        let result = verify(workspace, &args.ids, last.as_ref())?;
        if args.keep_sandbox {
            result.keep_sandboxes(workspace)?;
        }
        Ok(result)
    })?;
    args.format.print(&result, |out| lines(out, "", &result))?;
    match result.is_undecided() {
        true => Err(Error::cannot_judge(
            "the runner failed on a mutant",
            "`--format json` gives its output",
        )),
        false => Ok(ExitCode::from(u8::from(!result.passed))),
    }
}
