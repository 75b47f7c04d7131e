//! Operators as data: the format of their files, and the sets that `--operators` chooses from.

pub(crate) mod operator;
pub(crate) mod sets;
