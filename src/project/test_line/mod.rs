//! The user's test line, seen as steps.

mod npm;
mod reader;

use std::path::{Path, PathBuf};

use super::Call;
use super::step::{Dependence, Role, Step};
use crate::runner::Runner;
use crate::shell::{ShellCommand, quoted};
use crate::text::printable::shortened;
use reader::Reader;

/// The characters of a step that a message shows.
const MAX_TITLE: usize = 60;

/// A test command.
#[derive(Clone, Debug, Default)]
pub(crate) struct TestLine {
    /// As the user wrote it.
    pub given: String,
    /// Empty if the line is not understood.
    pub(super) steps: Vec<Step>,
    /// The steps and the coverage tools that were taken out, because they are no tests.
    pub left_out: Vec<String>,
    /// Some of the steps were found by watching what a wrapper starts.
    pub is_watched: bool,
    /// The project's files that those wrappers read, such as a makefile.
    pub scripts: Vec<PathBuf>,
    /// Its steps differ from the given line in some other way.
    pub(super) is_changed: bool,
}

impl TestLine {
    /// Package scripts are written out.
    pub fn parse(line: &str, root: &Path) -> Self {
        Reader::new(root).read(line)
    }

    /// The same line, as one step if it is not understood.
    pub fn with_steps(&self) -> Self {
        let mut line = self.clone();
        if line.steps.is_empty() {
            let text = format!("/bin/sh -c {}", quoted(&self.given));
            line.steps.push(Step::compound(&[], text));
        }
        line
    }

    /// Puts in place of the step with this number in `work` the commands that it was seen to start.
    /// Gives how many steps each has become.
    pub fn replace(&mut self, number: usize, commands: &[ShellCommand], root: &Path) -> Vec<usize> {
        let mut places = (0..self.steps.len()).filter(|&it| self.steps[it].role != Role::Setup);
        let place = places
            .nth(number)
            .expect("the caller counts the same steps");
        let (mut steps, mut counts) = (Vec::new(), Vec::new());
        for command in commands {
            let folder = command.folder.as_deref().map_or(root, Path::new);
            let line = Reader::new(folder).read_command(command);
            counts.push(line.steps.len());
            steps.extend(line.steps);
            line.left_out.into_iter().for_each(|it| self.leave_out(it));
        }
        if self.steps[place].is_forgiven {
            steps.iter_mut().for_each(|it| it.is_forgiven = true);
        }
        self.steps.splice(place..=place, steps);
        self.is_watched = true;
        counts
    }

    fn leave_out(&mut self, name: String) {
        if !self.left_out.contains(&name) {
            self.left_out.push(name);
        }
    }

    /// Has the steps run from now on, in place of the given line.
    pub fn prefer_steps(&mut self) {
        self.is_changed = true;
    }

    /// The shell line to run: the user's own, unless something had to be changed.
    pub fn line(&self) -> String {
        if self.left_out.is_empty() && !self.is_changed {
            return self.given.clone();
        }
        join(&self.steps)
    }

    /// The steps that it comes down to, with package scripts written out.
    pub fn in_full(&self) -> String {
        join(&self.steps)
    }

    /// The same, but the step that fails writes its number to `file`, and those in `passed` cannot
    /// fail. Steps are numbered as in `work`.
    pub fn traced(&self, file: &Path, passed: &[usize]) -> String {
        let (file, mut numbers) = (quoted(&file.to_string_lossy()), 0..);
        let lines = self.steps.iter().map(|step| {
            let number = (step.role != Role::Setup).then(|| numbers.next()).flatten();
            let otherwise = match number {
                None => return step.line(),
                Some(number) if passed.contains(&number) => "true".to_owned(),
                Some(number) => format!("{{ set -- $?; echo {number} >{file}; exit $1; }}"),
            };
            format!("{{ {} || {otherwise}; }}", step.line())
        });
        Vec::from_iter(lines).join(" && ")
    }

    pub fn roles(&self) -> Vec<Role> {
        self.work().iter().map(Call::role).collect()
    }

    /// Gives each step of `work` its role, and takes out those with none.
    pub fn assign(&mut self, roles: &[Option<Role>]) {
        let names = self.work().into_iter().zip(roles);
        let names = names.filter(|it| it.1.is_none()).map(|it| it.0.name());
        names.for_each(|it| self.leave_out(it));
        let mut roles = roles.iter();
        self.steps.retain_mut(|step| {
            let role = match step.role {
                Role::Setup => Some(Role::Setup),
                _ => roles.next().copied().flatten(),
            };
            role.inspect(|it| step.role = *it).is_some()
        });
        self.heed_tests();
    }

    /// Says what each step of `work` depends on, where that is known.
    pub fn note_dependences(&mut self, all: &[Option<Dependence>]) {
        let work = self.steps.iter_mut().filter(|it| it.role != Role::Setup);
        for (step, dependence) in work.zip(all) {
            step.dependence = dependence.unwrap_or(step.dependence);
        }
    }

