//! Builds a catalog: finds the files, mutates them in parallel and narrows the result.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::discover::{Discovery, discover, with_macros};
use super::equivalents::Equivalents;
use super::generate::{ParsedFile, Yield};
use super::hand_written::{self, Entry};
use super::matcher::Matcher;
use super::minified::is_minified;
use super::selection::{Sieve, sample};
use super::sets::Choice;
use super::skipped::Skipped;
use super::{
    Catalog, Extent, Holdout, Mutant, Request, Selection, Source, filter, nothing, source,
};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::language::paths::Reason;
use crate::language::{self, Language, Macros};

/// The mutants of the project at `root`. The result is the same on every run and machine.
pub fn build(root: &Path, config: &Config, selection: &Selection) -> Result<Catalog> {
    let catalog = gather(root, config, selection)?;
    if catalog.mutants.is_empty() && selection.since.is_none() {
        return Err(nothing::to_mutate(&catalog, config, selection));
    }
    Ok(catalog)
}

/// As [`build`], but an empty catalog is no error.
pub(crate) fn gather(root: &Path, config: &Config, selection: &Selection) -> Result<Catalog> {
    // As many as asked for, but parsing gains nothing from more threads than cores.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(config.jobs.unwrap_or(cores).min(cores));
    let pool = pool
        .build()
        .map_err(|it| Error::cannot_judge(format!("cannot start threads: {it}"), "lower --jobs"))?;
    pool.install(|| {
        let (choice, sieve) = (Choice::new(root, config)?, Sieve::new(root, selection)?);
        let mut equivalents = Equivalents::load(root, config)?;
        let mut catalog = mutate(root, config, &choice, &sieve, selection.explain)?;
        equivalents.settle(&mut catalog.mutants);
        // Only a look at every file can show that an entry is stale.
        if equivalents.has_unmatched() && selection.paths.is_empty() && selection.since.is_none() {
            let (whole, everything) = (Selection::default(), Choice::everything(root, config)?);
            let mut unfiltered = config.clone();
            unfiltered.no_filter = vec!["all".into()];
            let mut widest = mutate(
                root,
                &unfiltered,
                &everything,
                &Sieve::new(root, &whole)?,
                false,
            )?;
            equivalents.settle(&mut widest.mutants);
            catalog.warnings.extend(equivalents.stale());
        }
        (catalog.digest, catalog.total) = (digest(&catalog.mutants), catalog.mutants.len());
        catalog.extent = selection.extent();
        catalog.request = Request::new(root, config, selection);
        if let Some(size) = selection.sample {
            sample(&mut catalog.mutants, size);
        }
        let in_use: HashSet<_> = catalog
            .mutants
            .chunk_by(|a, b| a.file == b.file)
            .map(|it| &it[0].file)
            .collect();
        // A removed test may have been the only one to load its files, and that is no fault of
        // the command as long as it loads others.
        if selection.also.is_empty() {
            catalog.sources.retain(|path, _| in_use.contains(path));
        }
        Ok(catalog)
    })
}

/// One file to read, and what to make of it.
struct Task<'a> {
    language: &'static Language,
    /// Whether operators apply, and not only hand-written mutants.
    generates: bool,
    is_named: bool,
    entries: Vec<&'a Entry>,
}

/// What every task shares.
struct Shop<'a> {
    root: &'a Path,
    matchers: HashMap<&'static str, Matcher>,
    macros: Arc<Macros>,
    filters: u64,
    sieve: &'a Sieve<'a>,
    explain: bool,
}

fn mutate(
    root: &Path,
    config: &Config,
    choice: &Choice,
    sieve: &Sieve,
    explain: bool,
) -> Result<Catalog> {
    let filters = filter::enabled(&config.no_filter)?;
    let entries = hand_written::load(root, &config.mutants)?;
    let found = discover(root, config, &sieve.paths)?;
    let tasks = tasks(&found, &entries, choice, sieve)?;
    let languages: BTreeMap<_, _> = tasks
        .values()
        .map(|it| (it.language.dialect, it.language))
        .collect();
    let (matchers, macros) = rayon::join(
        || {
            languages
                .par_iter()
                .map(|(name, it)| Ok((*name, choice.matcher(it)?)))
                .collect::<Vec<Result<_>>>()
        },
        || macros(root, &tasks),
    );
    let matchers = matchers.into_iter().collect::<Result<_>>()?;
    let shop = Shop {
        root,
        matchers,
        macros: macros?.into(),
        filters,
        sieve,
        explain,
    };
    let results: Vec<_> = tasks
        .par_iter()
        .map(|(path, task)| shop.work(path, task))
        .collect();

    let count = results
        .iter()
        .flatten()
        .map(|(_, made)| made.mutants.len())
        .sum();
    let mut catalog = Catalog {
        operators: choice.label.clone(),
        digest: String::new(),
        total: 0,
        extent: Extent::Whole,
        request: Request::default(),
        files_read: results
            .iter()
            .flatten()
            .filter(|(source, _)| source.is_some())
            .count(),
        sources: BTreeMap::new(),
        mutants: Vec::with_capacity(count),
        warnings: found.warnings,
        skipped: Skipped::new(explain),
        holdout: Holdout::of(config),
        overlay: BTreeMap::new(),
    };
    catalog.skipped.absorb(found.skipped);
    // In order of path, so that the first error is the same on any number of threads.
    for (path, result) in tasks.into_keys().zip(results) {
        let (source, made) = result?;
        catalog.sources.extend(source.map(|source| (path, source)));
        catalog.mutants.extend(made.mutants);
        catalog.warnings.extend(made.warnings);
        catalog.skipped.absorb(made.skipped);
    }
    if !entries.is_empty() {
        check_distinct(&catalog.mutants)?;
    }
    Ok(catalog)
}

