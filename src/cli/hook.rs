//! `mutgrade hook`: a stop hook for coding agents. Exit 2 sends the agent back to work.

use std::io::{self, IsTerminal, Read};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::agent_flags::AgentArgs;
use super::judging::{percent, seconds};
use super::output;
use super::selection::SelectionArgs;
use crate::error::{Error, ErrorKind, Result};
use crate::feedback::hook::{self, Answer, Event, Finding};
use crate::sandbox::{self, Cancel};
use crate::workspace::Workspace;

const BLOCK: u8 = 2;
/// For a fault in the hook's own wiring, which the agent cannot mend: the host tells the person.
pub(super) const MISWIRED: u8 = 1;
const MAX_INPUT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Judge the mutants of the whole project [default: those changed since HEAD]
    #[arg(long, conflicts_with = "since")]
    all: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    shared: AgentArgs,
    /// Let the agent stop at this score [default: with no mutant missed]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// The most times in a row to send the agent back
    #[arg(long, value_name = "N", default_value = "3")]
    max_blocks: NonZeroUsize,
    /// The time for the check; keep it under the host's limit for a hook
    #[arg(long, value_name = "SECONDS", default_value = "540", value_parser = seconds)]
    time: Duration,
    /// The size of the prompt, at 3 bytes a token
    #[arg(long, value_name = "N", default_value = "3000")]
    max_tokens: NonZeroUsize,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    respond(&args).or_else(|error| match error.kind() {
        ErrorKind::Interrupted => Err(error),
        _ => {
            output::error(error);
            Ok(ExitCode::from(MISWIRED))
        }
    })
}

fn respond(args: &Args) -> Result<ExitCode> {
    let (root, event) = (Path::new("."), read_event()?);
    if hook::is_needless() {
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(project) = event.project(root) {
        // The paths in the flags are then from that project's root too.
        std::env::set_current_dir(&project).map_err(|it| Error::unreadable(&project, &it))?;
    }
    match hook::answer(root, &event, check(root, args), args.max_blocks.get())? {
        Answer::Continue(prompt) => {
            output::note(prompt.trim_end());
            return Ok(ExitCode::from(BLOCK));
        }
        Answer::Stop(Some(message)) => {
            output::json(&serde_json::json!({ "systemMessage": message }))?
        }
        Answer::Stop(None) => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn check(root: &Path, args: &Args) -> Result<Finding> {
    let (mut config, mut selection) = args.selection.resolve(root)?;
    args.shared.override_in(&mut config)?;
    config.min_score = args.min_score.or(config.min_score);
    if !args.all && selection.since.is_none() {
        selection.since = hook::usual_base(root);
    }
    let workspace = Workspace::new(
        root,
        &config, // All that is on stderr goes to the agent.
        &(),
        Cancel::on_signals().map_err(sandbox::failure)?,
    );
    hook::check(&workspace, &selection, args.time, args.max_tokens.get())
}

fn read_event() -> Result<Event> {
    let wrong = |cause: &dyn std::fmt::Display| {
        Error::usage(
            format!("standard input is not the JSON object of a stop hook: {cause}"),
            "pass on what the agent's host sends, or nothing",
        )
    };
    let mut text = String::new();
    if !io::stdin().is_terminal() {
        (io::stdin().take(MAX_INPUT_BYTES).read_to_string(&mut text)).map_err(|it| wrong(&it))?;
    }
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(Event::default()),
        text => serde_json::from_str(text).map_err(|it| wrong(&it)),
    }
}
