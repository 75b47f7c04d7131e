//! Scores the project in the folder given, and prints a prompt for what its tests miss.
//!
//!     cargo run --example library examples/limit-js

use std::path::PathBuf;

use mutgrade::{Config, Selection};

fn main() -> mutgrade::Result<()> {
    let root = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    let config = Config::load(&root)?;
    let catalog = mutgrade::list(&root, &config, &Selection::default())?;
    let report = mutgrade::run(&root, &config, &catalog)?;
    if let Some(score) = report.summary().score() {
        eprintln!("score: {score:.1}%");
    }
    print!("{}", mutgrade::prompt(&root, &report)?);
    Ok(())
}
