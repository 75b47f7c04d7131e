//! Reads one hunk. Models miscount lines, so the header's counts are believed only where they fit.

use regex::bytes::regex;

use super::blocks::{CodeFence, Framing, Line, starts_file};
use super::{PatchError, Side, names};

pub(super) struct Hunk {
    /// The line of its header in the patch.
    pub line: usize,
    pub place: Place,
    pub rows: Vec<Row>,
}

/// Which of the places that a hunk fits is meant.
#[derive(PartialEq, Eq)]
pub(super) enum Place {
    /// The nearest to the old file's line that the header names, or with none the only one.
    Near(Option<usize>),
    /// The first after the hunk before it, and after each of these lines in turn.
    After(Vec<Vec<u8>>),
    /// The end of the file.
    End,
}

pub(super) struct Row {
    /// The line in the patch.
    pub line: usize,
    /// `None` for context.
    pub side: Option<Side>,
    pub text: Vec<u8>,
    pub has_newline: bool,
}

impl Row {
    pub fn new(line: usize, side: Option<Side>, text: &[u8]) -> Self {
        Self {
            line,
            side,
            text: text.to_vec(),
            has_newline: true,
        }
    }

    /// For a line that starts with its sign.
    pub fn signed(line: &Line) -> Self {
        let side = match line.text.first() {
            Some(b'+') => Some(Side::Added),
            Some(b'-') => Some(Side::Removed),
            _ => None,
        };
        Self::new(line.number, side, line.text.get(1..).unwrap_or_default())
    }
}

/// Reads the hunk whose header is the first of `lines`, and gives the lines after it.
pub(super) fn read<'a, 'b>(
    lines: &'a [Line<'b>],
    framing: Framing,
) -> Result<(Hunk, &'a [Line<'b>]), PatchError> {
    let (header, body) = (lines[0], &lines[1..]);
    if header.text.starts_with(b"@@@") {
        let cause = "this is a merge's combined diff; make the patch against one parent";
        return Err(PatchError::at(header.number, cause));
    }
    let ranges = regex!(r"^@@ *-([0-9]{1,9})(?:,([0-9]{1,9}))? +\+[0-9]+(?:,([0-9]{1,9}))? *@@");
    let numbers = ranges.captures(header.text).map(|found| {
        let number = |at| str::from_utf8(found.get(at)?.as_bytes()).ok()?.parse().ok();
        [1, 2, 3].map(|at| number(at).unwrap_or(1_usize))
    });
    let counts = numbers.map(|[_, old, new]| [old, new]);
    let length = match counts.and_then(|it| counted(body, it, framing)) {
        Some(length) => length,
        None => recounted(header, body, counts, framing)?,
    };
    let mut rows: Vec<Row> = Vec::new();
    for line in &body[..length] {
        match (line.text.first(), rows.last_mut()) {
            (Some(b'\\'), last) => last.into_iter().for_each(|it| it.has_newline = false),
            _ => rows.push(Row::signed(line)),
        }
    }
    if rows.is_empty() {
        return Err(PatchError::at(header.number, "the hunk has no lines"));
    }
    let (line, place) = (header.number, Place::Near(numbers.map(|it| it[0])));
    Ok((Hunk { line, place, rows }, &body[length..]))
}

/// What a line adds to the old and to the new count. Editors strip a blank context line's space.
fn line_counts(line: &Line) -> Option<[usize; 2]> {
    match line.text.first() {
        None | Some(b' ') => Some([1, 1]),
        Some(b'-') => Some([1, 0]),
        Some(b'+') => Some([0, 1]),
        Some(b'\\') => Some([0, 0]),
        _ => None,
    }
}

/// Whether `lines` begin with what `git format-patch` puts last: `-- ` and git's version.
pub(super) fn is_signature(lines: &[Line]) -> bool {
    matches!(lines, [dashes, version, ..]
        if dashes.text.trim_ascii_end() == b"--" && version.text.first().is_some_and(u8::is_ascii_digit))
}

