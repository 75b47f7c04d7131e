//! Patches as mutants.

use serde_json::{Value, json};

use crate::support::Project;

const RATES: &str = "def rate():\n    return 2\n\n\ndef floor():\n    return 1\n";
const FEES: &str =
    "from rates import floor, rate\n\n\ndef fee(days):\n    return max(floor(), days * rate())\n";
const TEST: &str = "import unittest\nfrom fees import fee\nclass Case(unittest.TestCase):\n    def test_fee(self):\n        self.assertEqual(fee(3), 6)\n";

/// Each fault is a `sed` script for each of some files, which `git diff` turns into a patch.
fn project(faults: &[(&str, &str)]) -> Project {
    let project = Project::empty()
        .with_tools("python")
        .file("rates.py", RATES)
        .file("fees.py", FEES)
        .file("test_fees.py", TEST)
        .file(
            "mutgrade.toml",
            "test = 'python3 -m unittest'\noperators = ['none']\nmutants = ['faults']",
        );
    project
        .shell("git init -q && git add . && mkdir faults")
        .success();
    for (name, script) in faults {
        project
            .shell(&format!(
                "sed -i '{script}' *.py && git diff >faults/{name} && git checkout -q ."
            ))
            .success();
    }
    project
}

#[test]
fn a_patch_is_judged_whole_and_leaves_the_tests_alone() {
    // Either half of the first would be killed, and the second takes the assertion out too.
    let project = project(&[
        (
            "balanced.diff",
            r"s/return 2/return 1/; s/days \* rate/2 * days * rate/",
        ),
        (
            "reverted.patch",
            "s/return 2/return 3/; s/return 1/return 0/; s/self.assert.*/pass/",
        ),
        ("second-file.diff", "s/return 2/return 3/; s/floor(), /0, /"),
    ]);
    project.write(
        "faults/stale.DIFF",
        "--- a/rates.py\r\n+++ b/rates.py\r\n@@ -1 +1 @@\r\n-def gone():\r\n+def other():\r\n",
    );
    let report = project.run(&[]);
    let verdicts = report
        .mutants()
        .iter()
        .map(|it| (it["id"].as_str().unwrap(), it["status"].clone()));
    let expected = json!({ "balanced": "survived", "reverted": "killed", "second-file": "killed", "stale": "bad-pattern" });
    assert_eq!(Value::from_iter(verdicts), expected, "{}", report.notes);
    assert!(
        report.notes.contains("leaves test_fees.py alone"),
        "{}",
        report.notes
    );

    let missed = report
        .mutants()
        .iter()
        .find(|it| it["id"] == "balanced")
        .unwrap();
    project.write("missed.diff", missed["diff"].as_str().unwrap());
    assert_eq!(
        project.mutgrade(&["show", "balanced", "--diff"]).stdout,
        missed["diff"]
    );
    project
        .shell("git apply missed.diff && git diff | cmp - faults/balanced.diff")
        .success();
}

#[test]
fn a_path_selects_all_of_a_patch_or_none_of_it() {
    let project = project(&[("both.diff", "s/return 2/return 3/; s/floor(), /0, /")]);
    let listed = project
        .mutgrade(&["list", "fees.py", "--format", "json"])
        .json();
    assert_eq!(listed["mutants"][0]["also"][0]["replacement"], "return 3");
    project.mutgrade(&["list", "rates.py"]).exits(2, &[]);
    project.write(
        "faults/both.diff",
        "--- a/README\n+++ b/README\n@@ -1 +1 @@\n-a\n+b\n",
    );
    project
        .mutgrade(&["list"])
        .exits(2, &["both.diff changes no source file"]);
}
