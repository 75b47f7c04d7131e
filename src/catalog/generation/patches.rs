//! Patches as mutants: a reverted fix, or a fault that a model has proposed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::catalog::Mutant;
use crate::catalog::mutant::LATER_PART;
use crate::catalog::patch::Patch;
use crate::error::{Error, Result};
use crate::files::user_file;
use crate::language::{self, Edit, NAMES, paths};
use crate::text::phrase::some_of;

/// What a patch does to one of its files.
pub(super) enum Patched {
    /// The new content. The first file's mutant takes in the others.
    Text { bytes: Vec<u8>, is_first: bool },
    /// Why the patch does not apply.
    Misfit(String),
}

pub(super) fn is_patch(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["diff", "patch"]
        .iter()
        .any(|it| ending.eq_ignore_ascii_case(it))
}

/// `named`, with the patches in each folder in its place.
pub(super) fn with_folders_listed(root: &Path, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in named {
        let Ok(entries) = root.join(path).read_dir() else {
            all.push(path.clone());
            continue;
        };
        let files = entries.flatten().map(|it| path.join(it.file_name()));
        let mut patches = Vec::from_iter(files.filter(|it| is_patch(it)));
        if patches.is_empty() {
            let message = format!("{} holds no .diff or .patch file", path.display());
            return Err(Error::usage(message, "name the file of mutants itself"));
        }
        patches.sort();
        all.extend(patches);
    }
    Ok(all)
}

/// The sources that the patch at `path` changes. A reverted fix would also take out the test that
/// shows it, so the parts for other files are left out.
pub(super) fn read(
    root: &Path,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<Vec<(String, Patched)>> {
    let (patch, name) = (Patch::read(root, path)?, path.display());
    let is_source =
        |it: &str| language::for_path(Path::new(it)).is_some() && !paths::is_test(Path::new(it));
    let named = (patch.paths(root))
        .map_err(|it| Error::usage(it.describe(&patch), "give a unified diff"))?;
    let (sources, others): (Vec<_>, Vec<_>) = named.into_iter().partition(|it| is_source(it));
    let changes_nothing = || {
        let fix = format!("give a patch of {NAMES} that is not a test");
        Error::usage(format!("{name} changes no source file"), fix)
    };
    let first = sources.into_iter().next().ok_or_else(changes_nothing)?;
    if !others.is_empty() {
        warnings.push(format!(
            "{name}: a mutant changes only sources, so it leaves {} alone",
            some_of(&others)
        ));
    }
    let mut texts = match patch.preview(root, is_source) {
        Ok(texts) => texts,
        Err(error) => return Ok(vec![(first, Patched::Misfit(error.describe(&patch)))]),
    };
    texts.retain(|file, new| !user_file::bytes(root.join(file)).is_ok_and(|old| old == *new));
    texts.first_key_value().ok_or_else(changes_nothing)?;
    let parts = texts.into_iter().enumerate();
    Ok(Vec::from_iter(parts.map(|(at, (file, bytes))| {
        (
            file,
            Patched::Text {
                bytes,
                is_first: at == 0,
            },
        )
    })))
}

/// One edit from the first line that differs to the last, without the space around it.
pub(super) fn edit(old: &[u8], new: &[u8]) -> Edit {
    let [old_lines, new_lines] = [old, new].map(|it| Vec::from_iter(it.lines_with_terminator()));
    let pairs = old_lines.iter().zip(&new_lines);
    let leading = pairs.take_while(|(a, b)| a == b).count();
    let ends = old_lines[leading..]
        .iter()
        .rev()
        .zip(new_lines[leading..].iter().rev());
    let mut head: usize = old_lines[..leading].iter().map(|it| it.len()).sum();
    let mut tail: usize = ends.take_while(|(a, b)| a == b).map(|it| it.0.len()).sum();
    let is_space = |(a, b): &(&u8, &u8)| a == b && a.is_ascii_whitespace();
    let middles = |head: usize, tail: usize| [old, new].map(|it| it[head..it.len() - tail].iter());
    let [a, b] = middles(head, tail);
    head += a.zip(b).take_while(is_space).count();
    let [a, b] = middles(head, tail);
    tail += a.rev().zip(b.rev()).take_while(is_space).count();
    Edit::new(head..old.len() - tail, &new[head..new.len() - tail])
}

/// Puts the later parts of each patch into its first.
pub(in crate::catalog) fn join_parts(mutants: &mut Vec<Mutant>) {
    let mut parts = HashMap::<_, Vec<_>>::new();
    for part in mutants.extract_if(.., |it| &*it.operator == LATER_PART) {
        parts.entry(part.id.clone()).or_default().push(part);
    }
    for mutant in mutants {
        if let Some(mut parts) = parts.remove(&mutant.id) {
            for part in &mut parts {
                part.operator = mutant.operator.clone();
                mutant.settled = mutant.settled.take().or(part.settled.take());
            }
            mutant.also = parts;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn the_edit_turns_the_old_text_into_the_new(old in "[ab \n]{0,12}", new in "[ab \n]{0,12}") {
            let edit = super::edit(old.as_bytes(), new.as_bytes());
            prop_assert_eq!(edit.apply(old.as_bytes()), new.as_bytes());
        }
    }
}
