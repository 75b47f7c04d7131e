//! What differs from a git revision, for `--since`. Uncommitted and untracked files count.

pub(super) mod doctests;
pub(super) mod files;
pub(super) mod lines;
pub(super) mod revision;
pub(super) mod settings;
