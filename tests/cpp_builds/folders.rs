//! A build that the user has made already never leads the tests back to the user's sources.

use super::{CHECK, CMAKE, assert_marks, project};
use crate::support::Project;

const MESON: &str = "project('area', 'cpp')\n\
    test('area', executable('check', 'area.cpp', 'main.cpp'))\n";

fn with_cmake() -> Project {
    let cmake = format!("{CMAKE}add_test(NAME check COMMAND check)\n");
    let project = project(CHECK).file("CMakeLists.txt", cmake);
    project.with_tools("python")
}

/// Has the user run `before` and `test`, and then scores with `test`.
#[track_caller]
fn assert_scores_after(project: &Project, before: &str, test: &str) {
    project.shell(&format!("{before} && {test}")).success();
    assert_marks(project, &["-j1", "--test", test]);
}

#[test]
#[ignore = "full tier"]
fn a_meson_folder_runs_the_sandboxs_programs() {
    let project = project(CHECK).file("meson.build", MESON);
    let project = project.with_tools("meson");
    assert_scores_after(&project, "meson setup 'o u t'", "meson test -C 'o u t'");
}

#[test]
#[ignore = "full tier"]
fn so_does_one_beside_the_project_that_only_a_script_names() {
    let project = project(CHECK).file("meson.build", MESON);
    let project = project.file("test.sh", "meson test -C ../builds/debug\n");
    let project = project.with_tools("meson");
    assert_scores_after(&project, "meson setup ../builds/debug", "sh test.sh");
}

#[test]
fn a_cmake_folder_far_from_the_project_is_copied() {
    let project = with_cmake();
    let folder = project.outside("far").display().to_string();
    let before = format!("cmake -G Ninja -B '{folder}' && ninja -C '{folder}'");
    project.shell(&before).success();
    let built = std::fs::read(project.outside("far/libarea.so")).unwrap();
    let test = format!("cmake --build '{folder}' && ctest --test-dir '{folder}'");
    assert_marks(&project, &["-j1", "--test", &test]);
    assert!(std::fs::read(project.outside("far/libarea.so")).unwrap() == built);
}

#[test]
#[ignore = "full tier"]
fn a_cmake_folder_is_followed_whatever_configured_it() {
    let test = "make -C out/debug && make -C out/debug test";
    let linked =
        "ln -s \"$PWD\" '../a link' && cd '../a link' && cmake -S \"$PWD\" -B \"$PWD/out/debug\"";
    for before in ["cmake -B out/debug", linked] {
        let project = with_cmake().file("test.sh", test);
        assert_scores_after(&project, before, "sh test.sh");
    }
    assert_scores_after(&with_cmake(), "cmake .", "make && ctest");
}

#[test]
fn a_folder_configured_elsewhere_changes_no_path_in_a_test() {
    let cache = "CMAKE_HOME_DIRECTORY:INTERNAL=/app\nCMAKE_CACHEFILE_DIR:INTERNAL=/app/build\n";
    let check = "assert '/app/age.py'.split('/')[1] == 'app'\n";
    // Whatever the order of the walk, it comes to one of the two after the build folder.
    let project = (Project::python(&["import a.check, z.check"]).configured("mutate = ['age.py']"))
        .file("a/check.py", check)
        .file("build/CMakeCache.txt", cache)
        .file("z/check.py", check);
    project.run(&[]).assert_split(1, 1);
}

#[test]
fn generated_rules_and_an_up_to_date_program_lose_the_users_paths() {
    // The program is not linked again when the library changes, and knows it by its full path.
    let makefile = "include config.mk\ntest: libarea.so check\n\t./check\n\
        libarea.so: area.cpp\n\t$(CXX) -shared -fPIC '$(TOP)/area.cpp' -o $@\n\
        check: main.cpp | libarea.so\n\t$(CXX) $< -L. -larea '-Wl,-rpath,$(TOP)' -o $@\n";
    let project = project(CHECK).file("Makefile", makefile);
    assert_scores_after(&project, "echo \"TOP = $PWD\" >config.mk", "make test");
}

#[test]
fn tests_that_still_run_the_users_own_program_get_no_score() {
    let project = project(CHECK);
    let before = "g++ area.cpp main.cpp && pwd | base64 >place";
    project.shell(before).success();
    let test = "g++ -c area.cpp && \"$(base64 -d place)/a.out\"";
    let run = project.mutgrade(&["run", "-j1", "--test", test]);
    run.exits(3, &["a.out itself, not the sandbox's copy"]);
}
