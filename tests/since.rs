//! `run --since` when more than the sources has changed.

mod others;
mod paths;

use crate::support::sample::{ADULT_JS, ADULT_PY, FLIPS};
use crate::support::{Project, Report};

const COMMIT: &str = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";

fn committed(project: Project) -> Project {
    project.shell(&format!("git init -q && {COMMIT}")).success();
    project
}

fn test_of(function: &str) -> String {
    format!("import age\ndef test_it(): assert age.{function}(30)\n")
}

/// One module with three functions, of which two have a test file each.
fn python() -> Project {
    let source = ["first", "second", "third"].map(|it| ADULT_PY.replace("adult", it));
    let project = Project::python(&[]).file("age.py", source.concat());
    std::fs::remove_file(project.path("test_age.py")).unwrap();
    committed(
        project
            .file("tests/test_first.py", test_of("first"))
            .file("tests/test_second.py", test_of("second")),
    )
}

/// Each function that has a mutant in the report, with the number of its kills.
fn judged(project: &Project) -> String {
    let report: Report = project.run(&["--since", "HEAD", "--jobs", "1"]);
    let functions = report.mutants().chunk_by(|a, b| a["scope"] == b["scope"]);
    let is_killed = |it: &serde_json::Value| it["status"] == "killed";
    let show = |it: &[serde_json::Value]| {
        format!(
            "{}:{}",
            it[0]["scope"],
            it.iter().filter(|it| is_killed(it)).count()
        )
    };
    Vec::from_iter(functions.map(show))
        .join(" ")
        .replace('"', "")
}

#[test]
fn a_new_test_brings_in_what_it_reaches_and_no_more() {
    let project = python().file("tests/__pycache__/x.pyc", "");
    assert_eq!(judged(&project), "");
    project.write("tests/test_new.py", test_of("third"));
    assert_eq!(judged(&project), "third:1");
}

#[test]
fn a_test_whose_time_alone_has_changed_brings_in_nothing() {
    let project = python();
    project.shell("touch -d 2001-01-01 tests/*.py").success();
    assert_eq!(judged(&project), "");
}

#[test]
#[ignore = "full tier"]
fn a_test_that_is_gutted_or_removed_brings_in_what_it_killed() {
    let project = python().file("tests/test_first.py", "def test_it(): pass\n");
    assert_eq!(judged(&project), "first:0");
    std::fs::remove_file(project.path("tests/test_first.py")).unwrap();
    assert_eq!(judged(&project), "first:0");
    let gated = ["run", "--since", "HEAD", "--min-score", "50"];
    project.mutgrade(&gated).exits(1, &["0.0%, is under 50%"]);
}

#[test]
fn a_test_that_inherits_from_a_changed_one_through_another_brings_in_what_it_reaches() {
    let base = |body| format!("class Base:\n    def test_it(self): {body}\n");
    let heir = "import age, test_middle\nclass TestHeir(test_middle.Middle):\n    \
                def get(self): return age.third(30)\n";
    let middle = "import test_base\nclass Middle(test_base.Base): pass\n";
    let project = python()
        .file("tests/test_base.py", base("assert self.get()"))
        .file("tests/test_middle.py", middle)
        .file("tests/test_heir.py", heir);
    project.shell(COMMIT).success();
    project.write("tests/test_base.py", base("self.get()"));
    assert_eq!(judged(&project), "third:0");
}

#[test]
fn settings_count_only_where_the_runner_reads_them() {
    let project = python().file("examples/pytest.ini", "[pytest]\n");
    assert_eq!(judged(&project), "");
    project.write(
        "tox.ini",
        "[pytest]\naddopts = --ignore tests/test_first.py\n",
    );
    assert_eq!(judged(&project), "first:0 second:1 third:0");
}

#[test]
#[ignore = "full tier"]
fn a_new_conftest_brings_in_what_the_tests_that_it_drops_killed() {
    for (file, dropped) in [("tests/conftest.py", ""), ("conftest.py", "tests/")] {
        let project = python().file(file, format!("collect_ignore = ['{dropped}test_first.py']"));
        assert_eq!(judged(&project), "first:0 second:1");
    }
}

