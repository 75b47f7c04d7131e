//! The catalog, as `list`, `show` and `operators` give it.

mod c;
mod components;
mod config;
mod cpp;
mod custom_operators;
mod diffs;
mod equivalents;
mod files;
mod filters;
mod hand_written;
mod ids;
mod minified;
mod operators;
mod peers;
mod selection;
mod show;
mod snapshots;
mod sources;
mod suppression;
mod syntax;
mod validity;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::support::Project;

/// Code in every language, which between its files has a site for every operator.
const SOURCES: &str = "snapshots/sources";

fn list(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let listing = project.mutgrade(&[&["list", "--format", "json"], arguments].concat());
    listing.success().json()["mutants"]
        .as_array()
        .unwrap()
        .clone()
}

fn text<'a>(mutant: &'a Value, key: &str) -> &'a str {
    mutant[key].as_str().unwrap_or_default()
}

/// One field of each mutant.
fn column(mutants: &[Value], key: &str) -> Vec<String> {
    let show = |it: &Value| {
        it[key]
            .as_str()
            .map_or_else(|| it[key].to_string(), String::from)
    };
    mutants.iter().map(show).collect()
}

/// The values of one field, without repeats in a row.
fn distinct(mutants: &[Value], key: &str) -> Vec<String> {
    let mut values = column(mutants, key);
    values.dedup();
    values
}

/// The constants that are mutated in one file. Tests number their lines' constants to tell them apart.
fn constants(file: &str, code: &str, arguments: &[&str]) -> Vec<String> {
    let project = Project::empty().file(file, code);
    let arguments = [&["--operators", "constant-swap", "--explain"], arguments].concat();
    column(&list(&project, &arguments), "original")
}

/// A property test that tries the same cases on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    }
}
