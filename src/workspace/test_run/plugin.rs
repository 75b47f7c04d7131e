//! Loading into each real run the plugins that keep a runner to its real tests.

use std::ffi::OsString;
use std::process::Command;

use crate::error::Result;
use crate::project::{Call, Role, TestLine};
use crate::runner::{self, Plugin, Runner};
use crate::sandbox::Sandbox;
use crate::shell::Finished;
use crate::workspace::Context;

/// The runners of the mutated languages that have a plugin.
fn wanted(context: &Context) -> impl Iterator<Item = (&'static dyn Runner, &'static dyn Plugin)> {
    let is_used = |runner: &&dyn Runner| {
        let mut sources = context.catalog.sources.values();
        sources.any(|it| it.language.runtime() == runner.about().runtime)
    };
    let all = runner::all().filter_map(|it| Some((it, it.plugin()?)));
    all.filter(move |it| !context.tests.command().refuses_plugin && is_used(&it.0))
}

/// The command for `line`, of which `text` gives the shell line.
pub(super) fn command(
    context: &Context,
    sandbox: &Sandbox,
    line: &TestLine,
    text: &dyn Fn(&TestLine) -> String,
) -> Result<Command> {
    let is_opaque = |it: &Call| it.runner().is_none() && it.role() != Role::Support;
    let may_hide_runner = line.roles().is_empty() || line.work().iter().any(is_opaque);
    let (mut line, mut variables) = (line.clone(), Vec::new());
    for (runner, plugin) in wanted(context) {
        let folder = sandbox.with_runners()?;
        match line.with_plugin(runner, folder) {
            Some(changed) => line = changed,
            None if may_hide_runner => variables.extend(plugin.variables(folder)),
            None => {}
        }
    }
    let mut command = sandbox.shell(&text(&line));
    for (name, separator, entry) in variables {
        append(&mut command, name, separator, entry.into());
    }
    Ok(command)
}

/// For a command that is only watched: puts the plugins on the search paths. That loads none but
/// those which keep a sandbox's tests apart from the user's own data.
#[allow(dead_code)]
pub(in crate::workspace) fn add_paths(command: &mut Command, sandbox: &Sandbox) -> Result<()> {
    let folder = sandbox.with_runners()?;
    let plugins = runner::all().filter_map(|it| it.plugin());
    for (name, separator, entry) in plugins.flat_map(|it| it.variables(folder)) {
        if name.ends_with("PATH") {
            append(command, name, separator, entry.into());
        }
    }
    Ok(())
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
    let is_refusal = !run.passed() && wanted(context).any(|it| it.1.is_missing(&run.output));
    if is_refusal {
        context.tests.learn(|it| it.refuses_plugin = true);
    }
    is_refusal
}
