//! Grades patches against cases, audits the cases, and locks the harness.
//!
//! A case says how to build and run a project and what to expect. A patch goes through the
//! [layers](Layer) in order, each time in a new sandbox. The harness is the cases, prompts and
//! settings on which a grade depends.

mod audit;
mod build;
mod case;
mod case_mutants;
mod diagnosis;
mod execution;
mod files;
mod grader;
mod grading;
mod layers;
mod ledger;
pub(crate) mod lock;
mod operands;
mod results;
mod source_mutants;

pub(crate) use audit::Audit;
pub(crate) use grader::{Grader, Options};
pub(crate) use grading::{Grade, Grading, Layer};
pub(crate) use operands::Operands;
pub(crate) use source_mutants::{SourceMutantStatus, SourceMutants};

/// Raise it with any change that could give a patch another grade. The lock records it.
const RULES_VERSION: u32 = 2;
