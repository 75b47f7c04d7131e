//! What a runner needs to see from a project's files that the project uses it.

use std::path::{Path, PathBuf};

use crate::files::{user_file, walk};

/// Commands that were found, and the file that showed them.
#[derive(Default)]
pub(crate) struct Detected {
    pub configure: Option<String>,
    pub build: Option<String>,
    pub test: String,
    pub evidence: String,
}

impl Detected {
    pub fn tested_by(test: impl Into<String>, evidence: impl Into<String>) -> Option<Self> {
        Some(Self {
            test: test.into(),
            evidence: evidence.into(),
            ..Self::default()
        })
    }
}

/// Files with one of these extensions that are named or placed like tests, from the root.
pub(super) fn test_files<'a>(
    root: &'a Path,
    extensions: &'a [&str],
) -> impl Iterator<Item = PathBuf> + 'a {
    let installed =
        |path: &Path| path.ends_with("node_modules") || path.join("pyvenv.cfg").exists();
    let entries = walk::entries(
        root,
        |walk| walk.ignore(false).sort_by_file_name(Ord::cmp),
        move |entry| !installed(entry.path()),
    );
    entries.filter_map(move |entry| {
        let path = entry.path().strip_prefix(root).ok()?;
        let wanted = extensions.contains(&path.extension()?.to_str()?);
        let stem = path.file_stem()?.to_str()?;
        let named = stem.starts_with("test") || stem.ends_with("test");
        let placed = path.starts_with("test") || path.starts_with("tests");
        (wanted && (named || placed)).then(|| path.to_owned())
    })
}

/// Empty for a file that cannot be read, which then shows nothing.
pub(crate) fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&user_file::bytes(path).unwrap_or_default()).into_owned()
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path)
        .map(|it| it.join(program))
        .find(|it| it.is_file())
}
