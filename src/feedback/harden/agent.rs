//! One start of the agent, in a copy of the project.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::edit::{Edit, Edits};
use super::{ROUND_VARIABLE, reply};
use crate::error::Result;
use crate::feedback::snapshot::{Snapshot, Stamp};
use crate::files::own_folder;
use crate::report::Report;
use crate::sandbox::{self, Sandbox};
use crate::shell::quoted;
use crate::workspace::{Setup, excerpt};

const MAX_REPLY_BYTES: u64 = 8 << 20;

pub(super) struct Agent<'a> {
    pub command: &'a str,
    pub time: Duration,
}

/// What it is given.
pub(super) struct Task<'a> {
    pub round: usize,
    pub prompt: &'a str,
    /// For its own calls of `verify` and `show`. It has no held-out mutant.
    pub report: &'a Report,
}

/// What it did.
pub(super) struct Work {
    /// `None` if its time ran out.
    pub code: Option<i32>,
    pub reply: String,
    pub errors: String,
    pub edits: Edits,
}

impl Agent<'_> {
    pub fn work(&self, setup: &Setup, task: &Task) -> Result<Work> {
        let sandbox = setup.unconfined()?;
        let (root, scratch) = (sandbox.root(), sandbox.scratch());
        furnish(&sandbox, task.prompt).map_err(sandbox::failure)?;
        task.report.write(&root.join(own_folder::REPORT))?;
        let before = Snapshot::of_all(root);

        let [input, output, programs] =
            ["prompt", "reply", "agent-bin"].map(|it| quoted(&scratch.join(it).to_string_lossy()));
        let line = self.command;
        let line = format!("exec <{input} >{output}; PATH={programs}:$PATH; {line}");
        let mut command = sandbox.shell(&line);
        command.env(ROUND_VARIABLE, task.round.to_string());
        let run = sandbox.run(command, self.time)?;

        let mut reply = Vec::new();
        let read = |file: File| file.take(MAX_REPLY_BYTES).read_to_end(&mut reply);
        (File::open(scratch.join("reply")).and_then(read)).map_err(sandbox::failure)?;
        let after = Snapshot::of_all(root);
        let edit = |path: &str| match (after.get(path), before.get(path)) {
            (Some(Stamp::Link(_)), _) | (_, Some(Stamp::Link(_))) => Edit::Unfit("is a link"),
            (Some(Stamp::File(_)), _) => Edit::read(&root.join(path)),
            (Some(Stamp::Other), _) => Edit::Unfit("is no file that can be read"),
            (None, _) if root.join(path).is_file() => Edit::Unfit("is newly ignored by git"),
            (None, _) => Edit::Removed,
        };
        let changed = after.changed_since(&before).into_iter();
        Ok(Work {
            code: run.code,
            reply: String::from_utf8_lossy(&reply).into(),
            errors: excerpt(&sandbox.in_users_terms(&run.output)),
            edits: changed.map(|it| (it.to_owned(), edit(it))).collect(),
        })
    }
}

impl Work {
    /// The files that it printed, for an agent that can edit none.
    pub fn printed(&self) -> Edits {
        reply::files(&self.reply)
    }
}

fn furnish(sandbox: &Sandbox, prompt: &str) -> io::Result<()> {
    let scratch = sandbox.scratch();
    fs::write(scratch.join("prompt"), prompt)?;
    fs::write(scratch.join("reply"), "")?;
    fs::create_dir(scratch.join("agent-bin"))?;
    std::os::unix::fs::symlink(std::env::current_exe()?, scratch.join("agent-bin/mutgrade"))?;
    // In a worktree or a submodule this file leads to the user's own index and branch.
    let folders = sandbox.root().ancestors();
    let inside = folders.take_while(|it| *it != sandbox.home());
    let pointers = inside.map(|it| it.join(".git")).filter(|it| it.is_file());
    pointers.into_iter().try_for_each(fs::remove_file)
}

/// The files that the project's own commands write, which an agent that runs them writes too.
pub(super) fn products(setup: &Setup) -> Result<BTreeSet<String>> {
    let sandbox = setup.unconfigured()?;
    let root: &Path = sandbox.root();
    let before = Snapshot::of_all(root);
    setup.configure(&sandbox)?;
    setup.trial(&sandbox, &setup.commands.test.line(), &[])?;
    let after = Snapshot::of_all(root);
    Ok((after.changed_since(&before).into_iter())
        .map(str::to_owned)
        .collect())
}
