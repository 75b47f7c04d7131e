//! Reads SEARCH/REPLACE blocks. Each changes the first match in what the blocks before it have left.

use bstr::ByteSlice;
use regex::bytes::regex;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::blocks::{CodeFence, Line};
use super::hunk::{Hunk, Place, Row};
use super::parse::FilePatch;
use super::{PatchError, Side, names};

/// How long to look for the lines that a block keeps. Those not found count as changed.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_secs(1);

pub(super) fn starts(line: Line) -> bool {
    regex!(r"^(<{5,9}|-{5,9}) SEARCH>?\s*$").is_match(line.text)
}

pub(super) fn sections(mut rest: &[Line]) -> Result<Vec<FilePatch>, PatchError> {
    let mut sections: Vec<FilePatch> = Vec::new();
    while let Some(start) = rest.iter().position(|it| starts(*it)) {
        let (line, body) = (rest[start].number, &rest[start + 1..]);
        let name = file_named_before(&rest[..start]);
        let name = name.or_else(|| Some(sections.last()?.names[0].clone()));
        let cause = "the block names no file; put its path on a line before it";
        let name = name.ok_or_else(|| PatchError::at(line, cause))?;
        let is_end = |it: &Line| regex!(r"^(>{5,9}|\+{5,9}) REPLACE\s*$").is_match(it.text);
        let is_divider = |it: &Line| regex!(r"^={5,9}\s*$").is_match(it.text);
        let end = body.iter().position(is_end);
        let divider = end.and_then(|end| body[..end].iter().position(is_divider));
        let Some((divider, end)) = divider.zip(end) else {
            let cause = "the block lacks its `=======` or its `>>>>>>> REPLACE`";
            return Err(PatchError::at(line, cause));
        };
        let hunk = Hunk {
            line,
            place: Place::After(Vec::new()),
            rows: rows(&body[..divider], &body[divider + 1..end]),
        };
        sections.push(FilePatch {
            line,
            names: [name.clone(), name],
            hunks: vec![hunk],
            ..FilePatch::default()
        });
        rest = &body[end + 1..];
    }
    Ok(sections)
}

/// The path on the last of these lines that is no fence, perhaps as a heading, a comment or a label.
fn file_named_before(lines: &[Line]) -> Option<String> {
    let mut texts = lines.iter().rev().map(|it| it.text.trim_ascii());
    let text = texts.find(|it| !it.is_empty() && CodeFence::of(it).is_none())?;
    let quoted = regex!(r"^[^`]*`([^`]+)`[^`]*$");
    let bare = regex!(r"^(?:#+|//)?[ *]*(?i:(?:file|path)(?:name)?:)?[ *]*(.+?)[ *:]*$");
    let found = quoted.captures(text).or_else(|| bare.captures(text))?;
    let is_path = regex!(r"^[^,;()]*(\w\.\w+|/[\w.-]+|Makefile|Dockerfile)$").is_match(&found[1]);
    // A path may have spaces, but a sentence that ends in one has more.
    (is_path && found[1].find_iter(" ").count() < 3).then(|| names::name(&found[1]))
}

fn rows(search: &[Line], replace: &[Line]) -> Vec<Row> {
    let [old, new] = [search, replace].map(|all| Vec::from_iter(all.iter().map(|it| it.text)));
    let deadline = std::time::Instant::now() + DIFF_TIME;
    let mut rows = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, old, new) = step.as_tag_tuple();
        let is_change = tag != DiffTag::Equal;
        let old = (search[old].iter()).map(|it| (it, is_change.then_some(Side::Removed)));
        let new = replace[new].iter().filter(|_| is_change);
        let all = old.chain(new.map(|it| (it, Some(Side::Added))));
        rows.extend(all.map(|(line, side)| Row::new(line.number, side, line.text)));
    }
    rows
}
