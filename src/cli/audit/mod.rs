//! `mutgrade audit`: what each test and each assertion contributes, and the gate on that.

mod text;

use std::path::Path;
use std::process::ExitCode;

use super::judging::{JudgingArgs, in_workspace};
use super::output::{self, Format};
use super::selection::SelectionArgs;
use crate::audit::{self, Audit, Request};
use crate::error::Result;

#[derive(clap::Args)]
#[command(mut_arg("since", |it| it.help("Hold only the tests that are new since this revision to the gate")))]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    /// Do not measure the kills that are lost with weaker assertions
    #[arg(long)]
    no_weaken: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let (mut config, selection) = args.selection.resolve(root)?;
    args.judging.override_in(&mut config)?;
    let audit = in_workspace(&config, |workspace| {
        audit::audit(Request {
            workspace,
            selection: &selection,
            weakens: !args.no_weaken,
        })
    })?;
    match args.format {
        Format::Json => output::json(&audit)?,
        Format::Text => output::styled(|out| text::write(out, &audit))?,
    }
    Ok(gate(&audit))
}

fn gate(audit: &Audit) -> ExitCode {
    let new = if audit.tests.iter().any(|it| it.new.is_some()) {
        "new "
    } else {
        ""
    };
    match audit.tests.iter().filter(|it| it.fails_gate()).count() {
        0 => return ExitCode::SUCCESS,
        1 => output::error(format_args!("1 {new}test kills nothing")),
        count => output::error(format_args!("{count} {new}tests kill nothing")),
    }
    ExitCode::FAILURE
}
