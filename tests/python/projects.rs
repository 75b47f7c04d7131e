//! Finding a Python project's command and environment, and saying what it lacks.

use crate::support::Project;
use crate::support::sample::{ADULT_PY, FLIPS, unittest};

const PACKAGE: &str = "[project]\nname = 'age'\n";

fn package() -> Project {
    let test = unittest(&["import helper", "self.assertTrue(adult(30))"]);
    (Project::empty().configured(FLIPS))
        .file("pyproject.toml", PACKAGE)
        .file("src/age.py", ADULT_PY)
        .file("tests/test_age.py", test)
}

/// Makes an environment with the module that the tests need, and a copy of the project's own.
fn make_environment(project: &Project, folder: &str) {
    let line = format!(
        "python3 -m venv --without-pip {folder} && cp src/age.py {folder}/lib/*/site-packages && \
         cd {folder}/lib/*/site-packages && touch helper.py"
    );
    project.shell(&line).success();
}

#[track_caller]
fn assert_runs(project: &Project, command: &str) {
    let report = project.run(&["--jobs", "1"]);
    assert!(report.notes.contains(command), "{}", report.notes);
    report.assert_split(1, 1);
}

#[test]
fn toxs_command_runs_in_toxs_environment_on_the_sources() {
    let tox = "[testenv]\ncommands = coverage run -m unittest discover {posargs:tests}\n";
    let project = package().file("tox.ini", tox);
    make_environment(&project, ".tox/py3");
    assert_runs(&project, ".tox/py3/bin/python -m unittest discover tests");
}

#[test]
fn an_environment_that_a_tool_keeps_outside_is_found() {
    let project = package().env("WORKON_HOME", "~/environments");
    let home = project.outside("");
    let project = project.env("HOME", home);
    make_environment(&project, "~/environments/age-1");
    project
        .shell("pwd >~/environments/age-1/.project")
        .success();
    assert_runs(&project, "environments/age-1/bin/python -m unittest");
}

#[test]
fn doctests_alone_are_a_suite() {
    let source = format!("\"\"\"\n>>> adult(30)\nTrue\n\"\"\"\n{ADULT_PY}");
    let project = Project::empty().with_tools("python").configured(FLIPS);
    assert_runs(&project.file("age.py", source), "--doctest-modules age.py");
}

#[test]
fn a_missing_dependency_is_named_with_the_command_that_installs_it() {
    let run = |project: &Project| project.mutgrade(&["run", "--jobs", "1"]);
    let project = package().env("VIRTUAL_ENV", "").file("poetry.lock", "");
    let said = run(&project).stderr;
    assert!(
        said.contains("no environment yet") && said.contains("`poetry install`"),
        "{said}"
    );

    let project = package().file("requirements.txt", "Django\n");
    project.write("manage.py", "import django.core\n");
    project
        .shell("python3 -m venv --without-pip .venv")
        .success();
    let said = run(&project).stderr;
    let fix = ".venv/bin/python -m pip install -e . -r requirements.txt";
    assert!(
        said.contains("`django` is not installed") && said.contains(fix),
        "{said}"
    );
    assert!(!said.contains("pytest"), "{said}");
}