fn tasks<'a>(
    found: &Discovery,
    entries: &'a [Entry],
    choice: &Choice,
    sieve: &Sieve,
) -> Result<BTreeMap<Arc<str>, Task<'a>>> {
    let mut tasks = BTreeMap::new();
    for file in found
        .files
        .iter()
        .filter(|it| !choice.is_empty() && sieve.may_keep_from(&it.path))
    {
        let task = Task {
            language: file.language,
            generates: true,
            is_named: file.is_named,
            entries: Vec::new(),
        };
        tasks.insert(file.path.clone(), task);
    }
    for entry in entries {
        let language = language::for_path(Path::new(&entry.file)).expect("checked on loading");
        let task = Task {
            language,
            generates: false,
            is_named: false,
            entries: Vec::new(),
        };
        tasks
            .entry(entry.file.as_str().into())
            .or_insert(task)
            .entries
            .push(entry);
    }
    // A mistyped path must not pass for a part of the project with nothing missed.
    let known = || {
        let skipped = found.skipped.files.iter().map(|it| &*it.path);
        found
            .files
            .iter()
            .map(|it| &*it.path)
            .chain(entries.iter().map(|it| &*it.file))
            .chain(skipped)
    };
    match sieve
        .paths
        .iter()
        .find(|it| !known().any(|path| it.covers(path)))
    {
        Some(pattern) => Err(nothing::at_path(pattern)),
        None => Ok(tasks),
    }
}

fn macros(root: &Path, tasks: &BTreeMap<Arc<str>, Task>) -> Result<Macros> {
    let needing = tasks
        .iter()
        .filter(|(_, task)| task.language.family.preprocessor);
    let mut paths: BTreeSet<String> = needing.map(|(path, _)| path.to_string()).collect();
    if !paths.is_empty() {
        paths.extend(with_macros(root)?);
    }
    // A header that cannot be read is reported if it is to be mutated, and not otherwise.
    let definitions =
        |path: &String| Macros::definitions(&source::read(root, path).unwrap_or_default());
    Ok(Macros::new(
        &paths
            .par_iter()
            .flat_map_iter(definitions)
            .collect::<Vec<_>>(),
    ))
}

impl Shop<'_> {
    fn work(&self, path: &Arc<str>, task: &Task) -> Result<(Option<Source>, Yield)> {
        let mut made = Yield {
            skipped: Skipped::new(self.explain),
            ..Yield::default()
        };
        let keeps = self.sieve.of_file(path);
        if !task.generates && !self.root.join(&**path).is_file() {
            let reason = format!("`old` occurs 0 times, because there is no file {path}");
            made.mutants
                .extend(task.entries.iter().map(|it| it.bad_pattern(reason.clone())));
            made.mutants.retain(|_| self.sieve.has_path(path));
            return Ok((None, made));
        }
        let source = Source::new(
            task.language,
            source::read(self.root, path)?,
            self.macros.clone(),
        );
        let is_generated = task.generates && !task.is_named && source::is_generated(&source.bytes);
        if is_generated {
            made.skipped.add_file(path.to_string(), Reason::Generated);
            if task.entries.is_empty() {
                return Ok((None, made));
            }
        }
        let mut file = ParsedFile::new(path, &source, &self.matchers[task.language.dialect])?;
        if task.generates && !task.is_named && !is_generated && is_minified(&file.outline) {
            made.skipped.add_file(path.to_string(), Reason::Minified);
            if task.entries.is_empty() {
                return Ok((None, made));
            }
        } else if task.generates && !is_generated {
            made = file.generate(self.filters, made.skipped)?;
        }
        if !task.entries.is_empty() {
            made.mutants
                .extend(task.entries.iter().map(|it| it.mutant(&mut file, &source)));
            made.mutants.sort_by_key(|it| it.start_byte);
        }
        made.warnings
            .extend(self.sieve.newly_ignored(path, &source.bytes, &made.mutants));
        // A pattern that was not found has no line, and must not slip out of a gate for that.
        let is_lost = |it: &Mutant| it.settled.as_ref().is_some_and(|it| it.status.fails_gate());
        made.mutants
            .retain(|it| keeps(it) || is_lost(it) && self.sieve.has_path(path));
        made.skipped
            .mutants
            .iter_mut()
            .for_each(|all| all.retain(|it| keeps(&it.mutant)));
        drop(file);
        Ok((Some(source), made))
    }
}

fn check_distinct(mutants: &[Mutant]) -> Result<()> {
    let mut seen = HashSet::new();
    match mutants.iter().find(|it| !seen.insert(&it.id)) {
        Some(Mutant { id, .. }) => Err(Error::usage(
            format!("a hand-written mutant and a generated one share the ID `{id}`"),
            "give the hand-written one another",
        )),
        None => Ok(()),
    }
}

/// Like the IDs in it, the digest outlives reformatting.
pub(super) fn digest(mutants: &[Mutant]) -> String {
    let mut text = Vec::new();
    for mutant in mutants {
        text.extend(mutant.id.0.bytes().chain([0]));
        if &*mutant.operator == hand_written::OPERATOR {
            for part in [&*mutant.file, &mutant.original, &mutant.replacement] {
                text.extend(part.bytes().filter(|it| *it != b'\r').chain([0]));
            }
        }
    }
    blake3::hash(&text).to_hex()[..32].into()
}
