//! The lines that were added or edited since a revision.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::catalog::git::{self, Base, UNTRACKED};
use crate::error::Result;

/// Flags that pin the diff's format, whatever the user's git settings are.
const DIFF: &str = "-c core.quotePath=false -c diff.autoRefreshIndex=false diff --unified=0 \
    --inter-hunk-context=0 --relative --no-color --no-ext-diff --no-textconv --text --find-renames \
    --ignore-cr-at-eol --ignore-submodules --src-prefix=a/ --dst-prefix=b/";

/// The changed lines of each file, in order.
pub struct ChangedLines(HashMap<String, Vec<Range<usize>>>);

impl ChangedLines {
    pub fn since(root: &Path, base: &Base) -> Result<Self> {
        let mut files = parse_diff(&base.run_on(root, DIFF, &[])?);
        for path in git::paths(&base.run(root, UNTRACKED, &[])?) {
            files
                .entry(git::text(path))
                .or_default()
                .push(1..usize::MAX);
        }
        Ok(Self(files))
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn has_any(&self, path: &str, first_line: usize, last_line: usize) -> bool {
        self.0.get(path).is_some_and(|ranges| {
            let next = ranges.get(ranges.partition_point(|it| it.end <= first_line));
            next.is_some_and(|it| it.start <= last_line)
        })
    }
}

/// Whether the file at `path` was added, changed or removed since `base`.
pub(crate) fn has_changed(root: &Path, base: &Base, path: &str) -> Result<bool> {
    Ok(!base.run_on(root, DIFF, &[path])?.is_empty()
        || !base.run(root, UNTRACKED, &["--", path])?.is_empty())
}

fn parse_diff(diff: &[u8]) -> HashMap<String, Vec<Range<usize>>> {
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
