//! Narrowing the commands to some test files, or to the `target` of a hand-written mutant.

use std::path::Path;

use super::Commands;
use super::step::Step;
use super::test_line::{TestLine, join};
use crate::catalog::project_files;
use crate::config::Config;
use crate::runner::{NODE_VALUE_FLAGS, Narrowing, Target, as_operand};
use crate::shell::quoted;

const FILES: &str = "{files}";
const NAME: &str = "{suite}";

/// A command that runs only some tests.
pub(crate) struct Narrowed {
    pub line: String,
    /// Text that the output must hold, for a runner that passes when its filter selects nothing.
    pub proof: Option<String>,
}

impl Commands {
    /// The command for `target`. `None` if neither `test_target` nor a known runner says how.
    pub fn narrowed(&self, target: &str, root: &Path) -> Option<Narrowed> {
        if let Some(template) = &self.test_target {
            let line = ["'{target}'", "\"{target}\""]
                .iter()
                .fold(template.clone(), |line, it| line.replace(it, "{target}"))
                .replace("{target}", &quoted(target));
            return Some(Narrowed { line, proof: None });
        }
        let (mut steps, target) = (self.test.steps.clone(), Target::new(target, root));
        // A target is a path from the root.
        let step = steps.last_mut().filter(|it| it.command.folder.is_none())?;
        let (found, is_node) = (step.runner(), step.command.program() == "node");
        let mut narrowing = Narrowing {
            command: &mut step.command,
            arguments: found.map_or(1, |it| it.arguments),
            value_flags: found.map_or(NODE_VALUE_FLAGS, |it| it.runner.about().value_flags),
            root,
            project_files: &target.file.map_or_else(Vec::new, |_| project_files(root)),
        };
        match found {
            Some(found) => found.runner.select_target(&mut narrowing, target)?,
            // With no runner, each file of tests is a script of its own.
            None if is_node && target.file.is_some() => narrowing.run_only([target.text]),
            None => return None,
        }
        let needs_proof = found.is_some_and(|it| it.runner.about().passes_empty_filter);
        Some(Narrowed {
            line: join(&steps),
            proof: (needs_proof && target.file.is_none()).then(|| target.text.to_owned()),
        })
    }

    /// Whether the user has said where a suite's files or name go.
    pub fn has_placeholders(&self) -> bool {
        let lines = [
            self.configure.as_ref(),
            self.build.as_ref(),
            Some(&self.test.given),
        ];
        lines
            .into_iter()
            .flatten()
            .any(|it| it.contains(FILES) || it.contains(NAME))
    }

    /// `config` with commands that run only `files`, among `all` the files of the project.
    /// `None` if the runner takes no files, or none of these.
    pub fn for_suite(
        &self,
        config: &Config,
        name: &str,
        files: &[&str],
        all: &[String],
        root: &Path,
    ) -> Option<Config> {
        let words = Vec::from_iter(files.iter().map(|it| quoted(&as_operand(it)))).join(" ");
        let fill = |line: &String| line.replace(NAME, name).replace(FILES, &words);
        let mut config = config.clone();
        config.configure = self.configure.as_ref().map(fill);
        config.build = self.build.as_ref().map(fill);
        config.test = Some(match self.has_placeholders() {
            true => fill(&self.test.given),
            false => self.line_for(files, all, root)?,
        });
        Some(config)
    }

    /// The test line for only `files`, if the runner takes files and one of these.
    pub fn line_for(&self, files: &[&str], all: &[String], root: &Path) -> Option<String> {
        let steps = &self.test.steps;
        let at = steps.iter().rposition(|it| it.runner().is_some())?;
        let (mut step, before) = (steps[at].clone(), &steps[..at]);
        let stands_in_way = |it: &Step| it.runner().is_some() || it.command.word(0) == "cd";
        let found = step
            .runner()
            .filter(|_| step.command.folder.is_none() && !before.iter().any(stands_in_way))?;
        let files = Vec::from_iter(files.iter().copied().filter(|it| found.runner.takes(it)));
        files.first()?;
        let mut narrowing = Narrowing {
            command: &mut step.command,
            arguments: found.arguments,
            value_flags: found.runner.about().value_flags,
            root,
            project_files: all,
        };
        found.runner.select_files(&mut narrowing, &files)?;
        // In this form the line is understood again, as a fast engine needs.
        let exports = step
            .command
            .assignments
            .iter()
            .map(|it| format!("export {it}"));
        let parts = before
            .iter()
            .map(Step::line)
            .chain(exports)
            .chain([step.command.words.join(" ")]);
        Some(Vec::from_iter(parts).join(" && "))
    }
}

impl TestLine {
    /// This call of a runner for only `files`, among `all` its test files. Their paths are from
    /// `folder`, where it starts. `None` if it is no such call, or the runner takes no files.
    pub fn for_files(&self, files: &[&str], all: &[String], folder: &Path) -> Option<Self> {
        let (found, mut line) = (self.only_step()?.0.runner()?, self.clone());
        let mut narrowing = Narrowing {
            command: &mut line.steps.last_mut()?.command,
            arguments: found.arguments,
            value_flags: found.runner.about().value_flags,
            root: folder,
            project_files: all,
        };
        found.runner.select_files(&mut narrowing, files)?;
        line.is_changed = true;
        Some(line)
    }

    /// If it is one step: that step with no launcher before it, and [hastened](crate::runner::Runner::hasten)
    /// by the runners' files in `folder`.
    pub fn hastened(mut self, folder: &Path) -> Self {
        if let Some(found) = self.only_step().map(|it| it.0.runner()) {
            self.is_changed = true;
            if let Some((found, step)) = found.zip(self.steps.last_mut()) {
                (found.runner).hasten(&mut step.command, found.arguments, folder);
            }
        }
        self
    }
}
