//! The order of the layers, and what each holds a patch to.

use serde_json::json;

use super::{CASE, assert_stops, case, grade, grading, layers, patch, project, project_with};
use crate::support::Project;

#[test]
fn grading_stops_at_the_first_failure_unless_told_to_keep_going() {
    let project = project();
    let rows = [
        (
            patch("echo hello you"),
            "pass pass pass pass",
            "pass pass pass pass",
        ),
        (
            "no diff".into(),
            "fail skipped skipped skipped",
            "fail skipped skipped skipped",
        ),
        (
            patch("eval )"),
            "pass fail skipped skipped",
            "pass fail fail skipped",
        ),
        (
            patch("eval echo hello"),
            "pass pass fail skipped",
            "pass pass fail pass",
        ),
        (
            patch("echo bye"),
            "pass pass pass fail",
            "pass pass pass fail",
        ),
    ];
    for (text, stopping, going) in rows {
        project.write("p.diff", text);
        let code = i32::from(stopping.contains("fail"));
        let of = |more: &[&str]| {
            layers(&grading(
                &project,
                &[&[CASE, "p.diff"], more].concat(),
                code,
            ))
        };
        assert_eq!(of(&[]), format!("pass {stopping}"));
        assert_eq!(of(&["--keep-going"]), format!("pass {going}"));
    }
    assert_eq!(project.read("src/greet.sh"), b"echo hello\n");
}

#[test]
fn the_lock_layer_passes_only_what_it_checked() {
    let project = project().file("loose.json", case().to_string());
    let of = |arguments: &[&str], code| layers(&grading(&project, arguments, code));
    assert_eq!(
        of(&["loose.json", "good.diff"], 0),
        "skipped pass pass pass pass"
    );
    std::fs::remove_file(project.path("prompt.lock.json")).unwrap();
    assert_eq!(
        of(&[CASE, "good.diff"], 1),
        "fail skipped skipped skipped skipped"
    );
    assert_eq!(
        of(&[CASE, "good.diff", "--keep-going"], 1),
        "fail pass pass pass pass"
    );
    assert_eq!(
        of(&[CASE, "good.diff", "--no-lock"], 0),
        "skipped pass pass pass pass"
    );
}

#[test]
fn a_rule_can_be_limited_to_one_side() {
    let rows = [
        (json!("there"), Some(5)),
        (json!("greet"), None),
        (json!({ "pattern": "hello$" }), Some(4)),
        (json!({ "pattern": "hello$", "lines": "added" }), None),
        (json!({ "contains": "hello", "lines": "added" }), Some(5)),
        (json!({ "contains": "there", "lines": "removed" }), None),
    ];
    for (rule, line) in rows {
        let mut case = case();
        case["forbidden_diff"] = json!([rule]);
        let grading = grading(
            &project_with(case),
            &[CASE, "good.diff"],
            line.is_some().into(),
        );
        if let Some(line) = line {
            assert_stops(
                &grading,
                "diff",
                &format!("good.diff:{line}: the case forbids"),
            );
        }
    }
}

#[test]
fn behaviour_is_the_exit_code_standard_output_and_no_report() {
    let project = project();
    let rows = [
        ("echo hello; exit 4", "the exit code is 4, and should be 0"),
        ("echo hello; no-such-program", "the exit code is 127"),
        ("echo hello >&2", "standard output lacks `hello`"),
        (
            "echo hello; echo '==1==ERROR: AddressSanitizer: overflow' >&2",
            "a sanitizer reported",
        ),
        ("yes hello", "more than 16 MiB"),
    ];
    for (line, words) in rows {
        project.write("p.diff", patch(line));
        assert_stops(&grading(&project, &[CASE, "p.diff"], 1), "behavior", words);
    }
    project.write("p.diff", patch("seq 200000; echo hello; seq 200000"));
    grading(&project, &[CASE, "p.diff"], 0);
    let own_words = "echo hello; echo 'a.cpp:1:2: runtime error: overflow' >&2";
    project.write("p.diff", patch(own_words));
    grading(&project, &[CASE, "p.diff"], 0);
}

