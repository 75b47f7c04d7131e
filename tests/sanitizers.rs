//! `--sanitize`: a report is a kill, under every engine.

use serde_json::{Value, json};

use crate::support::{Project, Report};

const CODE: &str = "int sum(const int* items, int count) {\n  int total = 0;\n\
    for (int at = 0; at < count; ++at) total += items[at];\n  return total;\n}\n\
    void shift(int bits, volatile int* out) {\n  if (bits < 32) *out = 1 << bits;\n}\n";
const MAIN: &str = "int sum(const int*, int);\nvoid shift(int, volatile int*);\n\
    int main() { int* items = new int[2](); int out; sum(items, 2); shift(32, &out); delete[] items; }\n";
const MAKEFILE: &str = "check: main.o libcode.so\n\t$(CXX) main.o -L. -lcode -Wl,-rpath,'$$ORIGIN' -o $@\n\
    libcode.so: code.cpp\n\t$(CXX) -shared -fPIC $< -o $@\n";

fn project() -> Project {
    let config = "mutate = ['code.cpp']\noperators = ['relational-flip']\nbuild = 'make'\ntest = './check'\n";
    let project = Project::empty()
        .file("code.cpp", CODE)
        .file("main.cpp", MAIN);
    project
        .file("Makefile", MAKEFILE)
        .file("mutgrade.toml", config)
}

/// For the read past the end, and for the shift that is too wide.
fn causes(project: &Project, arguments: &[&str]) -> Value {
    let report = project.run(arguments);
    let faults = [("at < count", "at <= count"), ("bits < 32", "bits <= 32")];
    json!(faults.map(|(old, new)| &report.mutant(project, "code.cpp", old, new)["cause"]))
}

fn assert_both_are_killed(project: &Project) {
    for engine in ["auto", "plain"] {
        let causes = causes(
            project,
            &["--sanitize", "address,undefined", "--engine", engine],
        );
        assert_eq!(causes, json!(["sanitizer", "sanitizer"]), "{engine}");
    }
}

#[test]
fn a_report_kills_what_the_tests_miss() {
    let project = project();
    // The objects that are already there have no checks in them.
    project.shell("make").success();
    assert_eq!(causes(&project, &[]), json!([null, null]));
    assert_both_are_killed(&project);
}

#[test]
fn link_time_optimisation_does_not_turn_the_checks_off() {
    let project = project().env("CXX", "g++ -flto");
    let causes = causes(&project, &["--sanitize", "address,undefined"]);
    assert_eq!(causes, json!(["sanitizer", "sanitizer"]));
}

#[test]
fn a_project_may_build_with_its_own_sanitizer() {
    let project = project().env("CXX", "g++ -fsanitize=address");
    assert_eq!(causes(&project, &[]), json!(["sanitizer", null]));
    assert_eq!(
        causes(&project, &["--sanitize", "address,undefined"]),
        json!(["sanitizer", "sanitizer"])
    );
}

#[test]
fn a_report_on_the_original_stops_the_run() {
    let project = project().file("main.cpp", MAIN.replace("delete[] items;", "delete items;"));
    project
        .mutgrade(&["run", "--sanitize", "address"])
        .exits(3, &["nothing mutated", "AddressSanitizer"]);
}

#[test]
fn address_and_thread_are_refused_together() {
    let words = ["`address` and `thread`"];
    project()
        .mutgrade(&["run", "--sanitize", "address,thread"])
        .exits(2, &words);
    let configured = project().file("mutgrade.toml", "sanitize = ['thread', 'address']");
    configured
        .mutgrade(&["run"])
        .exits(2, &words)
        .exits(2, &["mutgrade.toml:1"]);
}

fn assert_locks_need_two_threads(project: &Project) {
    let of_locks = |report: Report| {
        let locks = report
            .mutants()
            .iter()
            .filter(|it| it["operator"] == "drop-lock");
        Value::from_iter(locks.map(|it| json!([it["status"], it["cause"]])))
    };
    let alone = project.run(&["--sanitize", "thread"]);
    assert_eq!(
        of_locks(alone),
        json!([["survived", null], ["survived", null]])
    );
    let arguments = [
        "--sanitize",
        "thread",
        "--test",
        "build/two_threads",
        "--operators",
        "all",
    ];
    let together = project.run(&arguments);
    assert!(
        together.notes.contains("one build holds"),
        "{}",
        together.notes
    );
    assert_eq!(
        of_locks(together),
        json!([["killed", "sanitizer"], ["killed", "sanitizer"]])
    );
}

#[test]
#[ignore = "full tier"]
fn a_removed_lock_survives_one_thread_and_not_two() {
    assert_locks_need_two_threads(&Project::copy_of("examples/counter-cpp"));
}

#[test]
#[ignore = "full tier"]
fn clang_builds_under_sanitizers_too() {
    assert_both_are_killed(&project().with_tools("cpp").env("CXX", "clang++"));
    let counter = Project::copy_of("examples/counter-cpp");
    assert_locks_need_two_threads(&counter.with_tools("cpp").env("CXX", "clang++"));
}
