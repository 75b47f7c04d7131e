//! A program that is started without CTest is judged as CTest would judge it.

use super::{assert_marks, project};
use crate::support::Report;

/// `main` runs as the test `check`, which has these properties.
#[track_caller]
fn assert_marks_by(main: &str, properties: &str) -> Report {
    let tests = format!("add_test(check ./a.out)\n{properties}\n");
    let project = project(main).file("CTestTestfile.cmake", tests);
    let arguments = ["-j1", "--build", "g++ area.cpp main.cpp", "--test", "ctest"];
    assert_marks(&project.with_tools("python"), &arguments)
}

#[test]
fn a_pattern_sees_escape_codes() {
    assert_marks_by(
        r#"is_wide(1); puts(area(3) == 9 ? "ready" : "\033[32mready");"#,
        "set_tests_properties(check PROPERTIES FAIL_REGULAR_EXPRESSION 32m)",
    );
}

#[test]
fn a_pattern_sees_lines_as_ctest_ends_them() {
    // The survivor changes only the line ends, and the other mutant only a byte before one.
    assert_marks_by(
        r#"printf(is_wide(9) ? "a\r\nb%c" : "a\nb\n", 0);
           printf(area(3) != 9 ? "{2}\r" : is_wide(9) ? "{2}" : "{2}\n");"#,
        r#"set_tests_properties(check PROPERTIES PASS_REGULAR_EXPRESSION "^a\nb\n{2}\n$")"#,
    );
}

#[test]
fn a_test_that_skips_itself_or_is_disabled_kills_nothing() {
    let main = r#"if (argc == 1) return area(3) != 9;
        if (argv[1][0] == 'c') return area(3) && is_wide(9) ? 77 : 0;
        if (area(3) != 9 || is_wide(9)) return puts("no device"), 1;"#;
    let others = "add_test(by_code ./a.out code)\nadd_test(by_words ./a.out words)\n\
        add_test(parked ./a.out parked)\n\
        set_tests_properties(by_code PROPERTIES SKIP_RETURN_CODE 77)\n\
        set_tests_properties(by_words PROPERTIES SKIP_REGULAR_EXPRESSION \"no device\")\n\
        set_tests_properties(parked PROPERTIES DISABLED ON)";
    let report = assert_marks_by(main, others);
    assert_eq!(
        report.mutants()[0]["killed_by"],
        serde_json::json!(["check"])
    );
}
