//! The commands of a C or C++ project are found where the project keeps them.

use super::{CHECK, CMAKE, assert_marks, project};
use crate::support::Project;

const TOP: &str = "cmake_minimum_required(VERSION 3.20)\nproject(area CXX)\n";
const PROGRAM: &str = "add_executable(area_test ${PROJECT_SOURCE_DIR}/area.cpp \
    ${PROJECT_SOURCE_DIR}/main.cpp)\n";
const ADD_TEST: &str = "add_test(NAME area COMMAND area_test)\n";
const CTEST: &str = "--no-tests=error --output-on-failure";
const PRESETS: &str = r#"{"version": 4, "include": ["more presets.json"],
    "configurePresets": [
        {"name": "windows", "inherits": "base",
         "condition": {"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"}},
        {"name": "dev-asan", "inherits": "base"},
        {"name": "dev-vcpkg", "inherits": "base", "toolchainFile": "$env{NOWHERE}/vcpkg.cmake"},
        {"name": "dev-vs", "inherits": "base", "generator": "Visual Studio 17 2022"},
        {"name": "linux", "inherits": "base"}],
    "buildPresets": [{"name": "docs", "configurePreset": "linux", "targets": ["docs"]}],
    "testPresets": [{"name": "vs", "configurePreset": "dev-vs"},
        {"name": "unit", "configurePreset": "linux"}]}"#;
const BASE_PRESET: &str = r#"{"version": 4, "configurePresets": [{"name": "base", "hidden": true,
    "binaryDir": "${sourceDir}/out/${presetName}", "cacheVariables": {"REGION": "north"}}]}"#;

fn with_files(files: &[(&str, &str)]) -> Project {
    let project = project(CHECK).with_tools("python");
    files
        .iter()
        .fold(project, |it, (path, text)| it.file(path, text))
}

fn cmake(lists: &str) -> Project {
    with_files(&[("CMakeLists.txt", &format!("{TOP}{lists}"))])
}

/// The configure, build and test commands, with ` | ` between.
fn commands(project: &Project, arguments: &[&str]) -> String {
    let arguments = [&["init", "--dry-run", "--format", "json"], arguments].concat();
    let found = project.mutgrade(&arguments).success().json();
    let lines = ["configure", "build", "test"].map(|it| found[it].as_str().unwrap_or("-"));
    lines.join(" | ").replace(CTEST, "…")
}

/// Projects, each with the commands that it is to get.
fn cmake_projects() -> Vec<(Project, &'static str)> {
    let tests = format!("enable_testing()\n{PROGRAM}{ADD_TEST}");
    let options = format!(
        "string(TOUPPER ${{PROJECT_NAME}} UP)\noption(${{UP}}_BUILD_TESTS \"\" OFF)\n\
         option(AREA_GPU_TESTS \"\" OFF)\nif(AREA_BUILD_TESTS)\n{tests}\
         if(AREA_GPU_TESTS)\nadd_test(gpu false)\nendif()\nendif()\n"
    );
    let developer =
        format!("option(AREA_DEVELOPER \"\" OFF)\nif(AREA_DEVELOPER)\n{tests}endif()\n");
    let bin = format!("set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${{CMAKE_BINARY_DIR}}/bin)\n{PROGRAM}");
    let excluded = "enable_testing()\nadd_subdirectory(tests EXCLUDE_FROM_ALL)\n";
    let check = format!("{PROGRAM}add_custom_target(check COMMAND area_test --all)\n");
    let guarded = format!("if(NOT REGION)\nmessage(FATAL_ERROR \"\")\nendif()\n{tests}");
    let presets = cmake(&guarded).file("more presets.json", BASE_PRESET);
    vec![
        (
            cmake(&options),
            "cmake -S . -B build -DAREA_BUILD_TESTS=ON | cmake --build build | ctest --test-dir build …",
        ),
        (
            cmake(&developer).file("build/notes.txt", ""),
            "cmake -S . -B builddir -DAREA_DEVELOPER=ON | cmake --build builddir | ctest --test-dir builddir …",
        ),
        (
            cmake("add_subdirectory(tests)\n").file("tests/CMakeLists.txt", &tests),
            "cmake -S . -B build | cmake --build build | ctest --test-dir build/tests …",
        ),
        (
            cmake(&format!("{PROGRAM}{ADD_TEST}")),
            "cmake -S . -B build -DCMAKE_TESTING_ENABLED=ON | cmake --build build | ctest --test-dir build …",
        ),
        (
            cmake(&bin),
            "cmake -S . -B build | cmake --build build | build/bin/area_test",
        ),
        (
            cmake(excluded).file("tests/CMakeLists.txt", &tests),
            "cmake -S . -B build | cmake --build build --target all area_test | ctest --test-dir build …",
        ),
        (
            cmake(&check),
            "cmake -S . -B build | cmake --build build | cmake --build build --target check",
        ),
        (
            presets.file("CMakePresets.json", format!("\u{feff}{PRESETS}")),
            "cmake --preset linux | cmake --build out/linux | ctest --preset unit …",
        ),
    ]
}

fn make_projects() -> Vec<(Project, &'static str)> {
    let link = "\t$(CXX) area.cpp main.cpp -o $@\n";
    let script = "echo 'FLAGS = -O0' >config.mk\n";
    let with_check = format!("all: t\nt: area.cpp\n{link}check:\n\t./t\n");
    vec![
        (
            with_files(&[("Makefile", &format!("test: area.cpp\n{link}"))]),
            "- | make test | ./test",
        ),
        (
            cmake("").file("Makefile", &with_check),
            "- | make all | make check",
        ),
        (
            with_files(&[
                ("configure", script),
                ("Makefile", &format!("include config.mk\n{with_check}")),
            ]),
            "sh configure | make | make check",
        ),
        (
            with_files(&[(
                "tests/Makefile",
                "test: t\n\t./t\nt: ../area.cpp ../main.cpp\n\t$(CXX) $^ -o $@\n",
            )]),
            "- | - | make -C tests test",
        ),
    ]
}

