//! Judges the project again after each save, and tells what that has changed.

mod saves;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{Catalog, MutantId};
use crate::error::{Error, Result};
use crate::report::{Judged, Report, Summary};
use crate::sandbox::{self, Cancel};
use crate::verdict::Status;
use saves::Saves;

/// Does `round`, and again after each save, until `stop` is raised or a round fails. A round gets
/// the files that have changed, and a flag that the next save raises. It says whether it finished.
pub(crate) fn on_each_save(
    root: &Path,
    stop: &Cancel,
    mut round: impl FnMut(&[String], Cancel) -> Result<bool>,
) -> Result<()> {
    let (mut saves, mut changed) = (Saves::new(root), Vec::new());
    loop {
        let outdated = stop.child().map_err(sandbox::failure)?;
        let (outcome, next) = std::thread::scope(|scope| {
            let next = scope.spawn(|| saves.next(&outdated).inspect(|_| outdated.raise()));
            let outcome = round(&changed, outdated.clone()).inspect_err(|_| outdated.raise());
            (outcome, next.join().expect("it only lists files"))
        });
        if outcome? {
            changed.clear();
        }
        changed.extend(next.ok_or_else(Error::interrupted)?);
        changed.sort();
        changed.dedup();
    }
}

/// What is kept of the last round that gave a score.
#[derive(Default)]
pub(crate) struct Memory {
    statuses: HashMap<MutantId, Status>,
    /// The file and the digest of each function that has a mutant.
    functions: HashSet<(Arc<str>, blake3::Hash)>,
}

/// How a round differs from the last. In both lists, the mutants of edited functions come first.
pub(crate) struct News<'a> {
    pub summary: &'a Summary,
    /// Missed now, and new or not missed before.
    pub newly_missed: Vec<&'a Judged>,
    /// Detected now, and missed before.
    pub newly_detected: Vec<&'a Judged>,
}

impl Memory {
    /// Compares `report` with the last one, and takes its place.
    pub fn update<'a>(&mut self, catalog: &Catalog, report: &'a Report) -> News<'a> {
        let mut digests = HashMap::new();
        let functions = catalog.mutants.iter().map(|mutant| {
            let text = catalog
                .sources
                .get(&mutant.file)
                .and_then(|it| it.bytes.get(mutant.context.clone()));
            let digest = digests.entry((&mutant.file, mutant.context.clone()));
            let digest = *digest.or_insert_with(|| blake3::hash(text.unwrap_or_default()));
            (&mutant.id, (mutant.file.clone(), digest))
        });
        let functions = HashMap::<_, _>::from_iter(functions);
        let those = |is_news: fn(Status, bool) -> bool| {
            let was_missed = |it: &Judged| {
                self.statuses
                    .get(&it.mutant.id)
                    .is_some_and(|it| it.is_missed())
            };
            let all = report.mutants().iter().filter(|it| it.is_shown());
            let mut news =
                Vec::from_iter(all.filter(|it| is_news(it.verdict.status, was_missed(it))));
            news.sort_by_key(|it| self.functions.contains(&functions[&it.mutant.id]));
            news
        };
        let news = News {
            summary: report.summary(),
            newly_missed: those(|now, was_missed| now.is_missed() && !was_missed),
            newly_detected: those(|now, was_missed| now.is_detected() && was_missed),
        };
        let statuses = report
            .mutants()
            .iter()
            .map(|it| (it.mutant.id.clone(), it.verdict.status));
        (self.statuses, self.functions) = (statuses.collect(), functions.into_values().collect());
        news
    }
}
