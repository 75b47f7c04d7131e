//! What each format says of each status, of a partial report, and of held-out mutants.

use serde_json::json;

use super::*;
use crate::support::sample::{ADULT_JS, FLIPS};

fn one_of_each() -> Project {
    let (project, mut draft) = (project(), Draft::default());
    for status in STATUSES {
        let mutant = draft.add("a.py", status, "1", "2");
        match status {
            "killed" => {
                mutant["cause"] = "assertion".into();
                mutant["killed_by"] = json!(["test_a.py::test_one", "other"]);
            }
            "timeout" | "survived" | "no-coverage" => {}
            _ => mutant["reason"] = format!("why {status}").into(),
        }
    }
    let unplaced = json!({
        "file": "gone.py", "line": 1, "column": 1, "start_byte": 0, "end_byte": 0,
        "original": "", "replacement": "",
    });
    for (field, value) in unplaced.as_object().unwrap() {
        draft.mutants[7][field] = value.clone();
    }
    draft.add("b.py", "killed", "1", "2");
    let reach = json!({
        "tests": ["test_a.py::test_one", "test_a.py::test_two"],
        "groups": [{ "tests": "0-1", "mutants": ["m0"] }, { "tests": "1", "mutants": ["m2"] }],
    });
    draft.store(&project, json!({ "reach": reach }));
    project
}

#[test]
fn each_status_counts_in_each_format_as_it_does_in_the_score() {
    let project = one_of_each();
    let all = read_back(&project, &FORMATS, &[]);

    let (stryker, suites) = (&all["stryker"], &all["junit"]["children"]);
    let mutants = &stryker["files"]["a.py"]["mutants"];
    let names =
        "Killed Timeout Survived NoCoverage CompileError Ignored Ignored RuntimeError RuntimeError";
    assert_eq!(each(mutants, "/status"), Value::from_iter(names.split(' ')));
    assert_eq!(mutants[5]["statusReason"], "equivalent: why equivalent");
    let unplaced = &stryker["files"]["gone.py"]["mutants"][0];
    assert_eq!(unplaced["status"], "RuntimeError");
    assert_eq!(viewer_scores(&project), json!([60, 50, 100, null]));
    assert_eq!(&all["html"]["report"], stryker);

    let tests = json!({
        "other tests": { "tests": [{ "id": "0", "name": "other" }] },
        "test_a.py": { "tests": [
            { "id": "1", "name": "test_a.py::test_one" }, { "id": "2", "name": "test_a.py::test_two" },
        ]},
    });
    assert_eq!(stryker["testFiles"], tests);
    let related = json!([
        mutants[0]["killedBy"],
        mutants[0]["coveredBy"],
        mutants[2]["coveredBy"]
    ]);
    assert_eq!(related, json!([["1", "0"], ["1", "2"], ["2"]]));

    let totals = ["tests", "failures", "errors", "skipped"].map(|it| text(&all["junit"][it]));
    assert_eq!(totals, ["11", "2", "3", "3"]);
    assert_eq!(each(suites, "/name"), json!(["a.py", "b.py", "gone.py"]));
    assert_eq!(each(suites, "/tests"), json!(["9", "1", "1"]));
    let outcomes = json!([
        null, null, "failure", "failure", "skipped", "skipped", "skipped", "error", "error"
    ]);
    assert_eq!(each(&suites[0]["children"], "/children/0/tag"), outcomes);

    let results = &all["sarif"]["runs"][0]["results"];
    let rules = json!([
        "no-verdict/no-tests",
        "no-verdict/error",
        "no-verdict/bad-pattern",
        "constant-swap",
        "constant-swap"
    ]);
    let levels = json!(["error", "error", "error", "warning", "warning"]);
    assert_eq!(
        (each(results, "/ruleId"), each(results, "/level")),
        (rules, levels)
    );
    let lines = json!([9, 10, 1, 3, 4]);
    assert_eq!(
        each(results, "/locations/0/physicalLocation/region/startLine"),
        lines
    );

    let mut statuses = list(&each(&all["csv"], "/status")).to_vec();
    statuses.retain(|it| it != "killed");
    assert_eq!((statuses.len(), list(&all["csv"]).len()), (9, 11));
    assert_eq!(all["csv"][0]["killed_by"], "test_a.py::test_one\nother");
}

#[test]
fn the_formats_that_people_read_look_as_recorded() {
    let project = one_of_each();
    let printed = ["markdown", "github", "junit", "csv"].map(|format| {
        let output = project.mutgrade(&["report", "--format", format]).success();
        assert_eq!(output.stderr, "");
        output.stdout
    });
    insta::assert_snapshot!("one_of_each", printed.join("\n"));
}

#[test]
fn markdown_has_the_suites_the_requirements_and_the_doubts_of_a_run() {
    let (project, mut draft) = (project(), Draft::default());
    draft.add("a.py", "killed", "1", "2");
    let summary = json!({ "score": 50.0, "total": 2, "killed": 1, "survived": 1 });
    let requirement = json!({
        "id": "REQ-1", "line": 1, "text": "", "status": "passed", "tests": [],
        "mutants": { "summary": summary, "survivors": [] },
    });
    let more = json!({
        "suites": [
            { "name": "a", "files": [], "status": "scored", "summary": summary, "adds": 1, "only": 0 },
            { "name": "b", "files": [], "status": "red", "reason": "it fails" },
        ],
        "spec": { "file": "SPEC.md", "requirements": [requirement], "unknown": [], "other_failures": [] },
        "distrusted": { "t": "flaky" },
        "cross_check": { "checked": 4, "differences": [] },
    });
    draft.store(&project, more);
    let output = project.mutgrade(&["report", "--format", "markdown"]);
    let markdown = output.success().stdout;
    for line in [
        "| `a` | 50.0% | 1 | 0 |\n| `b` | red | | |",
        "| `REQ-1` | passed | 50.0% |",
        "are flaky or read the source: 1.",
        "Cross-check: 4 judged again by plain, 0 differ.",
    ] {
        assert!(markdown.contains(line), "{markdown}");
    }
}

