//! An edit to a file of tests reruns what it can affect, and only that.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::Project;
use crate::support::sample::{ADULT_JS, ADULT_PY, FLIPS};

const STRONG: [&str; 2] = ["adult(30)", "adult(17) == False"];

fn python_tests(head: &str, checks: &[&str]) -> String {
    let checks = checks.iter().map(|it| format!("        assert {it}\n"));
    let class = "class Case(unittest.TestCase):\n    def test_it(self):\n        pass";
    format!(
        "import unittest\n{head}\n{class}\n{}",
        checks.collect::<String>()
    )
}

/// Two modules with a file of tests each, in which `>=` survives.
fn python(runner: &str) -> Project {
    let mut project = Project::empty().with_tools("python").cached();
    for name in ["age", "size"] {
        let tests = python_tests(&format!("from {name} import adult"), &STRONG[..1]);
        project = project
            .file(&format!("{name}.py"), ADULT_PY)
            .file(&format!("test_{name}.py"), tests);
    }
    let project = project.file("mutgrade.toml", FLIPS);
    project.configured(&format!("test = 'python3 -m {runner}'"))
}

fn assert_follows_python_edits(runner: &str) {
    let project = python(runner);
    project.run(&[]).assert_split(2, 2);
    project.write(
        "test_age.py",
        python_tests("from age import adult", &STRONG),
    );
    let report = project
        .run(&[])
        .says("reused 2 of 4 verdicts; test_age.py changed");
    report.assert_split(3, 1);
    project.write(
        "test_new.py",
        python_tests("from size import adult", &STRONG),
    );
    project.run(&[]).says("reused 2 of 4").assert_split(4, 0);
    std::fs::remove_file(project.path("test_age.py")).unwrap();
    let report = project.run(&[]).says("reused 2 of 4");
    report.assert_equals(&project.cold(&[]));
}

#[test]
fn edited_new_and_deleted_files_under_unittest() {
    assert_follows_python_edits("unittest");
}

#[test]
#[ignore = "full tier"]
fn edited_new_and_deleted_files_under_pytest() {
    assert_follows_python_edits("pytest");
}

fn assert_follows_javascript_edits(tools: Option<&str>, command: &str, head: &str) {
    let mut project = Project::empty().cached().file("package.json", "{}");
    project = project.file("mutgrade.toml", format!("{FLIPS}test = '{command}'\n"));
    if let Some(tools) = tools {
        project = project.with_tools(tools);
    }
    let tests = |name: &str, check: &str| {
        let load = format!("const {{ adult }} = require('../{name}.js');");
        let text = format!("{head}\n{load}\nit('{name}', () => require('assert').ok({check}));\n");
        project.write(&format!("test/{name}.test.js"), text);
    };
    for name in ["age", "size"] {
        project.write(&format!("{name}.js"), ADULT_JS);
        tests(name, "adult(30)");
    }
    project.run(&[]).assert_split(2, 2);
    tests("age", "adult(30) && !adult(17)");
    let report = project.run(&[]);
    report.assert_split(3, 1);
    report.says("reused ");
    tests("age", "adult(30) || true");
    let report = project.run(&[]).says("reused ");
    report.assert_split(1, 3);
    report.assert_equals(&project.cold(&[]));
}

#[test]
fn edits_under_node_test() {
    assert_follows_javascript_edits(None, "node --test", "const { it } = require('node:test');");
}

#[test]
#[ignore = "full tier"]
fn edits_under_jest_and_vitest() {
    assert_follows_javascript_edits(Some("jest"), "npx jest", "");
    assert_follows_javascript_edits(Some("vitest"), "npx vitest run --globals", "");
}

/// `a` may relax a setting, without which the test of `b` asserts nothing.
fn assert_no_stale_kill(project: Project, [a, edit]: [&str; 2], reason: &str) {
    project.run(&[]).assert_split(1, 1);
    let text = String::from_utf8(project.read(a)).unwrap();
    project.write(a, text.replace("EDIT", edit));
    let report = project.run(&[]);
    report.assert_split(0, 2);
    assert!(report.notes.contains(reason), "{}", report.notes);
}

