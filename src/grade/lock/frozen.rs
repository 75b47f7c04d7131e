//! Holds a run to the catalog that the lock has frozen.

use std::path::Path;

use super::{FILE_NAME, Harness, Lock, RELOCK};
use crate::catalog::{self, Catalog, Extent, Selection};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::text::printable::harmless;

/// For `run --locked`: the error to print if the harness or `catalog` differs from the lock.
pub(crate) fn mismatch(root: &Path, config: &Config, catalog: &Catalog) -> Result<Option<String>> {
    let Some(locked) = Lock::read(root)?.filter(Lock::is_frozen) else {
        let message =
            format!("`--locked` needs a frozen catalog, and there is none in {FILE_NAME}");
        return Err(Error::usage(message, "run `mutgrade lock --catalog`"));
    };
    let mut now = Harness::survey(root, config)?.lock;
    now.freeze(catalog);
    if locked.differences(&now).is_empty() {
        return Ok(None);
    }
    let narrowing = match catalog.extent {
        _ if catalog.mutants.len() < catalog.total => Some("`--sample`"),
        Extent::Changed => Some("`--since`"),
        Extent::Chosen => Some("the choice of paths, functions or lines"),
        Extent::Whole => None,
    };
    if narrowing.is_some() {
        // Name only the differences that the narrowing does not explain.
        now.freeze(&catalog::build_allowing_empty(
            root,
            config,
            &Selection::default(),
        )?);
    }
    let differences = locked.differences(&now).into_iter();
    let lines = differences.map(|it| format!("  {}\n", harmless(&it.to_string())));
    Ok(Some(match (narrowing, String::from_iter(lines)) {
        (Some(cause), lines) if lines.is_empty() => format!(
            "not scored, because {cause} gives other mutants than {FILE_NAME} froze\nfix: run without it, or without `--locked`"
        ),
        (_, lines) => {
            format!("not scored, because this differs from {FILE_NAME}:\n{lines}{RELOCK}")
        }
    }))
}
