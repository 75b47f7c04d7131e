//! Reads the format of the `apply_patch` tool, from `*** Begin Patch` to `*** End Patch`.

use super::blocks::Line;
use super::hunk::{Hunk, Place, Row};
use super::parse::{Action, FilePatch};
use super::{PatchError, names};

const BEGIN: &[u8] = b"*** Begin Patch";
const END: &[u8] = b"*** End Patch";
const HEADERS: [(&[u8], Action); 3] = [
    (b"*** Update File:", Action::Modify),
    (b"*** Add File:", Action::Create),
    (b"*** Delete File:", Action::Delete),
];

pub(super) fn starts(line: Line) -> bool {
    line.text.trim_ascii_end() == BEGIN
}

/// `lines` start with an envelope, and may hold more of them with prose between.
pub(super) fn sections(lines: &[Line]) -> Result<Vec<FilePatch>, PatchError> {
    let (mut sections, mut rest) = (Vec::new(), lines);
    while let Some(start) = rest.iter().position(|it| starts(*it)) {
        let (begin, body) = (rest[start], &rest[start + 1..]);
        let Some(end) = body.iter().position(|it| it.text.trim_ascii_end() == END) else {
            let cause = "no `*** End Patch` follows, as if the patch was cut off";
            return Err(PatchError::at(begin.number, cause));
        };
        let parts = body[..end].chunk_by(|_, next| header(next).is_none());
        for part in parts.map(without_gap).filter(|it| !it.is_empty()) {
            sections.push(section(part)?);
        }
        rest = &body[end..];
    }
    match sections.is_empty() {
        true => Err(PatchError::at(lines[0].number, "the patch names no file")),
        false => Ok(sections),
    }
}

fn header(line: &Line) -> Option<(Action, String)> {
    let mut headers = HEADERS.iter();
    headers
        .find_map(|(start, action)| Some((*action, names::name(line.text.strip_prefix(*start)?))))
}

fn without_gap<'a, 'b>(lines: &'a [Line<'b>]) -> &'a [Line<'b>] {
    let last = lines.iter().rposition(|it| !it.text.is_empty());
    &lines[..last.map_or(0, |it| it + 1)]
}

fn section(lines: &[Line]) -> Result<FilePatch, PatchError> {
    let Some((action, name)) = header(&lines[0]) else {
        let cause = "`*** Update File:`, `*** Add File:` or `*** Delete File:` must come first";
        return Err(PatchError::at(lines[0].number, cause));
    };
    let mut section = FilePatch {
        line: lines[0].number,
        names: [name.clone(), name],
        action,
        ..FilePatch::default()
    };
    let (mut anchors, mut is_open) = (Vec::new(), false);
    for line in &lines[1..] {
        if let Some(name) = line.text.strip_prefix(b"*** Move to:") {
            (section.action, section.names[1]) = (Action::Rename, names::name(name));
        } else if line.text.trim_ascii_end() == b"*** End of File" {
            let last = section.hunks.last_mut();
            last.into_iter().for_each(|it| it.place = Place::End);
        } else if let Some(anchor) = line.text.strip_prefix(b"@@").map(<[u8]>::trim_ascii) {
            // Models also write a unified diff's line numbers here.
            let is_text = !anchor.is_empty() && !regex::bytes::regex!("^-[0-9]").is_match(anchor);
            anchors.extend(is_text.then(|| anchor.to_vec()));
            is_open = false;
        } else if matches!(line.text, [] | [b' ' | b'+' | b'-', ..]) {
            if !std::mem::replace(&mut is_open, true) {
                section.hunks.push(Hunk {
                    line: line.number,
                    place: Place::After(std::mem::take(&mut anchors)),
                    rows: Vec::new(),
                });
            }
            let hunk = section.hunks.last_mut().expect("one is open");
            hunk.rows.push(Row::signed(line));
        } else {
            let cause = "this line must start with a space, `+`, `-` or `@@`";
            return Err(PatchError::at(line.number, cause));
        }
    }
    match section.action == Action::Modify && section.hunks.is_empty() {
        true => Err(PatchError::at(
            section.line,
            "no change follows this header",
        )),
        false => Ok(section),
    }
}
