//! A user's text, made safe to show: in a terminal, in Markdown or in a spreadsheet.

use bstr::ByteSlice;
use regex::regex;

/// Of a longer line, only the part around the change is shown.
const MAX_WIDTH: usize = 240;

/// Text from a user's file, with nothing left in it that a terminal would obey or XML refuse.
pub(crate) fn harmless(text: &str) -> String {
    let is_harmful = |it: char| match it {
        '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => it.is_control(),
    };
    let shown = text.chars().filter(|it| *it != '\u{feff}');
    shown
        .map(|it| match is_harmful(it) {
            true => char::REPLACEMENT_CHARACTER,
            false => it,
        })
        .collect()
}

/// As [`harmless`], but lines stay lines.
pub(crate) fn harmless_lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    Vec::from_iter(text.split('\n').map(harmless)).join("\n")
}

/// A line of code, [`harmless`], and cut to the part around `column` if it is long.
pub(crate) fn visible(line: &[u8], column: usize) -> String {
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

/// The first `most` characters, with `…` for the rest.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A Markdown block, with more backticks than any run of them in `text`.
pub(crate) fn fence(text: &str, language: Option<&str>) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max();
    let fence = "`".repeat(3.max(longest.unwrap_or(0) + 1));
    let text = text.strip_suffix('\n').unwrap_or(text);
    format!("{fence}{}\n{text}\n{fence}", language.unwrap_or_default())
}

/// A CSV cell, with an apostrophe before whatever would start a formula.
pub(crate) fn no_formula(cell: &str) -> String {
    // A formula begins at the start of a cell. A spreadsheet that splits at `;` does not see the
    // quotes, so for it a cell also starts after a `;` and on a new line.
    let formula = regex!(r#"(?m)(^|;)([\s"&&[^\n]]*[-=+@＝＋－＠])"#);
    formula.replace_all(cell, "$1'$2").into_owned()
}
