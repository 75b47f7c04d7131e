//! `mutgrade harden`: have an agent write tests, and keep those that prove themselves.

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use super::agent_flags::AgentArgs;
use super::diff::harmless;
use super::judging::{in_workspace, seconds, shell_line};
use super::output::{self, Format};
use super::selection::SelectionArgs;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::feedback::harden::{Hardened, Plan, harden};
use crate::files::own_folder;
use crate::files::unsaved::Unsaved;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell line that starts the agent, in a copy of the project, with the prompt on stdin
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    agent: String,
    /// The most times to start it
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = RangedU64ValueParser::<usize>::from(1..=1000))]
    rounds: usize,
    /// The time for the whole loop; what was kept by then stands
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    time: Duration,
    /// The time for one start of the agent
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = seconds)]
    agent_time: Duration,
    /// The size of a round's prompt, at 3 bytes a token
    #[arg(long, value_name = "N", default_value = "16000")]
    max_tokens: NonZeroUsize,
    /// Let the agent change these files too, though their names are not those of tests
    #[arg(long, value_name = "GLOB")]
    tests: Vec<String>,
    /// Write the kept changes to the project
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    shared: AgentArgs,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let (mut config, selection) = args.selection.resolve(root)?;
    args.shared.override_in(&mut config)?;
    let catalog = Catalog::among_all(root, &config, &selection)?;
    catalog.warnings.iter().for_each(output::warning);
    let plan = Plan {
        agent: &args.agent,
        rounds: args.rounds,
        time: args.time,
        agent_time: args.agent_time,
        max_tokens: args.max_tokens.get(),
        tests: &args.tests,
    };
    // A stop keeps the tests that have been accepted so far.
    let _unsaved = Unsaved::new();
    let Hardened {
        mut outcome,
        patch,
        report,
        mut error,
    } = in_workspace(&config, |workspace| harden(workspace, catalog, &plan))?;
    if args.apply && error.is_none() && !patch.is_empty() {
        error = patch.apply(root).err();
        outcome.applied = error.is_none();
    }
    if outcome.applied {
        (report.write(Path::new(own_folder::REPORT))).unwrap_or_else(output::warning);
    }
    match args.format {
        Format::Json => output::json(&outcome)?,
        Format::Text => output::styled(|out| {
            (outcome.to_string().lines()).try_for_each(|line| writeln!(out, "{}", harmless(line)))
        })?,
    }
    error.map_or(Ok(ExitCode::from(u8::from(!outcome.has_passed()))), Err)
}
