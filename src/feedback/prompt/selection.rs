//! Which mutants of a report go into a prompt. Each is given by its place in the report.

use std::path::Path;

use crate::catalog::path_filter;
use crate::error::{Error, Result};
use crate::report::{Judged, Report};

/// The missed mutants that are not held out.
pub(crate) fn missed(report: &Report) -> Vec<usize> {
    let mutants = report.mutants().iter().enumerate();
    (mutants.filter(|it| it.1.missed.is_some() && it.1.is_shown()))
        .map(|it| it.0)
        .collect()
}

/// Those of [`missed`] in these `paths` and with these starts of `ids`, where any are given.
/// Fails if the source of one has changed since the run.
pub(crate) fn select(
    root: &Path,
    report: &Report,
    paths: &[String],
    ids: &[String],
) -> Result<Vec<usize>> {
    let all = report.mutants();
    let starts = |judged: &Judged, id: &str| {
        let start = judged.mutant.id.0.get(..id.trim().len());
        start.is_some_and(|it| !it.is_empty() && it.eq_ignore_ascii_case(id.trim()))
    };
    let mut wanted = missed(report);
    if let Some(id) = (ids.iter()).find(|id| !wanted.iter().any(|&it| starts(&all[it], id))) {
        return Err(Error::usage(
            format!("the report shows no missed mutant with the ID `{id}`"),
            "take an ID from `mutgrade run` or `mutgrade prompt`",
        ));
    }
    let is_named = path_filter(root, paths)?;
    if !paths.is_empty() && !all.iter().any(|it| is_named(&it.mutant.file)) {
        return Err(Error::usage(
            format!("the report has no mutant in {}", paths.join(", ")),
            "give a path that the run took in; an ID goes after `--id`",
        ));
    }
    wanted.retain(|&it| {
        (paths.is_empty() || is_named(&all[it].mutant.file))
            && (ids.is_empty() || ids.iter().any(|id| starts(&all[it], id)))
    });
    for file in wanted.chunk_by(|&a, &b| all[a].mutant.file == all[b].mutant.file) {
        report.source(root, &all[file[0]].mutant.file)?;
    }
    Ok(wanted)
}
