//! The questions that are put to git. None of them writes to the repository.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::error::{Error, Result};

/// Lists the files whose contents differ from a commit, for [`numstat_paths`].
pub(super) const EDITED: &str = "-c diff.autoRefreshIndex=false diff -z --numstat --relative \
    --no-renames --no-ext-diff --no-textconv";
pub(super) const UNTRACKED: &str = "ls-files --others --exclude-standard -z";

/// Git's output, or its error. `command` is split at spaces, and `operands` follow as they are.
pub(super) fn run(root: &Path, command: &str, operands: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("git")
        .arg("--no-optional-locks")
        .args(command.split(' '))
        .args(operands)
        .current_dir(root)
        .env_remove("GIT_DIFF_OPTS")
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| format!("cannot start git: {cause}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(text(output.stderr.trim())),
    }
}

/// Like [`run`], for an answer of one line.
fn line(root: &Path, command: &str, operands: &[&str]) -> Result<String, String> {
    Ok(text(&run(root, command, operands)?)
        .trim_end_matches('\n')
        .into())
}

pub(super) fn text(bytes: &[u8]) -> String {
    bytes.to_str_lossy().into_owned()
}

/// The paths in a list that was printed with `-z`.
pub(super) fn paths(listed: &[u8]) -> impl Iterator<Item = &[u8]> {
    listed.split_str("\0").filter(|it| !it.is_empty())
}

/// The paths in what `diff -z --numstat` prints. `--name-only` would also list each file of which
/// only the time has changed, as in a copied checkout, since the index is not refreshed.
pub(super) fn numstat_paths(listed: &[u8]) -> impl Iterator<Item = &[u8]> {
    paths(listed).filter_map(|it| it.splitn_str(3, "\t").nth(2))
}

/// The commit that `--since REVISION` compares with: the merge base of that revision and `HEAD`.
/// What the revision has gained since then is not a change of this branch.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    /// The revision as the user named it.
    revision: String,
    commit: String,
}

impl Base {
    pub(super) fn find(root: &Path, revision: &str) -> Result<Self> {
        let is_shallow = is_shallow(root).map_err(|cause| {
            let message = format!("--since needs git and a repository: {cause}");
            Error::usage(message, "run it in a git checkout, or leave it out")
        })?;
        let verify = "rev-parse --verify --quiet --end-of-options";
        let tip = line(root, verify, &[&format!("{revision}^{{commit}}")]);
        let commit = match tip.map(|tip| (line(root, "merge-base", &[&tip, "HEAD"]), tip)) {
            Ok((Ok(merge_base), _)) => merge_base,
            _ if is_shallow => {
                let cause =
                    "this clone is shallow, and lacks that revision or the history since it";
                let fix =
                    "run `git fetch --unshallow`; with actions/checkout, set `fetch-depth: 0`";
                return Err(Error::usage(format!("--since {revision}: {cause}"), fix));
            }
            Ok((Err(_), unrelated_tip)) => unrelated_tip,
            Err(_) => return Err(since_error(revision, "git knows no such revision")),
        };
        let revision = revision.into();
        Ok(Self { revision, commit })
    }

    /// Like [`run`], with an error that names `--since`.
    pub(super) fn run(&self, root: &Path, command: &str, operands: &[&str]) -> Result<Vec<u8>> {
        run(root, command, operands).map_err(|cause| since_error(&self.revision, &cause))
    }

    /// Runs `command COMMIT -- paths`.
    pub(super) fn run_on(&self, root: &Path, command: &str, paths: &[&str]) -> Result<Vec<u8>> {
        self.run(root, &format!("{command} {} --", self.commit), paths)
    }

    /// The file as this commit has it, if it does.
    pub fn read(&self, root: &Path, path: &str) -> Option<Vec<u8>> {
        file_at(root, &self.commit, path)
    }
}

fn since_error(revision: &str, cause: &str) -> Error {
    let fix =
        "give --since a branch, tag or commit that this clone has; in CI, fetch its history first";
    Error::usage(format!("--since {revision}: {cause}"), fix)
}

fn file_at(root: &Path, commit: &str, path: &str) -> Option<Vec<u8>> {
    run(root, "cat-file blob", &[&format!("{commit}:./{path}")]).ok()
}

fn is_shallow(root: &Path) -> Result<bool, String> {
    Ok(line(root, "rev-parse --is-shallow-repository", &[])? == "true")
}

pub(super) fn head(root: &Path) -> Option<String> {
    line(root, "rev-parse --verify --quiet HEAD", &[]).ok()
}

/// Whether `root` is in a repository that has a commit to compare with.
pub(crate) fn has_commit(root: &Path) -> bool {
    head(root).is_some()
}

/// Whether git ignores the folder `root`, and tracks nothing in it.
pub(crate) fn is_ignored(root: &Path) -> bool {
    run(root, "check-ignore --quiet --no-index .", &[]).is_ok()
        && run(root, "ls-files", &[]).is_ok_and(|it| it.is_empty())
}

/// Whether `root` is in a repository with all of its commits.
pub(crate) fn has_history(root: &Path) -> bool {
    is_shallow(root) == Ok(false) && has_commit(root)
}

/// The latest versions of the file at `path` that git has, on any branch.
pub(crate) fn versions(root: &Path, path: &str) -> impl Iterator<Item = Vec<u8>> {
    let command = "--literal-pathspecs rev-list --all --full-history --max-count=50 --";
    let commits = run(root, command, &[path]).unwrap_or_default();
    let commits = Vec::from_iter(commits.lines().map(text));
    commits
        .into_iter()
        .filter_map(|it| file_at(root, &it, path))
}

/// The top of the checkout that holds `folder`, and the git folder that its worktrees share.
pub(crate) fn checkout_of(folder: &Path) -> Option<[PathBuf; 2]> {
    let ask = |flag| {
        let answer = run(folder, "rev-parse", &[flag]).ok()?;
        let path = answer.strip_suffix(b"\n")?.to_path().ok()?;
        folder.join(path).canonicalize().ok()
    };
    Some([ask("--show-toplevel")?, ask("--git-common-dir")?])
}

/// The path of `root` from the top of its repository, ending in `/`. Empty at the top, or in none.
pub(crate) fn place_in_repository(root: &Path) -> String {
    line(root, "rev-parse --show-prefix", &[]).unwrap_or_default()
}
