//! `mutgrade prompt`: the missed mutants of a report.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::judging::{in_workspace, seconds};
use super::output;
use crate::config::Config;
use crate::error::Result;
use crate::feedback::evidence;
use crate::feedback::prompt::{self, Prompt, Template, template};
use crate::report::Report;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Keep only the mutants in these files, folders or globs
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Keep only the mutants whose IDs start so, with commas between
    #[arg(long = "id", value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// Leave out the least rewarding mutants until the prompt fits, at 3 bytes a token
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroUsize>,
    /// A Jinja template to use in place of the built-in one
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
    /// Print the built-in template
    #[arg(long, exclusive = true)]
    print_template: bool,
    /// Run no test: use only the evidence that the report holds
    #[arg(long)]
    no_evidence: bool,
    /// Record mutants for this long, also those that an earlier limit left out [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "no_evidence")]
    evidence_time: Option<Duration>,
    /// The report to read, and to keep the evidence in
    #[arg(long, value_name = "FILE", default_value = super::run::REPORT)]
    report: PathBuf,
    /// How to print the prompt
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Markdown,
    Json,
    /// JSON Lines: one mutant a line.
    Jsonl,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    if args.print_template {
        output::exact(|out| out.write_all(template::BUILT_IN.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let root = Path::new(".");
    let mut report = Report::read(&args.report)?;
    if !report.complete {
        output::warning("this report is of a run that stopped early");
    }
    let mut config = Config::load(root)?;
    config.prompt_template = args.template.or(config.prompt_template);
    let template = Template::of(root, &config)?;
    let wanted = prompt::select(root, &report, &args.paths, &args.ids)?;
    if let Some(file) = report.stale_files(root).first() {
        output::warning(format_args!(
            "{file} has changed since the report was written"
        ));
    }
    if !args.no_evidence {
        explain(
            &config,
            &mut report,
            &args.report,
            &wanted,
            args.evidence_time,
        )?;
    }
    let prompt = Prompt::new(root, &report, &wanted)?;
    let write = |prompt: &Prompt| match args.format {
        Format::Markdown => prompt.text(&template),
        Format::Json => Ok(serde_json::to_string_pretty(prompt).expect("its keys are text") + "\n"),
        Format::Jsonl => Ok(prompt.lines()),
    };
    let text = match args.max_tokens {
        None => write(&prompt)?,
        Some(most) => prompt.within(most.get(), write)?,
    };
    output::exact(|out| out.write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

/// Gathers the evidence that these mutants lack, and keeps it in the report's file.
pub(super) fn explain(
    config: &Config,
    report: &mut Report,
    path: &Path,
    wanted: &[usize],
    time: Option<Duration>,
) -> Result<()> {
    in_workspace(config, |workspace| {
        evidence::supply_and_keep(workspace, report, path, wanted, time)
    })
}
