//! Reads a line into steps, through the scripts that it calls.

use std::path::Path;

use super::script::{self, Shell};
use super::{TestLine, make, npm};
use crate::project::package::Package;
use crate::project::step::{Role, Step, Unwrapped};
use crate::shell::{Part, quoted, split};

/// Scripts that call each other more deeply than this are run as they are.
const MAX_SCRIPT_DEPTH: usize = 8;
/// Commands that ask a question, so that their failure is an answer.
const CONDITIONS: &[&str] = &["[", "[[", "command", "hash", "test", "type", "which"];

pub(super) type Ask<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

pub(super) struct Reader<'a, 'b> {
    root: &'a Path,
    /// With it, shell scripts and makefiles are written out.
    ask: Option<Ask<'b>>,
    nyc_preloads: bool,
    package: Option<Package>,
    has_venv: bool,
    has_moved: bool,
    line: TestLine,
}

/// What holds for all the steps of one script.
#[derive(Clone, Default)]
struct Scope {
    assignments: Vec<String>,
    shell: Shell,
    depth: usize,
    is_forgiven: bool,
    /// More follows it, which must not see what it sets up.
    is_followed: bool,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(root: &'a Path, ask: Option<Ask<'b>>) -> Self {
        // A broken package.json is for the package manager to report.
        let package = Package::read(root).ok().flatten();
        Self {
            root,
            ask,
            nyc_preloads: npm::nyc_preloads(root, package.as_ref()),
            package,
            has_venv: root.join(".venv/pyvenv.cfg").exists(),
            has_moved: false,
            line: TestLine::default(),
        }
    }

    pub fn read(mut self, text: &str) -> TestLine {
        let understood = self.add_text(text, Scope::default()).is_some();
        if !understood || self.line.roles().is_empty() {
            self.line = TestLine::default();
        }
        self.line.given = text.to_owned();
        self.line.heed_tests();
        self.line
    }

    /// Takes back what `add` has added, if it fails.
    fn try_to(&mut self, add: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let (line, has_moved) = (self.line.clone(), self.has_moved);
        let is_added = add(self).is_some();
        if !is_added {
            (self.line, self.has_moved) = (line, has_moved);
        }
        is_added
    }

    fn add_text(&mut self, text: &str, mut scope: Scope) -> Option<()> {
        let lists = split(text.trim()).filter(|_| scope.depth <= MAX_SCRIPT_DEPTH)?;
        let count = lists.len();
        for (index, mut parts) in lists.into_iter().enumerate() {
            let is_last = index + 1 == count;
            let is_question = CONDITIONS.contains(&&*parts[0].words[0]);
            if !is_last && parts.len() > 1 && (is_question || parts.iter().any(|it| it.sets_up)) {
                parts = vec![as_one(&parts)];
            }
            for (place, part) in parts.iter().enumerate() {
                if part.words[0] == "set" && scope.shell.set(&part.words[1..])? {
                    continue;
                }
                let goes_on = !is_last && !scope.shell.stops && !part.exits;
                let own = Scope {
                    is_forgiven: scope.is_forgiven || goes_on,
                    is_followed: scope.is_followed || !is_last || place + 1 < parts.len(),
                    ..scope.clone()
                };
                match part.sets_up {
                    true => self.add_setup(part, &scope)?,
                    false => self.add_step(self.step_of(part, &own, is_last), &own),
                }
            }
        }
        Some(())
    }

    fn add_setup(&mut self, part: &Part, scope: &Scope) -> Option<()> {
        let mut step = Step::of(&[], part);
        // What a script sets up holds only to its end, and with its own variables.
        // A compound command may hold a test beside what it sets up.
        if scope.is_followed || !scope.assignments.is_empty() || part.is_compound {
            return None;
        } else if step.command.word(0) == "source" && scope.shell.is_bash {
            step.command.words[0] = ".".into();
        }
        let text = part.words.join(" ");
        // Each step that is tried alone would make a folder of its own.
        if text.contains("mktemp") || scope.shell.is_bash && script::needs_bash(&text) {
            return None;
        }
        self.has_moved |= text.split_whitespace().any(|it| it == "cd");
        self.line.steps.push(step);
        Some(())
    }

    /// The step that does under `/bin/sh` what `part` does in its own shell.
    fn step_of(&self, part: &Part, scope: &Scope, is_last: bool) -> Step {
        let (outer, shell) = (&scope.assignments, &scope.shell);
        let mut text = part.words.join(" ");
        let is_own = shell.is_bash && (part.is_compound || script::needs_bash(&text));
        if !is_own && !part.is_compound {
            return Step::of(outer, part);
        } else if let Some(step) = Step::read_back(outer, &text) {
            return step;
        } else if !is_last && !part.is_guarded && (shell.stops || part.exits) {
            // Only what would end the script is to fail the step.
            text += "; true";
        }
        if !is_own && !shell.stops {
            return Step::compound(outer, text);
        }
        let setup = self.line.steps.iter().filter(|it| it.role == Role::Setup);
        let passed = script::shared_variables(&String::from_iter(setup.map(Step::line)), &text);
        Step::compound(&[&outer[..], &passed].concat(), shell.call(&text))
    }

