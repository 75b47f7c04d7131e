//! Says why there is nothing to mutate, and what to do about it.

use super::Selection;
use crate::catalog::skipped::{SkippedFile, describe_gaps};
use crate::catalog::{Catalog, Pattern};
use crate::config::Config;
use crate::error::Error;
use crate::language::NAMES;
use crate::language::paths::SkipReason;
use crate::text::phrase::counted;

pub(crate) fn no_such_path(Pattern { text, .. }: &Pattern) -> Error {
    let message = format!("nothing to mutate: `{text}` matches no {NAMES} file");
    Error::usage(
        message,
        "check the path, which starts from the current folder",
    )
}

pub fn no_mutants(catalog: &Catalog, config: &Config, selection: &Selection) -> Error {
    let has_lines = !selection.functions.is_empty()
        || !selection.lines.is_empty()
        || selection.paths.iter().any(|it| it.contains(':'));
    let operators = &catalog.operators;
    let only = describe_gaps(&catalog.skipped.gaps()).map(|it| format!(", only {it}"));
    let only = only.unwrap_or_default();
    let files = &catalog.skipped.files;
    let is_foreign = |it: &&SkippedFile| it.reason == SkipReason::OtherLanguage;
    let (cause, fix) = match files.iter().find(|it| !is_foreign(it)) {
        _ if operators == "none" => (
            "`--operators none` leaves only hand-written mutants, and there are none".into(),
            "give some with --mutants FILE, or choose other operators",
        ),
        _ if catalog.files_read > 0 && has_lines => (
            "no mutant is in the functions or lines that were selected".into(),
            "`mutgrade list` shows each mutant's line and function",
        ),
        _ if catalog.files_read > 0 => (
            format!("the operators ({operators}) found no place in the source files"),
            "`mutgrade list --explain` shows what was skipped; `--operators all` tries more",
        ),
        Some(SkippedFile { path, reason }) => (
            format!("every source file was skipped, such as {path} ({reason})"),
            "name your product's files in `mutate` in mutgrade.toml; `mutgrade list --explain` shows what was skipped",
        ),
        None if config.mutate.is_empty() => (
            format!("this folder holds no {NAMES} file{only}"),
            "run mutgrade at the root of your project",
        ),
        None => (
            format!("`mutate` matches no {NAMES} file"),
            "correct `mutate` in mutgrade.toml; its globs start from the project's root, and `**/` crosses folders",
        ),
    };
    let warnings = catalog.notes.iter().chain(&catalog.warnings).take(5);
    let warnings = String::from_iter(warnings.flat_map(|it| ["\n  ", it]));
    Error::usage(format!("nothing to mutate: {cause}{warnings}"), fix)
}

/// Why `--since` has selected no mutant, if that is so.
pub(crate) fn why_nothing_since(catalog: &Catalog, selection: &Selection) -> Option<String> {
    let revision = (selection.since.as_ref()).filter(|_| catalog.mutants.is_empty())?;
    let since = format!("since this branch left {revision}");
    Some(match catalog.files_read {
        _ if selection.is_narrowed() => {
            format!("no mutant of the selected code is on a line that has changed {since}")
        }
        0 => format!("no file to mutate has changed {since}"),
        files => format!(
            "{} to mutate changed {since}, but no new or edited line has a mutant",
            counted(files, "file")
        ),
    })
}
