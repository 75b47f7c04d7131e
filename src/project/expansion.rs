//! Having the shell expand the one test step of a line, in a sandbox.

use std::path::Path;
use std::time::Duration;

use super::test_line::{TestLine, join};
use crate::error::Result;
use crate::sandbox::{self, Sandbox};
use crate::shell::Invocation;

const EXPANSION_LIMIT: Duration = Duration::from_secs(60);

impl TestLine {
    /// `None` unless the line is one command, perhaps with variables set or a `cd` before it.
    pub fn expanded(&self, sandbox: &Sandbox) -> Result<Option<Invocation>> {
        let Some((step, preamble)) = self.only_step() else {
            return Ok(None);
        };
        let words = step.command.words.join(" ");
        let mut script = step.command.with_variables(&format!(
            "printf '%s\\0' {words} >\"$1\" && pwd -P >\"$3\" && exec /usr/bin/env -0 >\"$2\""
        ));
        if !preamble.is_empty() {
            script = format!("{} && {script}", join(preamble));
        }
        let lists = ["argv", "env", "folder"].map(|name| sandbox.scratch().join(name));
        let mut command = sandbox.shell(&script);
        command.arg("sh").args(&lists);
        if !sandbox.run(command, EXPANSION_LIMIT)?.passed() {
            return Ok(None);
        }
        let [argv, env, folder] = lists.map(std::fs::read);
        let strings = |list: Vec<u8>| -> Option<Vec<String>> {
            let text = String::from_utf8(list).ok()?;
            Some(text.split_terminator('\0').map(str::to_owned).collect())
        };
        let argv = strings(argv.map_err(sandbox::failure)?);
        let env = strings(env.map_err(sandbox::failure)?);
        let folder = String::from_utf8(folder.map_err(sandbox::failure)?).unwrap_or_default();
        // Outside the project, a folder may be a link to the user's own.
        let folder = Path::new(folder.trim_end_matches('\n')).strip_prefix(sandbox.root());
        Ok(argv.zip(env).zip(folder.ok()).map(|((argv, env), folder)| {
            let pairs = env.iter().filter_map(|it| it.split_once('='));
            let env = pairs.map(|(name, value)| (name.into(), value.into()));
            Invocation {
                env: env.collect(),
                argv,
                folder: folder.to_owned(),
            }
        }))
    }
}
