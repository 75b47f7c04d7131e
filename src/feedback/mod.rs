//! From missed mutants to better tests: evidence, the prompt, and checks on what comes back.

pub(crate) mod evidence;
pub(crate) mod harden;
pub(crate) mod hook;
pub(crate) mod mcp;
pub(crate) mod prompt;
mod snapshot;
mod test_files;
mod tree;
pub(crate) mod verify;

use std::path::Path;
use std::time::Duration;

use crate::catalog::{Catalog, Selection};
use crate::config::Config;
use crate::error::Result;
use crate::report::{Flags, Report};
use crate::run::{self, Controls, Observer, Requirements};
use crate::sandbox::{self, Cancel};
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
    fn controls(&self) -> Controls<'_> {
        Controls {
            observer: self.observer,
            cancel: self.cancel.clone(),
            cross_check: None,
            // An agent can write to `.mutgrade`, so its work is judged afresh.
            cache: run::CacheMode::Off,
        }
    }

    pub fn run(&self, catalog: &Catalog) -> Result<Report> {
        let outcome = run::run_with(self.root, self.config, catalog, self.controls());
        let mut report = outcome.map_err(|stopped| stopped.error)?;
        report.flags = Flags::between(&Config::load(self.root)?, self.config);
        Ok(report)
    }

    /// The selected mutants, with those that the changes since a revision bear on.
    fn catalog(&self, selection: &mut Selection) -> Result<Catalog> {
        let Self { root, config, .. } = *self;
        run::follow_tests(root, config, selection, self.observer, &self.cancel)?;
        Catalog::among_all(root, config, selection)
    }

    /// How the tests stand with the spec, if there is one.
    fn requirements(&self, catalog: &Catalog) -> Result<Option<Requirements>> {
        Requirements::check(self.root, self.config, catalog, &self.cancel)
    }

    /// A run whose report gives each of `requirements` its mutants.
    fn run_for(&self, catalog: &Catalog, requirements: Option<Requirements>) -> Result<Report> {
        let mut report = self.run(catalog)?;
        (requirements.into_iter()).try_for_each(|it| it.add_to(self.root, &mut report))?;
        Ok(report)
    }

    /// Does `work` in a session that is interrupted after `time`, and says whether it was.
    fn within<T>(&self, time: Duration, work: impl FnOnce(&Session) -> T) -> Result<(T, bool)> {
        /// Ends the watch even if `work` panics.
        struct Finish<'a>(&'a Cancel);
        impl Drop for Finish<'_> {
            fn drop(&mut self) {
                self.0.raise();
            }
        }
        let cancel = self.cancel.child().map_err(sandbox::failure)?;
        let session = Session {
            cancel: cancel.clone(),
            ..self.clone()
        };
        Ok(std::thread::scope(|scope| {
            let watch = scope.spawn(|| {
                let is_late = !cancel.wait(time);
                cancel.raise();
                is_late
            });
            let finish = Finish(&cancel);
            let result = work(&session);
            drop(finish);
            (result, watch.join().expect("it only waits"))
        }))
    }
}
