//! The integration tests: one module a feature, linked into one program.

mod support;
