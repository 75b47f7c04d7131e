//! From missed mutants to better tests: evidence, the prompt, and checks on what comes back.

pub(crate) mod evidence;
pub(crate) mod prompt;
mod test_files;
mod tree;
pub(crate) mod verify;

use std::path::Path;

use crate::catalog::Catalog;
use crate::config::Config;
use crate::error::Result;
use crate::report::{Flags, Report};
use crate::run::{self, Controls, Observer};
use crate::sandbox::Cancel;
pub use prompt::{Prompt, prompt};

/// A project with its settings, and whoever watches and may stop the work on it.
#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    pub observer: &'a dyn Observer,
    pub cancel: Cancel,
}

impl Session<'_> {
    pub fn run(&self, catalog: &Catalog) -> Result<Report> {
        let controls = Controls {
            observer: self.observer,
            cancel: self.cancel.clone(),
            cross_check: None,
        };
        let outcome = run::run_with(self.root, self.config, catalog, controls);
        let mut report = outcome.map_err(|stopped| stopped.error)?;
        report.flags = Flags::between(&Config::load(self.root)?, self.config);
        Ok(report)
    }
}
