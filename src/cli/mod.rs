//! The command line: one file a command, each of which parses, calls the library and prints.

mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;

/// Break code in small, repeatable ways, and show what the tests miss.
#[derive(Parser)]
#[command(name = "mutgrade", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

impl Command {
    fn execute(self) -> Result<ExitCode> {
        match self {}
    }
}

/// Runs the program on the process's arguments.
#[allow(unreachable_code)]
pub fn main() -> ExitCode {
    Cli::parse().command.execute().unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(error.exit_code())
    })
}
