//! Results to stdout and messages to stderr, coloured only where a terminal shows them.

pub mod audit;
pub mod diff;
pub mod grade;
pub mod log;
mod progress;
pub mod summary;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::report::Report;
pub(super) use crate::text::printable::harmless;
use crate::{config, language};
pub(super) use progress::Progress;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(Clone, Copy, clap::Args)]
pub struct FormatArg {
    /// How to print the result
    #[arg(long, default_value = "text", help_heading = "Output")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl FormatArg {
    pub fn is_json(self) -> bool {
        self.format == Format::Json
    }

    /// Prints `value` as JSON, or else the styled text that `text` writes.
    pub fn print(self, value: &impl Serialize, text: impl Writer) -> Result<()> {
        match self.format {
            Format::Json => json(value),
            Format::Text => styled(text),
        }
    }
}

/// A function that writes a command's result.
pub trait Writer: FnOnce(&mut dyn Write) -> io::Result<()> {}
impl<T: FnOnce(&mut dyn Write) -> io::Result<()>> Writer for T {}

/// Prints styled text. The styles are dropped unless stdout is a terminal.
pub fn styled(write: impl Writer) -> Result<()> {
    buffered(anstream::stdout().lock(), write)
}

/// Prints bytes as they are, for diffs and prompts that other programs read.
pub fn exact(write: impl Writer) -> Result<()> {
    buffered(io::stdout().lock(), write)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    exact(|out| write_json(out, value))
}

pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Writes one unstyled line that holds a user's text, whose control characters are replaced.
pub fn line(out: &mut dyn Write, text: impl Display) -> io::Result<()> {
    writeln!(out, "{}", harmless(&text.to_string()))
}

/// Writes each line of a user's text after `indent`.
pub fn lines(out: &mut dyn Write, indent: &str, text: impl Display) -> io::Result<()> {
    (text.to_string().lines()).try_for_each(|it| line(out, format_args!("{indent}{it}")))
}

/// The text if the condition holds, and otherwise nothing.
pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

/// Refuses to write a report over a source, a test or the settings, through a link or not.
pub fn check_destination(flag: &str, path: &Path) -> Result<()> {
    let what = match path.canonicalize() {
        Ok(found) if found.is_file() && language::for_path(&found).is_some() => "a file of code",
        Ok(found) if found.ends_with(config::FILE_NAME) => "the project's settings",
        _ => return Ok(()),
    };
    let message = format!("{flag} {} would overwrite {what}", path.display());
    Err(Error::usage(message, "name another file"))
}

fn buffered(out: impl Write, write: impl Writer) -> Result<()> {
    let mut out = BufWriter::new(out);
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` may stop early.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::usage(
            format!("cannot write to standard output: {cause}"),
            "send it to a place that has room",
        )),
        _ => Ok(()),
    }
}

pub fn note(message: impl Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub fn warning(message: impl Display) {
    labelled("warning", YELLOW, message);
}

pub fn error(message: impl Display) {
    labelled("error", RED, message);
}

/// Prints each failure as an error, and gives exit code 1 if there is any.
pub fn fail_on(failures: impl IntoIterator<Item = impl Display>) -> ExitCode {
    let count = failures.into_iter().map(error).count();
    ExitCode::from(u8::from(count > 0))
}

pub fn warn_if_incomplete(report: &Report) {
    if !report.complete {
        warning("this report is of a run that stopped early");
    }
}

fn labelled(label: &str, colour: Style, message: impl Display) {
    let style = colour.bold();
    note(format_args!("{style}{label}:{style:#} {message}"));
}
