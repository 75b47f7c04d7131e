//! `mutgrade audit`.

use std::path::Path;
use std::process::ExitCode;

use super::flags::{JudgingArgs, SelectionArgs};
use super::in_workspace;
use super::output::{self, FormatArg, when};
use crate::audit::{self, Request};
use crate::error::Result;

/// Show what each test and each assertion contributes; exit 1 if a test kills nothing
#[derive(clap::Args)]
#[command(mut_arg("since", |it| it.help("List and gate only the tests that are new since this revision; all mutants are still judged")))]
pub(super) struct Args {
    /// Skip the second pass, which measures the kills lost with weaker assertions
    #[arg(long)]
    no_weaken: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    format: FormatArg,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let (mut config, selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;
    let audit = in_workspace(root, &config, |workspace| {
        audit::audit(Request {
            workspace,
            selection: &selection,
            weakens: !args.no_weaken,
        })
    })?;
    (args.format).print(&audit, |out| output::audit::write(out, &audit))?;
    let new = when(audit.tests.iter().any(|it| it.new.is_some()), "new ");
    let failure = match audit.tests.iter().filter(|it| it.fails_gate()).count() {
        0 => None,
        1 => Some(format!("1 {new}test kills nothing")),
        count => Some(format!("{count} {new}tests kill nothing")),
    };
    Ok(output::fail_on(failure))
}
