//! A mutant's diff for a terminal: coloured, at its real line numbers.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::catalog::{Hunk, Mutant};

/// Unchanged lines on each side.
const CONTEXT: usize = 1;
/// Of a longer run of changed lines, only the first are shown.
const MAX_LINES: usize = 12;
/// Of a longer line, only the part around the change is shown.
const MAX_WIDTH: usize = 240;

const DIM: Style = Style::new().dimmed();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

/// Text from a user's file, with nothing left in it that a terminal would obey.
pub(super) fn harmless(text: &str) -> String {
    let is_bidirectional = |it| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_harmful = |it: char| it.is_control() && it != '\t' || is_bidirectional(it);
    let shown = text.chars().filter(|it| *it != '\u{feff}');
    shown
        .map(|it| {
            if is_harmful(it) {
                char::REPLACEMENT_CHARACTER
            } else {
                it
            }
        })
        .collect()
}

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

fn visible(line: &[u8], column: usize) -> String {
    let skipped = if column > MAX_WIDTH * 3 / 4 {
        column - MAX_WIDTH / 2
    } else {
        0
    };
    let mut characters = line.trim_ascii_end().chars().skip(skipped);
    let mut text = String::from(if skipped > 0 { "…" } else { "" });
    text.extend(characters.by_ref().take(MAX_WIDTH));
    text.extend(characters.next().map(|_| '…'));
    harmless(&text)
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
