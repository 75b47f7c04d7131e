//! A signal can fail a watched call with `EINTR`, which must neither stop a run nor kill a mutant.

use super::ENGINES;
use crate::support::Project;

/// Its test makes `call` over and over under a timer, whose handler does not restart calls.
fn under_a_timer(call: &str) -> Project {
    Project::python(&[
        "import signal",
        "signal.signal(signal.SIGALRM, lambda *_: None)",
        "self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)",
        "signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)",
        &format!("for _ in range(20000): {call}"),
    ])
}

#[test]
#[ignore = "full tier"]
fn tests_that_the_noting_of_reads_fails_are_judged_and_not_cached() {
    let project = under_a_timer("os.listdir('.')").env("MUTGRADE_NO_CACHE", "0");
    for _ in 0..2 {
        let report = project.run(&[]);
        assert!(report.notes.contains("cache: not used"), "{}", report.notes);
        report.assert_split(1, 1);
        assert!(!report.notes.contains("a mutant may"), "{}", report.notes);
    }
}

#[test]
fn tests_that_a_watched_change_of_mode_fails_are_judged_with_a_note() {
    let report = under_a_timer("os.chmod('.', 0o700)").run(&[]);
    assert!(report.notes.contains("change the mode"), "{}", report.notes);
    report.assert_split(1, 1);
    assert!(!report.notes.contains("any server"), "{}", report.notes);
}

#[test]
fn a_failure_with_eintr_is_no_kill() {
    let project = Project::python(&["if adult(17): raise OSError(4, os.strerror(4))"]);
    for engine in ENGINES {
        let report = project.run(&engine);
        let mutant = report.mutant(&project, "age.py", ">", ">=");
        assert_eq!(mutant["status"], "error", "{mutant}");
        assert!(mutant["reason"].as_str().unwrap().contains("EINTR"));
    }
    let unconfined = project.configured("allow_write = ['/']");
    unconfined.run(&[]).assert_split(2, 0);
}

#[test]
fn a_mutant_that_meets_eintr_once_gets_the_verdict_of_its_next_run() {
    let project = Project::python(&[
        "mark = os.path.expanduser('~/marks/once')",
        "if adult(17) and adult(30) and not os.path.exists(mark):",
        "    open(mark, 'w').close()",
        "    raise OSError(4, os.strerror(4))",
    ]);
    let project = super::at_home(project.file("../marks/other", ""));
    let project = project.configured("allow_write = ['~/marks']");
    project.run(&["--engine", "plain"]).assert_split(1, 1);
    assert!(project.path("../marks/once").exists());
}
