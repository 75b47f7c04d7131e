//! `grade --audit`: controls first, then the case's mutants, and source mutants as offers.

use serde_json::{Value, json};

use super::{CASE, case, grade, patch, project_with};
use crate::support::Project;

fn controlled(reject: &[&str]) -> Project {
    let mut case = case();
    case["controls"] = json!({ "accept": ["good.diff"], "reject": reject });
    project_with(case)
        .file("mute.diff", patch("true"))
        .file("eval.diff", patch("eval echo hello"))
        .file("both.diff", patch("eval true"))
        .file("fine.diff", patch("echo hello again"))
        .file("stale.diff", patch("true").replace("hello", "hi"))
}

#[track_caller]
fn audit(project: &Project, code: i32) -> Value {
    grade(project, &["--audit", CASE]).exits(code, &[]).json()["audits"][0].clone()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

#[test]
fn a_case_mutant_dies_only_when_a_controls_grade_changes() {
    // No lock covers these controls, and the audit does not ask for one.
    let all = audit(&controlled(&["mute.diff", "eval.diff"]), 0);
    let killers = json!([["good.diff"], ["mute.diff"], ["eval.diff"]]);
    assert_eq!(column(&all["case_mutants"], "killed_by"), killers);

    let project = controlled(&["both.diff"]);
    let statuses = column(&audit(&project, 1)["case_mutants"], "status");
    assert_eq!(statuses, json!(["killed", "survived", "survived"]));
    let text = project.mutgrade(&["grade", "--audit", CASE]).stdout;
    assert!(
        text.contains("needs a `reject` control whose only fault is that `hello` is not printed"),
        "{text}"
    );
    assert!(
        text.ends_with("audit: fail, 1 of 3 case mutants killed\n"),
        "{text}"
    );
}

#[test]
fn with_no_controls_every_mutant_survives() {
    let audit = audit(&project_with(case()), 1);
    assert_eq!(json!([audit["killed"], audit["total"]]), json!([0, 3]));
}

#[test]
fn a_control_that_is_misgraded_or_stale_ends_the_audit() {
    for wrong in ["fine.diff", "stale.diff"] {
        let audit = audit(&controlled(&["mute.diff", "eval.diff", wrong]), 1);
        assert_eq!(
            column(&audit["controls"], "is_right"),
            json!([true, true, true, false])
        );
        assert_eq!(audit["case_mutants"], json!([]));
    }
    grade(&controlled(&["absent.diff"]), &["--audit", CASE])
        .exits(2, &["`controls` names absent.diff"]);
}

#[test]
fn an_offered_source_mutant_kills_the_survivor_that_it_is_offered_for() {
    let mut case = json!({ "id": "age", "source_files": ["age.py"], "controls": { "accept": ["ok.diff"] },
        "behavior": { "cmd": ["python3", "-c", "import age; print(age.adult(18))"], "expect_stdout_contains": ["True"] } });
    let source = "import threading\nlock = threading.Lock()\ndef adult(age):\n    with lock:\n        return age >= 18\n";
    let project = Project::empty()
        .file("age.py", source)
        .file("mutgrade.toml", "operators = ['relational-flip']")
        .file(
            "ok.diff",
            "--- age.py\n+++ age.py\n@@ -1,0 +2 @@\n+# Ages.\n",
        )
        .file(CASE, case.to_string());
    let first = audit(&project, 1);
    let offers = first["source_mutants"].as_array().unwrap();
    let of = |key: &str, value: &Value| offers.iter().find(|it| it[key] == *value).unwrap();
    assert_eq!(of("operator", &json!("drop-lock"))["status"], "accepted");
    let offer = of("id", &first["case_mutants"][1]["offers"][0]);
    case["controls"]["reject"] = json!([offer["patch"]]);
    project.write(CASE, case.to_string());
    assert_eq!(audit(&project, 0)["killed"], 2);
}
