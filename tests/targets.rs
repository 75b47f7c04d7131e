//! A hand-written mutant's `target` runs that test and no other.

use serde_json::json;

use crate::support::Project;

/// The status of one fault, which only the test named `strong` sees, under each target.
fn statuses(project: &Project, file: &str, test: &str, targets: &[&str]) -> Vec<String> {
    let mutant = |(id, target): (usize, &&str)| json!({"id": id.to_string(), "file": file, "old": "> 17", "new": "< 17", "target": target});
    let mutants: Vec<_> = targets.iter().enumerate().map(mutant).collect();
    project.write("mutants.json", json!({ "mutant": mutants }).to_string());
    let report = project.run(&[
        "--mutants",
        "mutants.json",
        "--operators",
        "none",
        "--test",
        test,
    ]);
    let status_of = |id: usize| {
        let id = id.to_string();
        let mutant = report.mutants().iter().find(|it| it["id"] == id);
        mutant.unwrap()["status"].as_str().unwrap().to_owned()
    };
    (0..targets.len()).map(status_of).collect()
}

const EXPECTED: [&str; 3] = ["killed", "survived", "no-tests"];

fn python() -> Project {
    let test = "import unittest\nfrom age import adult\nclass Age(unittest.TestCase):\n    \
                def test_strong(self): self.assertTrue(adult(30))\n    def test_weak(self): adult(30)\n";
    Project::python(&[]).file("test_age.py", test)
}

#[test]
fn pytest_takes_a_name_or_a_node_id() {
    let names = ["test_strong", "test_weak", "test_absent"];
    assert_eq!(statuses(&python(), "age.py", "pytest -q", &names), EXPECTED);
    let ids = names.map(|it| format!("test_age.py::Age::{it}"));
    let ids = ids.each_ref().map(String::as_str);
    assert_eq!(
        statuses(&python(), "age.py", "pytest -q test_age.py", &ids),
        EXPECTED
    );
}

#[test]
fn unittest_takes_a_dotted_name() {
    let names = ["test_age.Age.test_strong", "Age.test_weak", "test_absent"];
    assert_eq!(
        statuses(&python(), "age.py", "python3 -m unittest", &names),
        EXPECTED
    );
}

#[test]
fn unittest_takes_a_file_or_a_node_id() {
    let paths = ["test_age.py", "test_age.py::Age::test_weak", "test_ag.py"];
    assert_eq!(
        statuses(&python(), "age.py", "python3 -m unittest", &paths),
        EXPECTED
    );
}

#[test]
fn node_takes_a_title_as_text() {
    let test = "const { adult } = require('./age.js'), test = require('node:test');\n\
                test(\"it's (strong) $HOME\", () => require('node:assert').ok(adult(30)));\n\
                test('weak', () => { adult(30); });\n";
    let project = Project::javascript().file("age.test.js", test);
    let titles = ["it's (strong) $HOME", "weak", "absent"];
    assert_eq!(
        statuses(&project, "age.js", "node --test", &titles),
        EXPECTED
    );
}

#[test]
fn any_other_command_needs_test_target() {
    let test = "python3 -c 'import unittest; unittest.main(None)'";
    let names = ["strong", "weak", "absent"];
    let project = python().configured("test_target = 'python3 -m unittest -k {target}'");
    assert_eq!(statuses(&project, "age.py", test, &names), EXPECTED);

    project.write("mutgrade.toml", "");
    let run = [
        "run",
        "--mutants",
        "mutants.json",
        "--operators",
        "none",
        "--test",
        test,
    ];
    assert!(
        project
            .mutgrade(&run)
            .exits(3, &[])
            .stdout
            .contains("set `test_target`")
    );
}
