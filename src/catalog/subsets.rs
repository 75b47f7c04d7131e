//! Catalogs for commands that work on a few mutants.

use std::collections::HashSet;
use std::path::Path;

use super::build::{build, build_allowing_empty};
use super::{Catalog, Extent, MutantId, Selection, Source, mutant};
use crate::config::Config;
use crate::error::Result;

impl Catalog {
    /// A catalog that holds these IDs: the usual one if it does, or else one with every operator
    /// and no filter, which has any ID that `list` can show.
    pub(crate) fn with_ids(root: &Path, config: &Config, ids: &[String]) -> Result<Self> {
        let usual = build_allowing_empty(root, config, &Selection::default())?;
        let whole: HashSet<_> = usual.mutants.iter().map(|it| &*it.id.0).collect();
        let is_there =
            |id: &String| whole.contains(&**id) || usual.starting_with(id.trim()).next().is_some();
        if ids.iter().all(is_there) {
            return Ok(usual);
        }
        let mut widest = config.clone();
        widest.operators = vec!["all".into()];
        let custom = !config.custom_operators.is_empty();
        widest.operators.extend(custom.then(|| "custom".into()));
        widest.no_filter = vec!["all".into()];
        // `list PATH` may have gone outside `mutate`.
        let is_narrow = !config.mutate.is_empty();
        widest.mutate.extend(is_narrow.then(|| ".".into()));
        build(root, &widest, &Selection::default())
    }

    /// The selected mutants, but with every source in their languages, as [`Self::keep`] explains.
    /// If none is selected, it has every source.
    pub(crate) fn with_all_sources(
        root: &Path,
        config: &Config,
        selection: &Selection,
    ) -> Result<Self> {
        let mut catalog = build(root, config, selection)?;
        if selection.since.is_some()
            || !selection.paths.is_empty()
            || catalog.mutants.len() < catalog.total
        {
            let family = |it: &Source| it.language.family.base().name;
            let families: HashSet<_> = catalog.sources.values().map(family).collect();
            for (file, source) in build_allowing_empty(root, config, &Selection::default())?.sources
            {
                if families.is_empty() || families.contains(family(&source)) {
                    catalog.sources.entry(file).or_insert(source);
                }
            }
        }
        Ok(catalog)
    }

    /// Keeps only these mutants. The other sources stay, so that a mutant in a file that no test
    /// loads is reported as missed. With that file alone, the tests would seem to load no source.
    pub(crate) fn keep(&mut self, ids: &HashSet<MutantId>) {
        self.mutants.retain(|it| ids.contains(&it.id));
        (self.total, self.extent) = (self.mutants.len(), Extent::Chosen);
        self.digest = mutant::digest(&self.mutants);
    }
}
