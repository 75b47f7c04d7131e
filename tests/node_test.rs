//! What is particular to the `node:test` engine.

use crate::node_kinds::check_marks;
use crate::support::{Project, repository};

const SOURCE: &str = "exports.next = (n) => n + 1; // trap: + => - is killed by node:test
exports.unused = (n) => n + 1; // trap: + => - is no-coverage by node:test\n";
const TEST: &str = "require('node:test')('adds', () => {
  require('node:assert').equal(require(process.cwd() + '/a.js').next(1), 2);
});";

fn project(test: &str) -> Project {
    let config = format!("mutate = ['a.*']\ntest = '{test}'");
    Project::empty().file("mutgrade.toml", config)
}

fn check_the_api(tools: Option<&str>) {
    let project = Project::copy_of("tests/fixtures/javascript/node-api").file(
        "mutgrade.toml",
        "mutate = ['source.js']\ntest = 'node --test'",
    );
    let project = tools.into_iter().fold(project, Project::with_tools);
    let report = check_marks(&project);
    report.assert_judged_by("node:test");
    // The stand-in judged this file, and the real runner only what it does not model.
    for (name, probe) in [("subtest", "object"), ("rootAfter", "undefined")] {
        let [old, new] = ["+", "-"].map(|sign| format!("{name} = (n) => n {sign}"));
        let output = &report.mutant(&project, "source.js", &old, &new)["output"];
        assert!(
            output
                .as_str()
                .unwrap()
                .contains(&format!("probe: {probe}")),
            "{output}"
        );
    }
}

#[test]
fn each_feature_of_the_runner_gives_the_real_verdict() {
    check_the_api(None);
}

#[test]
#[ignore = "full tier"]
fn each_feature_gives_the_real_verdict_on_every_supported_node() {
    for tools in ["node-20.19", "node-22", "node-24"] {
        check_the_api(Some(tools));
    }
}

fn check_the_search(tools: Option<&str>) {
    let found = [
        "test.js",
        "x/test-a.cjs",
        "x/a_test.js",
        "x/a.test.js",
        "x/test/y/a.js",
    ];
    let others = [
        "x/tests/a.js",
        "x/a.spec.js",
        "x/latest.js",
        "node_modules/x/test.js",
    ];
    let mut project = tools
        .into_iter()
        .fold(project("node --test"), Project::with_tools);
    let mut source = String::new();
    for (index, file) in found.iter().chain(&others).enumerate() {
        let status = if index < found.len() {
            "killed"
        } else {
            "no-coverage"
        };
        source += &format!("exports.f{index} = (n) => n + 1; // trap: + => - is {status}\n");
        project = project.file(file, TEST.replace("next", &format!("f{index}")));
    }
    check_marks(&project.file("a.js", source)).assert_judged_by("node:test");
}

#[test]
fn finds_the_test_files_that_node_finds() {
    check_the_search(None);
}

#[test]
#[ignore = "full tier"]
fn finds_the_test_files_that_the_newest_node_finds() {
    check_the_search(Some("node-24"));
}

#[test]
#[ignore = "full tier"]
fn typescript_runs_through_a_loader_on_the_real_runner() {
    let source = "export enum Step { One = 1 }
export const next = (n: number) => n + Step.One; // trap: + => - is killed by node:test
export const unused = (n: number) => n + 1; // trap: + => - is no-coverage by node:test\n";
    let test = "import test from 'node:test'; import assert from 'node:assert';
        import { next } from './a'; test('adds', () => assert.equal(next(1), 2));";
    for command in [
        "node --import tsx --test b.test.ts",
        "node_modules/.bin/tsx --test b.test.ts",
    ] {
        let project = project(command).with_tools("mocha");
        check_marks(&project.file("a.ts", source).file("b.test.ts", test));
    }
}

#[test]
fn a_name_pattern_keeps_other_tests_from_killing() {
    let project = project("node --test --test-name-pattern=other")
        .file(
            "a.js",
            "exports.next = (n) => n + 1; // trap: + => - is no-coverage by node:test",
        )
        .file(
            "test.js",
            format!("require('./a.js'); {TEST} require('node:test')('other');"),
        );
    check_marks(&project);
}

#[test]
fn a_required_es_module_goes_to_the_real_runner() {
    let project = project("node --test")
        .file("a.mjs", SOURCE.replace("exports.", "export const "))
        .file("test.js", TEST.replace("a.js", "a.mjs"));
    check_marks(&project);
}

#[test]
fn a_workspace_package_is_mutated_behind_its_link() {
    let project = Project::empty()
        .file(
            "mutgrade.toml",
            "mutate = ['packages/*/*.js']\ntest = 'node --test'",
        )
        .file("packages/a/index.js", SOURCE)
        .file("test.js", TEST.replace("process.cwd() + '/a.js'", "'a'"));
    project
        .shell("mkdir node_modules && ln -s ../packages/a node_modules/a")
        .success();
    check_marks(&project);
}

/// Enough test files for the baseline to try them all in one process.
fn many_files(extra: &str) -> Project {
    let mut project = project("node --test").file("a.js", SOURCE);
    for index in 0..8 {
        project = project.file(&format!("test/{index}.js"), TEST);
    }
    project.file("test/last.js", format!("{TEST}{extra}"))
}

#[test]
fn the_quick_baseline_vouches_only_for_files_whose_tests_all_ran() {
    let script = repository().join("src/runner/node_test/worker/quick-baseline.cjs");
    let ends_early = "require('node:test')(() => process.exit(0));";
    let guarded = format!("if (require.main === module) {{ {TEST} }}");
    for (last, vouches) in [(TEST, true), (ends_early, false), (&guarded, false)] {
        let project = many_files("").file("test/last.js", last);
        let run = project.command("node").arg(&script).arg("result").output();
        assert!(run.unwrap().status.success());
        assert_eq!(project.path("result").exists(), vouches, "{last}");
    }
}

#[test]
#[ignore = "full tier"]
fn a_suite_that_is_red_only_on_the_real_runner_or_only_file_by_file_is_refused() {
    let needs_the_worker = "require('node:test')(() => void __mutgrade);";
    let needs_company = "require('node:test')(() => void shared);";
    for red in [needs_the_worker, needs_company] {
        let project = many_files(red).file("test/0.js", format!("{TEST} globalThis.shared = 1;"));
        project
            .mutgrade(&["run", "--operators", "arithmetic-swap"])
            .exits(3, &[]);
    }
}

#[test]
fn files_that_cannot_share_a_process_are_still_judged() {
    let alone = "require('node:test')(() => require('node:assert')(!globalThis.shared));";
    let project = many_files(alone).file("test/0.js", format!("{TEST} globalThis.shared = 1;"));
    check_marks(&project);
}

#[test]
fn an_unknown_option_falls_back_in_one_line() {
    let project = project("node --jitless --test")
        .file("a.js", SOURCE)
        .file("test.js", TEST);
    let report = project.run(&["--operators", "arithmetic-swap"]);
    report.assert_judged_by("general");
    assert!(
        report.notes.contains("does not know the option --jitless"),
        "{}",
        report.notes
    );
}
