//! Reads a line into steps, through the package scripts that it calls.

use std::path::Path;

use super::{TestLine, npm};
use crate::project::package::Package;
use crate::project::step::{Step, Unwrapped};
use crate::shell::{Part, ShellCommand, quoted, split};

/// Scripts that call each other more deeply than this are run as they are.
const MAX_SCRIPT_DEPTH: usize = 8;
/// Commands that ask a question, so that their failure is an answer.
const CONDITIONS: &[&str] = &["[", "[[", "command", "hash", "test", "type", "which"];

pub(super) struct Reader<'a> {
    root: &'a Path,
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
    depth: usize,
    is_forgiven: bool,
    /// More follows it, which must not see what it sets up.
    is_followed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path) -> Self {
        // A broken package.json is for the package manager to report.
        let package = Package::read(root).ok().flatten();
        Self {
            root,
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

    /// The steps of one command that was seen to start at the reader's root.
    pub fn read_command(mut self, command: &ShellCommand) -> TestLine {
        let scope = Scope {
            is_followed: true,
            ..Scope::default()
        };
        self.add_step(Step::new(&command.assignments, &command.words), &scope);
        for step in &mut self.line.steps {
            step.command.folder.clone_from(&command.folder);
            step.command.unset.clone_from(&command.unset);
        }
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

    fn add_text(&mut self, text: &str, scope: Scope) -> Option<()> {
        let lists = split(text.trim()).filter(|_| scope.depth <= MAX_SCRIPT_DEPTH)?;
        let count = lists.len();
        for (index, mut parts) in lists.into_iter().enumerate() {
            let is_last = index + 1 == count;
            let is_question = CONDITIONS.contains(&&*parts[0].words[0]);
            if !is_last && parts.len() > 1 && (is_question || parts.iter().any(|it| it.sets_up)) {
                parts = vec![as_one(&parts)];
            }
            for (place, part) in parts.iter().enumerate() {
                let goes_on = !is_last && !part.exits;
                let own = Scope {
                    is_forgiven: scope.is_forgiven || goes_on,
                    is_followed: scope.is_followed || !is_last || place + 1 < parts.len(),
                    ..scope.clone()
                };
                match part.sets_up {
                    true => self.add_setup(part, &scope)?,
                    false => self.add_step(Self::step_of(part, &own, is_last), &own),
                }
            }
        }
        Some(())
    }

    fn add_setup(&mut self, part: &Part, scope: &Scope) -> Option<()> {
        let step = Step::of(&[], part);
        // What a script sets up holds only to its end, and with its own variables.
        // A compound command may hold a test beside what it sets up.
        if scope.is_followed || !scope.assignments.is_empty() || part.is_compound {
            return None;
        }
        let text = part.words.join(" ");
        // Each step that is tried alone would make a folder of its own. `set -e` changes what
        // a failure does.
        if text.contains("mktemp") || part.words[0] == "set" {
            return None;
        }
        self.has_moved |= text.split_whitespace().any(|it| it == "cd");
        self.line.steps.push(step);
        Some(())
    }

    fn step_of(part: &Part, scope: &Scope, is_last: bool) -> Step {
        let (outer, mut text) = (&scope.assignments, part.words.join(" "));
        if !part.is_compound {
            return Step::of(outer, part);
        } else if let Some(step) = Step::read_back(outer, &text) {
            return step;
        } else if !is_last && !part.is_guarded && part.exits {
            // Only what would end the script is to fail the step.
            text += "; true";
        }
        Step::compound(outer, text)
    }

    fn add_step(&mut self, mut step: Step, scope: &Scope) {
        let inner = Scope {
            assignments: step.command.assignments.clone(),
            depth: scope.depth + 1,
            ..scope.clone()
        };
        if step.only_reports() {
            return self.line.left_out.push(step.command.tool().0);
        }
        if !self.has_moved && self.try_to(|it| it.add_package_scripts(&step, &inner)) {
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
            let step = Step::compound(&scope.assignments, format!("/bin/sh -c {}", quoted(text)));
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
