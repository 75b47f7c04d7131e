//! `mutgrade completions`: a script that teaches a shell the commands and flags.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Cli, output};
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell to write the script for
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let mut command = Cli::command().bin_name("mutgrade");
    command.build();
    output::exact(|out| args.shell.try_generate(&command, out))?;
    Ok(ExitCode::SUCCESS)
}
