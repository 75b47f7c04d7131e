//! Watching which programs a command starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::{Sandbox, failure};
use crate::error::Result;
use crate::shell::{Finished, quoted};

/// A program that was started, with what its threads and forks did until they started another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    /// The path of its file, and then its arguments.
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
    /// The index of the program that started it. Only the first has none.
    pub parent: Option<usize>,
    /// It took over the process of its parent, which so never sees how it ends.
    pub replaces_parent: bool,
    /// What its standard input is open on: a path, or the system's name for a pipe.
    pub input: PathBuf,
    /// The same for its standard output.
    pub output: PathBuf,
    pub reads: BTreeSet<PathBuf>,
    /// The paths that it created, changed or removed.
    pub writes: BTreeSet<PathBuf>,
    pub listens: bool,
    pub connects: bool,
}

impl Program {
    /// Whether it is the same command in the same folder, whatever its variables.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.argv, &self.folder) == (&other.argv, &other.folder)
    }
}

/// Picks the programs that are not to start.
pub(crate) type Refuses = Box<dyn Fn(&Program) -> bool + Send + Sync>;

impl Sandbox {
    /// Runs a command, and gives the programs that it started. There are none where the system
    /// cannot show them.
    pub fn watch(
        &mut self,
        command: Command,
        limit: Duration,
        refuses: Refuses,
    ) -> Result<(Finished, Vec<Program>)> {
        self.launcher.record_programs(refuses).map_err(failure)?;
        let run = self.run(command, limit);
        let programs = self.launcher.take_programs();
        Ok((run?, programs))
    }

    /// Whether `text` names a place that only this sandbox has, such as its temporary folder.
    pub fn names_own_place(&self, text: &str) -> bool {
        let outside_copy = text.replace(&*self.relocation.mirror.to_string_lossy(), "");
        outside_copy.contains(&*self.folder().to_string_lossy())
    }

    /// `text` with the paths of the project's copy turned into the user's.
    pub fn as_in_users_tree(&self, text: &str) -> String {
        let base = self.relocation.base.to_string_lossy();
        text.replace(
            &*self.relocation.mirror.to_string_lossy(),
            base.trim_end_matches('/'),
        )
    }

    /// A shell word that is to any sandbox what `text` is to this one, as long as `TMPDIR` is unchanged.
    pub fn as_portable_word(&self, text: &str) -> String {
        let (text, folder) = (self.as_in_users_tree(text), self.folder().to_string_lossy());
        let mut pieces = text.split(&*folder);
        let mut word = quoted(pieces.next().unwrap_or_default());
        for piece in pieces {
            word += &match piece.strip_prefix("/live/tmp") {
                Some(rest) => format!("\"$TMPDIR\"{}", quoted(rest)),
                None => format!("\"$TMPDIR\"/../..{}", quoted(piece)),
            };
        }
        word
    }
}
