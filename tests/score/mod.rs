//! `mutgrade score`: many candidate suites on one catalog.

mod cheats;
mod scorer;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Output, Project, program};

const LOANS: &str = "def late(days):\n    return days > 3\n\ndef sign(n):\n    return n > 0\n";
const HEAD: &str = "from loans import late, sign\n";
const SIGN: &str = "def test_sign(): assert [sign(0), sign(1)] == [False, True]\n";
const LATE: &str = "def test_late(): assert [late(3), late(4)] == [False, True]\n";
const SETTINGS: &str = "operators = ['relational-flip', 'constant-swap']\njobs = 2\n";

/// Each function has three mutants, and the project's own test kills those of `sign`.
fn loans() -> Project {
    Project::empty()
        .with_tools("python")
        .file("loans.py", LOANS)
        .file("test_own.py", format!("{HEAD}{SIGN}"))
        .file(
            "mutgrade.toml",
            format!("{SETTINGS}test = 'python3 -m pytest -q'"),
        )
}

fn candidate(id: &str, file: &str, text: &str) -> String {
    json!({ "id": id, "files": { file: text } }).to_string()
}

fn python(id: &str, tests: &str) -> String {
    candidate(id, "test_model.py", &format!("{HEAD}{tests}"))
}

/// The results, in the order of the lines.
fn results(output: &Output) -> Vec<Value> {
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    let mut results = Vec::from_iter(output.stdout.lines().map(parse));
    results.sort_by_key(|it| it["line"].as_u64());
    results
}

fn score(project: &Project, lines: &[String], flags: &[&str]) -> Vec<Value> {
    project.write("answers.jsonl", lines.join("\n"));
    results(
        &project
            .mutgrade(&[&["score", "answers.jsonl"], flags].concat())
            .success(),
    )
}

