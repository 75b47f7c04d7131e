//! The suites of a test line: the steps that run tests, each with what it needs first.

use super::Commands;
use super::step::{Dependence, Role, Step};
use super::test_line::{TestLine, join};

/// Tests that one engine can run by themselves.
#[derive(Clone, Debug)]
pub(crate) struct Suite {
    /// One step with what sets up its shell, or a whole line whose steps cannot be parted.
    pub line: TestLine,
    /// A shell line that builds from the sources what the tests load.
    pub preparation: Option<String>,
    /// A shell line that the tests need first, and that does the same for every mutant.
    pub setup: Option<String>,
}

impl Commands {
    /// The whole test line as one suite.
    pub fn as_one_suite(&self) -> Suite {
        Suite {
            line: self.test.clone(),
            preparation: self.build.clone(),
            setup: None,
        }
    }

    /// The suites whose failure fails the test line, in its order. There is at least one.
    pub fn suites(&self) -> Vec<Suite> {
        let steps = &self.test.steps;
        let is_test = |it: &Step| !matches!(it.role, Role::Setup | Role::Support);
        let places = (0..steps.len()).filter(|&it| is_test(&steps[it]) && !steps[it].is_forgiven);
        let places = Vec::from_iter(places);
        // A step that may hold anything may also be what another needs.
        let is_tied =
            |it: &Step| it.dependence == Dependence::OtherSteps || it.role == Role::Unknown;
        match places.is_empty() || self.test.work().len() == 1 || steps.iter().any(is_tied) {
            true => vec![self.as_one_suite()],
            false => places.into_iter().map(|it| self.suite_at(it)).collect(),
        }
    }

    fn suite_at(&self, place: usize) -> Suite {
        let (before, test) = (&self.test.steps[..place], &self.test.steps[place]);
        let with_shell = |wanted: &dyn Fn(&Step) -> bool| {
            let steps = before
                .iter()
                .filter(|it| it.role == Role::Setup || wanted(it));
            Vec::from_iter(steps.cloned())
        };
        let line_of = |wanted: &dyn Fn(&Step) -> bool| {
            let is_wanted = |it: &Step| it.role == Role::Support && wanted(it);
            before
                .iter()
                .any(is_wanted)
                .then(|| join(&with_shell(&is_wanted)))
        };
        let builds = |it: &Step| it.dependence == Dependence::Build;
        let is_built = self.build.is_some() || builds(test) && line_of(&builds).is_some();
        let (preparation, setup) = match is_built {
            true => {
                let build = self.build.iter().map(|it| format!("(\n{it}\n)"));
                let both =
                    line_of(&|_| true).map(|it| Vec::from_iter(build.chain([it])).join(" && "));
                (both.or(self.build.clone()), None)
            }
            false => (None, line_of(&|it| !builds(it))),
        };
        let mut steps = with_shell(&|_| false);
        steps.push(test.clone());
        Suite {
            line: TestLine {
                given: join(&steps),
                steps,
                ..TestLine::default()
            },
            preparation,
            setup,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// The line, the preparation and the setup of each suite.
    fn suites_of(line: &str) -> Vec<[String; 3]> {
        let commands = Commands {
            configure: None,
            build: None,
            test: TestLine::parse(line, Path::new("/none")),
            test_target: None,
            detected_from: None,
        };
        let parts = |it: Suite| [Some(it.line.given), it.preparation, it.setup];
        let suites = commands.suites().into_iter().map(parts);
        suites.map(|it| it.map(Option::unwrap_or_default)).collect()
    }

    #[test]
    fn each_runner_is_a_suite_with_the_steps_that_it_needs() {
        let suites = suites_of("export A=1 && mkdir out && pytest a && cp b c && pytest c");
        let expected = [
            ["export A=1 && (pytest a)", "", "export A=1 && (mkdir out)"],
            [
                "export A=1 && (pytest c)",
                "export A=1 && (mkdir out) && (cp b c)",
                "",
            ],
        ];
        assert_eq!(suites, expected);
    }

    #[test]
    fn a_runner_whose_failure_does_not_count_is_no_suite() {
        assert_eq!(suites_of("pytest a; pytest b"), [["(pytest b)", "", ""]]);
    }

    #[test]
    fn a_step_of_which_nothing_is_known_keeps_the_line_whole() {
        assert_eq!(suites_of("./go && pytest"), [["./go && pytest", "", ""]]);
    }
}
