//! What the runners on Python share. `mutgrade_worker/` is the worker that runs inside them.

mod command_line;

use std::path::Path;

use serde_json::Value;

use super::{Launch, on_path, path_in};
use crate::shell::Invocation;
pub(super) use command_line::ModuleCall;

/// The index of the first argument of `module`, if these words are `python -m module`.
pub(super) fn arguments_of(module: &str, words: &[String]) -> Option<usize> {
    let call = ModuleCall::parse(words).filter(|it| it.module == module)?;
    Some(words.len() - call.arguments.len())
}

/// Starts the worker in place of `test`, which is `python -m RUNNER`.
pub(super) fn launch_module(test: &Invocation, folder: &Path) -> Result<Launch, String> {
    let call = ModuleCall::parse(&test.argv).ok_or("the command is not understood")?;
    let version = test.program().trim_start_matches("python");
    if !version.chars().all(|it| it.is_ascii_digit() || it == '.') {
        return Err(format!("`{}` is not supported", test.program()));
    } else if let Some(option) = call.options.iter().find(|it| it.starts_with("-i")) {
        return Err(format!("`python {option}` is not supported"));
    }
    let boot = [
        path_in(folder, "python/boot.py"),
        call.module.into(),
        String::new(),
    ];
    Ok(launch(test.with_argv(
        [&test.argv[..1], &call.options, &boot, call.arguments].concat(),
    )))
}

/// Starts a worker with `command`.
pub(super) fn launch(mut command: Invocation) -> Launch {
    // Workers must agree on the order of tests that are generated from a set.
    if command
        .variable("PYTHONHASHSEED")
        .is_none_or(|seed| seed == "random")
    {
        command.env.push(("PYTHONHASHSEED".into(), "1".into()));
    }
    let setup = Value::Null;
    Launch { command, setup }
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
