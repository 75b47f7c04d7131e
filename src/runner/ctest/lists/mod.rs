//! Reading a project's `CMakeLists.txt` files without running them.
//!
//! A configure step takes seconds and may write among the sources, so detection cannot afford one.
//! This follows the files as CMake would, and takes every branch whose condition it cannot decide.
//! A mistake can only give a command that fails on the unmutated project.

mod assignments;
mod condition;
mod outline;
mod reader;
mod syntax;
mod targets;
#[cfg(test)]
mod tests;
mod variables;

pub(super) use outline::{CustomTarget, Outline, Program};
pub(super) use reader::Lists;

/// What the variables for the top of the sources and of the build hold.
const SOURCE: &str = "/<source>";
const BUILD: &str = "/<build>";
