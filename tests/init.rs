//! `init` writes down what `run` would detect, and replaces nothing unasked.

use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::sample::{ADULT_JS, ADULT_PY, unittest};
use crate::support::{Project, Report};

const FILE: &str = "mutgrade.toml";

fn bare(project: Project) -> Project {
    fs::remove_file(project.path(FILE)).unwrap();
    project
}

fn settings(project: &Project) -> String {
    String::from_utf8(project.read(FILE)).unwrap()
}

#[track_caller]
fn assert_changes_no_result(project: &Project) -> Report {
    let run = || project.run(&["--no-cache", "--operators", "relational-flip"]);
    let catalog = || project.mutgrade(&["list", "--format", "json"]).json();
    let before = (catalog(), run());
    project.mutgrade(&["init"]).success();
    let after = (catalog(), run());
    assert_eq!(before.0, after.0);
    after.1.assert_agrees_with(&before.1);
    assert!(before.1.notes.contains("found from") && !after.1.notes.contains("found from"));
    assert!(after.1.json["test"].is_string());
    for key in ["test", "build", "summary"] {
        assert_eq!(before.1.json[key], after.1.json[key], "{key}");
    }
    after.1
}

#[test]
fn a_run_with_the_file_equals_a_run_without_it() {
    let project = bare(Project::javascript())
        .with_tools("python")
        .file("age.py", ADULT_PY)
        .file("it's \"é\"/test_age.py", unittest(&["assert adult(30)"]));
    assert_changes_no_result(&project).assert_split(2, 2);
}

#[test]
#[ignore = "full tier"]
fn a_cmake_project_keeps_all_three_commands() {
    let cmake = "cmake_minimum_required(VERSION 3.20)\nproject(age CXX)\nenable_testing()\n\
        add_executable(check age.cpp tests/main.cpp)\nadd_test(NAME check COMMAND check)\n";
    let main = "bool adult(int);\nint main() { return !adult(30); }\n";
    let project = Project::empty()
        .with_tools("python")
        .file("CMakeLists.txt", cmake)
        .file("age.cpp", "bool adult(int age) { return age > 17; }\n")
        .file("tests/main.cpp", main);
    assert_changes_no_result(&project).assert_split(1, 1);
}

#[test]
fn a_file_that_is_there_is_replaced_only_when_forced() {
    let project = Project::javascript().file(FILE, "not even = = TOML");
    project.mutgrade(&["init"]).exits(2, &[FILE, "--force"]);
    let shown = project.mutgrade(&["init", "--dry-run"]).success().stdout;
    assert_eq!(settings(&project), "not even = = TOML");
    let found = project.mutgrade(&["init", "--force", "--format", "json"]);
    assert_eq!(found.success().json()["test"], "node --test");
    assert_eq!(settings(&project), shown);
    assert_eq!(project.root().read_dir().unwrap().count(), 3);
    let mode = |file| project.path(file).metadata().unwrap().permissions();
    assert_eq!(mode(FILE), mode("age.js"));
}

#[test]
fn a_link_is_never_written_through() {
    let project = bare(Project::javascript());
    symlink(project.outside("shared.toml"), project.path(FILE)).unwrap();
    project.mutgrade(&["init"]).exits(2, &["already there"]);
    project.mutgrade(&["init", "--force"]).success();
    assert!(!project.outside("shared.toml").exists());
}

#[test]
fn with_nothing_detected_nothing_is_written() {
    let project = Project::empty();
    project.mutgrade(&["init"]).exits(2, &["nothing to mutate"]);
    project.write("age.js", ADULT_JS);
    let words = ["found no way to run the tests", "`--test`"];
    project.mutgrade(&["init"]).exits(2, &words);
    assert!(!project.path(FILE).exists());
}

#[test]
fn the_settings_in_comments_work_once_they_are_turned_on() {
    let project = Project::empty().file("src/age.js", ADULT_JS);
    project.write("src/legacy/old.js", ADULT_JS);
    project.mutgrade(&["init", "--test", "./check"]).success();
    let option = regex::Regex::new(r"(?m)^# (\w+ = )").unwrap();
    project.write(FILE, &*option.replace_all(&settings(&project), "$1"));
    let listed = project.mutgrade(&["list"]).success().stdout;
    assert!(listed.contains("age.js") && !listed.contains("old.js"));
}

#[test]
fn any_command_reads_back_as_it_was_given() {
    let project = Project::empty().file("age.js", ADULT_JS);
    let mut runner = TestRunner::new(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&"a[ '\"\\\\\n\r\t#=$é\u{1b}]{0,12}z", |line| {
        let arguments = ["init", "--force", "--test", &line, "--build", &line];
        project.mutgrade(&arguments).success();
        let config = mutgrade::Config::load(project.root()).unwrap();
        prop_assert_eq!([config.test.unwrap(), config.build.unwrap()], [&*line; 2]);
        Ok(())
    });
    outcome.unwrap();
}
