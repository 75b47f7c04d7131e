//! Which verdicts outlive an edit to a source, or to a file that nothing reads.

use crate::support::sample::FLIPS;
use crate::support::{Project, Report};

/// `source` as `fees.py`, with one test for each of `checks`.
fn python(source: &str, checks: &[&str]) -> Project {
    let test = |(at, check)| format!("    def test_{at}(self):\n        assert {check}\n");
    let tests = String::from_iter(checks.iter().enumerate().map(test));
    let head =
        "import subprocess, sys, unittest\nfrom fees import *\nclass T(unittest.TestCase):\n";
    let project = Project::empty().with_tools("python").cached();
    project
        .file("fees.py", source)
        .file("test_fees.py", format!("{head}{tests}"))
        .file("mutgrade.toml", FLIPS)
}

/// A run after an edit to `fees.py`, which must give what one with no cache does.
#[track_caller]
fn after(project: &Project, old: &str, new: &str) -> Report {
    let text = String::from_utf8(project.read("fees.py")).unwrap();
    assert!(text.contains(old));
    project.write("fees.py", text.replacen(old, new, 1));
    let report = project.run(&[]);
    report.assert_equals(&project.cold(&[]));
    report
}

const OTHER: &str = "def other(n):\n    return n > 0\n";

#[test]
fn a_verdict_rests_on_the_functions_that_only_its_mutant_runs() {
    let source = "def rare():\n    return 5\ndef fee(n):\n    return rare() if n > 9 else 1\n";
    let project = python(&format!("{source}{OTHER}"), &["fee(1) == 1", "other(1)"]);
    project.run(&[]).assert_split(2, 2);
    after(&project, "return 5", "return 1")
        .says("reused 3 of 4")
        .assert_split(1, 3);
}

#[test]
fn a_new_override_and_a_constant_renew_every_verdict() {
    let source = "EDGE = 5\nclass Base:\n    def fee(self, n):\n        return n > EDGE\n\
                  class Child(Base):\n    pass\n";
    let project = python(source, &["Child().fee(6)"]);
    project.run(&[]).assert_split(1, 1);
    after(&project, "EDGE = 5", "EDGE = 4").says("nothing reused");
    let report = after(&project, "pass", "def fee(self, n):\n        return True");
    assert_eq!(report.says("nothing reused").count("no-coverage"), 2);
}

#[test]
fn a_moved_line_counts_for_code_that_reads_line_numbers() {
    let here = "import sys\ndef here():\n    return sys._getframe().f_lineno > 5\n";
    let project = python(&format!("{OTHER}{here}"), &["other(1)", "here() in (0, 1)"]);
    project.run(&[]);
    after(&project, "    return n", "    pass\n    return n").says("nothing reused");
}

#[test]
fn a_mutant_that_acts_at_import_outlives_an_edit_to_a_function_that_it_does_not_run() {
    let project = python(&format!("LATE = 3 > 2\n{OTHER}"), &["LATE", "other(1)"]);
    project.run(&[]).assert_split(2, 2);
    after(&project, "n > 0", "n + 0 > 0").says("reused 1 of 4");
}

#[test]
fn a_file_counts_only_if_the_original_or_a_mutant_reads_it() {
    let source = "def fee(n):\n    return int(open('ra' + 'te.dat').read()) if n > 9 else 1\n";
    let project = python(source, &["fee(1) == 1"])
        .file("rate.dat", "5")
        .file("README.md", "A");
    project.run(&[]).assert_split(1, 1);
    project.write("README.md", "B");
    let report = project.run(&[]).says("reused 2 of 2");
    assert!(!report.notes.contains("baseline"), "{}", report.notes);
    project.write("rate.dat", "1");
    project
        .run(&[])
        .says("nothing reused: rate.dat")
        .assert_split(0, 2);
}

#[test]
fn so_does_one_that_is_only_listed_or_whose_folder_is_looked_for() {
    let source = "import os\ndef many():\n    return len(os.listdir('pages')) > 1\n";
    let project = python(source, &["many()"])
        .file("pages/a.txt", "")
        .file("pages/b.txt", "");
    project.run(&[]);
    project.write("pages/c.dat", "");
    project.run(&[]).says("nothing reused");

    let check = "not __import__('os').path.isdir('built') or not other(0)";
    let project = python(OTHER, &["other(1)", check]);
    project.run(&[]).assert_split(1, 1);
    project.write("built/x.bin", "");
    project.run(&[]).assert_split(2, 0);
}

#[test]
fn reach_is_followed_into_a_python_child() {
    let source = format!("{OTHER}def unused(n):\n    return n > 1\n");
    let child = "not subprocess.call([sys.executable, '-c', 'import fees; assert fees.other(1)'])";
    let report = python(&source, &[child]).run(&[]);
    report.assert_judged_by("unittest");
    let counts = ["killed", "survived", "no-coverage"].map(|it| report.count(it));
    assert_eq!(counts, [1, 1, 2]);
}

#[test]
fn a_cache_of_the_first_format_is_replaced() {
    let project = python(OTHER, &["other(1)"]);
    project.run(&[]);
    let file = rusqlite::Connection::open(project.path(super::FILE)).unwrap();
    file.pragma_update(None, "user_version", 1).unwrap();
    drop(file);
    project.run(&[]).says("nothing reused").assert_split(1, 1);
    project.run(&[]).says("reused 2 of 2");
}
