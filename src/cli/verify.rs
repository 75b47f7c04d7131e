//! `mutgrade verify`: judge a few mutants again.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::diff::harmless;
use super::judging::{JudgingArgs, in_workspace};
use super::output::{self, Format};
use crate::config::{Config, EngineChoice};
use crate::error::{Error, Result};
use crate::feedback::verify::verify;
use crate::report::Report;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The mutants' IDs, or as much of their start as tells them from the others
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    judging: JudgingArgs,
    /// The TOML or JSON file of a hand-written mutant
    #[arg(long, value_name = "FILE")]
    mutants: Vec<PathBuf>,
    /// The report whose run's flags to follow [default: the last, if there is one]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Leave a copy of the project with each mutant applied, and say where it is
    #[arg(long)]
    keep_sandbox: bool,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let last = match &args.report {
        Some(path) => Some(Report::read(path)?),
        None => Report::read(Path::new(super::run::REPORT)).ok(),
    };
    let mut config = Config::load(Path::new("."))?;
    last.iter().for_each(|it| it.flags.apply(&mut config));
    if super::log::is_on() {
        // Only `plain` has a command and an output to show.
        config.engine = EngineChoice::Plain;
    }
    args.judging.override_in(&mut config)?;
    if !args.mutants.is_empty() {
        config.mutants = args.mutants;
    }
    let result = in_workspace(&config, |workspace| {
        let result = verify(workspace, &args.ids, last.as_ref())?;
        if args.keep_sandbox {
            for (id, [copy, script]) in result.keep_sandboxes(workspace)? {
                let script = crate::shell::quoted(&script.to_string_lossy());
                output::note(format_args!(
                    "kept: {id} in {}; test it with `sh {script}`",
                    copy.display()
                ));
            }
        }
        Ok(result)
    })?;
    match args.format {
        Format::Json => output::json(&result)?,
        Format::Text => output::styled(|out| {
            (result.to_string().lines()).try_for_each(|line| writeln!(out, "{}", harmless(line)))
        })?,
    }
    match result.is_undecided() {
        true => Err(Error::cannot_judge(
            "the runner failed on a mutant",
            "`--format json` gives its output",
        )),
        false => Ok(ExitCode::from(u8::from(!result.passed))),
    }
}
