//! Which test to try first.

pub(super) use crate::engine::judging::Killers;
