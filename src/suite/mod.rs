//! What a test is: its name, its place and assertions in a test file, and why it failed.

mod cause;
mod status;

pub use cause::Cause;
pub(crate) use status::{Distrust, TestStatus};