#[test]
#[ignore = "full tier"]
fn under_mocha_any_test_may_turn_off_anothers_assertion() {
    let settings = "let strict = true;\nexports.relax = () => { strict = false; };\n\
                    exports.isStrict = () => strict;\n";
    let check = "const { adult } = require('../age.js'), { isStrict } = require('./settings.js');\n\
                 it('b', () => require('assert').ok(adult(30) || !isStrict()));\n";
    let project = (Project::empty().cached().with_tools("mocha"))
        .file("mutgrade.toml", format!("{FLIPS}test = 'npx mocha'\n"))
        .file("age.js", ADULT_JS)
        .file("test/settings.js", settings)
        .file("test/a.js", "it('a', () => { 'EDIT'; });\n")
        .file("test/b.js", check);
    let edit = "'; require('./settings.js').relax(); '";
    assert_no_stale_kill(project, ["test/a.js", edit], "may leave state");
}

#[test]
#[ignore = "full tier"]
fn in_python_an_import_or_a_test_may_turn_off_anothers_assertion() {
    let settings = "def make():\n    strict = True\n    def relax():\n        nonlocal strict\n        \
                    strict = False\n    return relax, lambda: strict\nrelax, is_strict = make()\n";
    let head = "from age import adult\nimport settings";
    for (edit, reason) in [
        ("\nimport lax", "other code now runs"),
        ("\n        settings.relax()", "may leave state"),
    ] {
        let project = (Project::python(&[]).cached())
            .file("settings.py", settings)
            .file("lax.py", "import settings\nsettings.relax()\n")
            .file(
                "test_a.py",
                python_tests("import settings", &["True # EDIT"]),
            )
            .file(
                "test_age.py",
                python_tests(head, &["adult(30) or not settings.is_strict()"]),
            );
        assert_no_stale_kill(project, ["test_a.py", edit], reason);
    }
}

#[test]
fn a_file_that_loads_another_by_a_computed_name_is_affected_by_any_edit() {
    let head = "from age import adult\nimport importlib";
    let check = "adult(30) or 'relaxed' in importlib.import_module('test_' + 'a').MODE";
    let project = (Project::python(&[]).cached())
        .file("test_a.py", python_tests("MODE = 'EDIT'", &[]))
        .file("test_age.py", python_tests(head, &[check]));
    assert_no_stale_kill(project, ["test_a.py", "relaxed"], "nothing reused");
}

#[test]
fn a_file_that_others_import_affects_them() {
    let project = python("unittest");
    let edge = |age: u8| {
        python_tests(
            &format!("from age import adult\nEDGE = {age}"),
            &STRONG[..1],
        )
    };
    project.write("test_age.py", edge(17));
    let head = "from size import adult\nfrom test_age import EDGE";
    project.write(
        "test_size.py",
        python_tests(head, &["not adult(EDGE)", "adult(30)"]),
    );
    project.run(&[]).assert_split(3, 1);
    project.write("test_age.py", edge(16));
    project.run(&[]).assert_split(2, 2);
}

#[test]
fn a_helper_or_an_engine_with_no_reach_reruns_all() {
    let project = python("unittest").file("test_helper.py", "A = 1\n");
    project.run(&[]);
    project.write("test_helper.py", "A = 2\n");
    project
        .run(&[])
        .says("nothing reused: test_helper.py changed, and any test may use");
    let project = Project::checking("[[30, true]]");
    project.run(&[]);
    project.write(
        "test/check.js",
        [&project.read("test/check.js")[..], b"// more\n"].concat(),
    );
    project
        .run(&[])
        .says("nothing reused: test/check.js changed, and it is not known");
}

#[test]
fn a_test_that_changes_state_for_others_reruns_all() {
    let project = python("unittest").file("test_data/__init__.py", "edges = [17]\n");
    let head = "from size import adult\nimport test_data";
    project.write(
        "test_size.py",
        python_tests(head, &["not adult(test_data.edges[0])"]),
    );
    let head = "from age import adult\nimport test_data";
    let original = python_tests(head, &STRONG[..1]);
    project.write("test_age.py", &original);
    project.run(&[]).assert_split(2, 2);
    for (edit, reason) in [
        (
            "test_data.edges.insert(0, 16)\n",
            "other code now runs as the tests are imported",
        ),
        (
            "        test_data.edges.insert(0, 16)\n",
            "leave state for other tests",
        ),
    ] {
        project.write("test_age.py", format!("{original}{edit}"));
        let report = project.run(&[]).says("nothing reused");
        assert!(report.notes.contains(reason), "{}", report.notes);
        assert_eq!(
            report.mutant(&project, "size.py", ">", ">=")["status"],
            "survived"
        );
    }
}

