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

#[test]
fn a_kept_sandbox_holds_no_secret_that_names_the_project() {
    let project = Project::python(&[]);
    let url = format!(
        "sqlite://{}/x.db?password=hunter2hunter2",
        project.root().display()
    );
    let project = project.env("DB_URL", url);
    let run = project.mutgrade(&["verify", &missed_id(&project), "--keep-sandbox"]);
    run.exits(1, &["kept: "]);
    let scripts = project
        .shell("cat \"$TMPDIR\"/mutgrade-*/test.sh")
        .success()
        .stdout;
    assert!(
        scripts.contains("unset DB_URL") && !scripts.contains("hunter2"),
        "{scripts}"
    );
}

#[test]
fn no_verdict_is_kept_when_the_tests_load_the_users_own_file() {
    let project = Project::javascript();
    let test = format!(
        "require({:?}); require('node:test')('a', () => {{}});",
        project.path("age.js")
    );
    project.write("age.test.js", test);
    project
        .mutgrade(&["run", "--jobs", "2"])
        .exits(3, &["not the sandbox's copy"]);
    assert!(!project.path(".mutgrade/partial-report.json").exists());
}

/// A C++ project whose build opens no source a second time. Its one test names AC-1.
fn built_by_make() -> Project {
    let test = "#include <cstdio>\nint adult(int);\nint main() { return !adult(30); }\n";
    let xml = "<testsuite><testcase name='AC-1'/></testsuite>";
    Project::empty()
        .file("age.cpp", "int adult(int age) {\n  return age > 17 || age < -3 || age > 200 || age < -200;\n}\n")
        .file("test_age.cpp", test)
        .file("Makefile", "check: age.cpp test_age.cpp\n\tg++ $^ -o $@\n")
        .file("SPEC.md", "AC-1")
        .file("cases.xml", xml)
        .configured("operators = ['relational-flip']\nbuild = 'make'\ntest = './check && cp cases.xml out.xml'")
}

#[test]
fn a_run_after_a_spec_sees_the_sources_that_only_the_build_opens() {
    let project = built_by_make();
    let alone = project.run(&["--jobs", "2"]);
    let arguments = ["--jobs", "2", "--spec", "SPEC.md", "--junit", "out.xml"];
    project.run(&arguments).assert_agrees_with(&alone);
    project
        .env("MUTGRADE_ALLOW_WRITE", "")
        .run(&arguments)
        .assert_agrees_with(&alone);
}
