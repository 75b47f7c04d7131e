//! What the runners on Node share.
//!
//! Their workers are built on `shared/` and on one of two ways to start a test afresh: `realm/`
//! loads the project's modules itself, and `files/` has the runner load each test file.

mod tool_call;

use std::path::Path;

use super::Detected;
use crate::shell::{Invocation, file_name};
pub(super) use tool_call::{ToolCall, is_among};

/// Node's own flags whose value may name a file.
pub(crate) const NODE_VALUE_FLAGS: &str = "-r --import --loader --require --test-reporter";

/// The index of the word that is one of `programs`, where it is started directly or by `node`.
pub(super) fn program_at(words: &[String], programs: &[&str]) -> Option<usize> {
    let position = script_at(words)?;
    let (path, name) = (&words[position], file_name(&words[position]));
    let stem = name.trim_end_matches(".js").trim_end_matches(".mjs");
    // A file such as `jest.js` could be any script of the project.
    let is_installed = name == stem
        || path.contains("node_modules/")
        || path.ends_with(&format!("/{stem}/bin/{name}"));
    (is_installed && programs.contains(&stem)).then_some(position)
}

/// The index of the first argument of one of `programs`, which may also be started as one of
/// `scripts` in its package.
pub(super) fn arguments_at(words: &[String], programs: &[&str], scripts: &[&str]) -> Option<usize> {
    let by_script = || {
        let at = script_at(words)?;
        let is_script = |it: &&str| words[at].ends_with(&format!("/{it}"));
        scripts.iter().any(is_script).then_some(at)
    };
    Some(program_at(words, programs).or_else(by_script)? + 1)
}

/// The index of the file that is run, directly or by `node`.
fn script_at(words: &[String]) -> Option<usize> {
    match file_name(&words[0]) {
        "node" => Some(1 + words[1..].iter().position(|it| !it.starts_with('-'))?),
        _ => Some(0),
    }
}

/// Like [`detect`], for a runner that other packages also bring with them.
pub(super) fn detect_declared(root: &Path, line: &str) -> Option<Detected> {
    let name = format!("\"{}\"", line.split(' ').next()?);
    detect(root, line).filter(|_| super::text_of(&root.join("package.json")).contains(&name))
}

/// `line` as the test command, if the program that it starts is installed in the project.
pub(super) fn detect(root: &Path, line: &str) -> Option<Detected> {
    let program = root.join("node_modules/.bin").join(line.split(' ').next()?);
    Detected::tested_by(format!("npx {line}"), "node_modules").filter(|_| program.exists())
}

/// What `realm/` needs of Node to load ES modules afresh.
const REALM_OPTIONS: [&str; 3] = [
    "--experimental-vm-modules",
    "--experimental-import-meta-resolve",
    "--disable-warning=ExperimentalWarning",
];

/// Starts a worker that is built on `realm/`, with the Node that `test` would use.
pub(super) fn realm_command(test: &Invocation, options: &[&str], main: &str) -> Invocation {
    let node = match test.program() {
        "node" => &test.argv[0],
        _ => "node",
    };
    test.with_argv([&[node][..], options, &REALM_OPTIONS, &[main]].concat())
}

/// Whether the environment makes Node load code before its main module.
pub(super) fn preloads(test: &Invocation) -> bool {
    let options = test.variable("NODE_OPTIONS").unwrap_or_default();
    let mut words = options.split([' ', '=']);
    words.any(|word| {
        matches!(
            word,
            "-r" | "--require" | "--import" | "--loader" | "--experimental-loader"
        )
    })
}
