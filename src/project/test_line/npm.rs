//! What a package's scripts and settings say of its test command.

use std::path::Path;

use serde_json::Value;

use crate::project::package::Package;
use crate::project::step::Step;
use crate::shell::quoted;

/// The scripts that a package manager's command runs, and the arguments that it passes on.
pub(super) fn scripts_called(step: &Step) -> Option<(Vec<String>, &[String])> {
    let program = step.command.program();
    let is_quiet = |at: &usize| matches!(&*step.command.word(*at), "-s" | "--silent");
    let mut places = (1..step.command.words.len()).filter(|at| !is_quiet(at));
    let name = match (&*program, &*step.command.word(places.clone().next()?)) {
        ("npm-run-all" | "run-s", _) => {
            return Some((places.map(|it| step.command.word(it)).collect(), &[]));
        }
        ("npm" | "pnpm" | "yarn", "run" | "run-script") => places.nth(1)?,
        ("npm", "test" | "t") | ("pnpm" | "yarn", _) => places.next()?,
        _ => return None,
    };
    let arguments = match places.next() {
        None => &[],
        Some(at) if step.command.words[at] == "--" => &step.command.words[at + 1..],
        Some(_) if program == "npm" => return None,
        Some(at) => &step.command.words[at..],
    };
    let name = Some(step.command.word(name)).filter(|it| it != "t");
    Some((vec![name.unwrap_or_else(|| "test".into())], arguments))
}

/// What npm sets for a script. `None` for a package with a `config`, which sets more.
pub(super) fn npm_variables(package: &Package, event: &str) -> Option<Vec<String>> {
    let text = |value: &Value| quoted(value.as_str().unwrap_or_default());
    let bins = ["", "/..", "/../..", "/../../.."].map(|up| format!("$PWD{up}/node_modules/.bin"));
    let uses_config = package.config.is_object() && package.script(event)?.contains("npm_package_");
    (!uses_config).then(|| {
        vec![
            format!("PATH=\"{}:$PATH\"", bins.join(":")),
            "INIT_CWD=\"$PWD\"".to_owned(),
            format!("npm_lifecycle_event={}", quoted(event)),
            format!("npm_package_name={}", text(&package.name)),
            format!("npm_package_version={}", text(&package.version)),
        ]
    })
}

/// Whether nyc's settings may load a compiler, without which the tests would not run.
pub(super) fn nyc_preloads(root: &Path, package: Option<&Package>) -> bool {
    let files = [
        ".nycrc",
        ".nycrc.json",
        ".nycrc.yml",
        ".nycrc.yaml",
        "nyc.config.js",
    ];
    let texts = files.map(|it| crate::files::user_file::text(root.join(it)).ok());
    let mut settings = texts
        .into_iter()
        .flatten()
        .chain(package.map(|it| it.nyc.to_string()));
    settings.any(|it| it.contains("require") || it.contains("extends"))
}