/// Outside a fence, `- ` may begin an item of a list and `---` may be a rule.
pub(super) fn is_change(text: &[u8], framing: Framing) -> bool {
    match text {
        [b'+', ..] => true,
        [b'-', b' ', b' ', ..] => true,
        [b'-', b' ' | b'-', ..] => framing != Framing::Bare,
        _ => text.starts_with(b"-"),
    }
}

/// Blank, and not with the one space that a blank context line has.
fn is_padding(line: &Line) -> bool {
    line.text != b" " && line.text.trim_ascii().is_empty()
}

/// How many lines look like a hunk's, without the padding at their end.
fn apparent_length(lines: &[Line]) -> usize {
    let ends = |&at: &usize| {
        line_counts(&lines[at]).is_none() || starts_file(&lines[at..]) || is_signature(&lines[at..])
    };
    let end = (0..lines.len()).find(ends).unwrap_or(lines.len());
    let last = lines[..end].iter().rposition(|it| !is_padding(it));
    last.map_or(0, |it| it + 1)
}

/// The body's length by the header's counts, if they come out even and leave no row over.
fn counted(body: &[Line], [mut old, mut new]: [usize; 2], framing: Framing) -> Option<usize> {
    let mut length = 0;
    while old + new > 0 || body.get(length).and_then(line_counts) == Some([0, 0]) {
        let [of_old, of_new] = line_counts(body.get(length)?)?;
        (old, new) = (old.checked_sub(of_old)?, new.checked_sub(of_new)?);
        length += 1;
    }
    // Counts that are too high can take the next file's header for two changed lines.
    let took_header = match &body[length.saturating_sub(2)..] {
        lines @ [old, new, next, ..] if length >= 2 && starts_file(lines) => {
            next.text.starts_with(b"@@")
                && names::are_of_one_file([old, new].map(|it| &it.text[4..]))
        }
        _ => false,
    };
    let over = &body[length..][..apparent_length(&body[length..])];
    let is_blank = over.iter().all(|it| it.text.trim_ascii().is_empty());
    let is_prose = matches!(over, [gap, first, ..] if is_padding(gap) && first.text.starts_with(b"-"))
        && !over.iter().any(|it| is_change(it.text, framing));
    ((is_blank || is_prose) && !took_header).then_some(length)
}

/// The body's length by what its lines look like, unless that could lose a part of the change.
fn recounted(
    header: Line,
    body: &[Line],
    counts: Option<[usize; 2]>,
    framing: Framing,
) -> Result<usize, PatchError> {
    let (rows, after) = body.split_at(apparent_length(body));
    let (gap, after) = after.split_at(after.iter().take_while(|it| is_padding(it)).count());
    let Some(next) = after.first() else {
        let have = |side: usize| rows.iter().flat_map(line_counts).map(|it| it[side]).sum();
        let is_short = counts.is_some_and(|[old, new]| old > have(0) || new > have(1));
        let is_cut = match framing {
            Framing::Fenced => false,
            Framing::Unclosed => is_short || counts.is_none(),
            Framing::Bare => is_short && rows.last().and_then(line_counts) != Some([1, 1]),
        };
        let cause = "the patch ends in the middle of this hunk, as if it was cut off";
        return match is_cut {
            true => Err(PatchError::at(header.number, cause)),
            false => Ok(rows.len()),
        };
    };
    let is_prose = || {
        let ends = |at: &usize| after[*at].text.starts_with(b"@@") || starts_file(&after[*at..]);
        let mut rest = (0..after.len()).take_while(|at| !ends(at));
        !rest.any(|at| matches!(after[at].text, [b'+' | b'-', ..]))
    };
    if starts_file(after)
        || framing == Framing::Bare && !gap.is_empty() && is_prose()
        || is_signature(after)
        || CodeFence::of(next.text).is_some()
        || regex!("^(@@|diff |index |Index: )").is_match(next.text)
    {
        return Ok(rows.len());
    }
    let cause = format!(
        "this line is in the hunk of line {}, so it must start with a space, `+` or `-`",
        header.number
    );
    Err(PatchError::at(next.number, cause))
}
