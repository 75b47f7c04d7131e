//! The integration tests: one module a feature, linked into one program.

mod baseline;
mod catalog;
mod confinement;
mod cpp_builds;
mod cpp_frameworks;
mod cpp_switch;
mod detection;
mod examples;
mod jest;
mod jest_vitest;
mod mocha;
mod node_kinds;
mod node_test;
mod plain;
mod processes;
mod prompt;
mod python;
mod report;
mod sandbox;
mod sanitizers;
mod spec;
mod support;
mod targets;
mod vitest;