fn start_on_pipes(project: &Project) -> Child {
    project
        .command(program())
        .args(["score", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn column(results: &[Value], field: &str) -> Value {
    results.iter().map(|it| it[field].clone()).collect()
}

#[test]
fn a_result_has_the_scores_of_the_tests_that_pass_and_what_they_add() {
    let wrong = "def test_wrong(): assert late(3)\ndef test_broken(): missing()\n";
    let lines = [
        python("red", &format!("{wrong}{LATE}")),
        python("same", SIGN),
    ];
    let project = loans();
    let [red, same] = &score(&project, &lines, &[])[..] else {
        panic!()
    };
    let fields = [
        "status",
        "score",
        "score_on_reached",
        "adds",
        "mutants",
        "tests",
    ];
    let of = |result: &Value| json!(fields.map(|it| &result[it]));
    assert_eq!(
        of(red),
        json!(["scored", 50.0, 100.0, 3, 6, { "passed": 1, "failed": 2 }])
    );
    assert_eq!(
        of(same),
        json!(["scored", 50.0, 100.0, 0, 6, { "passed": 1, "failed": 0 }])
    );
    let causes = json!({
        "test_model.py::test_wrong": "fails-assertion",
        "test_model.py::test_broken": "fails-with-error",
    });
    assert_eq!(red["set_apart"], causes);
    let listed = project.mutgrade(&["list", "--format", "json"]).json();
    let of_late = listed["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["scope"] == "late");
    assert_eq!(
        red["detected"],
        Value::from_iter(of_late.map(|it| it["id"].clone()))
    );
    assert!(!project.path("test_model.py").exists());
}

#[test]
#[ignore = "full tier"]
fn a_candidate_that_cannot_be_scored_says_why_and_the_batch_goes_on() {
    let project = loans();
    std::fs::remove_file(project.path("test_own.py")).unwrap();
    let lines = [
        format!("\u{feff}{}\r\n", python("syntax", "def test_a(:")),
        "{\"id\": ".into(),
        json!({ "id": 7 }).to_string(),
        python("import", "import no_such_module"),
        candidate("blank", "test_model.py", " \n"),
        python("no test", ""),
        python("red", "def test_a(): assert late(0)"),
        candidate("source", "./loans.py", ""),
        candidate("settings", "conftest.py", "x = 1"),
        candidate("outside", "../test_model.py", LATE),
        candidate("unrelated", "test_model.py", "def test_a(): pass"),
    ];
    let found = score(&project, &lines, &[]);
    let statuses = json!([
        "does-not-load",
        "error",
        "error",
        "does-not-load",
        "no-tests",
        "no-tests",
        "failing",
        "refused",
        "refused",
        "refused",
        "scored",
    ]);
    assert_eq!(column(&found, "status"), statuses, "{found:#?}");
    assert!(
        found[1]["reason"]
            .as_str()
            .unwrap()
            .starts_with("line 3: it is not JSON")
    );
    assert_eq!(
        [&found[2]["id"], &found[0]["score"], &found[10]["score"]],
        [&json!(7), &json!(null), &json!(0.0)]
    );
    assert_eq!(project.read("loans.py"), LOANS.as_bytes());
    let hangs = python("hangs", "import time\ndef test_a(): time.sleep(600)");
    assert_eq!(
        score(&project, &[hangs], &["--test-limit", "1"])[0]["status"],
        "timeout"
    );
}

#[test]
#[ignore = "full tier"]
fn it_answers_each_line_of_standard_input_at_once_and_resumes_after_a_stop() {
    let project = loans().cached();
    let mut child = start_on_pipes(&project);
    writeln!(child.stdin.as_ref().unwrap(), "{}", python("first", LATE)).unwrap();
    let mut first = String::new();
    BufReader::new(child.stdout.take().unwrap())
        .read_line(&mut first)
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    project.write("results.jsonl", &first);

    let line = format!("{}\n", python("first", LATE));
    let again = || {
        std::fs::write(project.outside("in"), &line).unwrap();
        let input = std::fs::File::open(project.outside("in")).unwrap();
        Output::from(
            project
                .command(program())
                .args(["score", "-"])
                .stdin(input)
                .output()
                .unwrap(),
        )
    };
    assert_eq!(again().exits(0, &["reused 1 of 1 result"]).stdout, first);
    project.write("loans.py", LOANS.replace("> 3", "> 9"));
    assert_eq!(results(&again())[0]["status"], "failing");
}

#[test]
#[ignore = "full tier"]
fn a_result_from_a_project_that_has_changed_meanwhile_is_not_kept() {
    let project = loans().cached().file("days.txt", "4");
    let mut child = start_on_pipes(&project);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut status = |line: &str| {
        writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["status"].clone()
    };
    assert_eq!(status("{}"), "error");
    let reader = python(
        "reader",
        "def test_a(): assert late(int(open('days.txt').read()))",
    );
    for (days, expected) in [("1", "failing"), ("4", "scored"), ("1", "failing")] {
        project.write("days.txt", days);
        assert_eq!(status(&reader), expected);
    }
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn cpp_candidates_go_where_the_build_names_their_files() {
    let project = Project::empty()
        .file(
            "loans.hpp",
            "inline bool late(int days) { return days > 3; }\n",
        )
        .file(
            "mutgrade.toml",
            format!("{SETTINGS}build = 'g++ -I. {{files}} -o suite'\ntest = './suite'"),
        );
    let test = |id, check| {
        candidate(
            id,
            "tests/a.cpp",
            &format!("#include \"loans.hpp\"\nint main() {{ return !({check}); }}\n"),
        )
    };
    let lines = [
        test("good", "late(4) && !late(3)"),
        test("weak", "late(9) || true"),
        test("typo", "lat(4)"),
    ];
    let found = score(&project, &lines, &[]);
    assert_eq!(
        column(&found, "score"),
        json!([100.0, 0.0, null]),
        "{found:#?}"
    );
    assert_eq!(found[2]["status"], "does-not-load");
}
