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

// Each group uses only the groups above it.
mod error;
mod own_folder;
mod secrets;
mod unsaved;

mod verdict;

mod phrase;
mod printable;
mod suggest;
mod user_file;
mod whole_file;

mod config;
mod language;

mod catalog;

mod reach;
mod sandbox;

mod project;

mod engine;
mod report;

mod cache;
mod compare;
mod spec;

mod run;

mod gate;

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
pub use verdict::{Cause, Status, Verdict};
