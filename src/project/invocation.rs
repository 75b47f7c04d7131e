//! The one test step of a command, as the shell would start it in a sandbox.

use std::process::Command;
use std::time::Duration;

use super::test_line::{TestLine, join};
use crate::error::Result;
use crate::sandbox::{self, Sandbox};

const EXPANSION_LIMIT: Duration = Duration::from_secs(60);

/// A program to start, with globs and variables expanded.
#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    /// The whole environment. Of two entries with one name, the later holds.
    pub env: Vec<(String, String)>,
    pub argv: Vec<String>,
}

impl Invocation {
    /// `None` unless the line is one command, perhaps with variables set before it.
    pub fn resolve(test: &TestLine, sandbox: &Sandbox) -> Result<Option<Self>> {
        let Some((step, preamble)) = test.only_step() else {
            return Ok(None);
        };
        let words = step.words.join(" ");
        let mut script = step.with_variables(&format!(
            "printf '%s\\0' {words} >\"$1\" && exec /usr/bin/env -0 >\"$2\""
        ));
        if !preamble.is_empty() {
            script = format!("{} && {script}", join(preamble));
        }
        let lists = ["argv", "env"].map(|name| sandbox.scratch().join(name));
        let mut command = sandbox.shell(&script);
        command.arg("sh").args(&lists);
        if !sandbox.run(command, EXPANSION_LIMIT)?.passed() {
            return Ok(None);
        }
        let [argv, env] = lists.map(std::fs::read);
        let strings = |list: Vec<u8>| -> Option<Vec<String>> {
            let text = String::from_utf8(list).ok()?;
            Some(text.split_terminator('\0').map(str::to_owned).collect())
        };
        let argv = strings(argv.map_err(sandbox::failure)?);
        let env = strings(env.map_err(sandbox::failure)?);
        Ok(argv.zip(env).map(|(argv, env)| {
            let pairs = env.iter().filter_map(|it| it.split_once('='));
            let env = pairs.map(|(name, value)| (name.into(), value.into()));
            Self {
                env: env.collect(),
                argv,
            }
        }))
    }

    /// The program's file name.
    pub fn program(&self) -> &str {
        let path = self.argv.first().map_or("", String::as_str);
        path.rsplit('/').next().unwrap_or(path)
    }

    pub fn command(&self, sandbox: &Sandbox) -> Command {
        // The shell finds the program from the sandbox's root and on the PATH given here.
        let mut command = sandbox.command("/bin/sh");
        command.args(["-c", "exec \"$@\"", "sh"]).args(&self.argv);
        command.env_clear().envs(self.env.clone());
        command
    }
}
