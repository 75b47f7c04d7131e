//! What a test is: its name, its place and assertions in a test file, and why it failed.
//!
//! Everything here works on names and text, and runs no command.

pub(crate) mod assertion;
mod cause;
mod conventions;
mod file;
mod id;
mod imports;
mod outline;
mod status;
mod title;

pub use cause::Cause;
pub(crate) use cause::{runtime_error_line, sanitizer_report, shows_sudden_end};
pub(crate) use conventions::{Conventions, Loading};
pub(crate) use file::{TestFile, candidate_files};
pub(crate) use id::TestId;
pub(crate) use imports::{may_import_any_file, with_importers};
pub(crate) use outline::Definition;
pub(crate) use status::{Distrust, TestStatus};
pub(crate) use title::{Place, Titles};
