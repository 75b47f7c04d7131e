//! The C++ engine under the ways in which projects build and run their tests.

mod c;
mod ctest;
mod detection;
mod differences;
mod folders;
mod meson;

use std::fs;

use crate::support::{Project, Report};

const CODE: &str = "int area(int side) {\n\
    return side * side; // trap: * => / is detected by cpp\n}\n\
    bool is_wide(int side) {\n\
    return side > 9; // trap: > => >= is survived by cpp\n}\n\
    int unused(int side) {\n\
    return side + side; // trap: + => - is no-coverage by cpp\n}\n";
const HEAD: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
    int area(int);\nbool is_wide(int);\n";
const CHECK: &str = "return area(3) != 9 || is_wide(1);";
const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)\nproject(area CXX)\nenable_testing()\n\
    add_library(area SHARED area.cpp)\nadd_executable(check main.cpp)\n\
    target_link_libraries(check area)\n";

fn project(main: &str) -> Project {
    let main =
        format!("{HEAD}int main(int argc, char** argv) {{ (void)argc, (void)argv; {main} }}\n");
    let config = "mutate = ['area.cpp']\noperators = ['arithmetic-swap', 'relational-flip']\n";
    Project::empty()
        .file("area.cpp", CODE)
        .file("main.cpp", main)
        .file("mutgrade.toml", config)
}

#[track_caller]
fn assert_marks(project: &Project, arguments: &[&str]) -> Report {
    let report = project.run(arguments);
    report.assert_marks(project);
    report
}

#[track_caller]
fn assert_marks_with(project: &Project, test: &str) -> Report {
    assert_marks(
        project,
        &["--build", "g++ area.cpp main.cpp", "--test", test],
    )
}

fn lines_in(project: &Project, log: &str) -> usize {
    fs::read_to_string(project.outside(log))
        .unwrap()
        .lines()
        .count()
}

#[test]
fn the_build_may_be_part_of_the_test_command() {
    let makefile =
        "test: check\n\t@echo testing\n\t./check\ncheck: area.o main.o\n\t$(CXX) $^ -o $@\n";
    assert_marks(&project(CHECK).file("Makefile", makefile), &[]);
    assert_marks(
        &project(CHECK),
        &["--test", "g++ area.cpp main.cpp && ./a.out"],
    );
}

#[test]
fn workers_share_one_build_and_make_is_not_run_for_each_mutant() {
    let makefile = "$(shell echo >>\"$$RUNS\")\n\
        test: check\n\t./check\ncheck: area.o main.o\n\t$(CXX) $^ -o $@\n\
        area.o: area.cpp\n\t$(CXX) -c $< && echo >>\"$$BUILDS\"\n";
    let many: String = (0..40)
        .map(|it| format!("int f{it}(int n) {{ return n + n; }}\n"))
        .collect();
    let calls: String = (0..40)
        .map(|it| format!("int f{it}(int); if (f{it}(1) != 2) return 1;"))
        .collect();
    let project = project(&(calls + CHECK))
        .file("Makefile", makefile)
        .file("area.cpp", format!("{CODE}{many}"));
    let [runs, builds] = ["runs", "builds"].map(|it| project.outside(it));
    let project = project.env("RUNS", runs).env("BUILDS", builds);
    let report = assert_marks(&project, &["--jobs", "3"]);
    report.assert_judged_by("cpp");
    assert_eq!(
        lines_in(&project, "builds") - report.confirming_runs(),
        2,
        "the baseline and the shared build"
    );
    assert!(lines_in(&project, "runs") - report.confirming_runs() < 10);
}

#[test]
fn a_failure_that_make_ignores_is_no_kill() {
    for recipe in ["-./check", "$(QUIET)-./check", "$(TRY) ./check"] {
        let makefile = format!(
            "QUIET = @\nTRY = -\ntest: check\n\t{recipe}\ncheck: area.o main.o\n\t$(CXX) $^ -o $@\n"
        );
        let report = project(CHECK).file("Makefile", makefile).run(&[]);
        report.assert_judged_by("cpp");
        assert_eq!(report.count("killed"), 0, "{recipe}");
    }
}

#[test]
fn output_that_a_later_step_checks_counts() {
    let printing = project("printf(\"%d %d\\n\", area(3), is_wide(1));").file("expected", "9 0\n");
    assert_marks_with(&printing, "./a.out | cmp - expected");
    let writing = project("fprintf(fopen(\"out\", \"w\"), \"%d %d\\n\", area(3), is_wide(1));");
    assert_marks_with(
        &writing.file("expected", "9 0\n"),
        "./a.out && cmp out expected",
    );
}

#[test]
fn a_child_with_an_empty_environment_runs_the_mutant() {
    let main = format!("if (argc == 1) return system(\"env -i ./a.out child\") != 0; {CHECK}");
    assert_marks_with(&project(&main), "./a.out");
}

