//! With no configuration, `run` finds the test command and says what it chose.

use crate::support::Project;
use crate::support::sample::{ADULT_PY, FLIPS, unittest};

const ADULT_CPP: &str = "bool adult(int age) { return age > 17; }\n";
const TEST_CPP: &str = "bool adult(int);\nint main() { return adult(30) ? 0 : 1; }\n";
const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)\nproject(age CXX)\nenable_testing()\n\
    add_executable(check src/age.cpp tests/main.cpp)\nadd_test(NAME check COMMAND check)\n";

#[track_caller]
fn assert_chooses(project: &Project, note: &str) {
    let report = project.run(&[]);
    assert!(report.notes.contains(note), "{}", report.notes);
    report.assert_split(1, 1);
}

fn cpp() -> Project {
    let project = Project::empty().with_tools("python").configured(FLIPS);
    project
        .file("src/age.cpp", ADULT_CPP)
        .file("tests/main.cpp", TEST_CPP)
}

#[test]
fn a_package_script_is_run_by_npm() {
    let package = "\u{feff}{\r\n\"scripts\": {\"test\": \"node --test\"}}\r\n";
    let project = Project::javascript().file("package.json", package);
    assert_chooses(&project, "test: npm test (found from package.json)");
}

#[test]
fn node_test_files_need_no_package() {
    assert_chooses(
        &Project::javascript(),
        "test: node --test (found from age.test.js)",
    );
}

#[test]
fn bare_test_functions_mean_pytest() {
    let test = "from age import adult\ndef test_adult():\n    assert adult(30)\n";
    assert_chooses(
        &Project::python(&[]).file("test_age.py", test),
        "python3 -m pytest",
    );
}

#[test]
fn unittest_runs_in_the_projects_own_environment() {
    let test = unittest(&[
        "self.assertIn('.venv', sys.prefix)",
        "self.assertTrue(adult(30))",
    ]);
    let project = Project::empty().with_tools("python").configured(FLIPS);
    let project = project
        .file("age.py", ADULT_PY)
        .file("tests/test_age.py", test);
    project
        .shell("python3 -m venv --without-pip .venv")
        .success();
    assert_chooses(&project, ".venv/bin/python -m unittest discover -s tests");
}

#[test]
fn tests_that_unittest_would_not_find_mean_pytest() {
    let class = "from age import adult\nclass TestAge:\n    def test(self): assert adult(30)\n";
    let case = unittest(&["self.assertTrue(adult(30))"]);
    for (path, strong) in [("test_more.py", class), ("deep/test_more.py", &case)] {
        let project = Project::python(&[]).file("test_age.py", unittest(&["adult(30)"]));
        assert_chooses(&project.file(path, strong), "python3 -m pytest");
    }
}

#[test]
fn cmake_is_configured_built_and_tested() {
    assert_chooses(
        &cpp().file("CMakeLists.txt", CMAKE),
        "build: cmake --build build",
    );
}

#[test]
fn a_cmake_folder_that_the_user_configured_keeps_its_settings() {
    let guarded = format!("#ifndef CHOSEN\n#error settings lost\n#endif\n{TEST_CPP}");
    let project = cpp()
        .file("CMakeLists.txt", CMAKE)
        .file("tests/main.cpp", guarded);
    let configure = "cmake -S . -B out -G Ninja -DCMAKE_CXX_FLAGS=-DCHOSEN && cmake --build out";
    project.shell(configure).success();
    let before = project.read("out/check");
    project
        .run(&["--build", "cmake --build out", "--test", "out/check"])
        .assert_split(1, 1);
    assert!(project.read("out/check") == before);
}

#[test]
fn a_make_target_builds_and_tests() {
    let makefile = "check: t\n\t./t\nt: src/age.cpp tests/main.cpp\n\t$(CXX) $^ -o $@\n";
    assert_chooses(
        &cpp().file("Makefile", makefile),
        "test: make check (found from Makefile)",
    );
}

#[test]
fn two_languages_are_each_tested() {
    let project = Project::javascript()
        .with_tools("python")
        .file("age.py", ADULT_PY);
    let project = project.file("test_age.py", unittest(&["self.assertTrue(adult(30))"]));
    project.run(&[]).assert_split(2, 2);
}

#[test]
fn a_named_pipe_in_place_of_a_file_is_never_waited_on() {
    let project = Project::javascript();
    let pipes = "mkfifo CMakeLists.txt CMakeCache.txt Makefile pyproject.toml .env .nycrc .ignore \
        .gitignore other.js other.test.js";
    project.shell(pipes).success();
    assert_chooses(&project, "test: node --test");
    for name in ["package.json", "mutgrade.toml"] {
        project
            .shell(&format!("rm -f {name} && mkfifo {name}"))
            .success();
        let run = project.mutgrade(&["run"]);
        run.exits(2, &[name, "not a regular file"]);
    }
}
