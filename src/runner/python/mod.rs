//! What the runners on Python share. `mutgrade_worker/` is the worker that runs inside them.

mod command;
mod command_line;
mod environment;
mod lack;
mod recipes;

use std::path::{Path, PathBuf};

use regex::{Regex, regex};
use serde_json::{Value, json};

use super::detection::test_files;
use super::{Launch, path_in, text_of};
use crate::shell::Invocation;
pub(super) use command::TestCall;
pub(super) use command_line::{Entry, PythonCall};
pub(super) use environment::{Environment, children};
pub(super) use recipes::Declared;
pub(crate) use {environment::active_in_copy, lack::lack};

/// Tells `redirect/sitecustomize.py` which script to turn into which worker.
const REDIRECT_VARIABLE: &str = "MUTGRADE_REDIRECT";

/// The index of the first argument of `module`, if these words run it.
pub(super) fn arguments_of(module: &str, words: &[String]) -> Option<usize> {
    arguments_of_any(module, &[], words)
}

/// The same, where it also goes by the names of `scripts`.
pub(super) fn arguments_of_any(module: &str, scripts: &[&str], words: &[String]) -> Option<usize> {
    let call = PythonCall::parse(words)?;
    call.entry.is(module, scripts).then_some(call.arguments)
}

/// Starts the worker of the runner with this name in place of `test`, and without coverage.
pub(super) fn launch(runner: &str, test: &Invocation, folder: &Path) -> Result<Launch, String> {
    let call = PythonCall::parse(&test.argv).ok_or("the command is not understood")?;
    let script = match call.entry {
        Entry::Module(_) => "",
        Entry::Script(path) => path,
    };
    let mut words = vec![
        path_in(folder, "python/boot.py"),
        runner.into(),
        script.into(),
    ];
    words.extend_from_slice(&test.argv[call.arguments..]);
    let version = test.program().trim_start_matches("python");
    let mut command = if !call.names_interpreter {
        let mut command = with_path(test.clone(), folder, &["python/redirect"]);
        let redirect = json!([test.program(), call.arguments == 1, words]);
        (command.env).push((REDIRECT_VARIABLE.into(), redirect.to_string()));
        command
    } else if !version.chars().all(|it| it.is_ascii_digit() || it == '.') {
        return Err(format!("`{}` is not supported", test.program()));
    } else if let Some(option) = call.options.iter().find(|it| it.starts_with("-i")) {
        return Err(format!("`python {option}` is not supported"));
    } else {
        test.with_argv([&test.argv[..1], &call.options, &words].concat())
    };
    // Workers must agree on the order of tests that are generated from a set.
    if command
        .variable("PYTHONHASHSEED")
        .is_none_or(|seed| seed == "random")
    {
        command.env.push(("PYTHONHASHSEED".into(), "1".into()));
    }
    let setup = Value::Null;
    Ok(Launch { command, setup })
}

/// `command`, with these of the unpacked folders first on Python's path.
pub(super) fn with_path(mut command: Invocation, folder: &Path, names: &[&str]) -> Invocation {
    let mut path = Vec::from_iter(names.iter().map(|it| path_in(folder, it)));
    path.extend(command.variable("PYTHONPATH").map(str::to_owned));
    command.env.push(("PYTHONPATH".into(), path.join(":")));
    command
}

/// Whether the Python here only serves a C or C++ project, and has no tests of its own.
pub(super) fn is_only_tooling(root: &Path) -> bool {
    let name = |it: &Path| it.file_name().unwrap_or_default().display().to_string();
    let top = Vec::from_iter(children(root).iter().map(|it| name(it)));
    let has = |pattern: &Regex| top.iter().any(|it| pattern.is_match(it));
    let is_python =
        regex!(r"^(pyproject\.toml|setup\.(py|cfg)|manage\.py|conftest\.py|(tox|pytest)\.ini)$");
    let is_native = has(regex!(r"^(CMakeLists\.txt|meson\.build|configure\.ac)$"))
        || has(regex!(r"^(GNU)?[Mm]akefile$"))
            && test_files(root, &["c", "cc", "cpp", "cxx"])
                .next()
                .is_some();
    let has_tests = |file: PathBuf| {
        regex!(r"^test_|_test\.py$").is_match(&name(&file))
            && text_of(&root.join(file)).contains("def test")
    };
    is_native && !has(is_python) && !test_files(root, &["py"]).any(has_tests)
}

/// Empty for a file that is not TOML, which its own tool will complain of.
fn toml_of(path: &Path) -> toml::Value {
    let table: Option<toml::Table> = text_of(path).trim_start_matches('\u{feff}').parse().ok();
    table.unwrap_or_default().into()
}

/// The value at a key with dots in it.
fn setting<'a>(settings: &'a toml::Value, key: &str) -> Option<&'a toml::Value> {
    key.split('.')
        .try_fold(settings, |table, part| table.get(part))
}
