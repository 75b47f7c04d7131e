//! `mutgrade hook`.

use std::io::{self, IsTerminal, Read};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::flags::{ScoringArgs, SelectionArgs, percent, prefer, seconds};
use super::{cancel_on_signals, output};
use crate::error::{Error, ErrorKind, Result};
use crate::feedback::hook::{self, Answer, Event, Finding};
use crate::workspace::Workspace;

const BLOCK: u8 = 2;
/// The agent cannot repair a hook that is set up wrongly, so this code makes its host tell the user.
pub(super) const SETUP_ERROR: u8 = 1;
const MAX_INPUT_BYTES: u64 = 16 << 20;

/// Act as a stop hook: send a coding agent back until its change is tested
///
/// Exits 2 with a prompt on stderr for a missed mutant, failing tests, an unmet requirement, a
/// mutant with no verdict, broken settings or a timeout. Exits 0 to let the agent stop, with a
/// `systemMessage` for you if something still fails, if mutants were left out of the check, or if
/// mutgrade.toml changed or looks wrong. A wrong flag or input exits 1, which does not block. In
/// plan mode, and inside `harden`, it does nothing.
///
/// It judges the mutants that --since selects. A missed one blocks if its code has changed, or if
/// the tests detected it before the change. Moving code to a new file changes none. Where git
/// ignores the project's folder, every mutant counts.
///
/// It reads `session_id`, `agent_id`, `stop_hook_active`, `permission_mode` and `cwd` from the JSON on
/// standard input, and counts its blocks in .mutgrade/hook/. It lets the agent stop at once if the agent was sent
/// back and has changed no source or test. If the host sends no `stop_hook_active`, only blocks on
/// unchanged code count.
///
/// It judges the folder where it was started. If `cwd` is in another worktree of that repository,
/// it judges the same folder there. If `cwd` is in another project, it judges the nearest folder
/// with a mutgrade.toml, or else the top of that checkout.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Judge the mutants of the whole project [default: those changed since HEAD, or all with no commit]
    #[arg(long, conflicts_with = "since")]
    all: bool,
    /// Let the agent stop at this score [default: `min_score`, or no mutant missed]; held-out
    /// mutants alone never block
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// Let the agent stop after it was sent back this many times in a row
    #[arg(long, value_name = "N", default_value = "3")]
    max_blocks: NonZeroUsize,
    /// The time limit; keep it under the host's own, which is 600 by default in Claude Code
    #[arg(long, value_name = "SECONDS", default_value = "540", value_parser = seconds)]
    time: Duration,
    /// The size limit of the prompt, at 3 bytes per token
    #[arg(long, value_name = "N", default_value = "3000")]
    max_tokens: NonZeroUsize,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    scoring: ScoringArgs,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    respond(root, &args).or_else(|error| match error.kind() {
        ErrorKind::Interrupted => Err(error),
        _ => {
            output::error(error);
            Ok(ExitCode::from(SETUP_ERROR))
        }
    })
}

fn respond(root: &Path, args: &Args) -> Result<ExitCode> {
    let event = read_event()?;
    if hook::is_needless(&event) {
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
    args.scoring.override_in(&mut config)?;
    prefer(&args.min_score, &mut config.min_score);
    if !args.all && selection.since.is_none() {
        selection.since = hook::usual_base(root);
    }
    // The agent gets all of stderr, so no progress is shown.
    let workspace = Workspace::new(root, &config, &(), cancel_on_signals()?);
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
