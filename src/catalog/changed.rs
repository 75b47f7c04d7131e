//! The lines that differ from a git revision, uncommitted and untracked files included.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use bstr::ByteSlice;

use super::{Mutant, Overlay};
use crate::error::{Error, Result};
use crate::language::paths::is_test_in;

/// The changed lines of each file, in order.
pub(super) struct Changed(HashMap<String, Vec<Range<usize>>>);

/// Flags that pin the diff's format, whatever the user's git settings are.
const DIFF: &str = "-c core.quotePath=false -c diff.autoRefreshIndex=false diff --unified=0 \
    --inter-hunk-context=0 --relative --no-color --no-ext-diff --no-textconv --text --find-renames \
    --ignore-cr-at-eol --ignore-submodules --src-prefix=a/ --dst-prefix=b/";

/// Lists the files whose contents differ from a commit, for [`counted_paths`].
pub(super) const EDITED: &str = "-c diff.autoRefreshIndex=false diff -z --numstat --relative \
    --no-renames --no-ext-diff --no-textconv";

const UNTRACKED: [&str; 4] = ["ls-files", "--others", "--exclude-standard", "-z"];

impl Changed {
    pub(super) fn since(root: &Path, base: &Base) -> Result<Self> {
        let arguments: Vec<&str> = DIFF.split(' ').chain([&*base.commit, "--"]).collect();
        let mut files = parse(&base.git(root, &arguments)?);
        let untracked = base.git(root, &UNTRACKED)?;
        for path in untracked.split_str("\0") {
            files
                .entry(path.to_str_lossy().into())
                .or_default()
                .push(1..usize::MAX);
        }
        Ok(Self(files))
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub(super) fn touches(&self, mutant: &Mutant) -> bool {
        self.has_any(&mutant.file, mutant.line, mutant.last_line)
    }

    pub(super) fn has_any(&self, path: &str, first_line: usize, last_line: usize) -> bool {
        self.0.get(path).is_some_and(|ranges| {
            let next = ranges.get(ranges.partition_point(|it| it.end <= first_line));
            next.is_some_and(|it| it.start <= last_line)
        })
    }
}

/// The paths in what `diff -z --numstat` prints. `--name-only` would also list each file of which
/// only the time has changed, as in a copied checkout, since the index is not refreshed.
pub(super) fn counted_paths(listed: &[u8]) -> impl Iterator<Item = &[u8]> {
    let entries = listed.split_str("\0");
    entries.filter_map(|it| it.splitn_str(3, "\t").nth(2))
}

/// The files that were added, changed or removed since `base`.
pub(super) fn changed_files(root: &Path, base: &Base) -> Result<Vec<String>> {
    let names = ["--numstat", "--no-renames", "-z", &base.commit, "--"];
    let format = DIFF.split(' ').filter(|it| *it != "--unified=0");
    let edited = base.git(root, &Vec::from_iter(format.chain(names)))?;
    let untracked = base.git(root, &UNTRACKED)?;
    let paths = counted_paths(&edited).chain(untracked.split_str("\0"));
    Ok(paths.flat_map(str::from_utf8).map(str::to_owned).collect())
}

/// The files of tests, their helpers and their data that differ from `base`, as they were.
pub(crate) fn changed_tests(root: &Path, base: &Base) -> Result<Overlay> {
    let mut files = changed_files(root, base)?;
    files.retain(|file| {
        let is_installed = |part| matches!(part, "__pycache__" | "node_modules" | "site-packages");
        is_test_in(root, Path::new(file))
            && !file.ends_with(".md")
            && !file.split('/').any(is_installed)
    });
    let with_old = |file: String| {
        let old = base.read(root, &file).map(Arc::from);
        (file, old)
    };
    Ok(files.into_iter().map(with_old).collect())
}

/// Whether the file at `path` was added, changed or removed since `base`.
pub(crate) fn has_changed(root: &Path, base: &Base, path: &str) -> Result<bool> {
    let diff = Vec::from_iter(DIFF.split(' ').chain([&*base.commit, "--", path]));
    let untracked = [&UNTRACKED[..], &["--", path]].concat();
    Ok(!base.git(root, &diff)?.is_empty() || !base.git(root, &untracked)?.is_empty())
}

/// The commit where this branch left a revision. What that gained since is no change of this one.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    /// As the user named it.
    revision: String,
    pub(super) commit: String,
}

