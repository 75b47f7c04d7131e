//! The copy of a Python project that is installed in its own environment.
//!
//! Other packages are links to the user's. This one is copied, since tox and its like replace it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::files::user_file;

/// `direct_url.json`, which an installer leaves where a package has not come from an index.
#[derive(Deserialize)]
struct Origin {
    url: String,
}

/// The entries of the `site-packages` in `folder` that were installed from somewhere in `root`.
pub(super) fn from_project(folder: &Path, root: &Path) -> HashSet<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let records = (entries.map(|it| it.path()))
        .filter(|it| it.extension().is_some_and(|it| it == "dist-info"))
        .filter(|it| source_of(it).is_some_and(|source| source.starts_with(root)))
        .flat_map(|it| user_file::text(it.join("RECORD")));
    let mut own = HashSet::new();
    for record in records {
        let tops = record
            .lines()
            .flat_map(|it| it.trim_start_matches('"').split(['/', ',']).next());
        own.extend(tops.map(|it| folder.join(it)));
    }
    own
}

fn source_of(metadata: &Path) -> Option<PathBuf> {
    let text = user_file::text(metadata.join("direct_url.json")).ok()?;
    let Origin { url } = serde_json::from_str(&text).ok()?;
    let path = percent_decode_str(url.strip_prefix("file://")?)
        .decode_utf8()
        .ok()?;
    Some(PathBuf::from(&*path))
}
