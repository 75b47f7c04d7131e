//! The flags that choose mutants.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::{prefer, up_to};
use crate::catalog::{Catalog, Selection, line_range, why_nothing_since};
use crate::cli::output::{self, harmless};
use crate::config::{Config, MAX_JOBS};
use crate::error::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionArgs {
    /// Files, folders or globs to mutate, even outside `mutate`; FILE:12-30 keeps only those lines
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Sets (core, default, all, extreme, concurrency, none) or operator names, comma-separated
    #[arg(long, value_name = "SET", value_delimiter = ',')]
    operators: Vec<String>,
    /// A TOML or JSON file of hand-written mutants, a .diff or .patch file, or a folder of patches;
    /// add `--operators none` for those alone
    #[arg(long, value_name = "FILE")]
    mutants: Vec<PathBuf>,
    /// Keep only mutants on lines changed since this branch left GIT_REF, committed or not; an
    /// emptied body counts only if its first line changed
    #[arg(long, value_name = "GIT_REF")]
    since: Option<String>,
    /// Keep only mutants in this function or class, such as Cache.get or 'Cache::*'; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Keep only mutants that start on these lines, such as 12-30,45
    #[arg(long, value_name = "RANGE", value_delimiter = ',', value_parser = line_range)]
    lines: Vec<RangeInclusive<usize>>,
    /// Keep only the N mutants whose IDs hash lowest, so a larger sample contains a smaller one
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Turn off these noise filters, or `all`; `mutgrade operators` lists them
    #[arg(long, value_name = "FILTER", value_delimiter = ',')]
    no_filter: Vec<String>,
    /// How many workers to use [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = up_to(MAX_JOBS))]
    jobs: Option<usize>,
}

impl SelectionArgs {
    /// Reads `mutgrade.toml`, and lets each flag win over it.
    pub fn resolve(&self, root: &Path) -> Result<(Config, Selection)> {
        let mut config = Config::load(root)?;
        prefer(&self.operators, &mut config.operators);
        prefer(&self.mutants, &mut config.mutants);
        prefer(&self.no_filter, &mut config.no_filter);
        prefer(&self.jobs, &mut config.jobs);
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

/// Prints the catalog's notes and warnings, and why it is empty if `--since` has left nothing.
pub fn print_warnings(catalog: &Catalog, selection: &Selection) {
    (catalog.notes.iter()).for_each(|it| output::note(harmless(it)));
    (catalog.warnings.iter()).for_each(|it| output::warning(harmless(it)));
    if let Some(reason) = why_nothing_since(catalog, selection) {
        output::note(format_args!("since: nothing selected: {reason}"));
    }
}
