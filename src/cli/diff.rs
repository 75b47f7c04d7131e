//! A mutant's diff for a terminal: coloured, at its real line numbers.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::catalog::{Hunk, Mutant};
pub(super) use crate::text::printable::harmless;
use crate::text::printable::visible;

/// Unchanged lines on each side.
const CONTEXT: usize = 1;
/// Of a longer run of changed lines, only the first are shown.
const MAX_LINES: usize = 12;

const DIM: Style = Style::new().dimmed();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

pub(super) fn write(out: &mut dyn Write, hunk: Hunk, mutant: &Mutant) -> io::Result<()> {
    let Hunk {
        first_line,
        before,
        removed,
        added,
        after,
    } = hunk;
    let changed = first_line + before.len();
    let width = (changed + removed.len().max(added.len()) + CONTEXT)
        .to_string()
        .len()
        .max(4);
    let mut row = |number: Option<usize>, sign: char, style: Style, text: &str| {
        let number = number.map(|it| it.to_string()).unwrap_or_default();
        writeln!(
            out,
            "{DIM}{number:>width$}{DIM:#} {style}{sign} {text}{style:#}"
        )
    };
    for (back, line) in before.iter().rev().take(CONTEXT).enumerate().rev() {
        row(
            Some(changed - 1 - back),
            ' ',
            Style::new(),
            &visible(line, 1),
        )?;
    }
    let show =
        |index: usize, line: &[u8]| visible(line, if index == 0 { mutant.column } else { 1 });
    let mut old: Vec<_> = removed
        .iter()
        .take(MAX_LINES)
        .enumerate()
        .map(|(at, it)| show(at, it))
        .collect();
    let mut new: Vec<_> = added
        .iter()
        .take(MAX_LINES)
        .enumerate()
        .map(|(at, it)| show(at, it))
        .collect();
    if let ([old], [new]) = (&mut old[..], &mut new[..]) {
        (*old, *new) = emphasised(old, new);
    }
    for (lines, count, sign, style) in [
        (old, removed.len(), '-', REMOVED),
        (new, added.len(), '+', ADDED),
    ] {
        for (index, line) in lines.iter().enumerate() {
            row(Some(changed + index), sign, style, line)?;
        }
        if count > lines.len() {
            row(
                None,
                sign,
                style,
                &format!("… and {} more", count - lines.len()),
            )?;
        }
    }
    for (index, line) in after.iter().take(CONTEXT).enumerate() {
        row(
            Some(changed + removed.len() + index),
            ' ',
            Style::new(),
            &visible(line, 1),
        )?;
    }
    Ok(())
}

/// Both lines, with the words that differ in bold.
fn emphasised(old: &str, new: &str) -> (String, String) {
    let words =
        |line| str::split_inclusive(line, |it: char| !it.is_alphanumeric()).collect::<Vec<_>>();
    let (old, new) = (words(old), words(new));
    let mut lines = (String::new(), String::new());
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let paint = |words: &[&str], style: Style| match step.tag() {
            DiffTag::Equal => words.concat(),
            _ => format!("{}{}{style:#}{style}", style.bold(), words.concat()),
        };
        lines.0 += &paint(&old[step.old_range()], REMOVED);
        lines.1 += &paint(&new[step.new_range()], ADDED);
    }
    lines
}
