//! Reads a diff's headers into one section a file.

use super::blocks::{Line, blocks, starts_file};
use super::hunk::{self, Hunk};
use super::{PatchError, names};

/// What a patch does to one file.
#[derive(Default)]
pub(super) struct FilePatch {
    /// The line of its first header in the patch.
    pub line: usize,
    /// The old and the new name, as written.
    pub names: [String; 2],
    pub action: Action,
    pub is_executable: Option<bool>,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Action {
    #[default]
    Modify,
    Create,
    Delete,
    /// The names of this and of a copy have no prefixes.
    Rename,
    Copy,
}

const BINARY: &str = "the patch changes a binary file, and only text can be graded";

pub(super) fn sections(lines: &[Line]) -> Result<Vec<FilePatch>, PatchError> {
    let mut sections: Vec<FilePatch> = Vec::new();
    for block in blocks(lines) {
        let (mut rest, before) = (&block.lines[..], sections.len());
        while let [line, after @ ..] = rest {
            let text = line.text;
            if starts_file(rest) {
                let mut section = FilePatch::default();
                rest = section.read_headers(rest)?;
                sections.push(section);
            } else if text.starts_with(b"@@") {
                let cause = "the hunk names no file; put `--- a/FILE` and `+++ b/FILE` before it";
                let section = sections[before..].last_mut();
                let section = section.ok_or_else(|| PatchError::at(line.number, cause))?;
                let hunk;
                (hunk, rest) = hunk::read(rest, block.framing)?;
                section.hunks.push(hunk);
            } else if text.starts_with(b"Binary files ") || text == b"GIT binary patch" {
                return Err(PatchError::refusal(line.number, BINARY));
            } else if hunk::is_signature(rest) {
                // What follows, up to the next diff, is the next mail's message.
                let next = (0..rest.len()).find(|at| starts_file(&rest[*at..]));
                rest = &rest[next.unwrap_or(rest.len())..];
            } else if sections.len() > before && hunk::is_change(text, block.framing) {
                let cause = "this line looks like a change, but it is in no hunk";
                return Err(PatchError::at(line.number, cause));
            } else {
                rest = after;
            }
        }
    }
    let is_idle = |it: &&FilePatch| {
        it.action == Action::Modify && it.hunks.is_empty() && it.is_executable.is_none()
    };
    if let Some(idle) = sections.iter().find(is_idle) {
        let cause = "no hunk follows this header; a hunk starts with `@@`";
        return Err(PatchError::at(idle.line, cause));
    } else if sections.is_empty() {
        let cause =
            "there is no patch here: no unified diff, `*** Begin Patch` or `<<<<<<< SEARCH`";
        return Err(PatchError::at(1, cause));
    }
    Ok(sections)
}

impl FilePatch {
    /// Gives the lines after the headers.
    fn read_headers<'a, 'b>(
        &mut self,
        mut lines: &'a [Line<'b>],
    ) -> Result<&'a [Line<'b>], PatchError> {
        self.line = lines[0].number;
        if let Some(both) = lines[0].text.strip_prefix(b"diff --git ") {
            self.names = names::pair(both).unwrap_or_default();
            lines = &lines[1..];
            while !lines.is_empty() && self.read_git_header(lines[0])? {
                lines = &lines[1..];
            }
        }
        if let [old, new, rest @ ..] = lines
            && let Some(old) = old.text.strip_prefix(b"--- ")
            && let Some(new) = new.text.strip_prefix(b"+++ ")
        {
            self.read_names([old, new]);
            lines = rest;
        }
        if self.names.iter().any(String::is_empty) {
            return Err(PatchError::at(self.line, "the header names no file"));
        }
        Ok(lines)
    }

    /// False if `line` is none of git's extended headers.
    fn read_git_header(&mut self, line: Line) -> Result<bool, PatchError> {
        let after = |key: &str| line.text.strip_prefix(key.as_bytes());
        let moves = [
            ("rename from ", Action::Rename, 0),
            ("rename to ", Action::Rename, 1),
            ("copy from ", Action::Copy, 0),
            ("copy to ", Action::Copy, 1),
        ];
        for (key, action, side) in moves {
            if let Some(name) = after(key) {
                (self.action, self.names[side]) = (action, names::name(name));
                return Ok(true);
            }
        }
        let text = line.text.trim_ascii_end();
        if text.ends_with(b" 120000") || text.ends_with(b" 160000") {
            let cause = "the patch changes a symbolic link or a submodule";
            return Err(PatchError::refusal(line.number, cause));
        } else if after("new file mode ").is_some() {
            self.action = Action::Create;
            self.is_executable = Some(text.ends_with(b"755"));
        } else if after("new mode ").is_some() {
            self.is_executable = Some(text.ends_with(b"755"));
        } else if after("deleted file mode ").is_some() {
            self.action = Action::Delete;
        } else {
            let others = ["index ", "old mode ", "similarity ", "dissimilarity "];
            return Ok(others.iter().any(|it| after(it).is_some()));
        }
        Ok(true)
    }

    fn read_names(&mut self, lines: [&[u8]; 2]) {
        if matches!(self.action, Action::Rename | Action::Copy) {
            return;
        }
        let names = lines.map(names::name);
        let (action, side) = match lines.map(names::is_absent) {
            [true, false] => (Action::Create, 1),
            [false, true] => (Action::Delete, 0),
            _ => return self.names = names,
        };
        self.action = action;
        let name = &names[side];
        if !names[1 - side].ends_with("/dev/null") {
            self.names = names;
        } else if self.names[side] != *name {
            // With no second name to compare, `a/` and `b/` are taken for prefixes.
            let bare = name.strip_prefix(["a/", "b/"][side]);
            self.names =
                ["a", "b"].map(|it| bare.map_or(name.clone(), |bare| format!("{it}/{bare}")));
        }
    }
}