#[test]
fn a_file_that_a_killed_run_leaves_fails_no_other() {
    let main =
        "if (!fopen(\"lock\", \"wx\") || area(3) != 9 || is_wide(1)) return 1; unlink(\"lock\");";
    assert_marks_with(&project(main), "./a.out");
}

#[test]
fn code_that_runs_before_main_is_mutated() {
    let main = format!(
        "{HEAD}const bool ok = area(3) == 9 && !is_wide(1);\nint main() {{ return !ok; }}\n"
    );
    assert_marks_with(&project("").file("main.cpp", main), "./a.out");
}

#[test]
fn code_that_the_build_runs_is_rebuilt() {
    let project = project("printf(\"%d\\n\", area(3));");
    let build = "g++ area.cpp main.cpp && ./a.out >table";
    let report = project.run(&["--build", build, "--test", "grep -x 9 table && ./a.out"]);
    let mutant = report.mutant(&project, "area.cpp", "side * side", "side / side");
    assert_eq!([&mutant["status"], &mutant["engine"]], ["killed", "plain"]);
}

#[test]
#[ignore = "full tier"]
fn ctest_judges_by_output_and_inverts_as_told() {
    let by_output = "add_test(NAME shown COMMAND check)\n\
        set_tests_properties(shown PROPERTIES PASS_REGULAR_EXPRESSION \"is 9 0\")";
    let main = "printf(\"is %d %d\", area(3), is_wide(1)); return 1;";
    let printing = project(main).file("CMakeLists.txt", format!("{CMAKE}{by_output}"));
    let report = assert_marks(&printing.with_tools("python"), &[]);
    assert_eq!(report.mutants()[0]["killed_by"][0], "shown");

    let inverted =
        "add_test(NAME fails COMMAND check)\nset_tests_properties(fails PROPERTIES WILL_FAIL ON)";
    let failing = project("return area(3) == 9 && !is_wide(1);")
        .file("CMakeLists.txt", format!("{CMAKE}{inverted}"));
    assert_marks(
        &failing.with_tools("python").env("CMAKE_GENERATOR", "Ninja"),
        &[],
    );
}

#[test]
fn a_header_that_c_includes_too_is_in_the_one_build() {
    let header =
        "static inline int half(int n) {\n return n / 2; // trap: / => * is detected by cpp\n}\n";
    let project = project(&format!(
        "int check(void) __asm__(\"check\"); if (check()) return 1; {CHECK}"
    ))
    .file("half.h", header)
    .file(
        "check.c",
        "#include \"half.h\"\nint check(void) { return half(8) != 4; }\n",
    );
    let build = "gcc -c check.c && g++ check.o area.cpp main.cpp";
    assert_marks(
        &project,
        &["area.cpp", "half.h", "--build", build, "--test", "./a.out"],
    );
}

#[test]
fn equal_optimised_objects_prove_a_mutant_equivalent() {
    let code = "inline int same(int n) {\n return n * 1; // trap: * => / is equivalent\n}\n\
        inline int twice(int n) {\n return n * 2; // trap: * => / is survived\n}\n\
        inline int unused(int n) {\n return n * 3; // trap: * => / is no-coverage\n}\n";
    let config = "mutate = ['code.hpp']\noperators = ['arithmetic-swap']\ncompare_objects = true\n\
        build = 'g++ -g main.cpp'\ntest = './a.out'\n";
    let project = Project::empty()
        .file("code.hpp", code)
        .file(
            "main.cpp",
            "#include \"code.hpp\"\nint main() { return same(0) + twice(0); }\n",
        )
        .file("mutgrade.toml", config);
    assert_marks(&project, &[]);
    let plain = project.run(&["--engine", "plain"]);
    assert_eq!((plain.count("equivalent"), plain.count("survived")), (1, 2));
}

#[test]
#[ignore = "full tier"]
fn a_program_that_the_command_replaces_or_removes_still_kills() {
    let project = project(CHECK).file("smoke.cpp", "int area(int);\nint main() { area(1); }\n");
    let twice = |output: &str, program: &str| {
        let step = |main| format!("g++ area.cpp {main} {output} && {program}");
        format!("{} && {}", step("main.cpp"), step("smoke.cpp"))
    };
    let removing = "g++ area.cpp main.cpp && ./a.out && rm a.out".to_owned();
    for test in [twice("", "./a.out"), twice("-o t", "./t"), removing] {
        assert_killed(&project, &["--test", &test]);
    }
}

const INLINE: &str = "inline int twice(int n) {\n\
    return n + n; // trap: + => - is killed\n}\n\
    inline int same(int n) { return n + 0 * n; }\n";

fn with_header() -> Project {
    let main = "#include \"twice.hpp\"\nint main() { return twice(2) != 4; }\n";
    Project::empty()
        .file("twice.hpp", INLINE)
        .file("main.cpp", main)
        .file(
            "mutgrade.toml",
            "mutate = ['twice.hpp']\noperators = ['arithmetic-swap']\n",
        )
}

