//! One start of the agent, in a copy of the project.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::time::Duration;

use crate::error::Result;
use crate::feedback::change::{FileChange, FileChanges};
use crate::feedback::snapshot::{FileState, Snapshot};
use crate::files::own_folder;
use crate::report::Report;
use crate::sandbox::{self, Sandbox};
use crate::shell::quoted;
use crate::workspace::{Setup, excerpt};

/// Tells the agent which round it is in.
pub(crate) const ROUND_VARIABLE: &str = "MUTGRADE_ROUND";
const MAX_REPLY_BYTES: u64 = 8 << 20;

/// The agent, and what it is given.
pub(super) struct Task<'a> {
    pub command: &'a str,
    pub time: Duration,
    pub round: usize,
    pub prompt: &'a str,
    /// The report for the agent's own calls of `verify` and `show`. It has no held-out mutant.
    pub report: &'a Report,
}

/// What the agent did.
pub(super) struct Work {
    /// `None` if its time ran out.
    pub code: Option<i32>,
    pub reply: String,
    pub errors: String,
    pub edits: FileChanges,
}

impl Task<'_> {
    pub fn run(&self, setup: &Setup) -> Result<Work> {
        let sandbox = setup.unconfined()?;
        let (root, scratch) = (sandbox.root(), sandbox.scratch());
        prepare(&sandbox, self.prompt).map_err(sandbox::failure)?;
        self.report.write(&root.join(own_folder::REPORT))?;
        let before = Snapshot::of_all(root);

        let [input, output, programs] =
            ["prompt", "reply", "agent-bin"].map(|it| quoted(&scratch.join(it).to_string_lossy()));
        let line = self.command;
        let line = format!("exec <{input} >{output}; PATH={programs}:$PATH; {line}");
        let mut command = sandbox.shell(&line);
        command.env(ROUND_VARIABLE, self.round.to_string());
        let run = sandbox.run(command, self.time)?;

        let mut reply = Vec::new();
        let read = |file: File| file.take(MAX_REPLY_BYTES).read_to_end(&mut reply);
        (File::open(scratch.join("reply")).and_then(read)).map_err(sandbox::failure)?;
        let after = Snapshot::of_all(root);
        let edit = |path: &str| match (after.get(path), before.get(path)) {
            (Some(FileState::Link(_)), _) | (_, Some(FileState::Link(_))) => {
                FileChange::Unpatchable("is a link")
            }
            (Some(FileState::File(_)), _) => FileChange::read(&root.join(path)),
            (Some(FileState::Other), _) => FileChange::Unpatchable("is no file that can be read"),
            (None, _) if root.join(path).is_file() => {
                FileChange::Unpatchable("is newly ignored by git")
            }
            (None, _) => FileChange::Removed,
        };
        let changed = after.changed_since(&before).into_iter();
        Ok(Work {
            code: run.code,
            reply: String::from_utf8_lossy(&reply).into(),
            errors: excerpt(&sandbox.for_display(&run.output)),
            edits: changed.map(|it| (it.to_owned(), edit(it))).collect(),
        })
    }
}

/// Writes the agent's input, puts `mutgrade` on its path, and cuts the copy off from the user's
/// git.
fn prepare(sandbox: &Sandbox, prompt: &str) -> io::Result<()> {
    let scratch = sandbox.scratch();
    fs::write(scratch.join("prompt"), prompt)?;
    fs::write(scratch.join("reply"), "")?;
    fs::create_dir(scratch.join("agent-bin"))?;
    std::os::unix::fs::symlink(std::env::current_exe()?, scratch.join("agent-bin/mutgrade"))?;
    // In a worktree or a submodule this file leads to the user's own index and branch.
    let folders = sandbox.root().ancestors();
    let inside = folders.take_while(|it| *it != sandbox.folder());
    let pointers = inside.map(|it| it.join(".git")).filter(|it| it.is_file());
    pointers.into_iter().try_for_each(fs::remove_file)
}

/// The files that the project's own commands write, which an agent that runs them writes too.
pub(super) fn products(setup: &Setup) -> Result<BTreeSet<String>> {
    let sandbox = setup.unconfigured()?;
    let root = sandbox.root();
    let before = Snapshot::of_all(root);
    setup.configure(&sandbox)?;
    setup.trial(&sandbox, &setup.commands.test.line(), &[])?;
    let after = Snapshot::of_all(root);
    let written = after.changed_since(&before).into_iter();
    Ok(written.map(str::to_owned).collect())
}