#[test]
fn options_folders_targets_and_presets_give_the_commands() {
    for (project, expected) in cmake_projects().into_iter().chain(make_projects()) {
        assert_eq!(commands(&project, &[]), expected);
    }
    let automake = with_files(&[("configure.ac", ""), ("Makefile.am", "")]);
    let expected = "autoreconf --force --install && ./configure | make | make check";
    assert_eq!(commands(&automake, &[]), expected);
}

#[test]
fn no_preset_or_option_that_leaves_out_tests_is_chosen() {
    let presets = r#"{"version": 3, "configurePresets": [{"name": "a", "binaryDir": "out"}],
        "testPresets": [{"name": "smoke", "configurePreset": "a", "filter": {"include": {"name": "b"}}}]}"#;
    let lists = format!(
        "option(DONT_BUILD_TESTS \"\" OFF)\nif(NOT DONT_BUILD_TESTS)\nenable_testing()\n{PROGRAM}{ADD_TEST}endif()\n"
    );
    let project = cmake(&lists).file("CMakePresets.json", presets);
    let steps = "cmake --preset a | cmake --build out";
    assert_eq!(
        commands(&project, &[]),
        format!("{steps} | ctest --test-dir out …")
    );
    let smoke = "ctest --preset smoke";
    assert_eq!(
        commands(&project, &["--test", smoke]),
        format!("{steps} | {smoke}")
    );
}

#[test]
#[ignore = "full tier"]
fn each_of_those_projects_is_judged_in_one_build() {
    for (project, _) in cmake_projects().into_iter().chain(make_projects()) {
        assert_marks(&project, &["--jobs", "1"]);
    }
}

#[test]
fn a_test_command_alone_keeps_the_steps_that_it_does_not_take_itself() {
    let project = with_files(&[
        ("CMakeLists.txt", CMAKE),
        ("run.sh", ""),
        ("tests/a.txt", ""),
    ]);
    let both = |folder| format!("cmake -S . -B {folder} | cmake --build {folder}");
    for (test, steps) in [
        ("ctest --test-dir build -R area", both("build")),
        ("cd out/debug && ctest", both("out/debug")),
        ("./out/tests/check --all", both("out")),
        (
            "cmake --build out && out/check",
            "cmake -S . -B out | -".into(),
        ),
        (
            "cmake -B out && cmake --build out && out/check",
            "- | -".into(),
        ),
        (
            "mkdir out && cd out && cmake .. && make test",
            "- | -".into(),
        ),
        ("make check", "- | -".into()),
        ("./run.sh build", "- | -".into()),
        ("pytest", "- | -".into()),
    ] {
        assert_eq!(
            commands(&project, &["--test", test]),
            format!("{steps} | {test}")
        );
    }
    let python = Project::python(&[]).file("CMakeLists.txt", CMAKE);
    assert_eq!(
        commands(&python, &["--test", "build/check"]),
        "- | - | build/check"
    );
}

#[test]
fn a_configure_command_chooses_the_folder_for_the_others() {
    let project = cmake(&format!("enable_testing()\n{PROGRAM}{ADD_TEST}"));
    let configure = "cmake -G Ninja -B 'o u t'";
    assert_eq!(
        commands(&project, &["--configure", configure]),
        format!("{configure} | cmake --build 'o u t' | ctest --test-dir 'o u t' …")
    );
}

#[test]
fn a_build_that_cannot_run_says_what_it_lacks() {
    let lists =
        |text: &str| format!("cmake_minimum_required(VERSION 3.20)\nproject(area NONE)\n{text}");
    for (file, text, words) in [
        (
            "CMakeLists.txt",
            lists("find_package(Absent REQUIRED CONFIG)"),
            "Absent is not installed",
        ),
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 99.1)".into(),
            "needs CMake 99.1",
        ),
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 2.8)".into(),
            "POLICY_VERSION_MINIMUM=3.5 mutgrade",
        ),
        (
            "CMakeLists.txt",
            lists(
                "include(FetchContent)\nFetchContent_Declare(lib GIT_REPOSITORY ${CMAKE_SOURCE_DIR}/absent)\nFetchContent_MakeAvailable(lib)",
            ),
            "cannot download",
        ),
        (
            "CMakeLists.txt",
            lists("add_subdirectory(lib)"),
            "git submodule update",
        ),
        (
            "Makefile",
            "check: area.cpp\n\tg++ -include absent.h -c $<; false".into(),
            "cannot find absent.h",
        ),
        (
            "Makefile",
            "check:\n\tPATH=/nowhere; g++ area.cpp".into(),
            "apt install g++",
        ),
    ] {
        let project = with_files(&[(file, &text), ("lib/.keep", "")]);
        project.mutgrade(&["run", "--jobs", "1"]).exits(3, &[words]);
    }
}

#[test]
#[ignore = "full tier"]
fn tests_that_the_build_runs_are_still_judged_in_one_build() {
    let after = "add_custom_command(TARGET area_test POST_BUILD COMMAND area_test)\n";
    assert_marks(&cmake(&format!("{PROGRAM}{after}")), &["--jobs", "1"]);
}