#[test]
fn a_new_only_brings_in_what_the_tests_that_it_silences_killed() {
    let test = "it('is', () => require('assert').ok(require('../age.js').adult(30)));\n";
    let project = Project::empty()
        .with_tools("mocha")
        .file(".gitignore", "node_modules")
        .file("package.json", r#"{"scripts": {"test": "mocha"}}"#)
        .file("age.js", ADULT_JS)
        .file("test/age.test.js", test)
        .configured(FLIPS);
    let only = "require('../age.js');\nit.only('is idle', () => {});\n";
    let report = committed(project)
        .file("test/new.test.js", only)
        .run(&["--since", "HEAD"]);
    assert_eq!((report.count("total"), report.count("killed")), (2, 0));
}

#[test]
fn a_changed_test_command_or_a_file_that_it_names_brings_in_all() {
    let project = python().configured("min_score = 0");
    assert_eq!(judged(&project), "");
    let project = project
        .file("ci.ini", "[pytest]\n")
        .configured("test = 'python -m pytest -c ci.ini'");
    project
        .shell("git add ci.ini && git -c user.name=a -c user.email=a@example.com commit -qm a")
        .success();
    assert_eq!(judged(&project), "first:1 second:1 third:0");
    project.shell(COMMIT).success();
    project.write(
        "ci.ini",
        "[pytest]\naddopts = --ignore tests/test_first.py\n",
    );
    assert_eq!(judged(&project), "first:0 second:1 third:0");
}

#[test]
fn a_doctest_that_is_edited_or_removed_brings_in_all_if_doctests_run() {
    let example = ">>> import age\n>>> age.third(30)\nTrue\n";
    let module = |text: &str, end| format!("\"\"\"\n{text}\"\"\"\n{end}\n");
    let project = python()
        .file("README.md", example)
        .file("notes.py", module(example, ""));
    project.shell(COMMIT).success();
    project.write("README.md", "");
    assert_eq!(judged(&project), "");

    project.write("README.md", example);
    project.write(
        "pytest.ini",
        "[pytest]\naddopts = --doctest-modules --doctest-glob=README.md\n",
    );
    project.shell(COMMIT).success();
    project.write(
        "notes.py",
        module(&format!("Prose.\n\n{example}>>> 1\n1\n"), "pass"),
    );
    assert_eq!(judged(&project), "");
    project.write("README.md", "");
    assert_eq!(judged(&project), "first:1 second:1 third:1");
    project.shell(COMMIT).success();
    project.write(
        "notes.py",
        module(&example.replace("30)", "30)  # doctest: +SKIP"), ""),
    );
    assert_eq!(judged(&project), "first:1 second:1 third:0");
}

#[test]
fn a_new_comment_that_ignores_unchanged_lines_is_named() {
    let project = python();
    project
        .shell("echo '# mutgrade: ignore-file' >> age.py")
        .success();
    let words = ["age.py:7: this comment is new", "6 mutants"];
    project
        .mutgrade(&["run", "--since", "HEAD"])
        .exits(0, &words);
    project
        .shell(&format!("{COMMIT} && echo '# A remark.' >> age.py"))
        .success();
    assert!(!project.run(&["--since", "HEAD"]).notes.contains("comment"));
}

#[test]
fn a_snapshot_beside_the_code_and_the_fixtures_of_a_package_are_data_of_tests() {
    for data in ["__snapshots__/age.test.js.snap", "part/fixtures/ages.json"] {
        let project = committed(Project::javascript().file("part/package.json", "{}"));
        let report = project.file(data, "").run(&["--since", "HEAD"]);
        report.assert_split(1, 1);
    }
}

#[test]
#[ignore = "full tier"]
fn changed_data_brings_in_what_any_test_reaches() {
    assert_eq!(
        judged(&python().file("tests/data.json", "{}")),
        "first:1 second:1"
    );
}

#[test]
#[ignore = "full tier"]
fn an_old_test_that_fails_today_brings_in_the_files_that_it_loads() {
    let test = |age| {
        format!(
            "require('node:test')('is', () => require('node:assert').ok(require('./age.js').adult({age})));"
        )
    };
    let project = Project::javascript()
        .file("other.js", ADULT_JS)
        .file("age.test.js", test(3));
    let project = committed(project.file("other.test.js", test(30).replace("age.js", "other.js")));
    project.write("age.test.js", "require('node:test')('is', () => {});");
    let report = project.run(&["--since", "HEAD"]);
    let files = Vec::from_iter(report.mutants().iter().map(|it| &it["file"]));
    assert_eq!(files, ["age.js", "age.js"]);
    assert_eq!(report.count("no-coverage"), 2);
}

#[test]
fn a_change_that_selects_nothing_says_why() {
    let project = python();
    let says = |flags: &[&str], reason: &str| {
        for command in ["run", "list"] {
            let arguments = [&[command, "--since", "HEAD"], flags].concat();
            (project.mutgrade(&arguments)).exits(0, &["since: nothing selected", reason]);
        }
    };
    says(
        &[],
        "no file to mutate has changed since this branch left HEAD",
    );
    project.shell("echo '# A remark.' >> age.py").success();
    says(&[], "1 file to mutate changed");
    says(&["--function", "first"], "no mutant of the selected code");
}

#[test]
fn the_report_of_a_change_is_no_floor_for_the_project() {
    let project = python();
    project.run(&["--since", "HEAD", "--report", "change.json"]);
    project
        .mutgrade(&["run", "--against", "change.json"])
        .exits(2, &["is of a `--since` run"]);
}

#[test]
fn a_shallow_clone_is_told_to_fetch_its_history() {
    let project = python().file("notes", "");
    project
        .shell(&format!("{COMMIT} && git rev-parse HEAD > .git/shallow"))
        .success();
    project
        .mutgrade(&["run", "--since", "HEAD~1"])
        .exits(2, &["shallow", "--unshallow"]);
}
