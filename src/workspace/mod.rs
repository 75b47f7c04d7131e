//! A project, opened once.

pub(crate) mod reach;
