//! The programs that a test line starts, for an engine that wants to ask them what they would do.

use super::shell::unquoted;
use super::step::Step;
use super::test_line::{TestLine, join};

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
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    /// The tool that it runs, be it as `tool` or as `python -m tool`.
    pub fn tool(&self) -> String {
        self.steps.last().map(|it| it.tool().0).unwrap_or_default()
    }

    /// The test line of only this step.
    pub fn alone(&self) -> TestLine {
        TestLine {
            given: join(&self.steps),
            steps: self.steps.clone(),
            left_out: Vec::new(),
        }
    }

    /// A shell line that runs only this step, with `arguments` after its own.
    pub fn with_arguments(&self, arguments: &str) -> String {
        let mut steps = self.steps.clone();
        steps
            .last_mut()
            .into_iter()
            .for_each(|it| it.words.push(arguments.to_owned()));
        join(&steps)
    }
}

impl TestLine {
    /// Empty if the line is not understood.
    pub fn calls(&self) -> Vec<Call> {
        let (mut setup, mut calls) = (Vec::new(), Vec::new());
        for step in &self.steps {
            if step.is_preamble() || step.word(0) == "cd" {
                setup.push(step.clone());
            } else {
                calls.push(Call {
                    words: step.words.iter().map(|it| unquoted(it)).collect(),
                    steps: setup.iter().chain([step]).cloned().collect(),
                });
            }
        }
        calls
    }
}
