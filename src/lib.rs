//! Mutation testing for JavaScript, TypeScript, Python and C++.
//!
//! [`list`] makes a project's catalog of mutants, [`run`] judges them with the project's own
//! tests, and [`prompt`] turns the missed ones into instructions for the next tests.
//!
//! ```no_run
//! use std::path::Path;
//! use mutgrade::{Config, Selection};
//!
//! let root = Path::new("my-project");
//! let mut config = Config::load(root)?;
//! config.operators = vec!["core".into()];
//! let catalog = mutgrade::list(root, &config, &Selection::default())?;
//! let report = mutgrade::run(root, &config, &catalog)?;
//! println!("score: {:?}", report.summary().score());
//! print!("{}", mutgrade::prompt(root, &report)?);
//! # Ok::<(), mutgrade::Error>(())
//! ```

// A module uses only those above it. `tests/architecture.rs` holds the code to this order.
mod error;

mod text;

mod files;

mod secrets;

mod config;

mod shell;

mod language;

mod runner;

mod suite;

mod verdict;

mod catalog;

mod sandbox;

mod project;

mod workspace;

mod engine;

mod report;

mod cache;

mod spec;

mod run;

mod audit;

mod feedback;

mod grade;

#[doc(hidden)]
pub mod cli;

pub use catalog::{Catalog, Mutant, MutantId, Selection, build as list};
pub use config::{Config, EngineChoice, Sanitizer};
pub use error::{Error, ErrorKind, Result};
pub use feedback::{Prompt, prompt};
pub use report::{Judged, Report, Summary};
pub use run::run;
pub use suite::Cause;
pub use verdict::{Status, Verdict};

/// The settings of a property test: the same cases on every run, and no file of failures.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
