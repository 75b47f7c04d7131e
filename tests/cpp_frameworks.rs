//! GoogleTest, Catch2 and doctest run their tests in order, and stop at the first failure.

use std::fs;

use crate::support::{Project, tools};

const CODE: &str = "static int unit;\n\
    void start() { unit = 5; }\n\
    int charge(int n) {\n\
    start(); // trap: start(); => {} is survived by cpp\n\
    return n * unit;\n}\n\
    int area(int side) {\n\
    return side * side; // trap: * => / is detected by cpp\n}\n\
    int lazy(int n) {\n\
    if (unit == 0) // trap: unit == 0 => false is survived by cpp\n  start();\n\
    return n * unit;\n}\n\
    static int total;\n\
    void add(int n) {\n\
    total += n; // trap: += => -= is detected by cpp\n}\n\
    int sum() { return total; }\n";

/// `charged` fails on a mutant if it runs alone, and `summed` fails so on the original.
const TESTS: &str = r#"
#include <stdlib.h>
#include <unistd.h>
void start(); int area(int); int lazy(int); int charge(int); void add(int); int sum();
CASE(slow) { usleep(150000); start(); }
CASE(square) { HOLDS(area(3) == 9); }
CASE(lazily) { HOLDS(lazy(2) == 10); }
CASE(charged) { HOLDS(charge(2) == 10); }
CASE(added) { add(4); }
CASE(summed) { HOLDS(sum() == 4); }
"#;

const LAST: &str = r#"CASE(last) { HOLDS(!system("echo >>\"$LOG\"")); }"#;

fn assert_stops_in_order(head: &str, libraries: &str, test: &str, killer: &str) {
    let tools = tools("cpp").display().to_string();
    let build = format!(
        "check: code.o tests.o\n\tg++ $^ -L{tools}/lib -Wl,-rpath,{tools}/lib {libraries} -o $@\n\
         %.o: %.cpp\n\tg++ -std=c++17 -I{tools}/include -c $<\n"
    );
    let many: String = (0..30)
        .map(|it| format!("int f{it}(int n) {{ return n + n; }}\n"))
        .collect();
    let checks: String = (0..30)
        .map(|it| format!("int f{it}(int); HOLDS(f{it}(1) == 2);"))
        .collect();
    let project = Project::empty()
        .with_tools("python")
        .file("code.cpp", format!("{CODE}{many}"))
        .file(
            "tests.cpp",
            format!("{head}{TESTS}CASE(many) {{ {checks} }}\n{LAST}"),
        )
        .file("Makefile", build)
        .file("CTestTestfile.cmake", "add_test(all ./check)\n");
    let log = project.outside("log");
    let project = project.env("LOG", &log);
    let report = project.run(&["code.cpp", "--build", "make", "--test", test, "--jobs", "1"]);
    report.assert_marks(&project);
    let mutant = report.mutant(&project, "code.cpp", "side * side", "side / side");
    assert_eq!(
        [&mutant["killed_by"][0], &mutant["cause"]],
        [killer, "assertion"]
    );
    let last_runs = fs::read_to_string(log).unwrap().lines().count() as u64;
    assert!(
        last_runs < report.count("killed") / 2,
        "the last test ran {last_runs} times"
    );
}

#[test]
#[ignore = "full tier"]
fn google_test_runs_in_order_up_to_the_first_failure() {
    let head = "#include <gtest/gtest.h>\n#define CASE(name) TEST(Code, name)\n#define HOLDS EXPECT_TRUE\n";
    assert_stops_in_order(head, "-lgtest_main -lgtest", "ctest", "Code.square");
}

#[test]
#[ignore = "full tier"]
fn catch2_runs_in_order_up_to_the_first_failure() {
    let head = "#include <catch2/catch_test_macros.hpp>\n\
        #define CASE(name) TEST_CASE(#name \", [a] <b>\")\n#define HOLDS CHECK\n";
    assert_stops_in_order(
        head,
        "-lCatch2Main -lCatch2",
        "./check --order decl",
        "square, [a] <b>",
    );
}

#[test]
#[ignore = "full tier"]
fn doctest_runs_in_order_up_to_the_first_failure() {
    let head = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n\
        #define CASE(name) TEST_CASE(#name \", <b>\")\n#define HOLDS CHECK\n";
    assert_stops_in_order(head, "", "./check", "square, <b>");
}

#[test]
#[ignore = "full tier"]
fn a_failure_that_doctest_expects_hides_no_later_one() {
    let tests = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\nint area(int);\n\
        TEST_CASE(\"known\" * doctest::expected_failures(1)) { CHECK(false); CHECK(area(3) == 9); }\n";
    let project = Project::empty()
        .file("code.cpp", CODE)
        .file("tests.cpp", tests);
    let build = format!(
        "g++ -I{}/include code.cpp tests.cpp",
        tools("cpp").display()
    );
    let report = project.run(&["code.cpp", "--build", &build, "--test", "./a.out"]);
    let mutant = report.mutant(&project, "code.cpp", "side * side", "side / side");
    assert_eq!([&mutant["status"], &mutant["engine"]], ["killed", "cpp"]);
}

#[test]
#[ignore = "full tier"]
fn a_catch2_test_that_a_mutant_has_skip_itself_kills_nothing() {
    let tests = "#include <catch2/catch_test_macros.hpp>\nint area(int);\n\
        TEST_CASE(\"only\") { if (area(3) != 9) SKIP(); CHECK(true); }\n";
    let project = Project::empty().with_tools("python");
    let project = project
        .file("code.cpp", CODE)
        .file("tests.cpp", tests)
        .file(
            "CTestTestfile.cmake",
            "add_test(all ./a.out)\nset_tests_properties(all PROPERTIES SKIP_RETURN_CODE 4)\n",
        );
    let tools = tools("cpp").display().to_string();
    let build = format!(
        "g++ -I{tools}/include code.cpp tests.cpp -L{tools}/lib -Wl,-rpath,{tools}/lib \
         -lCatch2Main -lCatch2"
    );
    let report = project.run(&["code.cpp", "--build", &build, "--test", "ctest"]);
    let mutant = report.mutant(&project, "code.cpp", "side * side", "side / side");
    assert_eq!(mutant["status"], "survived");
}
