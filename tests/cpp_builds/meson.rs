//! Meson's projects are found, and its tests are run as programs of their own.

use super::{CHECK, assert_marks, project};
use crate::support::Project;

fn meson(main: &str, tests: &str) -> Project {
    let lines = format!(
        "project('area', 'cpp')\nif get_option('tests')\n\
         check = executable('check', 'area.cpp', 'main.cpp', build_by_default: false)\n{tests}\nendif\n"
    );
    let options = "option('gpu_tests', type: 'boolean', value: false)\r\n\
        option('tests',\r\n type: 'boolean', value: false)\r\n";
    let project = project(main).with_tools("meson").file("meson.build", lines);
    project.file("meson_options.txt", options)
}

#[test]
#[ignore = "full tier"]
fn tests_behind_an_option_are_found_and_named() {
    let main = format!("if (argc > 1) return area(2) ? 77 : 0; {CHECK}");
    let project = meson(
        &main,
        "test('area', check)\ntest('skips', check, args: 'skip')",
    );
    let report = assert_marks(&project, &["--jobs", "1"]);
    assert!(
        report
            .notes
            .contains("configure: meson setup build -Dtests=true\n")
    );
    let killed = report.mutant(&project, "area.cpp", "side * side", "side / side");
    assert!(
        killed["killed_by"][0].as_str().unwrap().ends_with("area"),
        "{killed}"
    );
}

#[test]
#[ignore = "full tier"]
fn a_test_that_is_not_judged_by_its_exit_code_is_left_to_meson() {
    let tap = "printf(\"1..1\\n%sok 1\\n\", area(3) != 9 || is_wide(1) ? \"not \" : \"\");";
    for (main, test) in [
        (tap, "test('area', check, protocol: 'tap')"),
        (
            "return area(3) == 9 && !is_wide(1);",
            "test('area', check, should_fail: true)",
        ),
    ] {
        assert_marks(&meson(main, test), &["--jobs", "1"]);
    }
}
