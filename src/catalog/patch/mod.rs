//! A patch, as git or a model writes it: reading one, and applying it to a folder.
//!
//! This is not left to a crate, because it must take both a miscounted hunk, which `diffy` refuses,
//! and a file that is not UTF-8, which `mpatch` and `gitpatch` cannot hold.

mod apply;
mod blocks;
mod changes;
mod envelope;
mod hunk;
mod names;
mod parse;
mod search_replace;
mod splice;

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};
use crate::files::portable;
pub(crate) use apply::Applied;
pub(crate) use changes::Change;

const MAX_MIB: u64 = 16;

/// A patch that may be malformed, which is the patch's failure and not the user's.
pub(crate) struct Patch {
    pub(crate) name: String,
    pub(crate) hash: String,
    sections: Result<Vec<parse::FilePatch>, PatchError>,
}

/// Why a patch cannot be applied.
#[derive(Clone, Debug)]
pub(crate) struct PatchError {
    /// The line of the patch, from 1.
    line: usize,
    cause: String,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The file could not be read as text, which says nothing of the answer in it.
    Unreadable,
    /// The patch is malformed or does not fit.
    Inapplicable,
    /// It asks for what no patch may do.
    Refused,
}

/// Which side of a change a line is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Side {
    Added,
    Removed,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}

impl PatchError {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self {
            line,
            cause: cause.into(),
            fault: Fault::Inapplicable,
        }
    }

    fn refusal(line: usize, cause: impl std::fmt::Display) -> Self {
        Self {
            fault: Fault::Refused,
            ..Self::at(line, format!("refused: {cause}"))
        }
    }

    pub fn describe(&self, patch: &Patch) -> String {
        format!("{}:{}: {}", patch.name, self.line, self.cause)
    }
}

impl Patch {
    /// Reads the file at `path` from `root`, or standard input for `-`.
    pub(crate) fn read(root: &Path, path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut fill = |from: &mut dyn Read| from.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes);
        let read = if path == Path::new("-") {
            fill(&mut std::io::stdin())
        } else {
            std::fs::File::open(root.join(path)).and_then(|mut file| fill(&mut file))
        };
        read.map_err(|cause| Error::unreadable(path, &cause))?;
        Ok(Self::new(path.display().to_string(), &bytes))
    }

    pub(crate) fn new(name: String, bytes: &[u8]) -> Self {
        let whole = |cause: &str| {
            Err(PatchError {
                fault: Fault::Unreadable,
                ..PatchError::at(1, cause)
            })
        };
        let sections = match bytes {
            _ if bytes.len() as u64 > MAX_MIB << 20 => whole(&format!(
                "the patch is larger than {MAX_MIB} MiB, which is the limit"
            )),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => {
                whole("the patch is UTF-16 or binary; save it as UTF-8")
            }
            _ if bytes.contains(&b'\r') && !bytes.contains(&b'\n') => {
                whole("the lines end with CR alone; save the patch with LF or CRLF")
            }
            _ => sections(crate::text::lines::without_bom(bytes)),
        };
        Self {
            name,
            hash: portable::digest(bytes),
            sections,
        }
    }

    /// The patch that changes nothing.
    pub(crate) fn none() -> Self {
        Self {
            sections: Ok(Vec::new()),
            ..Self::new("the unpatched project".into(), b"")
        }
    }
}

/// The format is the one whose first marker comes first, since a patch may quote the others.
fn sections(text: &[u8]) -> Result<Vec<parse::FilePatch>, PatchError> {
    let lines = blocks::answer(text)?;
    for rest in (0..lines.len()).map(|at| &lines[at..]) {
        if envelope::starts(rest[0]) {
            return envelope::sections(rest);
        } else if search_replace::starts(rest[0]) {
            return search_replace::sections(&lines);
        } else if blocks::starts_file(rest) {
            break;
        }
    }
    parse::sections(&lines)
}

#[cfg(test)]
mod tests;