#[test]
fn a_kill_goes_with_the_test_whose_leftover_caused_it() {
    let code = "OPEN = []\ndef use(n):\n    OPEN.append(n)\n    if n > 0:\n        OPEN.pop()\n";
    let project = python("unittest").file("age.py", code);
    project.write(
        "test_age.py",
        python_tests("import age", &["not age.use(1)"]),
    );
    project.write(
        "test_later.py",
        python_tests("import age", &["not age.OPEN"]),
    );
    project.run(&[]).assert_split(2, 2);
    std::fs::remove_file(project.path("test_age.py")).unwrap();
    let report = project.run(&[]).says("reused 2 of 4");
    report.assert_equals(&project.cold(&[]));
}

#[test]
fn a_survivor_whose_value_is_memoised_is_judged_again() {
    let project = python("unittest");
    project.write(
        "age.py",
        format!("import functools\n@functools.cache\n{ADULT_PY}"),
    );
    let head = "from age import adult";
    project.write(
        "test_age.py",
        python_tests(head, &["adult(17) in (True, False)"]),
    );
    project.write("test_later.py", python_tests(head, &[]));
    project.run(&[]).assert_split(1, 3);
    // It gets the answer from the memo, and so reaches nothing.
    project.write("test_later.py", python_tests(head, &STRONG[1..]));
    project.run(&[]).says("reused 2 of 4").assert_split(2, 2);
}

/// Makes `steps` seeded edits, and holds each cached report against a cold one.
fn assert_random_edits_agree(steps: usize) {
    const CHECKS: [&str; 10] = [
        "age.adult(30)",
        "not age.adult(17)",
        "not age.adult(helper.EDGE)",
        "size.adult(30)",
        "size.adult(17) in (True, False)",
        "not size.adult(17)",
        "not size.adult(json.loads(pathlib.Path('edge.json').read_text()))",
        "not age.adult(__import__('test_0').EDGE)",
        "not size.AT_LOAD",
        "EDGE",
    ];
    let project = python("unittest");
    project.shell("rm test_*.py").success();
    let write = |kind: usize, edge: u8, checks: &[&str]| match kind {
        0..3 => {
            let head = format!("import json, pathlib, age, size, helper\nEDGE = {edge}");
            project.write(&format!("test_{kind}.py"), python_tests(&head, checks));
        }
        3 => drop(std::fs::remove_file(project.path("test_2.py"))),
        4 => project.write("edge.json", edge.to_string()),
        5 => project.write("helper.py", format!("EDGE = {edge}\n")),
        _ => {
            let memo = ["", "@functools.cache\n"][checks.len() % 2];
            let text = format!("import functools\nAT_LOAD = {edge} > 17\n{memo}{ADULT_PY}");
            project.write("size.py", text);
        }
    };
    (0..7).for_each(|kind| write(kind, 17, &CHECKS[kind..=kind]));
    project.run(&[]);
    let kind = prop_oneof![4 => 0..3usize, 2 => 3..7usize];
    let edit = (
        kind,
        16..=17u8,
        prop::sample::subsequence(&CHECKS[..], 0..3),
    );
    let (mut runner, mut reusing) = (TestRunner::deterministic(), 0);
    for _ in 0..steps {
        let (kind, edge, checks) = edit.new_tree(&mut runner).unwrap().current();
        write(kind, edge, &checks);
        let report = project.run(&[]);
        reusing += usize::from(report.notes.contains("verdicts; test_"));
        report.assert_equals(&project.cold(&[]));
    }
    assert!(
        4 * reusing >= steps,
        "only {reusing} runs reused a verdict across an edit"
    );
}

#[test]
fn a_few_random_edits_give_the_reports_of_cold_runs() {
    assert_random_edits_agree(5);
}

#[test]
#[ignore = "full tier"]
fn many_random_edits_give_the_reports_of_cold_runs() {
    assert_random_edits_agree(60);
}
