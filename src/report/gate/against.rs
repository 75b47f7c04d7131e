//! `--against`: the score may not fall below that of a stored report.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use crate::catalog::{self, Extent, Mutant, Request};
use crate::error::{Error, Result};
use crate::report::{Judged, Report, Summary};
use crate::text::phrase::counted;
use crate::text::printable::harmless;

/// Of how many of a stored report's files git is asked for earlier versions.
const MAX_FILES_SOUGHT: usize = 8;

/// A stored report, whose score may not be undercut.
pub(super) struct Floor {
    name: String,
    summary: Summary,
    /// Its verdicts on the mutants that the project still has.
    remaining: Vec<Judged>,
}

/// Refuses the report of another project. A function outlives edits and its text outlives a move,
/// and after a rewrite git still knows the code that the report is of.
pub(super) fn check_same_project<'a>(
    root: &Path,
    name: &Path,
    stored: &'a Report,
    own: impl Iterator<Item = &'a Mutant>,
) -> Result<()> {
    let text = |it: &'a Mutant| (&it.scope, &it.original, &it.replacement);
    let own = Vec::from_iter(own);
    let ids = HashSet::<_>::from_iter(own.iter().map(|it| &it.id));
    let texts = HashSet::<_>::from_iter(own.iter().map(|it| text(it)));
    let functions = HashSet::<_>::from_iter(own.iter().map(|it| (&it.file, &it.scope)));
    let all = Vec::from_iter(stored.mutants().iter().map(|it| &it.mutant));
    let is_kept = |it: &&'a Mutant| {
        // Any two projects have `1` turned into `2` at the top of some file.
        let is_in_function = !it.scope.starts_with('<');
        ids.contains(&it.id)
            || is_in_function
                && (texts.contains(&text(it)) || functions.contains(&(&it.file, &it.scope)))
    };
    let kept = all.iter().copied().filter(is_kept).count();
    if 2 * kept >= all.len() {
        return Ok(());
    }
    let files = Vec::from_iter(all.chunk_by(|a, b| a.file == b.file));
    let sample = Vec::from_iter(files.iter().step_by(files.len().div_ceil(MAX_FILES_SOUGHT)));
    let is_known = |mutants: &&&&[&Mutant]| {
        let fits = |text: Vec<u8>| {
            let is_there = |it: &&&Mutant| {
                let found = text.get(it.start_byte..it.end_byte);
                found.is_some_and(|found| String::from_utf8_lossy(found) == *it.original)
            };
            2 * mutants.iter().filter(is_there).count() > mutants.len()
        };
        catalog::versions(root, &mutants[0].file).any(fits)
    };
    // With no history to ask, a tenth of the mutants or the names of the files must do.
    let present = files.iter().filter(|it| root.join(&*it[0].file).exists());
    let is_same_project = 2 * sample.iter().filter(is_known).count() >= sample.len()
        || (10 * kept >= all.len() || 2 * present.count() > files.len())
            && !catalog::has_history(root);
    if is_same_project {
        return Ok(());
    }
    let (name, all) = (name.display(), counted(all.len(), "mutant"));
    let example = harmless(&files[0][0].file);
    Err(Error::usage(
        format!(
            "--against {name}: that report seems to be of another project: this one has {kept} of \
             its {all}, and git knows no earlier version with the rest, as in {example}"
        ),
        "give a report of this project; after a rewrite, fetch the history or store the report again",
    ))
}

/// Refuses a stored score that is of other mutants than those of `operators` and `request`.
pub(super) fn check_comparable(
    name: &Path,
    stored: &Report,
    operators: &str,
    request: &Request,
) -> Result<()> {
    let refusal = |cause: String, fix| {
        let message = format!("--against {}: {}", name.display(), harmless(&cause));
        Err(Error::usage(message, fix))
    };
    let show = |all: &BTreeSet<String>| match all.is_empty() {
        true => "none".into(),
        false => format!("`{}`", Vec::from_iter(all.iter().cloned()).join(", ")),
    };
    let (judged, all, then) = (stored.mutants().len(), stored.catalog_size, &stored.request);
    if judged < all {
        return refusal(
            format!("that report is of a `--sample` of {judged} in {all} mutants"),
            "give the report of a run without `--sample`; this run may still take one",
        );
    }
    let is_same_part = !then.places.is_empty() && then.places == request.places;
    if stored.extent == Extent::Chosen && !is_same_part {
        let (then, now) = (show(&then.places), show(&request.places));
        return refusal(
            format!("that report is of part of the project: it names {then}, and this run {now}"),
            "give the report of the whole project, or name the same part in both runs",
        );
    }
    let labels =
        [&*stored.operators, operators].map(|it| it.split(',').map(String::from).collect());
    for (flag, then, now) in [
        ("--operators", &labels[0], &labels[1]),
        ("--no-filter", &then.no_filter, &request.no_filter),
        ("--mutants", &then.mutants, &request.mutants),
    ] {
        if then != now {
            let (then, now) = (show(then), show(now));
            return refusal(
                format!(
                    "the mutants differ: {flag} is {then} in that report and {now} in this run"
                ),
                "give this run the same, or store the report again with the new choice",
            );
        }
    }
    Ok(())
}

impl Floor {
    pub(super) fn new(name: &Path, stored: &Report, remaining: Vec<Judged>) -> Self {
        Self {
            name: name.display().to_string(),
            summary: stored.summary().clone(),
            remaining,
        }
    }

    /// A run of some of the mutants is completed with the stored verdicts of the others.
    pub(super) fn fall(&self, report: &Report) -> Option<String> {
        let all = self.remaining.iter().chain(report.mutants());
        let latest: HashMap<_, _> = all.map(|it| (&it.mutant.id, it)).collect();
        let (was, now) = (&self.summary, Summary::of(latest.into_values()));
        (now.score() < was.score()).then(|| {
            let show =
                |it: &Summary| format!("{} ({} of {})", it.percent(), it.detected(), it.counted());
            format!(
                "the score fell from {} in {} to {}",
                show(was),
                self.name,
                show(&now)
            )
        })
    }
}
