//! A mutant's diff for a terminal: coloured, at its real line numbers.

use std::io::{self, Write};

use anstyle::Style;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{DIM, GREEN, RED};
use crate::catalog::Hunk;
use crate::text::printable::visible;

/// Of a longer run of changed lines, only the first are shown.
const MAX_LINES: usize = 12;

/// Writes the changed lines and one line on each side. The change starts at `column`.
pub fn write(out: &mut dyn Write, hunk: Hunk, column: usize) -> io::Result<()> {
    let first = hunk.first_line + hunk.before.len();
    let last = first + hunk.removed.len().max(hunk.added.len()) + 1;
    let width = last.to_string().len().max(4);
    let mut row = |number: Option<usize>, sign: char, style: Style, text: &str| {
        let number = number.map(|it| it.to_string()).unwrap_or_default();
        let text = format!("{style}{sign} {text}{style:#}");
        writeln!(out, "{DIM}{number:>width$}{DIM:#} {text}")
    };
    if let Some(line) = hunk.before.last() {
        row(Some(first - 1), ' ', Style::new(), &visible(line, 1))?;
    }
    let show = |lines: &[&[u8]]| {
        let shown = lines.iter().take(MAX_LINES).enumerate();
        Vec::from_iter(shown.map(|(at, it)| visible(it, if at == 0 { column } else { 1 })))
    };
    let added = Vec::from_iter(hunk.added.iter().map(Vec::as_slice));
    let (mut old, mut new) = (show(&hunk.removed), show(&added));
    if let ([old], [new]) = (&mut old[..], &mut new[..]) {
        (*old, *new) = emphasised(old, new);
    }
    for (lines, count, sign, style) in [
        (old, hunk.removed.len(), '-', RED),
        (new, hunk.added.len(), '+', GREEN),
    ] {
        for (index, line) in lines.iter().enumerate() {
            row(Some(first + index), sign, style, line)?;
        }
        if let more @ 1.. = count - lines.len() {
            row(None, sign, style, &format!("… and {more} more"))?;
        }
    }
    if let Some(line) = hunk.after.first() {
        let number = first + hunk.removed.len();
        row(Some(number), ' ', Style::new(), &visible(line, 1))?;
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
        lines.0 += &paint(&old[step.old_range()], RED);
        lines.1 += &paint(&new[step.new_range()], GREEN);
    }
    lines
}
