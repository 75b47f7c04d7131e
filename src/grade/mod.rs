//! Grades patches against cases, audits the cases, and locks the harness.

mod audit;
mod behave;
mod build;
mod case;
mod files;
mod grader;
mod grading;
mod ledger;
pub(crate) mod lock;
mod mutators;
mod offers;
mod operands;
mod patch;
mod symptoms;
mod trial;

pub(crate) use audit::{Audit, SourceMutants};
pub(crate) use grader::{Grader, Options};
pub(crate) use grading::{Grade, Grading, Layer};
pub(crate) use ledger::Ledger;
pub(crate) use offers::{Offer, Reception};
pub(crate) use operands::Operands;

/// Raise it with any change that could give a patch another grade. The lock records it.
const RULES_VERSION: u32 = 2;
