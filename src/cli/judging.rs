//! The flags that say how a mutant is judged, and the workspace that commands judge in.

use std::path::Path;

use clap::builder::RangedU64ValueParser;

use super::progress::Progress;
use crate::config::{Config, EngineChoice, MAX_REPEATS, Sanitizer};
use crate::error::{Error, Result};
use crate::files::user_file::stray_space;
use crate::sandbox::{self, Cancel};
use crate::secrets::with_variables_named;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(super) struct JudgingArgs {
    /// The shell line that runs the tests [default: detected]
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    test: Option<String>,
    /// A shell line to run before the tests; a mutant that fails it is invalid
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    build: Option<String>,
    /// Which engines may judge [default: auto]
    #[arg(long, value_enum)]
    engine: Option<EngineChoice>,
    /// Run the unmutated tests N times first, and count no failure of one that proves flaky
    /// [default: 1, and 5 in `audit`]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=MAX_REPEATS as u64))]
    repeat: Option<usize>,
    /// Build and run C++ under these sanitizers; a report kills the mutant
    #[arg(
        long,
        value_enum,
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true
    )]
    sanitize: Vec<Sanitizer>,
}

impl JudgingArgs {
    /// Lets each flag win over `config`.
    pub(super) fn override_in(&self, config: &mut Config) -> Result<()> {
        config.test = self.test.clone().or(config.test.take());
        config.build = self.build.clone().or(config.build.take());
        config.engine = self.engine.unwrap_or(config.engine);
        config.repeat = self.repeat.or(config.repeat);
        if !self.sanitize.is_empty() {
            config.sanitize = self.sanitize.clone();
        }
        match Sanitizer::can_share_a_build(&config.sanitize) {
            true => Ok(()),
            false => Err(Error::usage(
                format!("--sanitize: {}", Sanitizer::CLASH),
                "",
            )),
        }
    }
}

pub(super) fn shell_line(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("a command cannot be empty".into()),
        _ => stray_space(text).map_or_else(|| Ok(with_variables_named(text)), Err),
    }
}

pub(super) fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number
        .filter(|it| (0.0..=100.0).contains(it))
        .ok_or("give a number from 0 to 100")
}

pub(super) fn seconds(text: &str) -> Result<std::time::Duration, &'static str> {
    let number = text.trim().parse().ok();
    let number = number.filter(|it| (0.0..=1e6).contains(it));
    (number.map(std::time::Duration::from_secs_f64)).ok_or("give seconds, from 0 to 1000000")
}

/// Does `work` on the project in the current folder, with progress on stderr, until a signal.
pub(super) fn in_workspace<T>(
    config: &Config,
    work: impl FnOnce(&Workspace) -> Result<T>,
) -> Result<T> {
    work(&Workspace::new(
        Path::new("."),
        config,
        &Progress::new(),
        Cancel::on_signals().map_err(sandbox::failure)?,
    ))
}