impl Base {
    pub(super) fn find(root: &Path, revision: &str) -> Result<Self> {
        Ok(Self {
            commit: fork_point(root, revision)?,
            revision: revision.to_owned(),
        })
    }

    pub(super) fn git(&self, root: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
        git(root, arguments).map_err(|cause| failure(&self.revision, cause))
    }

    /// The file as this commit has it, if it does.
    pub(super) fn read(&self, root: &Path, path: &str) -> Option<Vec<u8>> {
        let object = format!("{}:./{path}", self.commit);
        git(root, &["cat-file", "blob", &object]).ok()
    }
}

fn fork_point(root: &Path, revision: &str) -> Result<String> {
    let ask =
        |arguments: &[&str]| git(root, arguments).map(|it| it.trim().to_str_lossy().into_owned());
    let is_shallow = ask(&["rev-parse", "--is-shallow-repository"]).map_err(|cause| {
        Error::usage(
            format!("--since needs git and a repository: {cause}"),
            "run it in a git checkout, or leave it out",
        )
    })? == "true";
    let shallow = || {
        Error::usage(
            format!(
                "--since {revision}: this clone is shallow, and lacks that revision or the history since it"
            ),
            "run `git fetch --unshallow`; with actions/checkout, set `fetch-depth: 0`",
        )
    };
    let commit = format!("{revision}^{{commit}}");
    let commit = ask(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &commit,
    ]);
    match commit.map(|it| (ask(&["merge-base", &it, "HEAD"]), it)) {
        Ok((Ok(base), _)) => Ok(base),
        _ if is_shallow => Err(shallow()),
        Ok((Err(_), commit)) => Ok(commit),
        Err(_) => Err(failure(revision, "git knows no such revision".into())),
    }
}

fn failure(revision: &str, cause: String) -> Error {
    let fix =
        "give --since a branch, tag or commit that this clone has; in CI, fetch its history first";
    Error::usage(format!("--since {revision}: {cause}"), fix)
}

/// Whether `root` is in a repository that has a commit to compare with.
pub(crate) fn has_commit(root: &Path) -> bool {
    git(root, &["rev-parse", "--verify", "--quiet", "HEAD"]).is_ok()
}

/// The path of `root` from the top of its repository, ending in `/`. Empty at the top, or in none.
pub(crate) fn place_in_repository(root: &Path) -> String {
    let prefix = git(root, &["rev-parse", "--show-prefix"]).unwrap_or_default();
    prefix.to_str_lossy().trim_end_matches('\n').into()
}

pub(super) fn git(root: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut git = Command::new("git");
    git.arg("--no-optional-locks")
        .args(arguments)
        .current_dir(root);
    let output = git
        .env_remove("GIT_DIFF_OPTS")
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|cause| format!("cannot start git: {cause}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(output.stderr.trim().to_str_lossy().into()),
    }
}

fn parse(diff: &[u8]) -> HashMap<String, Vec<Range<usize>>> {
    let mut files: HashMap<_, Vec<_>> = HashMap::new();
    let (mut path, mut in_header) = (String::new(), false);
    for line in diff.lines() {
        if line.starts_with(b"diff --git ") {
            in_header = true;
        } else if let Some(name) = line.strip_prefix(b"+++ ").filter(|_| in_header) {
            path = unquote(&name.to_str_lossy());
        } else if line.starts_with(b"@@ ") {
            in_header = false;
            if let Some(lines) = new_lines(line) {
                files.entry(path.clone()).or_default().push(lines);
            }
        }
    }
    files
}

/// The lines that `@@ -1,2 +3,4 @@` adds, if any.
fn new_lines(header: &[u8]) -> Option<Range<usize>> {
    let added = header.split_str(" ").nth(2)?.to_str().ok()?;
    let (first, count) = added.split_once(',').unwrap_or((added, "1"));
    let (first, count): (usize, usize) = (first.parse().ok()?, count.parse().ok()?);
    (count > 0).then(|| first..first + count)
}

/// Git ends a name that has a space with a tab, and quotes one that has a quote or a tab.
fn unquote(name: &str) -> String {
    let name = name.trim_end_matches('\t');
    let name = serde_json::from_str(name).unwrap_or_else(|_| name.to_string());
    name.strip_prefix("b/").unwrap_or(&name).into()
}
