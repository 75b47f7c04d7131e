//! Finds where each hunk belongs in a file, and makes the new file.

use bstr::ByteSlice;

use super::blocks::without_ending;
use super::changes::Position;
use super::hunk::{Hunk, Place, Row};
use super::{PatchError, Side};
use crate::text::lines::{BOM, without_bom};

/// How many lines the search for one file's hunks may compare.
const MAX_COMPARISONS: usize = 50_000_000;

pub(super) struct Spliced {
    pub bytes: Vec<u8>,
    pub added: Vec<Position>,
    pub removed: Vec<Position>,
}

/// `source` with `hunks` applied. Added lines get the file's own line ending.
pub(super) fn splice(file: &str, source: &[u8], hunks: &[Hunk]) -> Result<Spliced, PatchError> {
    let lines: Vec<_> = without_bom(source).lines_with_terminator().collect();
    let mut search = Search {
        file,
        lines: lines.iter().map(|it| without_ending(it)).collect(),
        drift: 0,
        passed: 0,
        comparisons: 0,
    };
    let mut placed = Vec::new();
    for hunk in hunks {
        let start = search.place(hunk)?;
        // The contexts of two hunks may overlap, so only the changed part claims its lines.
        let is_change = |row: &Row| row.side.is_some();
        if let Some(first) = hunk.rows.iter().position(is_change) {
            let last = hunk.rows.iter().rposition(is_change).unwrap_or(first);
            placed.push((start + first, hunk.line, &hunk.rows[first..=last]));
        }
    }
    placed.sort_by_key(|it| it.0);

    let is_crlf = lines.first().is_some_and(|it| it.ends_with(b"\r\n"));
    let ending: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let mut result = Vec::new();
    let mut push = |text: &[u8], end: &[u8]| {
        if result.last().is_some_and(|it| *it != b'\n') {
            result.extend(ending);
        }
        result.extend(text.iter().chain(end));
    };
    let (mut done, mut added, mut removed) = (0, Vec::new(), Vec::new());
    for (start, line, rows) in placed {
        let overlap = || PatchError::at(line, format!("two hunks change the same lines of {file}"));
        let untouched = lines.get(done..start).ok_or_else(overlap)?;
        untouched.iter().for_each(|it| push(it, b""));
        done = start;
        for row in rows {
            match row.side {
                Some(Side::Added) => {
                    added.push((row.line, done + added.len() - removed.len()));
                    push(&row.text, if row.has_newline { ending } else { b"" });
                }
                Some(Side::Removed) => removed.push((row.line, done)),
                None => push(lines[done], b""),
            }
            done += usize::from(row.side != Some(Side::Added));
        }
    }
    lines[done..].iter().for_each(|it| push(it, b""));
    let keeps_bom = source.starts_with(BOM) && !result.starts_with(BOM) && !result.is_empty();
    Ok(Spliced {
        bytes: [if keeps_bom { BOM } else { b"" }, &result].concat(),
        added,
        removed,
    })
}

struct Search<'a> {
    file: &'a str,
    lines: Vec<&'a [u8]>,
    /// How far the last hunk was from where it said.
    drift: isize,
    /// The index after the last hunk that is placed by its order.
    passed: usize,
    comparisons: usize,
}

