//! The lines that differ from a git revision, uncommitted and untracked files included.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use bstr::ByteSlice;

use super::discover::has_own_folder;
use super::{Mutant, Overlay};
use crate::error::{Error, Result};
use crate::language::paths::{self, Reason};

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

/// A file of the repository that differs from a revision.
pub(crate) struct ChangedFile {
    /// From the project's root, and so starting with `..` if the file is outside the project.
    pub path: PathBuf,
    pub is_new: bool,
    pub is_gone: bool,
}

impl ChangedFile {
    /// Its path, if it is in the project.
    pub(crate) fn name(&self) -> Option<&str> {
        self.path.to_str().filter(|_| !self.path.starts_with(".."))
    }
}

/// The files that were added, changed or removed since `base`, anywhere in the repository. What an
/// installer or a build has left untracked is no change.
pub(crate) fn changed_files(root: &Path, base: &Base) -> Result<Vec<ChangedFile>> {
    let diff = |format: &[&str]| {
        let words = "-c diff.autoRefreshIndex=false -c diff.relative=false diff -z --no-renames \
            --no-ext-diff --no-textconv --ignore-cr-at-eol --ignore-submodules=untracked";
        let words = words.split(' ').chain(format.iter().copied());
        base.git(root, &Vec::from_iter(words.chain([&*base.commit, "--"])))
    };
    let (edited, added) = (
        diff(&["--numstat"])?,
        diff(&["--name-only", "--diff-filter=A"])?,
    );
    let added = HashSet::<_>::from_iter(added.split_str("\0"));
    let untracked = base.git(root, &[&UNTRACKED[..], &["--full-name", ":/"]].concat())?;
    let place = PathBuf::from(place_in_repository(root));
    let file = |from_top: &[u8], is_new| {
        let path = relative(&from_top.to_path_lossy(), &place);
        let is_gone = root.join(&path).symlink_metadata().is_err();
        ChangedFile {
            path,
            is_new,
            is_gone,
        }
    };
    let edited = counted_paths(&edited).map(|it| file(it, added.contains(it)));
    let untracked = untracked.split_str("\0").filter(|it| !it.is_empty());
    let mut known = HashMap::new();
    let untracked = untracked.map(|it| file(it, true)).filter(|file| {
        let is_compiled =
            |ending: &std::ffi::OsStr| ["o", "d", "gch", "pch"].iter().any(|it| ending == *it);
        !file.path.extension().is_some_and(is_compiled)
            && !file.path.ancestors().any(|folder| {
                let is_made = || {
                    is_installed(root, folder)
                        || paths::of_folder(root, folder) == Some(Reason::Generated)
                            && root.join(folder).is_dir()
                };
                *known.entry(folder.to_owned()).or_insert_with(is_made)
            })
    });
    let is_cache =
        |name: &std::ffi::OsStr| name == "__pycache__" || name == crate::files::own_folder::FOLDER;
    let all = edited.chain(untracked);
    Ok(all.filter(|it| !it.path.iter().any(is_cache)).collect())
}

/// The way from `folder` to `path`, which both start at the top of the repository.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path
        .iter()
        .zip(folder)
        .take_while(|it| it.0 == it.1)
        .count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(path.iter().skip(shared)).collect()
}

/// Whether this folder from `root` holds installed packages.
pub(crate) fn is_installed(root: &Path, folder: &Path) -> bool {
    let names = ["node_modules", "site-packages"];
    let holds = |name: &&str| root.join(folder).join(name).exists();
    names.iter().any(|it| folder.ends_with(it))
        || folder.file_name().is_some() && ["pyvenv.cfg", "conda-meta"].iter().any(holds)
}

/// Those of `changed` that are tests, their helpers or their data, as they were at `base`.
pub(crate) fn changed_tests(root: &Path, base: &Base, changed: &[ChangedFile]) -> Overlay {
    let with_old = |file: &ChangedFile| {
        let (name, path) = (file.name()?, &file.path);
        let is_test = paths::is_test_in(root, path)
            && !name.ends_with(".md")
            && has_own_folder(root, path)
            && !root.join(path).is_dir();
        let old = || (!file.is_new).then(|| base.read(root, name)).flatten();
        is_test.then(|| (name.to_owned(), old().map(Arc::from)))
    };
    changed.iter().filter_map(with_old).collect()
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
    pub(crate) fn read(&self, root: &Path, path: &str) -> Option<Vec<u8>> {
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

/// Whether `root` is in a repository with all of its commits.
pub(crate) fn has_history(root: &Path) -> bool {
    let answer = git(root, &["rev-parse", "--is-shallow-repository"]);
    answer.is_ok_and(|it| it.trim() == b"false") && has_commit(root)
}

/// The latest versions of the file at `path` that git has, on any branch.
pub(crate) fn versions(root: &Path, path: &str) -> impl Iterator<Item = Vec<u8>> {
    let words = "--literal-pathspecs rev-list --all --full-history --max-count=50 --";
    let commits = git(root, &Vec::from_iter(words.split(' ').chain([path])));
    let commits = commits.unwrap_or_default().to_str_lossy().into_owned();
    let objects = Vec::from_iter(commits.lines().map(|it| format!("{it}:./{path}")));
    (objects.into_iter()).flat_map(move |it| git(root, &["cat-file", "blob", &it]))
}

/// The top of the checkout that holds `folder`, and the git folder that its worktrees share.
pub(crate) fn checkout_of(folder: &Path) -> Option<[PathBuf; 2]> {
    let ask = |flag| {
        let answer = git(folder, &["rev-parse", flag]).ok()?;
        let path = answer.strip_suffix(b"\n")?.to_path().ok()?;
        folder.join(path).canonicalize().ok()
    };
    Some([ask("--show-toplevel")?, ask("--git-common-dir")?])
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
