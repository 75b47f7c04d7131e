//! Cases with `compile`: what is built, and what the machine's faults count as.

use serde_json::json;

use super::{assert_stops, grading, layers};
use crate::support::Project;

const ARGUMENTS: [&str; 3] = ["--no-lock", "cases/c.json", "p.diff"];

fn project(sources: &[&str], flags: &[&str], body: &str) -> Project {
    let case = json!({ "id": "c", "source_files": sources, "driver": "cases/main.cpp",
        "compile": { "std": "c++14", "flags": flags }, "behavior": { "cmd": ["out/main"] } });
    let patch = format!(
        "--- src/f.cpp\n+++ src/f.cpp\n@@ -1 +1 @@\n-int f(int) {{ return 0; }}\n+int f(int n) {{ {body} }}\n"
    );
    Project::empty()
        .file("cases/c.json", case.to_string())
        .file(
            "cases/main.cpp",
            "#include <f.hpp>\nint main(int count, char**) { return f(count); }\n",
        )
        .file("include/f.hpp", "int f(int);\n")
        .file("src/f.cpp", "int f(int) { return 0; }\n")
        .file("p.diff", patch)
}

fn usual(flags: &[&str], body: &str) -> Project {
    project(&["src/f.cpp", "include/f.hpp"], flags, body)
}

#[test]
fn the_standard_and_the_flags_hold() {
    grading(&usual(&[], "return __cplusplus != 201402L;"), &ARGUMENTS, 0);
    let warned = grading(
        &usual(&["-Wall", "-Werror"], "int idle; return 0;"),
        &ARGUMENTS,
        1,
    );
    assert_stops(&warned, "compile", "the build failed");
    assert!(
        warned["layers"]["compile"]["output"]
            .as_str()
            .unwrap()
            .contains("src/f.cpp:1:")
    );
}

#[test]
fn renamed_and_new_sources_are_compiled() {
    let rename = "diff --git a/src/f.cpp b/lib/g.cpp\nrename from src/f.cpp\nrename to lib/g.cpp\n";
    grading(&usual(&[], "").file("p.diff", rename), &ARGUMENTS, 0);

    let project = project(&["src/*.cpp", "include"], &[], "int g(); return g();");
    let new = b"--- /dev/null\n+++ src/g.cpp\n@@ -0,0 +1 @@\n+int g() { return 0; }\n";
    project.write("p.diff", [&project.read("p.diff")[..], new].concat());
    grading(&project, &ARGUMENTS, 0);
}

#[test]
fn a_source_is_followed_through_a_series_of_commits() {
    let rename =
        |old, new| format!("diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n");
    let twice = rename("src/f.cpp", "src/g.cpp") + &rename("src/g.cpp", "src/h.cpp");
    grading(&usual(&[], "").file("p.diff", twice), &ARGUMENTS, 0);
}

#[test]
fn a_folder_stays_on_the_include_path_without_its_sources() {
    let header_only = "--- a/src/f.cpp\n+++ /dev/null\n--- /dev/null\n+++ b/src/f.hpp\n\
                       @@ -0,0 +1 @@\n+inline int f(int) { return 0; }\n";
    let emptied = project(&["src/f.cpp"], &[], "").file("p.diff", header_only);
    grading(&emptied, &ARGUMENTS, 0);

    let nested = project(&["src/f.cpp", "api"], &[], "return 0;")
        .file("api/lib/f.hpp", "int f(int);\n")
        .file(
            "cases/main.cpp",
            "#include <lib/f.hpp>\nint main() { return f(0); }\n",
        );
    grading(&nested, &ARGUMENTS, 0);
}

#[test]
fn a_bad_patch_fails_a_case_in_c() {
    let flags = ["-Werror", "-Wstrict-prototypes"];
    for standard in [Some("c89"), None] {
        let case = json!({ "id": "c", "source_files": ["f.c"], "behavior": { "cmd": ["./f"] },
            "compile": { "compiler": "gcc", "std": standard, "flags": flags } });
        let project = Project::empty()
            .file("cases/c.json", case.to_string())
            .file("f.c", "int main(void) {\nreturn 0;\n}\n")
            .file(
                "p.diff",
                "--- f.c\n+++ f.c\n@@ -2 +2 @@\n-return 0;\n+return 7;\n",
            );
        assert_stops(
            &grading(&project, &ARGUMENTS, 1),
            "behavior",
            "the exit code is 7",
        );
    }
}

#[test]
fn a_report_fails_whatever_the_users_options_say() {
    let project = usual(
        &["-fsanitize=undefined"],
        "volatile int sum = n + 2147483647; return 0;",
    );
    let project = project.env("UBSAN_OPTIONS", "log_path=elsewhere:exitcode=0");
    assert_stops(
        &grading(&project, &ARGUMENTS, 1),
        "behavior",
        "signed integer overflow",
    );
}

#[test]
fn a_programs_own_runtime_error_is_no_report() {
    let body = r#"__builtin_puts("src/f.cpp:1:2: runtime error: no such user"); return n - 1;"#;
    grading(&usual(&["-fsanitize=undefined"], body), &ARGUMENTS, 0);
}

#[test]
fn a_sanitizer_that_the_case_does_not_show_still_starts() {
    for name in ["address", "thread"] {
        let project = usual(&[], "return 0;").env("CXX", format!("g++ -fsanitize={name}"));
        grading(&project, &ARGUMENTS, 0);
    }
}

#[test]
fn a_missing_sanitizer_runtime_is_no_verdict() {
    // The real linker is asked for a runtime that is not there.
    let lacking = usual(&["-fsanitize=thread"], "return 0;").env("CXX", "g++ -ltsan-absent");
    let grading = grading(&lacking, &ARGUMENTS, 3);
    assert_eq!(layers(&grading), "skipped pass error skipped skipped");
    assert_stops(&grading, "compile", "a sanitizer's runtime is missing");
}

#[test]
fn flags_that_fail_every_program_are_no_verdict() {
    let unknown = usual(&["-fsanitize=nonsense"], "return 0;");
    assert_stops(
        &grading(&unknown, &ARGUMENTS, 3),
        "compile",
        "an empty program does not build",
    );
    let absent = usual(&[], "return 0;").env("CXX", "no-such-compiler");
    assert_stops(&grading(&absent, &ARGUMENTS, 3), "compile", "cannot be run");
}
