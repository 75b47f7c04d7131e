//! `mutgrade prompt`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::flags::{WantedArgs, prefer, seconds};
use super::{in_workspace, output};
use crate::config::Config;
use crate::error::Result;
use crate::feedback::evidence;
use crate::feedback::prompt::{self, Prompt, Template, template};
use crate::files::own_folder::REPORT;
use crate::report::Report;

/// Turn the missed mutants of the last report into a prompt
///
/// It gathers any missing evidence and stores it in the report, after which the same report gives
/// the same prompt. That runs the commands recorded in the report, so give --no-evidence for a
/// report that you do not trust. It exits 2 if a file that it would show has changed since the run,
/// or if not even one mutant fits --max-tokens.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    wanted: WantedArgs,
    /// Show every mutant of a line, as --id and the JSON formats do, and not only the most useful
    #[arg(long)]
    all: bool,
    /// Drop mutants from the end until the prompt fits, at 3 bytes per token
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
    /// The time limit for gathering evidence; resumes where an earlier limit stopped [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "no_evidence")]
    evidence_time: Option<Duration>,
    /// The report to read, and to keep the evidence in
    #[arg(long, value_name = "FILE", default_value = REPORT)]
    report: PathBuf,
    /// How to print the prompt; `jsonl` has one mutant per line
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Markdown,
    Json,
    Jsonl,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    if args.print_template {
        output::exact(|out| out.write_all(template::BUILT_IN.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut report = Report::read(&args.report)?;
    output::warn_if_incomplete(&report);
    let mut config = Config::load(root)?;
    prefer(&args.template, &mut config.prompt_template);
    let template = Template::of(root, &config)?;
    let wanted = prompt::select(root, &report, &args.wanted.paths, &args.wanted.ids)?;
    if let Some(file) = report.stale_files(root).first() {
        output::warning(format_args!(
            "{file} has changed since the report was written"
        ));
    }
    if !args.no_evidence {
        let (path, time) = (&args.report, args.evidence_time);
        in_workspace(root, &config, |workspace| {
            evidence::supply_and_keep(workspace, &mut report, path, &wanted, time)
        })?;
    }
    let mut prompt = Prompt::new(root, &report, &wanted)?;
    if matches!(args.format, Format::Markdown) && !args.all && args.wanted.ids.is_empty() {
        prompt = prompt.one_a_line();
    }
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
