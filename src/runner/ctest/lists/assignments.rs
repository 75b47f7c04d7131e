//! The commands of CMake that set variables.

use std::fs;
use std::path::{Path, PathBuf};

use globset::Glob;
use regex::regex;

use super::variables::{UNKNOWN, Variables, items, known};
use crate::shell::file_name;

/// `real` gives the place on disk of a path among the sources.
pub(super) fn apply(
    command: &str,
    words: &[&str],
    variables: &mut Variables,
    real: &dyn Fn(&Path) -> Option<PathBuf>,
) {
    let (name, value) = match (command, words) {
        ("set", [name, .., "CACHE", _, _]) if variables.has(name) => return,
        ("set", [name, values @ ..]) => {
            let end = values.iter().position(|it| *it == "CACHE");
            (name, values[..end.unwrap_or(values.len())].join(";"))
        }
        ("unset", [name, ..]) => (name, String::new()),
        ("list", ["APPEND" | "PREPEND", name, more @ ..] | ["INSERT", name, _, more @ ..]) => {
            let old = variables.has(name).then(|| variables.get(name));
            (
                name,
                Vec::from_iter(old.into_iter().chain(more.iter().copied())).join(";"),
            )
        }
        ("list", ["REMOVE_ITEM", name, gone @ ..]) => {
            let kept = items(variables.get(name)).filter(|it| !gone.contains(it));
            (name, Vec::from_iter(kept).join(";"))
        }
        ("string", ["TOUPPER", text, name]) => (name, text.to_ascii_uppercase()),
        ("string", ["TOLOWER", text, name]) => (name, text.to_ascii_lowercase()),
        ("string", ["REPLACE", old, new, name, text])
            if known(old).is_some_and(|it| !it.is_empty()) =>
        {
            (name, text.replace(old, new))
        }
        ("get_filename_component", [name, path, "NAME"]) => (name, file_name(path).to_owned()),
        ("get_filename_component", [name, path, "NAME_WE"]) => {
            (name, file_name(path).split('.').take(1).collect())
        }
        ("file", ["GLOB", name, patterns @ ..]) => {
            let folder = Path::new(variables.get("CMAKE_CURRENT_SOURCE_DIR"));
            (
                name,
                matching(folder, patterns, real).unwrap_or(UNKNOWN.into()),
            )
        }
        _ => {
            // Whichever of its arguments such a command sets, the old value is gone.
            if regex!(r"^(list|string|file|math|cmake_path|(get|find|check)_\w+)$")
                .is_match(command)
            {
                let is_set = |it: &&&str| variables.has(it) && !it.starts_with("CMAKE_");
                for name in Vec::from_iter(words.iter().filter(is_set)) {
                    variables.set(name, UNKNOWN);
                }
            }
            return;
        }
    };
    variables.set(name, &value);
}

/// The list that `file(GLOB)` gives, where only the names of files have wildcards.
fn matching(
    folder: &Path,
    patterns: &[&str],
    real: &dyn Fn(&Path) -> Option<PathBuf>,
) -> Option<String> {
    let patterns = Vec::from_iter(
        patterns
            .iter()
            .copied()
            .filter(|it| *it != "CONFIGURE_DEPENDS"),
    );
    let (base, patterns) = match &patterns[..] {
        ["RELATIVE", base, rest @ ..] => (*base, rest),
        all => ("", all),
    };
    let mut found = Vec::new();
    for pattern in patterns {
        let pattern = folder.join(known(pattern)?);
        let (parent, name) = (pattern.parent()?, pattern.file_name()?.to_str()?);
        let glob = Glob::new(name).ok()?.compile_matcher();
        let names = fs::read_dir(real(parent)?)
            .ok()?
            .flatten()
            .map(|it| it.file_name());
        for path in names
            .filter(|it| glob.is_match(it))
            .map(|it| parent.join(it))
        {
            found.push(path.strip_prefix(base).ok()?.to_str()?.to_owned());
        }
    }
    found.sort();
    Some(found.join(";"))
}