    /// In `run-tests; echo done`, the tests would otherwise decide nothing.
    fn heed_tests(&mut self) {
        let may_test = |step: &&mut Step| !matches!(step.role, Role::Setup | Role::Support);
        let mut tests = Vec::from_iter(self.steps.iter_mut().filter(may_test));
        let has_known = tests.iter().any(|it| it.role != Role::Unknown);
        if tests.iter().all(|it| it.is_forgiven) {
            for step in tests
                .iter_mut()
                .filter(|it| !has_known || it.role != Role::Unknown)
            {
                (step.is_forgiven, self.is_changed) = (false, true);
            }
        }
    }

    /// The line with the plugin of `runner`, unpacked in `folder`, in each step that starts it.
    /// `None` if it has no such step.
    pub fn with_plugin(&self, runner: &dyn Runner, folder: &Path) -> Option<Self> {
        let (mut line, plugin, mut has_step) = (self.clone(), runner.plugin()?, false);
        for step in &mut line.steps {
            if let Some(found) = step.runner().filter(|it| it.runner.is(runner)) {
                plugin.add_to(&mut step.command, found.arguments, folder);
                has_step = true;
            }
        }
        line.is_changed = true;
        has_step.then_some(line)
    }

    /// Whether a test's failure may keep other tests from running, as far as the line shows.
    pub fn may_stop_early(&self) -> bool {
        let bails = |word: &String| {
            matches!(&**word, "-b" | "-f" | "--failfast") || word.starts_with("--bail")
        };
        self.only_step()
            .is_none_or(|(step, _)| step.command.words.iter().any(bails))
    }

    /// Whether each of its steps starts at the project's root.
    pub fn stays_at_root(&self) -> bool {
        let moves = |it: &Step| it.command.folder.is_some() || it.command.word(0) == "cd";
        !self.steps.iter().any(moves)
    }

    /// What a message calls its last step: its folder, or else its words.
    pub fn title(&self, root: &Path) -> String {
        let Some(Step { command, .. }) = self.steps.last() else {
            return format!("`{}`", shortened(&self.given, MAX_TITLE));
        };
        if let Some(folder) = command.folder.as_deref().map(Path::new) {
            return folder
                .strip_prefix(root)
                .unwrap_or(folder)
                .display()
                .to_string();
        }
        let words = [&[command.program()], &command.words[1..]].concat();
        format!("`{}`", shortened(words.join(" ").trim(), MAX_TITLE))
    }

    /// The one step that runs tests, and those that set up the shell before it.
    pub(super) fn only_step(&self) -> Option<(&Step, &[Step])> {
        let (last, before) = self.steps.split_last()?;
        let is_plain = last.role != Role::Setup && !last.command.is_compound && !last.is_forgiven;
        (is_plain && before.iter().all(Step::is_preamble)).then_some((last, before))
    }
}

pub(super) fn join(steps: &[Step]) -> String {
    let lines: Vec<_> = steps.iter().map(Step::line).collect();
    lines.join(" && ")
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn steps_of(line: &str, scripts: Value) -> (Vec<String>, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        let package = serde_json::json!({ "scripts": scripts }).to_string();
        std::fs::write(folder.path().join("package.json"), package).unwrap();
        let test = TestLine::parse(line, folder.path());
        let steps = test.steps.iter().map(|it| it.command.words.join(" "));
        (steps.collect(), test.left_out)
    }

    #[test]
    fn scripts_are_followed_and_coverage_is_left_out() {
        let scripts = serde_json::json!({
            "pretest": "npm run -s lint",
            "lint": "eslint . && tsc --noEmit",
            "test": "c8 --100 --reporter text cross-env TZ=UTC mocha",
        });
        let (steps, left_out) = steps_of("npm test -- --bail", scripts);
        assert_eq!(steps, ["eslint .", "mocha --bail"]);
        assert_eq!(left_out, ["tsc", "c8"]);
    }

    #[test]
    fn type_tests_are_turned_off() {
        let line = "vitest run --typecheck true src && vitest --typecheck.only";
        assert_eq!(steps_of(line, Value::Null).0, ["vitest run src"]);
    }

    #[test]
    fn nyc_stays_where_it_preloads_a_compiler() {
        let line = "nyc --require ts-node/register mocha";
        assert_eq!(steps_of(line, Value::Null), (vec![line.into()], vec![]));
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".nycrc"), r#"{"require": ["esm"]}"#).unwrap();
        assert!(
            TestLine::parse("nyc mocha", folder.path())
                .left_out
                .is_empty()
        );
    }

    #[test]
    fn a_script_that_is_not_understood_runs_as_it_is() {
        let scripts = serde_json::json!({ "test": "a & b", "x": "npm run x" });
        assert_eq!(
            steps_of("npm test", scripts.clone()),
            (vec!["npm test".into()], vec![])
        );
        assert_eq!(steps_of("npm run x", scripts).0, ["npm run x"]);
    }

    #[test]
    fn coverage_is_seen_behind_the_interpreter() {
        let line = "python3 -m coverage run -m pytest -q && coverage report";
        let (steps, left_out) = steps_of(line, serde_json::json!({}));
        assert_eq!(steps, ["python3 -m pytest -q"]);
        assert_eq!(left_out, ["coverage"]);
    }

    #[test]
    fn a_line_that_was_written_is_read_back() {
        let parse = |line: &str| TestLine::parse(line, Path::new("/none")).in_full();
        let written = parse("A=1 B='x y' lint && pytest -q");
        assert_eq!(parse(&written), written);
    }
}
