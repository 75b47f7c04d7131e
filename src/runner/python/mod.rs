//! What the runners on Python share. `mutgrade_worker/` is the worker that runs inside them.

mod command_line;

use std::path::Path;

use serde_json::{Value, json};

use super::{Launch, on_path, path_in};
use crate::shell::Invocation;
pub(super) use command_line::{Entry, PythonCall};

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

/// The project's own virtual environment before the one that is active.
pub(super) fn interpreter(root: &Path) -> String {
    let venvs = [".venv", "venv", "env", ".env"];
    let own = venvs
        .iter()
        .find(|it| root.join(it).join("pyvenv.cfg").exists());
    match own {
        Some(venv) => format!("{venv}/bin/python"),
        None if on_path("python3").is_none() && on_path("python").is_some() => "python".into(),
        None => "python3".into(),
    }
}
