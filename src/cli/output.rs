//! Results to stdout and messages to stderr, coloured only where a terminal shows them.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::config;
use crate::error::{Error, Result};
use crate::language;

/// How a command prints its result.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// For people.
    #[default]
    Text,
    /// For programs.
    Json,
}

/// Prints styled text. The styles are dropped unless stdout is a terminal.
pub(super) fn styled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    buffered(anstream::stdout().lock(), write)
}

/// Prints bytes as they are, for diffs and prompts that other programs read.
pub(super) fn exact(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    buffered(io::stdout().lock(), write)
}

pub(super) fn json(value: &impl Serialize) -> Result<()> {
    exact(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Refuses to write a report over a source, a test or the settings, through a link or not.
pub(super) fn check_destination(flag: &str, path: &Path) -> Result<()> {
    let what = match path.canonicalize() {
        Ok(found) if found.is_file() && language::for_path(&found).is_some() => "a file of code",
        Ok(found) if found.ends_with(config::FILE_NAME) => "the project's settings",
        _ => return Ok(()),
    };
    let message = format!("{flag} {} would overwrite {what}", path.display());
    Err(Error::usage(message, "name another file"))
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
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

pub(super) fn note(message: impl Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub(super) fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow.on_default(), message);
}

pub(super) fn error(message: impl Display) {
    labelled("error", AnsiColor::Red.on_default(), message);
}

fn labelled(label: &str, colour: Style, message: impl Display) {
    let style = colour.bold();
    note(format_args!("{style}{label}:{style:#} {message}"));
}