#[test]
fn a_header_that_the_makefile_does_not_name_is_compiled_again() {
    let makefile = "check: main.o\n\t$(CXX) $^ -o $@\ntest: check\n\t./check\n";
    let project = with_header().file("Makefile", makefile);
    assert_marks(&project, &["--test", "make test"]).assert_judged_by("cpp");
    let apart = ["--build", "make", "--test", "./check", "--engine", "plain"];
    assert_marks(&project, &apart);
}

#[test]
fn a_header_that_cmake_copies_is_mutated() {
    let cmake = "cmake_minimum_required(VERSION 3.20)\nproject(twice CXX)\nenable_testing()\n\
        configure_file(twice.hpp copy.hpp COPYONLY)\nadd_executable(check main.cpp)\n\
        target_include_directories(check PRIVATE ${CMAKE_BINARY_DIR})\n\
        add_test(NAME check COMMAND check)\n";
    let main = "#include <copy.hpp>\nint main() { return twice(2) != 4; }\n";
    let project = with_header().file("CMakeLists.txt", cmake);
    assert_marks(&project.file("main.cpp", main).with_tools("python"), &[]);
}

#[test]
fn a_test_may_mock_the_librarys_file_functions() {
    let main = format!(
        "{HEAD}int calls;\nextern \"C\" int __wrap_open() {{ return -++calls; }}\n\
         extern \"C\" int close(int) {{ return -++calls; }}\n\
         int main() {{ if (calls) return 1; {CHECK} }}\n"
    );
    let build = "g++ area.cpp main.cpp -Wl,--wrap=open";
    let project = project("").file("main.cpp", main);
    assert_marks(&project, &["--build", build, "--test", "./a.out"]);
}

#[test]
fn a_failing_link_shows_the_linkers_message_after_much_other_output() {
    let build = "seq 5000 && g++ main.cpp";
    project(CHECK)
        .mutgrade(&["run", "--build", build, "--test", "./a.out"])
        .exits(3, &["undefined reference to", "area(int)", build]);
}

#[test]
fn a_test_that_the_build_runs_kills() {
    let build = "g++ area.cpp main.cpp && ./a.out";
    assert_killed(&project(CHECK), &["--build", build, "--test", "./a.out"]);
}

#[track_caller]
fn assert_killed(project: &Project, arguments: &[&str]) {
    let report = project.run(arguments);
    let mutant = report.mutant(project, "area.cpp", "side * side", "side / side");
    assert_eq!(mutant["status"], "killed", "{arguments:?}");
}

#[test]
fn what_a_mutant_leaves_for_a_later_program_counts() {
    let main = "if (argc > 2) return unlink(argv[1]) == 0;\
        if (area(3) != 9) fopen(argv[1], \"w\");";
    let (confined, open) = (project(main).env("MUTGRADE_ALLOW_WRITE", ""), project(main));
    for (project, file) in [(&confined, "left".into()), (&open, open.outside("left"))] {
        let test = format!("./a.out '{0}' && ./a.out '{0}' look", file.display());
        assert_killed(
            project,
            &["-j1", "--build", "g++ area.cpp main.cpp", "--test", &test],
        );
    }
}

#[test]
fn a_generator_that_the_test_command_runs_is_given_the_mutant() {
    let makefile = "test: check\n\t./check\ncheck: main.o area.o table.o\n\t$(CXX) $^ -o $@\n\
        gen: gen.o area.o\n\t$(CXX) $^ -o $@\n%.cpp: %.spec gen\n\t./gen >$@\n";
    let generator = format!("{HEAD}int main() {{ printf(\"int nine = %d;\", area(3)); }}\n");
    let project = project("extern int nine; area(1); return nine != 9;")
        .file("gen.cpp", generator)
        .file("table.spec", "")
        .file("Makefile", makefile);
    assert_killed(&project, &[]);
}

#[test]
fn two_ctest_tests_with_one_command_keep_their_own_rules() {
    let twins = "add_test(NAME smoke COMMAND check)\nadd_test(NAME strict COMMAND check)\n\
        set_tests_properties(strict PROPERTIES ENVIRONMENT STRICT=1 FAIL_REGULAR_EXPRESSION bad COST 9)";
    let project = project("if (area(3) != 9 && getenv(\"STRICT\")) puts(\"bad\");");
    let project = project.file("CMakeLists.txt", format!("{CMAKE}{twins}"));
    assert_killed(&project.with_tools("python"), &[]);
}

#[test]
fn a_source_that_a_test_includes_is_compiled_again_whatever_other_builds_record() {
    let main = format!("#include \"area.cpp\"\nint main() {{ {CHECK} }}\n");
    let project = project("").file("main.cpp", main).file("other/lib.d", "");
    let project = project.file("Makefile", "main: main.cpp\n");
    assert_marks(&project, &["--build", "make", "--test", "./main"]);
}
