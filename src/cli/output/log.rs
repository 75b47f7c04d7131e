//! `-v`: what mutgrade does, step by step, on stderr.

use std::time::Instant;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{format::Writer, time::FormatTime};
use tracing_subscriber::prelude::*;

use crate::engine::MUTANT_LOG;

struct Elapsed(Instant);

impl FormatTime for Elapsed {
    fn format_time(&self, out: &mut Writer<'_>) -> std::fmt::Result {
        write!(out, "{:8.3}s", self.0.elapsed().as_secs_f64())
    }
}

/// Starts the log. With `shows_mutants`, a single `-v` also shows the tests' output on each mutant.
pub fn start(verbosity: u8, shows_mutants: bool) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let mut targets = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    if shows_mutants && level == Level::INFO {
        targets = targets.with_target(MUTANT_LOG, Level::DEBUG);
    }
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(anstream::stderr)
        .with_timer(Elapsed(Instant::now()))
        .with_level(false)
        .with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(targets)
        .init();
}

pub fn is_on() -> bool {
    tracing::enabled!(Level::INFO)
}
