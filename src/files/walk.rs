//! Walks a folder of the user's under its `.gitignore` and `.ignore` files, without ever hanging.

use std::path::Path;
use std::sync::{Arc, mpsc};

use ignore::{DirEntry, WalkBuilder};

/// The readable entries from `top` down that `keep` accepts, from a walker set up by `configure`.
///
/// The `ignore` crate would wait for ever on a named pipe in place of an ignore file. So a folder
/// that has one is walked last, and no ignore file applies in it.
pub(crate) fn entries(
    top: &Path,
    configure: impl Fn(&mut WalkBuilder) -> &mut WalkBuilder,
    keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static,
) -> impl Iterator<Item = DirEntry> {
    let (keep, (postpone, postponed)) = (Arc::new(keep), mpsc::channel());
    let tops = std::iter::once(top.to_owned());
    let tops = tops.chain(std::iter::from_fn(move || postponed.try_recv().ok()));
    tops.flat_map(move |top| {
        let mut walk = WalkBuilder::new(&top);
        configure(&mut walk);
        let real = top.canonicalize().unwrap_or(top);
        let is_unsafe = real.ancestors().any(has_special_rules);
        if is_unsafe {
            walk.git_ignore(false).ignore(false);
        }
        let (keep, postpone) = (Arc::clone(&keep), postpone.clone());
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
            let must_wait = || is_folder && !is_unsafe && has_special_rules(entry.path());
            keep(entry) && !(must_wait() && postpone.send(entry.path().to_owned()).is_ok())
        });
        walk.build().flatten()
    })
}

/// Whether an ignore file of `folder` is a pipe, a socket or a device.
fn has_special_rules(folder: &Path) -> bool {
    let rules = [".gitignore", ".ignore"].map(|it| folder.join(it).metadata());
    (rules.iter().flatten()).any(|it| !it.is_file() && !it.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_with_a_named_pipe_for_rules_is_walked_whole() {
        let root = tempfile::tempdir().unwrap();
        let script = "mkdir -p piped/inner plain && mkfifo piped/.gitignore && echo b > .gitignore \
                      && touch piped/inner/a piped/inner/unwanted plain/a plain/b";
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script]).current_dir(&root);
        assert!(shell.status().unwrap().success());
        let keep = |it: &DirEntry| it.file_name() != "unwanted";
        let all = entries(root.path(), |it| it.require_git(false), keep);
        let files = all.map(DirEntry::into_path).filter(|it| it.is_file());
        let expected = ["plain/a", "piped/inner/a"].map(|it| root.path().join(it));
        assert_eq!(Vec::from_iter(files), expected);
    }
}
