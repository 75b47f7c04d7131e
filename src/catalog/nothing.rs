//! Says why there is nothing to mutate, and what to do about it.

use super::discover::Pattern;
use super::{Catalog, Selection};
use crate::config::Config;
use crate::error::Error;
use crate::text::phrase::counted;

const LANGUAGES: &str = "JavaScript, TypeScript, Python or C++";

pub(super) fn at_path(pattern: &Pattern) -> Error {
    Error::usage(
        format!(
            "nothing to mutate: `{}` matches no {LANGUAGES} file",
            pattern.text
        ),
        "check the path, which starts from the current folder",
    )
}

pub(super) fn to_mutate(catalog: &Catalog, config: &Config, selection: &Selection) -> Error {
    let (cause, fix) = cause_and_fix(catalog, config, selection);
    let warnings = catalog
        .warnings
        .iter()
        .take(5)
        .map(|it| format!("\n  {it}"));
    Error::usage(
        format!("nothing to mutate: {cause}{}", warnings.collect::<String>()),
        fix,
    )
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

fn cause_and_fix(
    catalog: &Catalog,
    config: &Config,
    selection: &Selection,
) -> (String, &'static str) {
    let is_narrowed = !selection.functions.is_empty()
        || !selection.lines.is_empty()
        || selection.paths.iter().any(|it| it.contains(':'));
    if catalog.operators == "none" {
        let cause = "`--operators none` leaves only hand-written mutants, and there are none";
        (
            cause.into(),
            "give some with --mutants FILE, or choose other operators",
        )
    } else if catalog.files_read > 0 && is_narrowed {
        let cause = "no mutant is in the functions or lines that were selected";
        (
            cause.into(),
            "`mutgrade list` shows each mutant's line and function",
        )
    } else if catalog.files_read > 0 {
        let cause = format!(
            "the operators ({}) found no place in the source files",
            catalog.operators
        );
        (
            cause,
            "`mutgrade list --explain` shows what was skipped; `--operators all` tries more",
        )
    } else if let Some(first) = catalog.skipped.files.first() {
        let cause = format!(
            "every source file was skipped, such as {} ({})",
            first.path, first.reason
        );
        (
            cause,
            "name your product's files in `mutate` in mutgrade.toml; `mutgrade list --explain` shows what was skipped",
        )
    } else if config.mutate.is_empty() {
        (
            format!("this folder holds no {LANGUAGES} file"),
            "run mutgrade at the root of your project",
        )
    } else {
        let cause = format!("`mutate` matches no {LANGUAGES} file");
        (
            cause,
            "correct `mutate` in mutgrade.toml; its globs start from the project's root, and `**/` crosses folders",
        )
    }
}
