//! Watching which programs a command starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::{Sandbox, failure};
use crate::error::Result;
use crate::shell::Finished;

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

    /// `text` as it would be had its program run in the user's tree. `None` if it names a place
    /// that only this sandbox has, such as its temporary folder.
    pub fn as_in_users_tree(&self, text: &str) -> Option<String> {
        let [mirror, base] =
            [&self.relocation.mirror, &self.relocation.base].map(|it| it.to_string_lossy());
        let text = text.replace(&*mirror, base.trim_end_matches('/'));
        (!text.contains(&*self.folder().to_string_lossy())).then_some(text)
    }
}
