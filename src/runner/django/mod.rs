//! Django's own test runner.
//!
//! `plugin/` gives each sandbox its own test databases, under pytest too. `worker/` saves them, and
//! puts them back for each fork.

mod detect;

use std::path::Path;

use regex::regex;

use super::python::{self, Entry, PythonCall};
use super::unittest::Unittest;
use super::{
    About, Detected, Launch, Narrowing, Output, Plugin, Runner, Target, Worker, path_in, text_of,
};
use crate::language::Runtime;
use crate::shell::{Invocation, ShellCommand, quoted};

/// The rest of its output is unittest's.
static ABOUT: About = About {
    programs: &["manage.py", "django-admin", "django-admin.py"],
    output: Output {
        load: r"^SystemCheckError: ",
        ..Output::NONE
    },
    value_flags: "-k -p -t --pattern --pythonpath --top-level-directory",
    ..About::new("django", "Django", Runtime::Python)
};

const STARTUP_FOLDER: &str = "django/plugin/startup";

pub(super) struct Django;

impl Runner for Django {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        let at = python::arguments_of_any("django", ABOUT.programs, words)?;
        (words.get(at)? == "test").then_some(at + 1)
    }

    fn recognise_script(&self, words: &[String], folder: &Path) -> Option<usize> {
        let call = PythonCall::parse(words).filter(|it| !it.entry.is("", ABOUT.programs))?;
        let Entry::Script(script) = call.entry else {
            return None;
        };
        (Runtime::Python.runs(script) && runs_tests(&text_of(&folder.join(script))))
            .then_some(call.arguments)
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        detect::command(root)
    }

    fn select_target(&self, narrowing: &mut Narrowing, target: Target) -> Option<()> {
        Unittest.select_target(narrowing, target)
    }

    fn plugin(&self) -> Option<&dyn Plugin> {
        Some(self)
    }

    fn with_reporter(&self, test: &Invocation, folder: &Path) -> Option<Invocation> {
        let folders = [STARTUP_FOLDER, "python/shared", "unittest/reporter"];
        let mut command = python::with_path(test.clone(), folder, &folders);
        (command.env).push(("MUTGRADE_DJANGO_REPORTER".into(), "1".into()));
        Some(command)
    }

    fn worker(&self) -> Option<&dyn Worker> {
        Some(self)
    }
}

impl Worker for Django {
    fn launch(&self, test: &Invocation, folder: &Path) -> Result<Launch, String> {
        python::launch(ABOUT.name, test, folder)
    }
}

impl Plugin for Django {
    fn add_to(&self, command: &mut ShellCommand, _arguments: usize, folder: &Path) {
        let folder = quoted(&path_in(folder, STARTUP_FOLDER));
        let path = format!("PYTHONPATH={folder}\"${{PYTHONPATH:+:$PYTHONPATH}}\"");
        command.assignments.push(path);
    }

    fn variables(&self, folder: &Path) -> Vec<(&'static str, &'static str, String)> {
        vec![("PYTHONPATH", ":", path_in(folder, STARTUP_FOLDER))]
    }

    fn is_missing(&self, _output: &str) -> bool {
        false
    }
}

/// Whether a script with this text ends in Django's runner, in its own process.
fn runs_tests(script: &str) -> bool {
    let runner = regex!(r"get_runner\(|DiscoverRunner|\.run_tests\(");
    let command = regex!(r"execute_from_command_line|call_command|ManagementUtility");
    let names_test = regex!(r#"["']test["']"#);
    script.contains("django")
        && !script.contains("pytest.main")
        && (runner.is_match(script) || command.is_match(script) && names_test.is_match(script))
}
