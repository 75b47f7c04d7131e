//! `run --since` when tests have changed.

use crate::support::sample::{ADULT_JS, ADULT_PY};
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
fn settings_that_may_drop_a_test_bring_in_the_mutants_around_them() {
    let project = python().file("pyproject.toml", "[project]\nversion = '2'\n");
    project.write("examples/pytest.ini", "[pytest]\n");
    assert_eq!(judged(&project), "");
    project.write("part/pytest.ini", "[pytest]\n");
    project.write("part/more.py", ADULT_PY);
    assert_eq!(judged(&project), "adult:0");
    project.shell(COMMIT).success();
    let drops = "[tool.pytest.ini_options]\naddopts = '--ignore tests/test_first.py'\n";
    project.write("pyproject.toml", drops);
    assert_eq!(judged(&project), "first:0 second:1 third:0 adult:0");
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
