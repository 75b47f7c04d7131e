//! Which files may import which, as far as their text shows it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use regex::bytes::{Regex, regex};

use crate::language::Runtime;

/// A file with a name like this is known by that name alone.
const TEST_AFFIXES: [&str; 6] = ["test_", "_test", ".test", "-test", ".spec", "_spec"];

/// Whether this code loads a module by a name that it computes, or lists a folder.
pub(crate) fn may_import_any_file(text: &[u8]) -> bool {
    let computed_import = regex!(
        r#"(?x-u) \b(?:require|import|import_module|__import__|requireActual|importActual)
        \((?:\s*[^\s'")]|\s*['"][^'"\n]*['"]\s*[+%.])
        |\b(?:listdir|scandir|iterdir|readdir(?:Sync)?|r?glob(?:Sync)?|os\.walk)\("#
    );
    computed_import.is_match(text)
}

/// `changed`, with each file of `texts` that may import one of them, directly or through others.
pub(crate) fn with_importers(changed: &[String], texts: &[(&String, Vec<u8>)]) -> BTreeSet<String> {
    let (mut affected, mut new) = (BTreeSet::from_iter(changed.to_vec()), changed.to_vec());
    while !new.is_empty() {
        let patterns = Vec::from_iter(new.iter().map(|it| mention_of(Path::new(it))));
        // If they are too many for one expression, any file may name one.
        let mention = Regex::new(&format!(r"(?-u:{})(?-u:\b)", patterns.join("|"))).ok();
        let others = texts.iter().filter(|it| !affected.contains(it.0));
        let naming = others.filter(|it| mention.as_ref().is_none_or(|one| one.is_match(&it.1)));
        new = naming.map(|it| it.0.clone()).collect();
        affected.extend(new.clone());
    }
    affected
}

/// A pattern for the ways in which another file may import `file`.
fn mention_of(file: &Path) -> String {
    let name = |it: Option<&OsStr>| it.unwrap_or_default().to_string_lossy().into_owned();
    let stem = name(file.file_stem());
    let is_distinct = TEST_AFFIXES.iter().any(|it| stem.contains(it));
    let stem = regex::escape(&stem);
    let folder = regex::escape(&name(file.parent().and_then(Path::file_name)));
    if is_distinct || Runtime::Python.runs(file) {
        format!("(?u:{stem})")
    } else if stem == "index" {
        // An import of its folder means it.
        format!("(?u:/index|/{folder})")
    } else {
        // `test/parse.js` is not what `../lib/parse` means.
        format!(r"(?u:(?:\.|{folder})/{stem})")
    }
}
