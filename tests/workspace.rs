//! One baseline for all that a command does, and seeing what was run.

use crate::support::Project;
use crate::support::sample::unittest;

const COMMIT: &str =
    "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";

fn missed_id(project: &Project) -> String {
    let report = project.run(&[]);
    let mutant = report.mutant(project, "age.py", "age > 17", "age >= 17");
    mutant["id"].as_str().unwrap().to_owned()
}

#[test]
fn since_spec_and_evidence_share_one_baseline() {
    let test = |name| unittest(&["self.assertTrue(adult(30))"]).replace("test_adult", name);
    let project = Project::python(&[])
        .file("SPEC.md", "AC-1")
        .file("NOTES.txt", "old");
    // Tests that may write outside their sandbox have to pass beside other workers too.
    let project = project.env("MUTGRADE_ALLOW_WRITE", "");
    project.write("test_more.py", test("test_other"));
    project.shell(COMMIT).success();
    project.write("test_more.py", test("test_ac_1"));
    project.write("NOTES.txt", "new");
    let arguments = [
        "run",
        "-v",
        "--since",
        "HEAD",
        "--spec",
        "SPEC.md",
        "--evidence",
    ];
    let log = project.mutgrade(&arguments).success().stderr;
    assert!(log.contains("evidence: recording"), "{log}");
    assert_eq!(log.matches("running the baseline").count(), 1, "{log}");
}

#[test]
fn the_log_has_each_command_and_verdict_but_no_held_out_one() {
    let project = Project::python(&[]);
    let log = |arguments: &[&str]| project.run(arguments).notes;
    let told = [
        "$ python3 -m unittest",
        "exit 0 after",
        "at age.py:2 is survived (unittest)",
    ];
    let (quiet, verbose) = (log(&[]), log(&["-v"]));
    assert!(
        told.iter()
            .all(|it| verbose.contains(it) && !quiet.contains(it)),
        "{verbose}"
    );
    let held = project.run(&["-v", "--holdout", "99.9"]);
    assert!(held.mutants().iter().all(|it| it["held_out"] == true));
    assert!(
        held.notes.contains(told[1]) && !held.notes.contains("age.py:2"),
        "{}",
        held.notes
    );
}

#[test]
fn verify_shows_the_whole_output_with_no_secret_and_keeps_a_sandbox() {
    let secret = "zq81-very-secret-value";
    let lines = [
        "import os; print('seen', adult(17), os.environ['API_TOKEN'])",
        "self.assertTrue(adult(30))",
    ];
    let project = Project::python(&[])
        .file("test_age.py", unittest(&lines))
        .env("API_TOKEN", secret);
    let id = missed_id(&project);
    let run = project.mutgrade(&["verify", &id, "-v", "--keep-sandbox"]);
    let log = run
        .exits(1, &["$ python3 -m unittest", "seen True", "kept: "])
        .stderr;
    assert!(
        !log.contains(secret) && !log.contains("seen False"),
        "{log}"
    );

    // A later run must not take the kept sandbox for an abandoned one.
    project.run(&[]);
    let line = log
        .split("test it with `")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap();
    assert!(project.shell(line).success().stdout.contains("seen True"));
    let script = project
        .shell(&line.replacen("sh", "cat", 1))
        .success()
        .stdout;
    assert!(!script.contains(secret), "{script}");
}
