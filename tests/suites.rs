//! `run --suite`: candidate suites side by side.

use serde_json::{Value, json};

use crate::support::sample::{ADULT_JS, FLIPS, unittest};
use crate::support::{Project, Report};

/// Each suite as its name, and its kills, what it adds and what it alone kills, or `red`.
fn table(report: &Value) -> Value {
    let row = |it: &Value| match it["status"].as_str() {
        Some("scored") => json!([it["name"], it["summary"]["killed"], it["adds"], it["only"]]),
        _ => json!([it["name"], it["status"]]),
    };
    report["suites"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

fn python() -> Project {
    let suite = |line| format!("import helper\n{}", unittest(&[line]));
    Project::python(&[])
        .file("tests/helper.py", "")
        .file("tests/test_weak.py", suite("self.assertTrue(adult(30))"))
        .file("tests/test_red.py", suite("self.assertTrue(adult(3))"))
        .file(
            "tests/test_strong.py",
            suite("self.assertEqual([adult(17), adult(18)], [False, True])"),
        )
        .configured("test = 'python3 -m unittest discover -s tests'")
}

const WEAK: [&str; 2] = ["--suite", "weak=tests/*weak.py"];
const STRONG: [&str; 2] = ["--suite", "strong=tests/test_strong.py"];

#[test]
#[ignore = "full tier"]
fn a_red_candidate_is_named_and_the_others_are_scored() {
    let project = python().file(".mutgrade/suites/red.json", "stale");
    let red = ["--suite", "red=tests/test_red.py"];
    let output = project.mutgrade(&[["run", "--format=json"], WEAK, red, STRONG].concat());
    let report = output
        .exits(3, &["suite red: the tests fail", "no score: red"])
        .json();
    assert_eq!(
        table(&report),
        json!([["weak", 1, 1, 0], ["red", "red"], ["strong", 2, 1, 1]])
    );
    assert_eq!(report["summary"]["score"], 100.0);
    assert!(!project.path(".mutgrade/suites/red.json").exists());

    let id = report["mutants"][0]["id"].as_str().unwrap().to_owned();
    Report::new(report, String::new()).assert_judged_by("unittest");
    project.mutgrade(&["verify", &id]).success();
    let reports = [".mutgrade/suites/strong.json", ".mutgrade/suites/weak.json"];
    project
        .mutgrade(&["compare", reports[0], reports[1]])
        .exits(1, &[]);
}

#[test]
#[ignore = "full tier"]
fn each_suite_has_its_gate_and_a_control_may_have_a_lower_one() {
    let project = python();
    let run = [["run", "--min-score=100"], WEAK, STRONG].concat();
    let output = project
        .mutgrade(&run)
        .exits(1, &["suite weak: the score, 50.0%, is under 100%"]);
    assert!(!output.stderr.contains("suite strong: the"));
    assert!(
        output
            .stdout
            .contains("weak     50.0%         1       1     1        0"),
        "{}",
        output.stdout
    );
    project
        .mutgrade(&[&run[..], &["--gate", "weak=50"]].concat())
        .success();
}

#[test]
fn wrong_flags_are_refused_before_any_test_runs() {
    let project = python();
    for (flags, cause) in [
        (&["--suite", "weak"][..], "NAME=GLOB"),
        (&["--suite", "../up=tests"], "a name is"),
        (&["--suite", "a=absent/*"], "matches no file"),
        (&["--suite", "a=tests", "--gate", "b=1"], "names no suite"),
        (&["--suite", "a=tests", "--test", "make check"], "`{files}`"),
    ] {
        project
            .mutgrade(&[&["run"], flags].concat())
            .exits(2, &[cause]);
    }
}

#[test]
fn placeholders_serve_any_command_and_a_candidate_is_not_mutated() {
    let check = |age| format!("from age import adult\nassert adult({age}) == ({age} > 17)\n");
    let project = Project::python(&[])
        .file("my checks/a.py", check(30))
        .file("my checks/b.py", check(17))
        .env("PYTHONPATH", ".");
    let test = "test {suite} != other && python3 {files}";
    let report = project.run(&[
        "--test",
        test,
        "--suite",
        "a=my checks/a.py",
        "--suite",
        "b=*/b.py",
    ]);
    assert_eq!(table(&report.json), json!([["a", 1, 1, 1], ["b", 1, 1, 1]]));
    report.assert_split(2, 0);
}

#[test]
#[ignore = "full tier"]
fn a_suite_that_the_runners_settings_widen_gets_no_score() {
    let project = python().file("pytest.ini", "[pytest]\naddopts = test_age.py\n");
    let arguments = [["run", "--test=python3 -m pytest"], WEAK].concat();
    project
        .mutgrade(&arguments)
        .exits(3, &["also ran test_age.py"]);
}

/// The strong test's path holds the weak one's, and the project's command runs both.
fn assert_kept_apart(project: Project, script: &str, head: &str, engine: &str) {
    let test = |age| {
        format!(
            "{head}it('is', () => require('node:assert').equal(require('../age.js').adult({age}), {age} > 17));"
        )
    };
    let project = project
        .file("age.js", ADULT_JS)
        .file("a/it's (1).test.js", test(30))
        .file("a/data.json", "{}")
        .file("extra/it's (1).test.js", test(17))
        .file(
            "package.json",
            json!({"scripts": {"test": script}}).to_string(),
        )
        .configured(FLIPS);
    let report = project.run(&["--jobs=1", "--suite", "weak=a"]);
    let own: Value = serde_json::from_slice(&project.read(".mutgrade/suites/weak.json")).unwrap();
    report.assert_split(1, 1);
    report.assert_judged_by(engine);
    assert_eq!(own["reach"]["tests"], json!(["a/it's (1).test.js > is"]));
}

#[test]
fn node_runs_only_the_suites_files() {
    assert_kept_apart(
        Project::empty(),
        "node --test a extra",
        "const { it } = require('node:test');",
        "node:test",
    );
}

#[test]
#[ignore = "full tier"]
fn mocha_runs_only_the_suites_files() {
    let project = Project::empty()
        .with_tools("mocha")
        .file(".mocharc.json", r#"{"spec": "./*/*.test.js"}"#);
    assert_kept_apart(project, "mocha", "", "mocha");
}

#[test]
#[ignore = "full tier"]
fn jest_and_vitest_run_only_the_suites_files() {
    assert_kept_apart(Project::empty().with_tools("jest"), "jest", "", "jest");
    assert_kept_apart(
        Project::empty().with_tools("vitest"),
        "vitest run --globals",
        "",
        "vitest",
    );
}

#[test]
fn a_suite_of_many_files_has_a_short_note_and_the_joint_report_names_its_distrusted_test() {
    let reads = "self.assertTrue(open('age.py').read().endswith('17\\n'))";
    let project = python().file("tests/many/test_text.py", unittest(&[reads]));
    for number in 0..20 {
        let test = unittest(&["self.assertTrue(adult(30))"]);
        project.write(&format!("tests/many/test_{number}.py"), test);
    }
    let report = project.run(&["--suite", "many=tests/many"]);
    let note = report.notes.lines().find(|it| it.starts_with("test: "));
    assert!(note.is_some_and(|it| it.len() < 250 && it.ends_with('…')));
    assert!(report.json["test"].as_str().unwrap().contains("test_text"));
    let distrusted = report.json["distrusted"].as_object().unwrap();
    assert_eq!(Vec::from_iter(distrusted.values()), ["reads-source"]);
}

#[test]
fn a_file_of_a_suite_that_runs_no_test_is_named() {
    let project = Project::python(&[]).file("test_idle.py", "def check(): pass\n");
    let report = project.run(&["--test", "python -m pytest", "--suite", "own=test_*.py"]);
    let warning = "suite own: no test ran in test_idle.py";
    assert!(report.notes.contains(warning), "{}", report.notes);
}

#[test]
fn the_passing_tests_of_a_partly_red_suite_are_scored_and_the_others_earn_nothing() {
    let tests = "import unittest\nfrom age import adult\nclass Age(unittest.TestCase):\n    \
                 def test_guess(self): self.assertTrue(adult(17) and adult(3))\n    \
                 def test_right(self): self.assertTrue(adult(30))\n    \
                 def test_typo(self): adult(17) or adlut(1)\n";
    let project = Project::python(&[])
        .file("test_age.py", tests)
        .configured("test = 'python3 -m unittest'");
    project.mutgrade(&["run"]).exits(3, &["`--skip-failing`"]);
    let suite = ["run", "--format=json", "--suite", "model=test_age.py"];
    let report = project.mutgrade(&suite).exits(3, &["suites fail: model"]);
    let report = report.json();
    assert_eq!(table(&report), json!([["model", 1, 1, 1]]));
    let causes = Vec::from_iter(report["distrusted"].as_object().unwrap().values());
    assert_eq!(causes, ["fails-assertion", "fails-with-error"]);
    let plain = project.run(&["--skip-failing", "--engine", "plain"]);
    plain.assert_split(1, 1);
}
