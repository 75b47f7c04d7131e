//! `--ledger`.

use std::process::Stdio;

use serde_json::json;

use super::{CASE, case, grade, patch, project, project_with};
use crate::support::{Project, program};

fn rows(project: &Project) -> Vec<Vec<String>> {
    let reader = csv::Reader::from_path(project.outside("log/ledger.csv")).unwrap();
    let rows = reader.into_records().map(Result::unwrap);
    rows.map(|it| it.iter().map(String::from).collect())
        .collect()
}

const LEDGER: &str = "--ledger=../../outside/log/ledger.csv";

#[test]
fn a_row_has_the_hashes_the_layers_and_the_audits_count() {
    let mut case = case();
    case["id"] = json!("=HYPERLINK(\"x\", 1)");
    case["controls"] = json!({ "accept": ["good.diff"] });
    let project = project_with(case).file("+bad.diff", patch("eval true"));
    grade(&project, &[LEDGER, CASE, "+bad.diff"]).exits(1, &[]);
    grade(&project, &[LEDGER, CASE, "--audit"]).exits(1, &[]);
    grade(&project, &[LEDGER, CASE, "--audit", "good.diff"]).exits(1, &[]);

    let rows = rows(&project);
    let lock = project
        .mutgrade(&["lock", "--check", "--format", "json"])
        .json();
    let sum = project.shell("sha256sum ./+bad.diff").stdout;
    assert_eq!(
        rows[0][1..4],
        [
            "'=HYPERLINK(\"x\", 1)",
            lock["lock_hash"].as_str().unwrap(),
            &sum[..64]
        ]
    );
    rows[0][0].parse::<jiff::Timestamp>().unwrap();
    let expected = [
        "pass,pass,pass,fail,skipped,,,fail,'+bad.diff",
        ",,,,,1,3,fail,",
        "pass,pass,pass,pass,pass,1,3,pass,good.diff",
    ];
    assert_eq!(
        Vec::from_iter(rows.iter().map(|it| it[4..13].join(","))),
        expected
    );
}

#[test]
fn parallel_writers_lose_no_row_and_write_one_header() {
    let project = project();
    let start = |_| {
        let mut command = project.command(program());
        command
            .args(["grade", LEDGER, "-j4", CASE])
            .args(["good.diff"; 6]);
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut child in [(); 8].map(start) {
        assert!(child.wait().unwrap().success());
    }
    let rows = rows(&project);
    assert_eq!(rows.len(), 48);
    assert!(rows.iter().all(|it| it[11] == "pass"));
}

#[test]
fn a_ledger_that_a_spreadsheet_saved_grows_and_another_file_is_left_alone() {
    let project = project();
    grade(&project, &[LEDGER, CASE, "good.diff"]).success();
    let path = project.outside("log/ledger.csv");
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(
        &path,
        format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    )
    .unwrap();
    grade(&project, &[LEDGER, CASE, "good.diff"]).success();
    assert_eq!(rows(&project).len(), 2);

    grade(&project, &["--ledger=src/greet.sh", CASE, "good.diff"])
        .exits(2, &["its first line is not"]);
    assert_eq!(project.read("src/greet.sh"), b"echo hello\n");
}
