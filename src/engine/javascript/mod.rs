//! Warm engines for JavaScript and TypeScript.

mod jest;
mod mocha;
mod node_test;
mod plan;
mod tool_call;
mod vitest;

use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::project::Invocation;
pub(super) use jest::Jest;
pub(super) use mocha::Mocha;
pub(super) use node_test::NodeTest;
use plan::plan;
pub(super) use vitest::Vitest;

/// Every worker's source, since they share modules.
static WORKER: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/engine/javascript/worker");

/// What `worker/realm/` needs of Node to load ES modules afresh.
const REALM_OPTIONS: [&str; 3] = [
    "--experimental-vm-modules",
    "--experimental-import-meta-resolve",
    "--disable-warning=ExperimentalWarning",
];

/// Starts a worker that is built on `worker/realm/`, with the Node that `test` would use.
fn realm_command(test: &Invocation, options: &[&str], main: &Path) -> Invocation {
    let node = match test.program() {
        "node" => &test.argv[0],
        _ => "node",
    };
    let argv = [
        &[node][..],
        options,
        &REALM_OPTIONS,
        &[&main.to_string_lossy()],
    ]
    .concat()
    .into_iter()
    .map(str::to_owned)
    .collect();
    let env = test.env.clone();
    Invocation { env, argv }
}

/// Whether the environment makes Node load code before its main module.
fn preloads(test: &Invocation) -> bool {
    let options = test.env.iter().rfind(|(name, _)| name == "NODE_OPTIONS");
    let mut words = options.iter().flat_map(|(_, it)| it.split([' ', '=']));
    words.any(|word| {
        matches!(
            word,
            "-r" | "--require" | "--import" | "--loader" | "--experimental-loader"
        )
    })
}
