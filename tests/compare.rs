//! `compare`: kills gained and lost between two reports.

use serde_json::{Value, json};

use crate::support::{Output, Project};

/// A real report, and from it others whose mutants `m0`, `m1`… have the statuses given.
struct Reports(Project, Value);

impl Reports {
    fn new() -> Self {
        let project = Project::python(&[]);
        let report = project.run(&[]).json;
        Self(project, report)
    }

    /// `-` stands for a mutant that the report lacks.
    fn write(&self, file: &str, statuses: &str) {
        let present = statuses.split(' ').enumerate().filter(|it| it.1 != "-");
        let mut report = self.1.clone();
        let mutant = |(at, status)| {
            let mut mutant = self.1["mutants"][0].clone();
            (mutant["id"], mutant["status"]) = (json!(format!("m{at}")), json!(status));
            mutant
        };
        report["mutants"] = present.map(mutant).collect();
        let count = |status| statuses.split(' ').filter(|it| *it == status).count();
        let (killed, survived) = (count("killed") + count("timeout"), count("survived"));
        let score = 100.0 * killed as f64 / (killed + survived) as f64;
        report["summary"] =
            json!({"score": score, "total": 0, "killed": killed, "survived": survived});
        self.0.write(file, report.to_string());
    }

    fn compare(&self, a: &str, b: &str, format: &str) -> Output {
        self.write("a.json", a);
        self.write("b.json", b);
        self.0
            .mutgrade(&["compare", "a.json", "b.json", "--format", format])
    }
}

#[test]
fn each_change_is_in_its_own_list_and_only_a_loss_fails() {
    let reports = Reports::new();
    let a = "killed killed survived survived killed - killed";
    let b = "survived error killed ignored - survived timeout";
    let all = reports.compare(a, b, "json").exits(1, &[]).json();
    let ids = |list: &str| {
        Value::from_iter(
            all[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["id"].clone()),
        )
    };
    assert_eq!(
        json!(["lost", "gained", "recounted", "only_in_a", "only_in_b"].map(ids)),
        json!([["m0", "m1"], ["m2"], ["m3"], ["m4"], ["m5"]])
    );
    reports
        .compare("killed killed survived", "killed - killed", "text")
        .success();
    reports
        .compare("killed -", "- killed", "text")
        .exits(0, &["no mutant in common"]);
}

#[test]
fn a_rise_from_dropped_survivors_is_told_from_a_real_one() {
    let reports = Reports::new();
    for (b, is_shrinking) in [
        ("killed survived -", true),
        ("killed survived ignored", true),
        ("killed killed -", false),
        ("killed survived survived killed", false),
        ("killed survived survived", false),
    ] {
        let text = reports
            .compare("killed survived survived", b, "text")
            .success()
            .stdout;
        assert_eq!(
            text.contains("rose only because the catalog shrank"),
            is_shrinking,
            "{text}"
        );
    }
}

#[test]
fn a_held_out_mutant_is_counted_and_not_shown_and_a_partial_report_is_refused() {
    let mut reports = Reports::new();
    reports.1["mutants"][0]["held_out"] = json!(true);
    let all = reports
        .compare("killed", "survived", "json")
        .exits(1, &[])
        .json();
    assert_eq!(all["lost"], json!([{"a": "killed", "b": "survived"}]));
    reports.1["complete"] = json!(false);
    reports
        .compare("killed", "killed", "text")
        .exits(2, &["a.json is of a run that stopped early"]);
}

#[test]
#[ignore = "full tier"]
fn a_kill_is_followed_through_a_move_and_new_names_and_not_into_other_code() {
    let fee = "def fee(days):\n    if days > 3:\n        return days * 2\n    return 1\n";
    let checks = |call: &str| {
        let test = format!("def test_it(self):\n        {call}\n");
        format!("import unittest, loans\nclass Case(unittest.TestCase):\n    {test}")
    };
    let project = Project::empty().with_tools("python").file("loans.py", fee);
    let lost = |tests: String, code| {
        project.write("test_it.py", tests);
        project.run(&["--test", "python3 -m unittest"]);
        project.shell("cp -n .mutgrade/report.json a.json");
        let compare = [
            "compare",
            "a.json",
            ".mutgrade/report.json",
            "--format=json",
        ];
        let all = project.mutgrade(&compare).exits(code, &[]).json();
        ["lost", "only_in_a"].map(|it| all[it].as_array().unwrap().len())
    };
    let strong = checks("assert [loans.fee(1), loans.fee(5)] == [1, 10]");
    assert_eq!(lost(strong.clone(), 0), [0, 0]);
    let moved = |text: &str| text.replace("loans", "charges").replace("fee", "late");
    std::fs::remove_file(project.path("loans.py")).unwrap();
    project.write("charges.py", moved(fee).replace("days", "span"));
    assert_eq!(lost(moved(&strong), 0), [0, 0]);
    let [lost_kills, unmatched] = lost(moved(&checks("loans.fee(1), loans.fee(5)")), 1);
    assert!(lost_kills > 5 && unmatched == 0, "{lost_kills} {unmatched}");
    project.write("charges.py", "def late(a):\n    return [a + 7, 'x']\n");
    assert_eq!(lost(moved(&checks("loans.fee(1)")), 0)[0], 0);
}
