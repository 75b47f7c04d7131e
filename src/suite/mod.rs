//! What a test is: its name, its place and assertions in a test file, and why it failed.

mod cause;
mod id;
mod status;

pub use cause::Cause;
pub(crate) use cause::{sanitizer_lines, shows_sudden_end};
pub(crate) use id::TestId;
pub(crate) use status::{Distrust, TestStatus};
