//! Finds the diffs in a text that may be a model's whole answer, with prose and Markdown fences.

use bstr::ByteSlice;
use regex::bytes::regex;

use super::PatchError;

/// A line of the patch, without its ending.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub text: &'a [u8],
}

/// A stretch of lines that holds a diff.
pub(super) struct Block<'a> {
    pub lines: Vec<Line<'a>>,
    pub framing: Framing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// No fence, so prose may stand between the diffs.
    Bare,
    Fenced,
    /// A fence that the text ends in.
    Unclosed,
}

/// `line` without LF or CR. A patch of a CRLF file that was itself saved with CRLF has two CRs.
pub(super) fn without_ending(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r' | b'\n'] = line {
        line = rest;
    }
    line
}

/// Whether the first of `lines` begins the part for one file.
pub(super) fn starts_file(lines: &[Line]) -> bool {
    match lines {
        [first, ..] if first.text.starts_with(b"diff --git ") => true,
        [old, new, ..] => old.text.starts_with(b"--- ") && new.text.starts_with(b"+++ "),
        _ => false,
    }
}

fn starts_diff(lines: &[Line]) -> bool {
    starts_file(lines) || lines[0].text.starts_with(b"@@ -")
}

pub(super) struct CodeFence<'a> {
    indent: usize,
    marks: &'a [u8],
    rest: &'a [u8],
}

impl<'a> CodeFence<'a> {
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let start = text.trim_ascii_start();
        let mark = start.first().filter(|it| b"`~".contains(it))?;
        let (marks, rest) = start.split_at(start.iter().take_while(|it| *it == mark).count());
        (marks.len() >= 3 && !rest.contains(&b'`')).then_some(Self {
            indent: text.len() - start.len(),
            marks,
            rest: rest.trim_ascii(),
        })
    }

    /// A fence that is indented further is a context line of a patch to a Markdown file.
    fn is_closed_by(&self, text: &[u8]) -> bool {
        CodeFence::of(text).is_some_and(|it| {
            it.indent <= self.indent && it.marks.starts_with(self.marks) && it.rest.is_empty()
        })
    }

    fn unindented<'b>(&self, line: &Line<'b>) -> Line<'b> {
        let indent = line.text.iter().take(self.indent);
        let text = &line.text[indent.take_while(|it| it.is_ascii_whitespace()).count()..];
        Line { text, ..*line }
    }
}

/// The lines after a model's reasoning, whose drafts do not count. The opening tag is often part of
/// the prompt, and so may be missing.
pub(super) fn answer(text: &[u8]) -> Result<Vec<Line<'_>>, PatchError> {
    let is_opened = regex!(r"^\s*<(think|thinking|reasoning)>").is_match(text);
    let end = match is_opened {
        true => regex!(r"</(think|thinking|reasoning)>[ \t]*").find(text),
        false => regex!(r"(?mR)^</(think|thinking|reasoning)>[ \t]*$").find(text),
    };
    if is_opened && end.is_none() {
        let cause = "the answer ends in the middle of its reasoning, as if it was cut off";
        return Err(PatchError::at(text.lines().count(), cause));
    }
    let (reasoning, answer) = text.split_at(end.map_or(0, |it| it.end()));
    let numbers = reasoning.find_iter("\n").count() + 1..;
    let lines = answer.lines().map(without_ending).zip(numbers);
    Ok(lines.map(|(text, number)| Line { number, text }).collect())
}

pub(super) fn blocks<'a>(lines: &[Line<'a>]) -> Vec<Block<'a>> {
    let (mut rest, mut blocks) = (lines, Vec::new());
    while let [first, after @ ..] = rest {
        if starts_diff(rest) {
            let (lines, framing) = (rest.to_vec(), Framing::Bare);
            blocks.push(Block { lines, framing });
            break;
        }
        rest = after;
        let Some(fence) = CodeFence::of(first.text) else {
            continue;
        };
        let end = after.iter().position(|it| fence.is_closed_by(it.text));
        let inside = after[..end.unwrap_or(after.len())].iter();
        let lines: Vec<_> = inside.map(|it| fence.unindented(it)).collect();
        rest = end.map_or(&[], |end| &after[end + 1..]);
        if (0..lines.len()).any(|at| starts_diff(&lines[at..])) {
            let framing = end.map_or(Framing::Unclosed, |_| Framing::Fenced);
            blocks.push(Block { lines, framing });
        }
    }
    blocks
}
