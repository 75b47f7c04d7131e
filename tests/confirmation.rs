//! A run confirms its missed verdicts on disk, and so notices a shortcut that fails in a new way.

use crate::support::Project;
use crate::support::sample::{ADULT_PY, FLIPS, unittest};

/// True under the user's command alone, which no engine can know.
const ON_DISK: &str = "not any(it.startswith('mutgrade_worker') for it in sys.modules)";
const CHILD_PY: &str = "\ndef child(age):\n    return age < 13\n";

fn project(source: &str, lines: &[&str]) -> Project {
    Project::empty()
        .with_tools("python")
        .file("age.py", source)
        .file("test_age.py", unittest(lines))
        .file("mutgrade.toml", FLIPS)
}

#[test]
fn the_summary_says_what_was_confirmed() {
    let project = project(
        &format!("{ADULT_PY}{CHILD_PY}"),
        &["self.assertTrue(adult(30))"],
    );
    let output = project.mutgrade(&["run"]).success();
    let line = output.stderr.lines().rev().nth(1).unwrap();
    // The survivor shares the first run with one of the two unreached mutants, which overlap.
    assert!(
        [
            "confirmed on disk: 2 of 3 missed verdicts, in 1 run of the tests",
            "confirmed on disk: 3 of 3 missed verdicts, in 2 runs of the tests",
        ]
        .contains(&line),
        "{line}"
    );
}

#[test]
fn a_wrong_survivor_has_every_missed_mutant_judged_again() {
    let lines = [
        "answers = [adult(17), adult(30)]",
        &format!("if {ON_DISK}: self.assertEqual(answers, [False, True])"),
    ];
    let report = project(&format!("{ADULT_PY}{CHILD_PY}"), &lines).run(&[]);
    let counts = ["killed", "survived", "no-coverage"].map(|it| report.count(it));
    assert_eq!(counts, [2, 0, 2], "{}", report.notes);
    assert!(report.notes.contains("4 of 4 missed verdicts"));
    assert!(report.notes.contains("; 2 corrected"), "{}", report.notes);
}

#[test]
fn code_that_only_seemed_unreached_is_judged_again() {
    let lines = [
        "from age import child",
        "self.assertEqual([adult(17), adult(30)], [False, True])",
        &format!("if {ON_DISK}: self.assertEqual([child(5), child(13)], [True, False])"),
    ];
    let report = project(&format!("{ADULT_PY}{CHILD_PY}"), &lines).run(&[]);
    report.assert_split(4, 0);
}

#[test]
fn survivors_that_fail_only_together_stay_survivors() {
    let lines = [
        "from minor import minor",
        "self.assertFalse(all([adult(17), minor(17)]))",
        "self.assertTrue(adult(30) and minor(5))",
    ];
    let project =
        project(ADULT_PY, &lines).file("minor.py", "def minor(age):\n    return age < 17\n");
    let report = project.run(&[]);
    report.assert_split(2, 2);
    report.assert_judged_by("unittest");
    let line = "confirmed on disk: 2 of 2 missed verdicts, in 3 runs of the tests\n";
    assert!(report.notes.contains(line), "{}", report.notes);
}
