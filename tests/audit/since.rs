//! `audit --since` holds only the new tests to the gate.

use serde_json::json;

use super::frameworks::python;
use crate::support::Project;

const OLD: &str = "import unittest\nfrom shop import check, price\n\nclass A(unittest.TestCase):\n    \
    def test_exact(self): self.assertEqual(price(2), 6)\n    def test_idle(self): pass\n";
const SINCE: [&str; 5] = ["--since", "HEAD", "--no-weaken", "--repeat", "1"];

fn committed() -> Project {
    let project = python(OLD, "unittest");
    let commit =
        "git init -q && git add . && git -c user.name=a -c user.email=a@b.invalid commit -qm old";
    project.shell(commit).success();
    project
}

#[test]
fn an_old_test_that_kills_nothing_passes_even_when_edited_or_moved() {
    let edited = OLD.replace("pass", "price(1)");
    let project = committed().file("test_shop.py", edited);
    let old = json!({"exact": [false, 1], "idle": [false, 0]});
    assert_eq!(project.audit(0, &SINCE).tests(&["new", "kills"]), old);
    project
        .shell("git checkout -q . && mv test_shop.py test_moved.py")
        .success();
    assert_eq!(project.audit(0, &SINCE).tests(&["new", "kills"]), old);
}

#[test]
fn each_new_test_must_kill_a_mutant_of_old_or_new_code() {
    let good = "    def test_throws(self): self.assertRaises(ValueError, check, -1)\n";
    let project = committed().file("test_shop.py", format!("{OLD}{good}"));
    let audit = project.audit(0, &SINCE);
    assert_eq!(audit.tests(&["new", "kills"])["throws"], json!([true, 1]));

    project.write(
        "test_more.py",
        "import unittest\nclass B(unittest.TestCase):\n    def test_empty(self): 1\n",
    );
    let output = project.mutgrade(&[&["audit"], &SINCE[..]].concat());
    let text = output.exits(1, &["1 new test kills nothing"]).stdout;
    assert!(
        text.contains("test_empty") && !text.contains("test_idle"),
        "{text}"
    );
}

#[test]
fn an_unknown_revision_is_refused_before_any_work() {
    let output = committed().mutgrade(&["audit", "--since", "nowhere"]);
    let output = output.exits(2, &["no such revision"]);
    assert!(!output.stderr.contains("baseline"));
}
