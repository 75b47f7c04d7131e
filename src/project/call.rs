//! The steps of a test line, each as a command that can be run alone.

use super::step::{Dependence, Role, Step};
use super::test_line::{TestLine, join};
use crate::language::Runtime;
use crate::runner::Runner;
use crate::shell::{file_name, unquoted};
use crate::text::printable::shortened;

/// The characters of a compound step that a message shows.
const MAX_NAME: usize = 60;

/// One step of a line.
pub(crate) struct Call {
    /// The program and its arguments, without quotes and with nothing expanded.
    pub words: Vec<String>,
    /// The steps that set up the shell for it, and then itself.
    steps: Vec<Step>,
}

impl Call {
    /// The program's file name.
    pub fn program(&self) -> &str {
        file_name(&self.words[0])
    }

    /// The tool that it runs, be it as `tool` or as `python -m tool`.
    pub fn tool(&self) -> String {
        self.steps
            .last()
            .map(|it| it.command.tool().0)
            .unwrap_or_default()
    }

    /// Whether it calls GCC or Clang.
    pub fn is_compiler(&self) -> bool {
        is_compiler(self.program())
    }

    pub fn runner(&self) -> Option<&'static dyn Runner> {
        Some(self.steps.last()?.runner()?.runner)
    }

    pub fn dependence(&self) -> Dependence {
        self.steps
            .last()
            .map_or(Dependence::Build, |it| it.dependence)
    }

    pub fn role(&self) -> Role {
        self.steps.last().map_or(Role::Unknown, |it| it.role)
    }

    /// Its own shell text, without its variables and the steps before it.
    pub fn text(&self) -> String {
        let words = self.steps.last().map(|it| it.command.words.join(" "));
        words.unwrap_or_default()
    }

    /// What a message calls it.
    pub fn name(&self) -> String {
        match self.steps.last() {
            Some(step) if step.command.is_compound => {
                format!("`{}`", shortened(&step.command.words[0], MAX_NAME))
            }
            _ if matches!(&*self.tool(), "bash" | "sh")
                || Runtime::of_interpreter(&self.tool()).is_some() =>
            {
                [&[self.program().to_owned()], &self.words[1..]]
                    .concat()
                    .join(" ")
            }
            _ => self.tool(),
        }
    }

    /// The test line of only this step.
    pub fn alone(&self) -> TestLine {
        TestLine {
            given: join(&self.steps),
            steps: self.steps.clone(),
            ..TestLine::default()
        }
    }

    /// A shell line that runs only this step, with `arguments` after its own.
    pub fn with_arguments(&self, arguments: &str) -> String {
        let mut steps = self.steps.clone();
        steps
            .last_mut()
            .into_iter()
            .for_each(|it| it.command.words.push(arguments.to_owned()));
        join(&steps)
    }
}

/// Whether a program of this name is GCC or Clang.
pub(crate) fn is_compiler(name: &str) -> bool {
    regex::regex!(r"^(\S+-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[0-9.]+)?$").is_match(name)
}

impl TestLine {
    /// Empty unless each step is one program, whose failure fails the line.
    pub fn calls(&self) -> Vec<Call> {
        let is_plain = |step: &Step| {
            let is_known = step.role != Role::Setup || step.is_preamble();
            is_known && !step.command.is_compound && !step.is_forgiven
        };
        match !self.is_changed && self.steps.iter().all(is_plain) {
            true => self.work(),
            false => Vec::new(),
        }
    }

    /// The steps that do more than set up the shell, each made to count.
    pub fn work(&self) -> Vec<Call> {
        let (mut setup, mut calls) = (Vec::new(), Vec::new());
        for step in self.steps.iter().cloned() {
            if step.role == Role::Setup {
                setup.push(step);
                continue;
            }
            let words = step.command.words.iter().map(|it| unquoted(it)).collect();
            let mut steps = setup.clone();
            steps.push(Step {
                is_forgiven: false,
                ..step
            });
            calls.push(Call { words, steps });
        }
        calls
    }
}
