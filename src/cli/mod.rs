//! The command line: one file a command, each of which parses, calls the library and prints.

mod agent_flags;
mod audit;
mod compare;
mod completions;
mod diff;
mod gates;
mod grade;
mod grade_text;
mod harden;
mod hook;
mod init;
mod judging;
mod list;
mod lock;
mod log;
mod mcp;
mod merge;
mod operators;
mod output;
mod progress;
mod prompt;
mod report;
mod run;
mod schema;
mod selection;
mod show;
mod spec;
mod suites;
mod summary;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;

/// Break code in small, repeatable ways, and show what the tests miss.
#[derive(Parser)]
#[command(name = "mutgrade", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each command and each verdict on stderr; twice, each command's output too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// List the mutants, by module, without running any test
    List(list::Args),
    /// Show one mutant: its function and its diff
    Show(show::Args),
    /// Judge the mutants and print the score
    Run(Box<run::Args>),
    /// Join the reports of shards into one, and apply the gates
    Merge(merge::Args),
    /// Print the missed mutants of the last report as a prompt
    Prompt(prompt::Args),
    /// Print the last report as HTML, Markdown, JUnit, SARIF, CSV and more
    Report(report::Args),
    /// List the kills gained and lost between two reports
    Compare(compare::Args),
    /// Check that each requirement of a spec has a test that ran and passed
    Spec(spec::Args),
    /// Judge these mutants again; exit 0 only if all are now detected
    Verify(verify::Args),
    /// Record, or check, the hashes of prompts, cases and the catalog
    Lock(lock::Args),
    /// Grade patches in layers, or mutation-test the grading cases
    Grade(grade::Args),
    /// Have an agent write tests for the missed mutants, and keep those that prove themselves
    Harden(harden::Args),
    /// A stop hook for coding agents: exit 2 with a prompt until the changed code is tested
    Hook(hook::Args),
    /// Serve list, run, next_survivors and verify to a coding agent, by MCP on stdio
    Mcp(mcp::Args),
    /// Show what each test and each assertion contributes
    Audit(audit::Args),
    /// List the operators, their sets and the noise filters
    Operators(operators::Args),
    /// Print the JSON Schema of the report
    Schema(schema::Args),
    /// Write a mutgrade.toml from what is detected
    Init(init::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn execute(self) -> Result<ExitCode> {
        match self {
            Self::List(args) => list::execute(args),
            Self::Show(args) => show::execute(args),
            Self::Run(args) => run::execute(*args),
            Self::Merge(args) => merge::execute(args),
            Self::Prompt(args) => prompt::execute(args),
            Self::Report(args) => report::execute(args),
            Self::Compare(args) => compare::execute(args),
            Self::Spec(args) => spec::execute(args),
            Self::Verify(args) => verify::execute(args),
            Self::Lock(args) => lock::execute(args),
            Self::Grade(args) => grade::execute(args),
            Self::Harden(args) => harden::execute(args),
            Self::Hook(args) => hook::execute(args),
            Self::Mcp(args) => mcp::execute(args),
            Self::Audit(args) => audit::execute(args),
            Self::Operators(args) => operators::execute(args),
            Self::Schema(_) => schema::execute(),
            Self::Init(args) => init::execute(args),
            Self::Completions(args) => completions::execute(args),
        }
    }
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // From a hook, the usual 2 would send the agent back for ever.
        Err(error)
            if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|it| it == "hook") =>
        {
            output::note(error);
            return ExitCode::from(hook::MISWIRED);
        }
        Err(error) => error.exit(),
    };
    log::start(cli.verbose, matches!(cli.command, Command::Verify(_)));
    cli.command.execute().unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(error.exit_code())
    })
}
