//! Warm engines for JavaScript and TypeScript.

mod plan;

use include_dir::{Dir, include_dir};

use plan::plan;

/// Every worker's source, since they share modules.
static WORKER: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine/javascript/worker");
