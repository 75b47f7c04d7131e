//! What is particular to the Jest engine.

use serde_json::json;

use crate::jest_vitest::{JEST, Runner, run};

fn type_error_is_no_kill(jest: Runner) {
    jest.check(&jest.project("typed", json!({"preset": "ts-jest"})));
}

fn projects_keep_their_environments(jest: Runner) {
    let project = |name, environment| json!({"testMatch": [format!("<rootDir>/{name}/*.js")], "testEnvironment": environment});
    let projects = [project("page", "jsdom"), project("server", "node")];
    jest.check(&jest.project("projects", json!({"projects": projects})));
}

fn es_modules_run_untransformed(jest: Runner) {
    let project = jest.project("state", json!({"transform": {}}));
    project.write("package.json", r#"{"type": "module"}"#);
    let test = "node --experimental-vm-modules node_modules/jest/bin/jest.js";
    let report = run(&project, &["--test", test]);
    report.assert_marks(&project);
    report.assert_judged_by("jest");
}

#[test]
#[ignore = "full tier"]
fn a_type_error_under_ts_jest_is_no_kill() {
    type_error_is_no_kill(JEST);
}

#[test]
fn each_project_keeps_its_environment() {
    projects_keep_their_environments(JEST);
}

#[test]
fn es_modules_need_no_transform() {
    es_modules_run_untransformed(JEST);
}

#[test]
#[ignore = "full tier"]
fn a_timer_that_keeps_jest_from_ending_is_a_timeout() {
    let source = "export function poll(n) {\n\
        const timer = setInterval(() => {}, 1000);\n\
        if (n + 1) clearInterval(timer); // trap: + => - is timeout\n}";
    let test = "test('stops', () => require('../src/next.js').poll(1));";
    let project = JEST.project("small", json!({}));
    let project = project
        .file("src/next.js", source)
        .file("test/next.test.js", test);
    run(&project, &[]).assert_marks(&project);
}

#[test]
fn a_coverage_threshold_is_no_kill() {
    let settings = json!({"coverageThreshold": {"global": {"lines": 100}}});
    let project = JEST.project("small", settings);
    let test = "node_modules/.bin/jest --coverage --reporters default --ci";
    let report = run(&project, &["--test", test]);
    report.assert_marks(&project);
    report.assert_judged_by("jest");
}

#[test]
#[ignore = "full tier"]
fn a_source_that_the_global_setup_uses_goes_to_plain() {
    let settings = json!({"globalSetup": "./setup.js"});
    let project = JEST.project("global-setup", settings);
    run(&project, &[]).assert_marks(&project);
}

#[test]
#[ignore = "full tier"]
fn what_it_does_not_understand_goes_to_the_general_engine_with_a_reason() {
    let own = "module.exports = class extends require('jest-runner').default {};";
    let cases = [
        (json!({"runner": "./runner.js"}), "", "a runner of its own"),
        (json!({}), "--notifyMode=always", "the option --notifyMode"),
    ];
    for (settings, option, reason) in cases {
        let project = JEST.project("small", settings).file("runner.js", own);
        let report = run(
            &project,
            &["--test", &format!("node_modules/.bin/jest {option}")],
        );
        assert!(report.notes.contains(reason), "{}", report.notes);
        report.assert_marks(&project);
        report.assert_judged_by("general");
    }
}

#[test]
#[ignore = "full tier"]
fn the_older_lines_of_jest_work() {
    for jest in [Runner("jest-28.1"), Runner("jest-29")] {
        jest.every_kind();
        type_error_is_no_kill(jest);
        projects_keep_their_environments(jest);
        es_modules_run_untransformed(jest);
    }
}
