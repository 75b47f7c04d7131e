//! The user's test line, seen as steps: which of them are tests, and which only check the code.

use std::path::Path;

use serde_json::Value;

use super::package::Package;
use super::shell::{quoted, split};
use super::step::{Step, Unwrapped};

/// Scripts that call each other more deeply than this are run as they are.
const MAX_SCRIPT_DEPTH: usize = 8;

/// A test command.
#[derive(Clone, Debug)]
pub(crate) struct TestLine {
    /// As the user wrote it.
    pub given: String,
    /// Empty if the line is not understood.
    pub(super) steps: Vec<Step>,
    /// The linters, type checks and coverage tools that were taken out.
    pub left_out: Vec<String>,
}

impl TestLine {
    pub fn parse(line: &str, root: &Path) -> Self {
        // A broken package.json is for the package manager to report.
        let package = Package::read(root).ok().flatten();
        let mut reader = Reader {
            nyc_preloads: nyc_preloads(root, package.as_ref()),
            package,
            has_venv: root.join(".venv/pyvenv.cfg").exists(),
            steps: Vec::new(),
            left_out: Vec::new(),
        };
        let understood = reader.add_line(line, &[], 0).is_some();
        if !understood || reader.steps.iter().all(Step::is_preamble) {
            reader.steps.clear();
            reader.left_out.clear();
        }
        Self {
            given: line.to_owned(),
            steps: reader.steps,
            left_out: reader.left_out,
        }
    }

    /// The shell line to run: the user's own, unless something had to be taken out.
    pub fn line(&self) -> String {
        if self.left_out.is_empty() {
            return self.given.clone();
        }
        join(&self.steps)
    }

    /// The steps that it comes down to, with package scripts written out.
    pub fn in_full(&self) -> String {
        join(&self.steps)
    }

    /// Whether one step's failure may keep another from running.
    pub fn has_several_steps(&self) -> bool {
        self.steps.iter().filter(|it| !it.is_preamble()).count() > 1
    }

    /// Whether a test's failure may keep other tests from running, as far as the line shows.
    pub fn may_stop_early(&self) -> bool {
        let bails = |word: &String| {
            matches!(&**word, "-b" | "-f" | "--failfast") || word.starts_with("--bail")
        };
        self.only_step()
            .is_none_or(|(step, _)| step.words.iter().any(bails))
    }

    /// The one step that runs tests, and those that set up the shell before it.
    pub(super) fn only_step(&self) -> Option<(&Step, &[Step])> {
        let (last, before) = self.steps.split_last()?;
        (!last.is_preamble() && before.iter().all(Step::is_preamble)).then_some((last, before))
    }
}

pub(super) fn join(steps: &[Step]) -> String {
    let lines: Vec<_> = steps.iter().map(Step::line).collect();
    lines.join(" && ")
}

/// Whether nyc's settings may load a compiler, without which the tests would not run.
fn nyc_preloads(root: &Path, package: Option<&Package>) -> bool {
    let files = [
        ".nycrc",
        ".nycrc.json",
        ".nycrc.yml",
        ".nycrc.yaml",
        "nyc.config.js",
    ];
    let texts = files.map(|it| std::fs::read_to_string(root.join(it)).ok());
    let mut settings = texts
        .into_iter()
        .flatten()
        .chain(package.map(|it| it.nyc.to_string()));
    settings.any(|it| it.contains("require") || it.contains("extends"))
}

struct Reader {
    nyc_preloads: bool,
    package: Option<Package>,
    has_venv: bool,
    steps: Vec<Step>,
    left_out: Vec<String>,
}

impl Reader {
    fn add_line(&mut self, line: &str, outer: &[String], depth: usize) -> Option<()> {
        for words in split(line).filter(|_| depth <= MAX_SCRIPT_DEPTH)? {
            let step = Step::new(outer, &words);
            if step.is_preamble() || step.word(0) == "cd" {
                if depth > 0 {
                    // In a script it would hold only to that script's end.
                    return None;
                } else if step.word(0) == "cd" {
                    (self.package, self.has_venv) = (None, false);
                }
            }
            self.add_step(step, depth);
        }
        Some(())
    }

    fn add_step(&mut self, step: Step, depth: usize) {
        if step.is_checker() {
            return self.left_out.push(step.tool().0);
        }
        let before = (self.steps.len(), self.left_out.len());
        if self.add_scripts(&step, depth).is_some() {
            return;
        }
        self.steps.truncate(before.0);
        self.left_out.truncate(before.1);
        match step.unwrapped(self.has_venv) {
            Some(Unwrapped::Same(inner)) => self.add_step(inner, depth),
            Some(Unwrapped::Ungated(_)) if self.nyc_preloads && step.program() == "nyc" => {
                self.steps.push(step);
            }
            Some(Unwrapped::Ungated(inner)) => {
                self.left_out.push(step.program());
                self.add_step(inner, depth);
            }
            None => self.steps.push(step),
        }
    }

