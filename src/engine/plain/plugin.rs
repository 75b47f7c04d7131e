//! Loading into each real run of pytest the plugin that keeps its linters from failing it.

use std::ffi::OsString;
use std::process::Command;

use super::roll::unpack;
use crate::engine::{Context, python};
use crate::error::Result;
use crate::project::{Role, TestLine};
use crate::sandbox::{Finished, Sandbox};

const MODULE: &str = "mutgrade_pytest";

/// The command for `line`, of which `text` gives the shell line.
pub(super) fn command(
    context: &Context,
    sandbox: &Sandbox,
    line: &TestLine,
    text: &dyn Fn(&TestLine) -> String,
) -> Result<Command> {
    let has_python = (context.catalog.sources.values()).any(|it| it.language == "python");
    if !has_python || context.inquiry.roster.refuses_plugin() {
        return Ok(sandbox.shell(&text(line)));
    }
    unpack(&python::Framework::Pytest, sandbox)?;
    let folder = sandbox.scratch().join("plugin");
    if let Some(line) = line.with_pytest_plugin(MODULE, &folder) {
        return Ok(sandbox.shell(&text(&line)));
    }
    let (mut command, roles) = (sandbox.shell(&text(line)), line.roles());
    // A pytest may be hidden in a step that cannot be read.
    if roles.is_empty() || roles.contains(&Role::Unknown) {
        append(&mut command, "PYTHONPATH", ":", folder.into());
        append(&mut command, "PYTEST_PLUGINS", ",", MODULE.into());
    }
    Ok(command)
}

fn append(command: &mut Command, name: &str, separator: &str, more: OsString) {
    let own = command
        .get_envs()
        .find(|it| it.0 == name)
        .and_then(|it| it.1);
    let value = match own.filter(|it| !it.is_empty()) {
        Some(own) => OsString::from_iter([own, separator.as_ref(), &more]),
        None => more,
    };
    command.env(name, value);
}

/// Whether `run` has failed because the command sets a path of its own. No later run
/// loads the plugin then.
pub(super) fn was_refused(context: &Context, run: &Finished) -> bool {
    let is_refusal = !run.passed() && run.output.contains(&format!("No module named '{MODULE}'"));
    if is_refusal {
        context.inquiry.roster.refuse_plugin();
    }
    is_refusal
}
