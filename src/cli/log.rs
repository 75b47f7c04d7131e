//! `-v`: what mutgrade does, step by step, on stderr.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use crate::engine::MUTANT_LOG;

/// Starts the log. With `shows_mutants`, one `-v` is enough for the tests' output on a mutant.
pub(super) fn start(verbosity: u8, shows_mutants: bool) {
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
        .with_timer(uptime())
        .with_level(false)
        .with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(targets)
        .init();
}

pub(super) fn is_on() -> bool {
    tracing::enabled!(Level::INFO)
}
