//! `--holdout`: lines that whoever writes the tests never hears of.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, Report};

/// Twelve functions, and a test that pins the edge of those in `pinned` and only calls the rest.
pub fn edges(pinned: &[u64]) -> Project {
    let function = |n| format!("def over{n}(x): return x > {n}\n");
    let project = Project::python(&[]).configured("holdout = 50");
    project.write("age.py", String::from_iter((1..=12).map(function)));
    project.write("test_age.py", test_of(pinned));
    project
}

pub fn test_of(pinned: &[u64]) -> String {
    format!(
        "import unittest, age\n\nclass Edges(unittest.TestCase):\n    def test_edges(self):\n        \
         for n in range(1, 13):\n            over = getattr(age, f'over{{n}}')\n            \
         assert over(99)\n            assert n not in {pinned:?} or not over(n)\n"
    )
}

pub fn lines(report: &Report, held_out: bool) -> BTreeSet<u64> {
    let side = report
        .mutants()
        .iter()
        .filter(|it| it["held_out"] == held_out);
    side.map(|it| it["line"].as_u64().unwrap()).collect()
}

fn id(mutant: &Value) -> &str {
    mutant["id"].as_str().unwrap()
}

#[test]
fn whole_lines_are_held_out_by_key_and_appear_in_no_listing() {
    let project = edges(&[]);
    let report = project.run(&[]);
    let (hidden, shown) = (lines(&report, true), lines(&report, false));
    assert!(!hidden.is_empty() && !shown.is_empty() && hidden.is_disjoint(&shown));

    let listing = project.mutgrade(&["run"]).success().stdout;
    assert!(listing.contains("shown: 50.0% (") && listing.contains("held out: 50.0% ("));
    let prompts = ["markdown", "json", "jsonl"].map(|format| {
        let prompt = project.mutgrade(&["prompt", "--no-evidence", "--format", format]);
        prompt.success().stdout
    });
    for mutant in report
        .mutants()
        .iter()
        .filter(|it| it["status"] == "survived")
    {
        for text in prompts.iter().chain([&listing]) {
            assert_eq!(text.contains(id(mutant)), mutant["held_out"] == false);
        }
    }
    let secret = report.mutants().iter().find(|it| it["held_out"] == true);
    (project.mutgrade(&["verify", id(secret.unwrap())])).exits(2, &["held out"]);

    let keyed = project.env("MUTGRADE_HOLDOUT_KEY", "another");
    assert_ne!(lines(&keyed.run(&[]), true), hidden);
    (keyed.mutgrade(&["run", "--holdout", "101"])).exits(2, &["0 to 100"]);
}

#[test]
fn tests_that_learn_only_the_shown_mutants_get_a_warning() {
    let project = edges(&[]);
    let shown = Vec::from_iter(lines(&project.run(&[]), false));
    project.write("test_age.py", test_of(&shown));
    let learned = project.mutgrade(&["run"]).success().stdout;
    assert!(learned.contains("only the shown score rose"), "{learned}");
    project.write("test_age.py", test_of(&Vec::from_iter(1..=12)));
    let split = &project.run(&[]).json["holdout"];
    assert_eq!(split["only_shown_rose"], false);
    assert_eq!(split["held_out"]["score"], 100.0);
}

#[test]
fn an_audit_names_no_held_out_mutant() {
    let project = edges(&[]).file("mutgrade.toml", crate::support::sample::FLIPS);
    let idle = test_of(&[]).replace("assert over(99)", "over(99); assert age.over1(9)");
    project.write("test_age.py", idle);
    let report = project.run(&["--holdout", "50"]);
    let audit = project.mutgrade(&["audit", "--format=json", "--no-weaken", "--repeat=1"]);
    let audit = audit.success().json();
    let named = |key: &str| {
        let all = audit[key].as_array().unwrap().iter();
        BTreeSet::from_iter(all.map(|it| it["line"].as_u64().unwrap()))
    };
    assert_eq!(named("mutants"), lines(&report, false));
    assert!(named("emptied").is_disjoint(&lines(&report, true)) && !named("emptied").is_empty());
    assert_eq!(audit["summary"]["total"], 24);
}
