//! What a test is: its name, its place and assertions in a test file, and why it failed.

mod cause;
mod id;
mod imports;
mod status;

pub use cause::Cause;
pub(crate) use cause::{runtime_error_line, sanitizer_lines, sanitizer_report, shows_sudden_end};
pub(crate) use id::TestId;
pub(crate) use imports::{may_import_any_file, with_importers};
pub(crate) use status::{Distrust, TestStatus};
