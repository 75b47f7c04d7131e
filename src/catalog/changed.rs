//! The lines that differ from a git revision, uncommitted and untracked files included.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use super::Mutant;
use crate::error::{Error, Result};

/// The changed lines of each file, in order.
pub(super) struct Changed(HashMap<String, Vec<Range<usize>>>);

/// Flags that pin the diff's format, whatever the user's git settings are.
const DIFF: &str = "-c core.quotePath=false -c diff.autoRefreshIndex=false diff --unified=0 \
    --inter-hunk-context=0 --relative --no-color --no-ext-diff --no-textconv --text --find-renames \
    --ignore-cr-at-eol --ignore-submodules --src-prefix=a/ --dst-prefix=b/";

impl Changed {
    pub(super) fn since(root: &Path, revision: &str) -> Result<Self> {
        let fix = "give --since a branch, tag or commit that this clone has; in CI, fetch its history first";
        let failed = |cause| Error::usage(format!("--since {revision}: {cause}"), fix);
        git(root, &["rev-parse", "--git-dir"]).map_err(|cause| {
            Error::usage(
                format!("--since needs git and a repository: {cause}"),
                "run it in a git checkout, or leave it out",
            )
        })?;
        let commit = format!("{revision}^{{commit}}");
        let commit = git(
            root,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &commit,
            ],
        )
        .map_err(|_| failed("git knows no such revision".into()))?;
        let commit = commit.trim().to_str_lossy();
        // What the other branch gained since this one left it is not this one's change.
        let base = git(root, &["merge-base", &commit, "HEAD"])
            .map(|it| it.trim().to_str_lossy().into_owned());
        let base = base.unwrap_or_else(|_| commit.into());
        let arguments: Vec<&str> = DIFF.split(' ').chain([&*base, "--"]).collect();
        let mut files = parse(&git(root, &arguments).map_err(failed)?);
        let untracked =
            git(root, &["ls-files", "--others", "--exclude-standard", "-z"]).map_err(failed)?;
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
        self.0.get(&*mutant.file).is_some_and(|ranges| {
            let next = ranges.get(ranges.partition_point(|it| it.end <= mutant.line));
            next.is_some_and(|it| it.start <= mutant.last_line)
        })
    }
}

fn git(root: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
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
