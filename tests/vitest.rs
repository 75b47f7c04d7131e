//! What is particular to the Vitest engine.

use serde_json::json;

use crate::jest_vitest::{Runner, VITEST, run};

fn typescript_is_mutated(vitest: Runner) {
    vitest.check(&vitest.project("typed", json!({"pool": "threads"})));
}

fn files_share_modules(vitest: Runner) {
    let shared = json!({"isolate": false, "fileParallelism": false});
    vitest.check(&vitest.project("shared", shared));
}

fn projects_keep_their_environments(vitest: Runner) {
    let project = |name, environment| {
        let include = [format!("{name}/*.js")];
        json!({"test": {"name": name, "include": include, "environment": environment, "globals": true}})
    };
    let projects = json!([project("page", "jsdom"), project("server", "node")]);
    let project = vitest.project("projects", json!({"projects": projects}));
    if ["vitest-1", "vitest-2"].contains(&vitest.0) {
        project.write("vitest.workspace.js", format!("export default {projects};"));
    }
    vitest.check(&project);
}

#[test]
fn typescript_is_mutated_before_it_is_transformed() {
    typescript_is_mutated(VITEST);
}

#[test]
fn without_isolation_one_file_sees_what_another_did() {
    files_share_modules(VITEST);
}

#[test]
fn without_isolation_two_files_meet_among_many() {
    let project = VITEST.project("shared", json!({"isolate": false, "maxWorkers": 2}));
    let source = "export const next = (n) => n + 1; // trap: + => - is killed";
    project.write("src/next.js", source);
    for index in 0..8 {
        let test = "import{next}from'../src/next.js';test('',()=>expect(next(1)).toBe(2))";
        project.write(&format!("test/{index}.test.js"), test);
    }
    VITEST.check(&project);
}

#[test]
#[ignore = "full tier"]
fn what_the_original_left_in_the_document_fakes_no_kill() {
    let source = "export function show(n) {
        if (n + 1) document.body.innerHTML = ''; // trap: + => - is survived
        document.body.append('x');
        return n + 2; // trap: + => - is killed
    }";
    let test = "import { show } from '../src/next.js';
        test('shows', () => expect([show(1), document.body.textContent]).toEqual([3, 'x']));";
    let project = VITEST.project("small", json!({"environment": "jsdom"}));
    let source = format!("export const first = (n) => n + 1; // trap: + => - is killed\n{source}");
    let test = format!(
        "{test} import {{ first }} from '../src/next.js'; test('', () => expect(first(1)).toBe(2));"
    );
    VITEST.check(
        &project
            .file("src/next.js", source)
            .file("test/next.test.js", test),
    );
}

#[test]
fn with_isolation_no_file_sees_what_another_did() {
    let report = run(&VITEST.project("shared", json!({})), &[]);
    report.assert_judged_by("vitest");
    assert_eq!(report.count("killed"), 0);
}

#[test]
#[ignore = "full tier"]
fn each_project_keeps_its_environment() {
    projects_keep_their_environments(VITEST);
}

#[test]
#[ignore = "full tier"]
fn a_source_that_the_global_setup_uses_goes_to_plain() {
    let project = VITEST.project("global-setup", json!({"globalSetup": "./setup.js"}));
    run(&project, &[]).assert_marks(&project);
}

#[test]
#[ignore = "full tier"]
fn a_pool_that_it_does_not_understand_goes_to_the_general_engine_with_a_reason() {
    let project = VITEST.project("small", json!({"pool": "vmForks"}));
    let report = run(&project, &[]);
    assert!(
        report.notes.contains("the pool is vmForks"),
        "{}",
        report.notes
    );
    report.assert_marks(&project);
    report.assert_judged_by("general");
}

fn works_throughout(vitest: Runner) {
    vitest.every_kind();
    typescript_is_mutated(vitest);
    files_share_modules(vitest);
    projects_keep_their_environments(vitest);
}

#[test]
#[ignore = "full tier"]
fn version_1_works() {
    works_throughout(Runner("vitest-1"));
}

#[test]
#[ignore = "full tier"]
fn version_2_works() {
    works_throughout(Runner("vitest-2"));
}

#[test]
#[ignore = "full tier"]
fn version_3_works() {
    works_throughout(Runner("vitest-3"));
}

#[test]
#[ignore = "full tier"]
fn version_4_works() {
    works_throughout(Runner("vitest-4"));
}

#[test]
#[ignore = "full tier"]
fn version_4_works_in_its_first_form() {
    works_throughout(Runner("vitest-4.0.0"));
}

#[test]
#[ignore = "full tier"]
fn version_5_works() {
    works_throughout(Runner("vitest-5"));
}
