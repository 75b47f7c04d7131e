//! How a project builds and runs its tests.

mod call;
mod detect;
mod expansion;
mod given;
mod narrow;
mod package;
mod packages;
mod step;
mod suite;
mod test_line;

use std::path::Path;

use crate::catalog::Catalog;
use crate::config::Config;
use crate::error::Result;
use crate::language::Runtime;
use crate::shell::quoted;
pub(crate) use call::{Call, is_compiler};
pub(crate) use detect::diagnosed;
pub(crate) use narrow::Narrowed;
pub(crate) use packages::packages;
pub(crate) use step::{Dependence, Role, starts_runner};
pub(crate) use suite::Suite;
pub(crate) use test_line::TestLine;

/// The shell lines of a run.
#[derive(Clone, Debug)]
pub(crate) struct Commands {
    pub configure: Option<String>,
    pub build: Option<String>,
    pub test: TestLine,
    test_target: Option<String>,
    /// The file that the test command was worked out from, if the user gave none.
    pub detected_from: Option<String>,
}

impl Commands {
    /// The configured commands or, without a test command, those that the project's files show.
    pub fn of(root: &Path, config: &Config, catalog: &Catalog) -> Result<Self> {
        let detected = match given::completed(root, config, catalog) {
            Some(completed) => completed,
            None => detect::commands(root, catalog)?,
        };
        Ok(Self {
            configure: config.configure.clone().or(detected.configure),
            build: config.build.clone().or(detected.build),
            test: TestLine::parse(config.test.as_ref().unwrap_or(&detected.test), root),
            test_target: config.test_target.clone(),
            detected_from: config.test.is_none().then_some(detected.evidence),
        })
    }

    pub fn has_same_lines(&self, other: &Self) -> bool {
        let lines = |it: &Self| {
            (
                it.configure.clone(),
                it.build.clone(),
                it.test.in_full(),
                it.test.given.clone(),
            )
        };
        lines(self) == lines(other)
    }

    /// Has CMake generate again those of `folders` that the commands use, where nothing else
    /// would: the sandbox's copy of a build folder holds only its settings.
    pub fn regenerate(&mut self, folders: &[&Path]) {
        let used = format!(
            "{} {}",
            self.build.as_deref().unwrap_or(""),
            self.test.given
        );
        let names = folders.iter().map(|it| it.to_string_lossy());
        let lines: Vec<_> = names
            .filter(|name| used.contains(&**name) || used.contains("--preset"))
            .map(|name| format!("cmake {}", quoted(&format!("./{name}"))))
            .collect();
        if self.configure.is_none() && !lines.is_empty() {
            self.configure = Some(lines.join(" && "));
        }
    }

    /// A shell line that passes its arguments to the Python of the tests, if the command shows it.
    pub fn python(&self) -> Option<String> {
        self.test.steps.iter().find_map(|step| {
            let program = step.command.program();
            let folder = step.command.words.first()?.strip_suffix(&program)?;
            let word = match Runtime::of_interpreter(&program) {
                Some(Runtime::Python) => step.command.words[0].clone(),
                // A runner's own script is installed beside its interpreter.
                _ if step.runner()?.runner.about().runtime == Runtime::Python => {
                    format!("\"$(dirname \"$(command -v {folder}{program})\")/python\"")
                }
                _ => return None,
            };
            Some(step.command.with_variables(&format!("exec {word} \"$@\"")))
        })
    }
}
