//! A project that cannot be judged gets one message with the cause and the fix, and no report.

use crate::support::Project;
use crate::support::sample::FLIPS;

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], code: i32, words: &[&str]) {
    for engine in ["auto", "plain"] {
        let arguments = [&["run", "--engine", engine], arguments].concat();
        let output = project.mutgrade(&arguments).exits(code, words);
        let starts = |word| {
            output
                .stderr
                .lines()
                .filter(|it| it.starts_with(word))
                .count()
        };
        assert_eq!(
            (starts("error: "), starts("fix: ")),
            (1, 1),
            "{}",
            output.stderr
        );
        assert_eq!(output.stdout, "");
        assert!(!project.path(".mutgrade/report.json").exists());
    }
}

#[test]
fn a_red_suite_shows_its_failure() {
    let project = Project::python(&["self.assertEqual(1, 2)"]);
    let words = [
        "fail with nothing mutated",
        "1 != 2",
        "File \"test_age.py\"",
    ];
    assert_refused(&project, &[], 3, &words);
}

#[test]
#[ignore = "full tier"]
fn a_missing_runner_is_named() {
    let project = Project::python(&[]);
    for line in ["no-such-runner -q", "python3 -m no_such_runner"] {
        assert_refused(
            &project,
            &["--test", line],
            3,
            &["runner is missing", "such", "install"],
        );
    }
    let project = Project::javascript().file("package.json", r#"{"scripts":{"test":"no-jest"}}"#);
    assert_refused(&project, &[], 3, &["runner is missing", "no-jest"]);
}

#[test]
fn a_suite_of_no_tests_is_not_green() {
    let project = Project::python(&[]).file("test_age.py", "import age\n");
    for line in ["python3 -m unittest", "python3 -m pytest", "pytest -q"] {
        assert_refused(&project, &["--test", line], 3, &["runs no test"]);
    }
}

#[test]
fn tests_that_never_load_the_code_give_no_score() {
    let project = Project::python(&[]);
    assert_refused(
        &project,
        &["--test", "true"],
        3,
        &["without opening age.py"],
    );
}

#[test]
fn a_failing_build_shows_the_command_and_the_compilers_message() {
    let project = Project::empty()
        .file("age.cpp", "bool adult(int age) { return age > missing; }\n")
        .configured(FLIPS);
    let arguments = ["--build", "g++ -c age.cpp", "--test", "true"];
    assert_refused(
        &project,
        &arguments,
        3,
        &["$ g++ -c age.cpp", "age.cpp:1:", "missing"],
    );
}

#[test]
fn a_suite_that_hangs_is_stopped_at_the_timeout() {
    let project = Project::python(&[]).configured("timeout = 0.2");
    assert_refused(
        &project,
        &["--test", "sleep 60"],
        3,
        &["do not end", "`timeout`"],
    );
}

/// A test that counts its runs in a folder outside the project, and fails by `condition`.
fn counting(condition: &str) -> Project {
    let project = Project::python(&[
        "import tempfile",
        "os.close(tempfile.mkstemp(dir=os.environ['RUNS'])[0])",
        "runs = len(os.listdir(os.environ['RUNS']))",
        &format!("self.assertFalse({condition})"),
    ]);
    let runs = project.outside("runs");
    std::fs::create_dir(&runs).unwrap();
    project.env("RUNS", runs)
}

#[test]
fn a_test_that_starts_to_fail_kills_nothing() {
    for engine in ["auto", "plain"] {
        let arguments = ["run", "--jobs", "1", "--engine", engine];
        counting("runs > 2")
            .mutgrade(&arguments)
            .exits(3, &["nothing mutated"]);
    }
}

#[test]
fn a_test_that_fails_every_other_time_is_called_flaky() {
    let arguments = ["run", "--jobs", "2", "--engine", "plain"];
    counting("runs % 2 == 0")
        .mutgrade(&arguments)
        .exits(3, &["nothing mutated"]);
}

#[test]
fn tests_that_cannot_run_side_by_side_run_alone() {
    let project = Project::python(&[
        "import fcntl, time",
        "lock = open(os.environ['LOCK'], 'w')",
        "try: fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)",
        "except OSError: open(os.environ['LOCK'] + '.seen', 'w').close(); raise",
        // The first copy holds the lock until a second has come.
        "while not os.path.exists(os.environ['LOCK'] + '.seen'): time.sleep(0.01)",
    ]);
    let lock = project.outside("lock");
    let project = project.env("LOCK", lock);
    // Any command but a known runner would first be watched alone, and wait for ever.
    let test = "python3 -m unittest";
    let report = project.run(&["--jobs", "2", "--engine", "plain", "--test", test]);
    report.assert_split(1, 1);
    assert!(
        report.notes.contains("jobs: 1, because"),
        "{}",
        report.notes
    );
}

#[test]
fn a_project_with_no_test_command_is_told_how_to_give_one() {
    let project = Project::empty().file("age.py", crate::support::sample::ADULT_PY);
    assert_refused(&project, &[], 2, &["no way to run the tests", "--test"]);
}

#[test]
fn a_report_that_could_not_be_written_is_refused_before_any_work() {
    let project = Project::python(&[]);
    let output = project.mutgrade(&["run", "--report", "age.py/report.json"]);
    assert!(
        !output
            .exits(2, &["cannot write the report"])
            .stderr
            .contains("baseline")
    );
}
