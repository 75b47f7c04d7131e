//! Mutation testing for JavaScript, TypeScript, Python and C++.

mod error;
mod verdict;

mod suggest;
mod user_file;

mod config;
mod language;

mod catalog;

#[doc(hidden)]
pub mod cli;

pub use catalog::{Mutant, MutantId};
pub use error::{Error, ErrorKind, Result};
pub use verdict::{Cause, Status, Verdict};