#[test]
fn each_repeat_starts_from_the_built_project_and_must_pass() {
    let mut case = case();
    case["behavior"]["repeats"] = json!(5);
    let project = project_with(case).file("p.diff", patch("mkdir once && echo hello"));
    grading(&project, &[CASE, "p.diff"], 0);

    let count = project.outside("count");
    std::fs::write(&count, "").unwrap();
    let third = patch("echo >>\"$COUNT\"; [ $(wc -l <\"$COUNT\") = 3 ] || echo hello");
    let project = project
        .env("COUNT", &count)
        .env("MUTGRADE_ALLOW_WRITE", &count)
        .file("p.diff", third);
    assert_stops(
        &grading(&project, &[CASE, "p.diff"], 1),
        "behavior",
        "(run 3 of 5)",
    );
}

#[test]
fn patched_code_cannot_write_to_the_project() {
    let project = project();
    let project = project.file("p.diff", patch("echo x >>\"$TARGET\" && echo hello"));
    // A link from outside, because the project's own path would be turned into the sandbox's.
    let link = project.outside("link");
    std::os::unix::fs::symlink(project.path("cases/driver.sh"), &link).unwrap();
    let project = project.env("TARGET", link);
    assert_stops(
        &grading(&project, &[CASE, "p.diff"], 3),
        "behavior",
        "confinement had refused",
    );
    assert_eq!(project.read("cases/driver.sh"), b". src/greet.sh\n");
}

#[test]
fn a_command_that_cannot_start_is_no_verdict() {
    let (mut running, mut building) = (case(), case());
    running["behavior"]["cmd"] = json!(["no-such-program"]);
    building["build"] = json!("no-such-program");
    let of = |case| layers(&grading(&project_with(case), &[CASE, "good.diff"], 3));
    assert_eq!(of(running), "pass pass pass pass error");
    assert_eq!(of(building), "pass pass error skipped skipped");
}

#[test]
fn every_patch_meets_every_case_in_order() {
    let mut strict = case();
    (strict["id"], strict["forbidden_diff"]) = (json!("strict"), json!(["there"]));
    let project = project()
        .file("cases/strict.json", strict.to_string())
        .file("cases/data.json", "[1, 2]")
        .file("answers/a.md", patch("echo hello there"))
        .file("answers/b.patch", patch("echo hello you"));
    project.mutgrade(&["lock"]).success();
    let all = grade(&project, &["cases", "answers", "-j", "4"])
        .exits(1, &[])
        .json();
    let rows = all["gradings"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|it| json!([it["case"], it["patch"], it["grade"]]))
        .collect();
    let expected = json!([
        ["greets", "answers/a.md", "pass"],
        ["greets", "answers/b.patch", "pass"],
        ["strict", "answers/a.md", "fail"],
        ["strict", "answers/b.patch", "pass"],
    ]);
    assert_eq!(json!(rows), expected);
}

#[test]
fn python_loads_the_patched_module_and_not_an_installed_one() {
    let case = json!({ "id": "py", "source_files": ["src/greet.py"],
        "behavior": { "cmd": ["python3", "cases/driver.py"], "expect_stdout_contains": ["hello"] } });
    let project = Project::empty()
        .file(CASE, case.to_string())
        .file("src/greet.py", "print('hello')\n")
        .file(
            "p.diff",
            "--- src/greet.py\n+++ src/greet.py\n@@ -1 +1 @@\n-print('hello')\n+print('bye')\n",
        );
    let installed = format!(
        "import sys\nsys.path.append({:?})\nimport greet\n",
        project.path("src")
    );
    project.write("cases/driver.py", installed);
    let grading = grading(&project, &["--no-lock", CASE, "p.diff"], 1);
    assert_eq!(layers(&grading), "skipped pass skipped pass fail");
    assert_eq!(grading["layers"]["behavior"]["output"], "bye");
}