impl Search<'_> {
    /// The index of the hunk's first line.
    fn place(&mut self, hunk: &Hunk) -> Result<usize, PatchError> {
        let old = Vec::from_iter(hunk.rows.iter().filter(|it| it.side != Some(Side::Added)));
        if self.lines.is_empty() && needed(hunk, &old) == 0 {
            return Ok(0);
        }
        match &hunk.place {
            Place::Near(start) => self.nearest(hunk, &old, *start),
            Place::After(anchors) => self.next(hunk, &old, anchors),
            Place::End if old.is_empty() => Ok(self.lines.len()),
            Place::End => {
                let found = self.everywhere(hunk, &old, self.lines.len())?;
                Ok(found[found.len() - 1])
            }
        }
    }

    /// With no old lines, the hunk goes after its last anchor, or else at the end of the file.
    fn next(
        &mut self,
        hunk: &Hunk,
        old: &[&Row],
        anchors: &[Vec<u8>],
    ) -> Result<usize, PatchError> {
        let (file, mut from) = (self.file, self.passed);
        let fault = |what: String| PatchError::at(hunk.line, format!("{file} has no {what}"));
        for anchor in anchors {
            // The hunks of one function may each name it.
            let is_anchor = |at: &usize| self.lines[*at].trim_ascii().starts_with(anchor);
            let found = (from..self.lines.len())
                .chain((0..from).rev())
                .find(is_anchor);
            from = from.max(found.ok_or_else(|| fault(format!("line {}", quoted(anchor))))?);
        }
        if old.is_empty() {
            return Ok(anchors.last().map_or(self.lines.len(), |_| from + 1));
        }
        let found = self.everywhere(hunk, old, from)?;
        let at = found.into_iter().find(|it| *it >= from);
        let at = at.ok_or_else(|| fault(format!("place for this hunk after line {from}")))?;
        self.passed = at + hunk.rows.iter().take_while(|it| it.side.is_none()).count();
        self.passed += usize::from(hunk.rows.iter().any(|it| it.side == Some(Side::Removed)));
        Ok(at)
    }

    /// Of the places that match, the nearest to the stated one.
    fn nearest(
        &mut self,
        hunk: &Hunk,
        old: &[&Row],
        start: Option<usize>,
    ) -> Result<usize, PatchError> {
        let (file, fault) = (self.file, |cause| Err(PatchError::at(hunk.line, cause)));
        if old.is_empty() {
            return match start {
                Some(start) if start <= self.lines.len() => Ok(start),
                _ => fault(format!(
                    "the hunk has no context and names no line of {file}"
                )),
            };
        }
        let stated = start.map(|it| it.saturating_sub(1));
        let expected = stated.map(|it| it.saturating_add_signed(self.drift));
        let found = match expected.filter(|at| self.matching(old, *at) == old.len()) {
            Some(at) => vec![at],
            None => self.everywhere(hunk, old, expected.unwrap_or(0))?,
        };
        let distance = |at: &usize| expected.map_or(0, |it| it.abs_diff(*at));
        let least = found.iter().map(distance).min();
        let mut nearest = found.iter().filter(|it| Some(distance(it)) == least);
        let at = *nearest.next().expect("one was found");
        if let Some(other) = nearest.next() {
            let (one, other) = (at + 1, other + 1);
            return fault(format!(
                "the hunk fits {file} at line {one} as well as at line {other}; give its line or more context"
            ));
        }
        self.drift = stated.map_or(self.drift, |it| at as isize - it as isize);
        Ok(at)
    }

    /// Each index at which all of `old` matches. Without one, names the line that came closest.
    fn everywhere(
        &mut self,
        hunk: &Hunk,
        old: &[&Row],
        near: usize,
    ) -> Result<Vec<usize>, PatchError> {
        let mut lengths = Vec::new();
        for at in 0..self.lines.len() {
            lengths.push(self.matching(old, at));
            if self.comparisons > MAX_COMPARISONS {
                let cause = "the search for this hunk's place is too long; give its right line";
                return Err(PatchError::at(hunk.line, cause));
            }
        }
        let all = 0..lengths.len();
        for least in [old.len(), needed(hunk, old).max(1)] {
            let found: Vec<_> = all.clone().filter(|at| lengths[*at] >= least).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let best = all.max_by_key(|at| (lengths[*at], std::cmp::Reverse(at.abs_diff(near))));
        let (at, length) = best.map_or((0, 0), |at| (at, lengths[at]));
        let (file, row) = (self.file, old[length]);
        let there = match self.lines.get(at + length) {
            Some(line) => format!("{file}:{} has {}", at + length + 1, quoted(line)),
            None => format!("{file} ends"),
        };
        let cause = format!("the hunk expects {} where {there}", quoted(&row.text));
        Err(PatchError::at(row.line, cause))
    }

    /// How many of the first rows match from `at` on. Spaces at the end of a line do not count.
    fn matching(&mut self, old: &[&Row], at: usize) -> usize {
        let pairs = old.iter().zip(self.lines.get(at..).unwrap_or_default());
        let same = |(row, line): &(&&Row, &&[u8])| {
            without_bom(&row.text).trim_ascii_end() == line.trim_ascii_end()
        };
        let length = pairs.take_while(same).count();
        self.comparisons += length + 1;
        length
    }
}

/// How many of `old` must match. Blank lines at a hunk's end may be the gap before what follows it.
fn needed(hunk: &Hunk, old: &[&Row]) -> usize {
    let is_gap = |row: &&Row| row.side.is_none() && row.text.trim_ascii().is_empty();
    old.len() - hunk.rows.iter().rev().take_while(is_gap).count()
}

fn quoted(line: &[u8]) -> String {
    format!("{:?}", line.chars().take(120).collect::<String>())
}
