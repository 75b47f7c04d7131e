//! What a run prints, stores and exits with.

use crate::support::Project;

#[test]
fn the_summary_shows_each_missed_diff_and_the_score_by_module() {
    let output = Project::python(&[]).mutgrade(&["run"]).success();
    let lines: Vec<_> = output
        .stdout
        .lines()
        .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for line in [
        "2 - return age > 17",
        "2 + return age >= 17",
        "age.py 50.0% 1 0 1 0",
        "score: 50.0% (1 of 2 detected)",
    ] {
        assert!(
            lines.iter().any(|it| it == line),
            "no {line:?} in\n{}",
            output.stdout
        );
    }
    assert!(!(output.stdout + &output.stderr).contains(['\x1b', '\r']));
}

#[test]
fn the_stored_report_is_the_printed_one_and_fits_the_schema() {
    let project = Project::python(&[]);
    let report = project.run(&["--report", "out put/é.json"]);
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&project.read("out put/é.json")).unwrap(),
        report.json
    );
    let killed = report.mutant(&project, "age.py", ">", "<");
    assert!(
        killed["output"]
            .as_str()
            .unwrap()
            .contains("False is not true")
    );

    project.write(
        "schema.json",
        project.mutgrade(&["schema"]).success().stdout,
    );
    let validate = "python3 -c 'import json, jsonschema, sys; jsonschema.validate(*[json.load(open(it)) for it in sys.argv[1:]])'";
    project
        .shell(&format!("{validate} 'out put/é.json' schema.json"))
        .success();
    project.write(
        "wrong.json",
        report
            .json
            .to_string()
            .replace(":\"survived\"", ":\"alive\""),
    );
    project
        .shell(&format!("{validate} wrong.json schema.json"))
        .exits(1, &["alive"]);
}

#[test]
fn a_gate_passes_at_the_score_and_fails_above_it() {
    let project = Project::python(&[]).configured("min_score = 51");
    project
        .mutgrade(&["run"])
        .exits(1, &["50.0%, is under 51%"]);
    assert!(project.path(".mutgrade/report.json").exists());
    project.mutgrade(&["run", "--min-score", "50"]).success();
    project
        .mutgrade(&["run", "--min-score", "101"])
        .exits(2, &["0 to 100"]);
}

#[test]
fn a_mutant_without_a_verdict_fails_any_gate() {
    let table = "[[mutant]]\nid = 'gone'\nfile = 'age.py'\nold = 'absent'\nnew = 'x'\n";
    let project = Project::python(&[])
        .file("mutants.toml", table)
        .configured("mutants = ['mutants.toml']");
    project.mutgrade(&["run"]).success();
    project
        .mutgrade(&["run", "--min-score", "0"])
        .exits(1, &["1 bad-pattern"]);
}

#[test]
fn nothing_to_count_is_no_score_and_fails_a_gate() {
    let source = "def adult(age):\n    return age > 17  # mutgrade: ignore\n";
    let project = Project::python(&[]).file("age.py", source);
    assert!(project.run(&[]).json["summary"]["score"].is_null());
    project
        .mutgrade(&["run", "--min-score", "0"])
        .exits(1, &["no mutant counts"]);
}

#[test]
fn a_gate_passes_when_nothing_has_changed() {
    let project = Project::python(&[]);
    let commit =
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm a";
    project.shell(commit).success();
    let report = project.run(&["--since", "HEAD", "--min-score", "90"]);
    assert!(report.mutants().is_empty() && report.json["summary"]["score"].is_null());
}

#[test]
fn a_sample_is_the_same_on_every_run_and_is_called_one() {
    let project = Project::copy_of("examples/limit-python").with_tools("python");
    let ids = |jobs| {
        let report = project.run(&["--sample", "3", "--jobs", jobs]);
        report
            .mutants()
            .iter()
            .map(|it| it["id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids("1").len(), 3);
    assert_eq!(ids("1"), ids("3"));
    assert!(
        project
            .mutgrade(&["run", "--sample", "3"])
            .stdout
            .contains("a sample of 3 mutants")
    );
}
