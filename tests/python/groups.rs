//! Mutants whose tests use a library share their run of the rest of the suite.

use super::{PYTEST, UNITTEST, run};
use crate::support::{Project, Report};

const SURVIVES: &str = "x + 1  # trap: + => - is survived";
const DIES: &str = "x + 1  # trap: + => - is killed";

/// Each of `bodies` makes a function with a test of its own. A slow test and then `last` follow.
fn project(bodies: &[&str], last: &str) -> Project {
    let mut lib = String::from("import csv\ntotal = [0]\n");
    let mut tests = String::from("import csv, lib, time, unittest\nclass T(unittest.TestCase):\n");
    for (at, body) in bodies.iter().enumerate() {
        lib += &format!("def f{at}(x):\n    {body}\n");
        tests += &format!("    def test_{at}(self): csv.list_dialects(), lib.f{at}(1)\n");
    }
    tests += &format!("    def test_y(self): time.sleep(0.1)\n    def test_z(self): {last}\n");
    let project = Project::empty().with_tools("python");
    project.file("lib.py", lib).file("test_lib.py", tests)
}

/// How often the suite ran to its end with a mutant.
fn whole_runs(report: &Report) -> usize {
    let is_whole = |it: &&str| it.contains(r#""job":"suite""#) && !it.contains(r#""mutant":null"#);
    report.notes.lines().filter(is_whole).count()
}

#[test]
fn survivors_of_different_tests_pass_the_suite_together() {
    let project = project(&[SURVIVES; 6], "pass");
    for command in [PYTEST, UNITTEST] {
        let report = run(&project, command, &["-vv"]);
        report.assert_marks(&project);
        assert_eq!(whole_runs(&report), 1, "{}", report.notes);
    }
}

#[test]
fn the_one_that_leaves_state_in_a_library_is_killed_and_no_other() {
    let leaks = format!("csv.field_size_limit(7)\n    y = {DIES}\n    csv.field_size_limit(y)");
    let last = "self.assertEqual(csv.field_size_limit(), 2)";
    let project = project(&[SURVIVES, &leaks, SURVIVES], last);
    let report = run(&project, PYTEST, &["-vv"]);
    report.assert_marks(&project);
    report.assert_judged_by("pytest");
    assert_eq!(whole_runs(&report), 4, "{}", report.notes);
}

#[test]
fn mutants_that_would_undo_each_others_state_do_not_share_a_run() {
    // The original writes nothing, so the survey sees no writer.
    let step = |by| format!("y = {DIES}\n    if not y: total[0] = sum([total[0], {by}])");
    let project = project(&[&step(1), &step(-1)], "self.assertFalse(lib.total[0])");
    let report = run(&project, PYTEST, &[]);
    report.assert_marks(&project);
    report.assert_judged_by("pytest");
}

#[test]
fn a_checkpoint_can_follow_a_test_that_talks_to_its_own_server() {
    let function = |at| format!("def f{at}(x):\n    return {DIES}\n");
    let tests = "\
import csv, lib, os, socket, time
def test_first():
    global pid
    pid = os.getpid()
    with socket.create_server(('127.0.0.1', 0)) as server:
        socket.create_connection(server.getsockname()).close()
    time.sleep(0.1)
def test_second():
    assert csv.list_dialects()
    assert all(getattr(lib, f'f{at}')(2) == 3 for at in range(5)), f'forked: {pid != os.getpid()}'
";
    let project = (Project::empty().with_tools("python"))
        .file("lib.py", String::from_iter((0..5).map(function)))
        .file("test_lib.py", tests);
    let report = run(&project, PYTEST, &[]);
    report.assert_marks(&project);
    let mut outputs = report.mutants().iter().map(|it| it["output"].to_string());
    assert!(outputs.any(|it| it.contains("forked: True")));
}

#[test]
fn a_file_that_a_test_loads_again_keeps_each_of_its_mutants() {
    let leaks = format!("y = {DIES}\n    csv.field_size_limit(y)");
    let last = "self.assertEqual(csv.field_size_limit(), 2)";
    let project = project(&[SURVIVES, SURVIVES, &leaks, SURVIVES], last);
    let tests = String::from_utf8(project.read("test_lib.py")).unwrap()
        + "    def test_1_reloads(self): __import__('importlib').reload(lib)\n";
    let project = project.file("test_lib.py", tests);
    run(&project, UNITTEST, &[]).assert_marks(&project);
}

#[test]
fn a_slow_mutant_has_the_whole_time_limit_for_the_whole_suite() {
    let body = format!("y = {SURVIVES}\n    if not y: total.append(__import__('time').sleep(3))");
    let project = project(&[&body], "pass").file("mutgrade.toml", "timeout = 5\n");
    run(&project, PYTEST, &[]).assert_marks(&project);
}