    /// Adds the steps of the package scripts that `step` calls, if it calls any.
    fn add_scripts(&mut self, step: &Step, depth: usize) -> Option<()> {
        let (names, arguments) = scripts_called(step)?;
        for name in names {
            self.package.as_ref()?.script(&name)?;
            for (event, arguments) in [
                (format!("pre{name}"), &[][..]),
                (name.clone(), arguments),
                (format!("post{name}"), &[]),
            ] {
                let package = self.package.as_ref()?;
                let Some(script) = package.script(&event) else {
                    continue;
                };
                let line = format!("{script} {}", arguments.join(" "));
                let outer = [step.assignments.clone(), npm_variables(package, &event)?].concat();
                if split(&line).is_none() && event.contains("lint") {
                    self.left_out.push(event);
                } else {
                    self.add_line(&line, &outer, depth + 1)?;
                }
            }
        }
        Some(())
    }
}

/// The scripts that a package manager's command runs, and the arguments that it passes on.
fn scripts_called(step: &Step) -> Option<(Vec<String>, &[String])> {
    let program = step.program();
    let is_quiet = |at: &usize| matches!(&*step.word(*at), "-s" | "--silent");
    let mut places = (1..step.words.len()).filter(|at| !is_quiet(at));
    let name = match (&*program, &*step.word(places.clone().next()?)) {
        ("npm-run-all" | "run-s", _) => {
            return Some((places.map(|it| step.word(it)).collect(), &[]));
        }
        ("npm" | "pnpm" | "yarn", "run" | "run-script") => places.nth(1)?,
        ("npm", "test" | "t") | ("pnpm" | "yarn", _) => places.next()?,
        _ => return None,
    };
    let arguments = match places.next() {
        None => &[],
        Some(at) if step.words[at] == "--" => &step.words[at + 1..],
        Some(_) if program == "npm" => return None,
        Some(at) => &step.words[at..],
    };
    let name = Some(step.word(name)).filter(|it| it != "t");
    Some((vec![name.unwrap_or_else(|| "test".into())], arguments))
}

/// What npm sets for a script. `None` for a package with a `config`, which sets more.
fn npm_variables(package: &Package, event: &str) -> Option<Vec<String>> {
    let text = |value: &Value| quoted(value.as_str().unwrap_or_default());
    let bins = ["", "/..", "/../..", "/../../.."].map(|up| format!("$PWD{up}/node_modules/.bin"));
    let uses_config = package.config.is_object() && package.script(event)?.contains("npm_package_");
    (!uses_config).then(|| {
        vec![
            format!("PATH=\"{}:$PATH\"", bins.join(":")),
            "INIT_CWD=\"$PWD\"".to_owned(),
            format!("npm_lifecycle_event={}", quoted(event)),
            format!("npm_package_name={}", text(&package.name)),
            format!("npm_package_version={}", text(&package.version)),
        ]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps_of(line: &str, scripts: Value) -> (Vec<String>, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        let package = serde_json::json!({ "scripts": scripts }).to_string();
        std::fs::write(folder.path().join("package.json"), package).unwrap();
        let test = TestLine::parse(line, folder.path());
        let steps = test.steps.iter().map(|it| it.words.join(" "));
        (steps.collect(), test.left_out)
    }

    #[test]
    fn scripts_are_followed_and_checkers_left_out() {
        let scripts = serde_json::json!({
            "pretest": "npm run -s lint",
            "lint": "eslint . && tsc --noEmit",
            "test": "c8 --100 --reporter text cross-env TZ=UTC mocha",
        });
        let (steps, left_out) = steps_of("npm test -- --bail", scripts);
        assert_eq!(steps, ["mocha --bail"]);
        assert_eq!(left_out, ["eslint", "tsc", "c8"]);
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
        let scripts =
            serde_json::json!({ "pretest": "eslint .", "test": "a | b", "x": "npm run x" });
        assert_eq!(
            steps_of("npm test", scripts.clone()),
            (vec!["npm test".into()], vec![])
        );
        assert_eq!(steps_of("npm run x", scripts).0, ["npm run x"]);
    }

    #[test]
    fn python_checkers_and_coverage_are_seen_behind_the_interpreter() {
        let line = "python3 -m mypy . && python3 -m coverage run -m pytest -q && coverage report";
        let (steps, left_out) = steps_of(line, serde_json::json!({}));
        assert_eq!(steps, ["python3 -m pytest -q"]);
        assert_eq!(left_out, ["mypy", "coverage"]);
    }
}