    fn add_step(&mut self, mut step: Step, scope: &Scope) {
        let inner = Scope {
            assignments: step.command.assignments.clone(),
            shell: Shell::default(),
            depth: scope.depth + 1,
            ..scope.clone()
        };
        if step.only_reports() {
            return self.line.left_out.push(step.command.tool().0);
        }
        if step.command.word(0) == "echo" && !self.line.scripts.is_empty() && scope.is_followed {
            return;
        }
        if !self.has_moved
            && (self.try_to(|it| it.add_package_scripts(&step, &inner))
                || self.try_to(|it| it.add_shell_script(&step, &inner))
                || self.try_to(|it| it.add_recipes(&step, &inner)))
        {
            return;
        }
        match step.unwrapped(self.has_venv && !self.has_moved) {
            Some(Unwrapped::Same(inner)) => self.add_step(inner, scope),
            Some(Unwrapped::Ungated(inner))
                if !self.nyc_preloads || step.command.program() != "nyc" =>
            {
                self.line.left_out.push(step.command.program());
                self.add_step(inner, scope);
            }
            _ => {
                let folder = (!self.has_moved).then_some(self.root);
                let runner = step.runner().map(|it| it.runner);
                let dropped = runner.and_then(|it| it.drop_checks(&mut step.command, folder));
                self.line.left_out.extend(dropped.map(str::to_owned));
                step.is_forgiven = scope.is_forgiven;
                self.line.steps.push(step);
            }
        }
    }

    /// Adds `text`, which has a shell to itself, as steps or else as one.
    fn add_apart(&mut self, text: &str, scope: Scope) {
        let scope = Scope {
            is_followed: true,
            ..scope
        };
        if !self.try_to(|it| it.add_text(text, scope.clone())) {
            let step = Step::compound(&scope.assignments, scope.shell.call(text));
            self.add_step(step, &scope);
        }
    }

    fn add_package_scripts(&mut self, step: &Step, scope: &Scope) -> Option<()> {
        let (names, arguments) = npm::scripts_called(step)?;
        let (package, mut scripts) = (self.package.as_ref()?, Vec::new());
        for name in names {
            package.script(&name)?;
            for (event, arguments) in [
                (format!("pre{name}"), &[][..]),
                (name.clone(), arguments),
                (format!("post{name}"), &[]),
            ] {
                if let Some(script) = package.script(&event) {
                    let mut scope = scope.clone();
                    scope
                        .assignments
                        .extend(npm::npm_variables(package, &event)?);
                    scripts.push((format!("{script} {}", arguments.join(" ")), scope));
                }
            }
        }
        if let [(text, scope)] = &scripts[..] {
            return self.add_text(text, scope.clone());
        }
        (scope.depth <= MAX_SCRIPT_DEPTH).then_some(())?;
        for (text, scope) in scripts {
            self.add_apart(&text, scope);
        }
        Some(())
    }

    fn add_shell_script(&mut self, step: &Step, scope: &Scope) -> Option<()> {
        self.ask.as_ref()?;
        let (file, shell, text) = script::called(step, self.root)?;
        self.line.scripts.push(file);
        self.add_text(
            &text,
            Scope {
                shell,
                ..scope.clone()
            },
        )
    }

    fn add_recipes(&mut self, step: &Step, scope: &Scope) -> Option<()> {
        let is_make = matches!(&*step.command.program(), "make" | "gmake");
        let ask = self
            .ask
            .as_mut()
            .filter(|_| is_make && scope.depth <= MAX_SCRIPT_DEPTH)?;
        let setup = self.line.steps.iter().filter(|it| it.role == Role::Setup);
        let setup = String::from_iter(setup.map(|it| it.line() + " && "));
        let recipes = make::recipes(&step.command.words, &mut |line| {
            ask(&format!("{setup}{}", step.command.with_variables(line)))
        })?;
        self.line.scripts.extend(recipes.files);
        let exports = recipes.exports.iter();
        let exports = exports.map(|(name, value)| format!("{name}={}", quoted(value)));
        let assignments = Vec::from_iter(scope.assignments.iter().cloned().chain(exports));
        for (text, is_forgiven) in recipes.lines {
            let scope = Scope {
                assignments: assignments.clone(),
                shell: recipes.shell.clone(),
                is_forgiven: scope.is_forgiven || is_forgiven,
                ..scope.clone()
            };
            self.add_apart(&text, scope);
        }
        Some(())
    }
}

fn as_one(parts: &[Part]) -> Part {
    let texts = Vec::from_iter(parts.iter().map(|it| it.words.join(" ")));
    let end = if parts[0].exits { " || exit 1" } else { "" };
    Part {
        words: vec![texts.join(" && ") + end],
        is_compound: true,
        sets_up: parts.iter().any(|it| it.sets_up),
        exits: parts.iter().any(|it| it.exits),
        is_guarded: false,
    }
}
