//! Recognising build folders, which name the sources and themselves by absolute path.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use regex::bytes::regex;

use super::MAX_NEIGHBOURS;
use crate::files::user_file;

/// The files in which CMake, Meson and Autoconf note where the sources and the build are.
pub(super) const RECORDS: [&str; 3] = [
    "CMakeCache.txt",
    "meson-info/meson-info.json",
    "config.status",
];

/// Where a build folder takes its sources and itself to be.
pub(super) struct Record {
    source: PathBuf,
    build: PathBuf,
}

impl Record {
    pub fn of(folder: &Path) -> Option<Self> {
        let text = RECORDS
            .iter()
            .find_map(|it| user_file::bytes(folder.join(it)).ok())?;
        let (mut source, mut build) = (None, None);
        let noted = regex!(
            r#"(?mx-u) ^CMAKE_(HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=(.+)$
                | "(source|build)":\ ("(?:[^"\\]|\\.)+")
                | ^(srcdir|ac_pwd)='(.+)'$"#
        );
        for found in noted.captures_iter(&text) {
            let (_, [key, value]) = found.extract();
            let quoted = serde_json::from_slice::<PathBuf>(value).ok();
            let place = match key {
                b"HOME_DIRECTORY" | b"source" | b"srcdir" => &mut source,
                _ => &mut build,
            };
            place.get_or_insert(quoted.unwrap_or_else(|| value.to_path_lossy().into()));
        }
        let build = build?;
        let source = build.join(source?);
        Some(Self { source, build })
    }

    /// Another name that `folder` has for `root`: one through a link, or where the project was
    /// before it was moved or copied.
    pub fn alias(&self, folder: &Path, root: &Path) -> Option<PathBuf> {
        let former = folder.strip_prefix(root).ok().and_then(|inside| {
            let former = self.build.ancestors().nth(inside.iter().count())?;
            // A checkout that was built elsewhere and put into the project has not been its root.
            let is_ours = self.build.ends_with(inside) && self.source.starts_with(former);
            is_ours.then_some(former)
        });
        let linked = || self.source.ancestors().find(|it| leads_to(it, root));
        let alias = former.or_else(linked)?;
        let is_plain = alias.parent().is_some() && alias.iter().all(|it| it != "..");
        (is_plain && alias != root).then(|| alias.to_owned())
    }

    /// Whether the folder is for building `root` itself, and holds none of its sources.
    pub fn is_only_for(&self, folder: &Path, root: &Path) -> bool {
        let has_moved = self.alias(folder, root).is_some_and(|it| it == self.source);
        folder != root && (has_moved || leads_to(&self.source, root))
    }
}

fn leads_to(path: &Path, real: &Path) -> bool {
    path.canonicalize().is_ok_and(|it| it == real)
}

/// The project's build folders outside `top`: those near it, those that a link in it leads to, and
/// those that one of the shell `lines` names.
pub(super) fn outside(root: &Path, top: &Path, lines: &[&str]) -> BTreeSet<PathBuf> {
    let real = |path: PathBuf| {
        let path = path.canonicalize().ok()?;
        (path.is_dir() && !path.starts_with(top) && !top.starts_with(&path)).then_some(path)
    };
    let words = lines.iter().flat_map(|it| words(it));
    let named = Vec::from_iter(words.filter_map(|it| {
        // The program that a line starts may not be built yet.
        let path = root.join(it);
        path.ancestors().find_map(|it| real(it.to_owned()))
    }));
    let beside = root.parent().into_iter().flat_map(folders_in);
    let near = beside.flat_map(|it| folders_in(&it).into_iter().chain([it]));
    let near = near.filter(|it| RECORDS.iter().any(|name| it.join(name).exists()));
    let around = named
        .iter()
        .flat_map(|it| it.ancestors())
        .map(Path::to_owned);
    let candidates = near.chain(folders_in(root)).chain(around).filter_map(real);
    let builds_ours = |folder: &PathBuf| {
        let source = Record::of(folder).and_then(|it| it.source.canonicalize().ok());
        source.is_some_and(|it| it.starts_with(top))
    };
    let mut found = BTreeSet::from_iter(candidates.filter(builds_ours));
    found.extend(named.into_iter().filter(|it| has_rules_for(it, root)));
    let all = found.clone();
    found.retain(|it| !it.ancestors().skip(1).any(|outer| all.contains(outer)));
    found
}

/// Whether the folder's makefile or Ninja file names the project's folder.
fn has_rules_for(folder: &Path, root: &Path) -> bool {
    let name = root.file_name().unwrap_or_default().as_encoded_bytes();
    let mention = [b"/", name].concat();
    let texts = ["Makefile", "build.ninja"].map(|it| user_file::bytes(folder.join(it)));
    texts.iter().flatten().any(|text| {
        let plain = text.replace("\\ ", " ").replace("$ ", " ");
        plain.contains_str(&mention)
    })
}

/// The words of a shell line that may be paths outside the project.
fn words(line: &str) -> Vec<PathBuf> {
    let path = |word: String| {
        let start = word.starts_with('-').then(|| word.find(['/', '.', '~']));
        let word = word[start.unwrap_or(Some(0))?..].trim_end_matches([';', ')']);
        let own = word.strip_prefix("~/").or(word.strip_prefix("$HOME/"));
        match own {
            Some(rest) => Some(std::env::home_dir()?.join(rest)),
            None => word.contains('/').then(|| word.into()),
        }
    };
    let words = shlex::split(line).unwrap_or_default();
    words.into_iter().filter_map(path).collect()
}

/// The subfolders and links in `folder`, or none if it has too many entries to be the project's.
fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries = Vec::from_iter(entries.take(MAX_NEIGHBOURS + 1));
    if entries.len() > MAX_NEIGHBOURS {
        return Vec::new();
    }
    entries.retain(|it| it.file_type().is_ok_and(|it| !it.is_file()));
    entries.iter().map(fs::DirEntry::path).collect()
}
