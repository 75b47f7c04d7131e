//! What a reader of any format should know of the report as a whole.

use crate::catalog::Extent;
use crate::catalog::skipped::describe_gaps;
use crate::report::{Report, Split};
use crate::text::phrase::{counted, some_of};

/// In what way the report lacks mutants of its catalog, in a few words each.
pub(super) fn partiality(report: &Report) -> Vec<String> {
    let shard = report.shard.as_ref();
    let mut ways = Vec::from_iter(shard.map(|it| format!("shard {}", it.cut.shard)));
    if !report.complete {
        ways.push("a run that stopped early".to_owned());
    }
    if ways.is_empty() && report.mutants.len() < report.catalog_size {
        ways.push("a sample".to_owned());
    }
    ways
}

/// What makes the score less than it seems. `quote` shows the name of a `stale` file.
pub(crate) fn warnings(report: &Report, stale: &[&str], quote: fn(&str) -> String) -> Vec<String> {
    let (mut warnings, ways) = (Vec::new(), partiality(report));
    if !ways.is_empty() {
        let (some, all) = (report.mutants.len(), counted(report.catalog_size, "mutant"));
        let ways = ways.join(" of ");
        warnings.push(format!("This report is of {ways}: it has {some} of {all}."));
    }
    if !stale.is_empty() {
        warnings.push(format!(
            "Changed or gone since the run: {}. Run `mutgrade run` again.",
            some_of(stale.iter().map(|it| quote(it)))
        ));
    }
    warnings
}

/// What else a reader should know, a sentence each. They hold no text of the user's.
pub(super) fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = Vec::from_iter(selection(report).map(str::to_owned));
    let gaps = describe_gaps(&report.cannot_mutate);
    remarks
        .extend(gaps.map(|it| format!("Not in the score, as mutgrade cannot mutate them: {it}.")));
    if let Some(split) = &report.holdout {
        let count = report.mutants.iter().filter(|it| !it.is_shown()).count();
        remarks.push(format!(
            "Held-out mutants count in the score and are not shown; this report has {count}. \
             With 95% intervals, the shown score is {} and the held-out one {}.",
            split.shown, split.held_out
        ));
        if split.only_shown_rose {
            remarks.push(format!("Warning: {}.", Split::WARNING));
        }
    }
    if !report.distrusted.is_empty() {
        remarks.push(format!(
            "Tests whose failures were not counted, as they are flaky or read the source: {}.",
            report.distrusted.len()
        ));
    }
    remarks.extend((report.cross_check.iter()).map(|it| format!("Cross-check: {it}.")));
    remarks
}

/// What the score is of, unless that is the whole project.
pub(super) fn selection(report: &Report) -> Option<&'static str> {
    Some(match report.extent {
        Extent::Changed if report.catalog_size == 0 => {
            "No mutant is on a changed line or within reach of a changed test."
        }
        _ if report.mutants.is_empty() => "No mutant was judged.",
        Extent::Changed => "This score is of the change, not of the whole project.",
        Extent::Chosen => "This score is of the selected files, functions or lines.",
        Extent::Whole => return None,
    })
}
