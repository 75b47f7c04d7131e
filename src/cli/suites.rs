//! `mutgrade run --suite`: the flag, each suite's own report, and the table of them all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::diff::harmless;
use super::summary::BOLD;
use crate::report::candidate::{Candidate, Scored};

/// Reads `NAME=GLOB`. The name becomes that of a file, and a word in shell lines.
pub(super) fn name_and_glob(text: &str) -> Result<(String, String), &'static str> {
    let (name, glob) = text
        .split_once('=')
        .filter(|it| !it.1.is_empty())
        .ok_or("write NAME=GLOB")?;
    let is_plain = |it: char| it.is_alphanumeric() || "._-".contains(it);
    match name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain) && name.len() <= 100
    {
        true => Ok((name.to_owned(), glob.to_owned())),
        false => Err(
            "a name is up to 100 letters, digits, `.`, `_` and `-`, and starts with one of the first two",
        ),
    }
}

pub(super) fn report_path(name: &str) -> PathBuf {
    Path::new(crate::files::own_folder::FOLDER).join(format!("suites/{name}.json"))
}

pub(super) fn write(out: &mut dyn Write, suites: &[Candidate]) -> io::Result<()> {
    let names = suites.iter().map(|it| it.name.chars().count());
    let width = names.fold("suite".len(), usize::max);
    writeln!(
        out,
        "\n{BOLD}{:width$}   score  detected  missed  adds  only it{BOLD:#}",
        "suite"
    )?;
    for Candidate { name, outcome, .. } in suites {
        match outcome {
            Scored::Red { reason } => {
                let reason = harmless(reason.lines().next().unwrap_or_default());
                writeln!(out, "{name:width$}     red  {reason}")?;
            }
            Scored::Scored {
                summary,
                adds,
                only,
            } => {
                let (score, detected) = (summary.percent(), summary.detected());
                let missed = summary.counted() - detected;
                writeln!(
                    out,
                    "{name:width$}  {score:>6}  {detected:8}  {missed:6}  {adds:4}  {only:7}"
                )?;
            }
        }
    }
    Ok(())
}