#[track_caller]
fn assert_each_format_says(project: &Project, words: &str) -> Value {
    let all = read_back(project, &FORMATS, &[]);
    for format in FORMATS {
        let visible = if format == "html" {
            &all[format]["prose"]
        } else {
            &all[format]
        };
        assert!(visible.to_string().contains(words), "{format}: {visible}");
    }
    all
}

#[test]
fn a_shard_a_sample_and_a_stopped_run_are_marked() {
    let project = Project::javascript().with_tools("reports");
    project.run(&["--shard", "1/1"]);
    assert_each_format_says(&project, "shard 1/1");
    project.mutgrade(&["report"]).exits(0, &["shard 1/1"]);

    let mut draft = Draft::default();
    draft.add("a.py", "killed", "1", "2");
    draft.store(&project, json!({ "catalog_size": 7 }));
    assert_each_format_says(&project, "a sample");
    draft.store(&project, json!({ "catalog_size": 7, "complete": false }));
    let all = assert_each_format_says(&project, "a run that stopped early");
    let printed = project.mutgrade(&["report"]).success().stdout;
    assert!(printed.contains("stopped after 1 of 7"), "{printed}");
    assert_eq!(all["junit"]["errors"], "1");
    assert_eq!(
        all["junit"]["children"][0]["children"][0]["children"][0]["tag"],
        "error"
    );
    let invocation = &all["sarif"]["runs"][0]["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
}

#[test]
fn the_score_of_a_change_or_a_selection_does_not_pass_for_the_projects() {
    let project = Project::javascript().with_tools("reports");
    let says = |flags: &[&str], words: &str| {
        project.run(flags);
        let formats = &FORMATS[1..];
        let all = read_back(&project, formats, &[]);
        for format in formats {
            assert!(all[format].to_string().contains(words), "{format}");
        }
    };
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm a";
    (project.shell(&format!("git init -q && git add -A && {commit}"))).success();
    says(&["--since", "HEAD"], "No mutant is on a changed line");
    project.write("age.js", ADULT_JS.replace("17", "18"));
    says(&["--since", "HEAD"], "This score is of the change");
    says(&["age.js:2"], "This score is of the selected files");
}

#[test]
fn a_report_without_mutants_has_no_score() {
    let project = project();
    Draft::default().store(&project, json!({}));
    let all = read_back(&project, &FORMATS, &[]);
    for format in ["markdown", "github", "html"] {
        assert!(all[format].to_string().contains("score: none"), "{format}");
    }
    assert_eq!(all["sarif"]["runs"][0]["results"], json!([]));
    assert_eq!(viewer_scores(&project), json!([null]));
    assert_eq!([&all["junit"]["tests"], &all["junit"]["skipped"]], ["1"; 2]);
    let case = &all["junit"]["children"][0]["children"][0];
    assert_eq!(case["children"][0]["tag"], "skipped");
}

#[test]
fn held_out_mutants_count_and_give_nothing_away() {
    let function = |n| format!("exports.f{n} = (a) => a > {n};\n");
    let test = "const all = Object.values(require('./a.js'));\n\
                require('node:test')('big', () => require('node:assert').ok(all.every((f) => f(99))));\n";
    let project = (project().file("a.js", String::from_iter((0..8).map(function))))
        .file("a.test.js", test)
        .file("mutgrade.toml", FLIPS);
    let report = project.run(&["--holdout", "50"]);
    let (held, shown): (Vec<_>, Vec<_>) =
        (report.mutants().iter()).partition(|it| it["held_out"] == true);
    assert!(!held.is_empty() && !shown.is_empty());

    let all = read_back(&project, &FORMATS, &["--all"]);
    for format in FORMATS {
        let output = String::from_utf8(project.read(&format!("out/{format}"))).unwrap();
        let has = |mutant: &&Value| output.contains(text(&mutant["id"]));
        assert!(!held.iter().any(has) && shown.iter().any(has), "{format}");
    }
    assert_eq!(viewer_scores(&project), json!([50, 50]));
    assert_eq!(all["junit"]["failures"], "8");

    // Not their lines, their changes, their tests or their order.
    let entries = &list(&all["stryker"]["files"]["a.js"]["mutants"])[shown.len()..];
    let rows = &list(&all["csv"])[shown.len()..];
    assert_eq!((entries.len(), rows.len()), (held.len(), held.len()));
    assert!(rows.is_sorted_by_key(|it| text(&it["status"])));
    for (entry, row) in entries.iter().zip(rows) {
        assert_eq!(entry["location"], entries[0]["location"]);
        assert!(entry["location"]["start"]["line"].as_u64() > Some(8));
        assert!(
            ["replacement", "killedBy", "coveredBy"]
                .iter()
                .all(|it| entry.get(it).is_none())
        );
        let filled = row.as_object().unwrap().iter().filter(|it| it.1 != "");
        assert_eq!(
            Vec::from_iter(filled.map(|it| it.0)),
            ["file", "notes", "status"]
        );
    }
}
