//! The flags by which `list` and `run` choose their mutants.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;

use super::output;
use crate::catalog::{Catalog, Selection, line_range, why_nothing_since};
use crate::config::{Config, MAX_JOBS};
use crate::error::Result;
use crate::text::printable::harmless;

#[derive(clap::Args, Default)]
pub(super) struct SelectionArgs {
    /// Files, folders or globs to mutate; FILE:12-30 keeps only those lines
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Sets (core, default, all, extreme, concurrency, none) or operator names, with commas between
    #[arg(long, value_name = "SET", value_delimiter = ',')]
    operators: Vec<String>,
    /// A TOML or JSON file of hand-written mutants; add `--operators none` for those alone
    #[arg(long, value_name = "FILE")]
    mutants: Vec<PathBuf>,
    /// Keep only mutants on lines changed since this revision, committed or not
    #[arg(long, value_name = "GIT_REF")]
    since: Option<String>,
    /// Keep only mutants in this function or class; a glob works too
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Keep only mutants that start on these lines, such as 12-30,45
    #[arg(long, value_name = "RANGE", value_delimiter = ',', value_parser = line_range)]
    lines: Vec<RangeInclusive<usize>>,
    /// Keep only this many mutants, the same ones on every run
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Turn off these noise filters, or `all`; `mutgrade operators` lists them
    #[arg(long, value_name = "FILTER", value_delimiter = ',')]
    no_filter: Vec<String>,
    /// How many things to do at once [default: one a core]
    #[arg(long, short, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=MAX_JOBS as u64))]
    jobs: Option<usize>,
}

impl SelectionArgs {
    /// Reads `mutgrade.toml`, and lets each flag win over it.
    pub(super) fn resolve(&self, root: &Path) -> Result<(Config, Selection)> {
        let mut config = Config::load(root)?;
        prefer(&self.operators, &mut config.operators);
        prefer(&self.mutants, &mut config.mutants);
        prefer(&self.no_filter, &mut config.no_filter);
        config.jobs = self.jobs.or(config.jobs);
        let selection = Selection {
            paths: self.paths.clone(),
            since: self.since.clone(),
            sample: self.sample.map(usize::from),
            functions: self.functions.clone(),
            lines: self.lines.clone(),
            ..Selection::default()
        };
        Ok((config, selection))
    }
}

/// Prints the catalog's warnings, and why it is empty if `--since` has left nothing.
pub(super) fn comment_on(catalog: &Catalog, selection: &Selection) {
    (catalog.warnings.iter()).for_each(|it| output::warning(harmless(it)));
    if let Some(reason) = why_nothing_since(catalog, selection) {
        output::note(format_args!("since: nothing selected: {reason}"));
    }
}

fn prefer<T: Clone>(flag: &[T], key: &mut Vec<T>) {
    if !flag.is_empty() {
        *key = flag.to_vec();
    }
}
