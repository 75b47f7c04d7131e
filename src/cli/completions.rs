//! `mutgrade completions`.

use std::process::ExitCode;

use clap_complete::{Generator, Shell};

use super::output;
use crate::error::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell; the scripts for elvish and powershell are untested
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

pub(super) fn execute(command: clap::Command, args: Args) -> Result<ExitCode> {
    let mut command = command.bin_name("mutgrade");
    command.build();
    output::exact(|out| args.shell.try_generate(&command, out))?;
    Ok(ExitCode::SUCCESS)
}
