//! The shell command that starts a watched program again, in any sandbox.

use crate::sandbox::{Program, Sandbox};
use crate::shell::{ShellCommand, is_assignment};

/// Variables that describe one process of a shell or of make.
const PASSING: &[&str] = &[
    "_",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "OLDPWD",
    "PWD",
    "SHLVL",
];

/// It is for a shell like the one at the `top` of the step. `None` if the program's words or its
/// folder are temporary, for then its wrapper has made something for it.
pub(super) fn of(program: &Program, top: &Program, sandbox: &Sandbox) -> Option<ShellCommand> {
    let folder = program.folder.to_str()?;
    if sandbox.names_own_place(folder) || program.argv.iter().any(|it| sandbox.names_own_place(it))
    {
        return None;
    }
    let stays = [program, top].iter().all(|it| it.folder == sandbox.root());
    let is_settable =
        |name: &&String| !PASSING.contains(&name.as_str()) && is_assignment(&format!("{name}="));
    let is_changed = |name: &&String| top.env.get(*name) != program.env.get(*name);
    let mut changed = Vec::from_iter(program.env.keys().filter(is_settable).filter(is_changed));
    // The values of the others may be written in terms of it.
    changed.sort_by_key(|name| *name == "TMPDIR");
    let assignment = |name: &String| {
        let value = &program.env[name];
        match top
            .env
            .get(name)
            .and_then(|it| value.strip_suffix(&format!(":{it}")))
        {
            Some(added) => format!("{name}={}:\"${name}\"", sandbox.as_portable_word(added)),
            None => format!("{name}={}", sandbox.as_portable_word(value)),
        }
    };
    // What the sandbox sets must hold even where a wrapper clears the environment.
    let is_users = |name: &&String| std::env::var(name).ok().as_ref() == top.env.get(*name);
    let removed = top.env.keys().filter(|it| !program.env.contains_key(*it));
    Some(ShellCommand {
        folder: (!stays).then(|| sandbox.as_in_users_tree(folder)),
        unset: removed
            .filter(is_settable)
            .filter(is_users)
            .cloned()
            .collect(),
        assignments: changed.into_iter().map(assignment).collect(),
        words: Vec::from_iter(program.argv.iter().map(|it| sandbox.as_portable_word(it))),
        is_compound: false,
    })
}
