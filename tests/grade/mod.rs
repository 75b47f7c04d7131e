//! `lock` and `grade`. Where C++ does not matter, a case in shell stands in, which is quicker.

mod audit;
mod cases;
mod cpp;
mod layers;
mod ledger;
mod lock;
mod patches;
mod queue;

use serde_json::{Value, json};

use crate::support::{Output, Project};

const CASE: &str = "cases/greet.json";

fn case() -> Value {
    json!({
        "id": "greets",
        "source_files": ["src/greet.sh"],
        "driver": "cases/driver.sh",
        "forbidden_diff": ["eval"],
        "build": "sh -n src/greet.sh",
        "behavior": { "cmd": ["sh", "cases/driver.sh"], "expect_stdout_contains": ["hello"] },
    })
}

/// A patch that puts `line` in place of the source's only line.
fn patch(line: &str) -> String {
    format!("--- a/src/greet.sh\n+++ b/src/greet.sh\n@@ -1 +1 @@\n-echo hello\n+{line}\n")
}

/// A locked project with `case`, and with `good.diff`, which passes the usual one.
fn project_with(case: Value) -> Project {
    let project = Project::empty()
        .file("src/greet.sh", "echo hello\n")
        .file("cases/driver.sh", ". src/greet.sh\n")
        .file("prompts/system.md", "Be brief.\nBe right.\n")
        .file("good.diff", patch("echo hello there"))
        .file(CASE, format!("{case:#}\n"));
    project.mutgrade(&["lock"]);
    project
}

fn project() -> Project {
    project_with(case())
}

fn grade(project: &Project, arguments: &[&str]) -> Output {
    project.mutgrade(&[&["grade", "--format", "json"], arguments].concat())
}

/// The grades of the five layers, with spaces between.
fn layers(grading: &Value) -> String {
    let names = ["lock", "apply", "compile", "diff", "behavior"];
    names
        .map(|it| grading["layers"][it]["grade"].as_str().unwrap())
        .join(" ")
}

/// The only grading of a command that must exit with `code`.
#[track_caller]
fn grading(project: &Project, arguments: &[&str], code: i32) -> Value {
    let all = grade(project, arguments).exits(code, &[]).json();
    assert_eq!(all["gradings"].as_array().unwrap().len(), 1);
    all["gradings"][0].clone()
}

#[track_caller]
fn assert_stops(grading: &Value, layer: &str, words: &str) {
    assert_eq!(grading["stopped_at"], layer, "{grading:#}");
    let reason = grading["layers"][layer]["reason"].as_str().unwrap();
    assert!(reason.contains(words), "no {words:?} in {grading:#}");
}
