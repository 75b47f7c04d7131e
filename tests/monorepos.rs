//! Several projects under one top: finding their tests, and runners that start in a package.

use serde_json::{Value, json};

use crate::jest_vitest::run;
use crate::support::Project;
use crate::support::sample::{ADULT_PY, FLIPS, unittest};

const FEE: &str = "exports.fee = (n) => n + 1; // trap: + => - is killed
    exports.loose = (n) => n + 1; // trap: + => - is survived
    exports.unused = (n) => n + 1; // trap: + => - is missed";
const BILL: &str = "const { fee, loose } = require('fees');
    exports.bill = (n) => [fee(n), n + 2, loose(n)]; // trap: + => - is killed";

fn script(engine: &str) -> &str {
    match engine {
        "node:test" => "node --test",
        "vitest" => "vitest run --globals",
        _ => engine,
    }
}

/// Only `bills` has tests, which reach `fees` through a link. The runner is installed at the top.
fn workspace(engine: &str, top: Value) -> Project {
    let (project, api) = match engine {
        "node:test" => (Project::empty(), "const { it } = require('node:test');"),
        _ => (Project::empty().with_tools(engine), ""),
    };
    let test = format!(
        "{api} const {{ bill }} = require('../bill.js');
        it('bills', () => require('node:assert').equal(bill(1).slice(0, 2).join(), '2,3'));"
    );
    let bills = json!({"name": "bills", "scripts": {"test": script(engine)}});
    let project = project
        .file("package.json", top.to_string())
        .file("packages/fees/package.json", r#"{"name": "fees"}"#)
        .file("packages/fees/index.js", FEE)
        .file("packages/bills/package.json", bills.to_string())
        .file("packages/bills/bill.js", BILL)
        .file("packages/bills/test/bill.test.js", test);
    let link = "cd packages/bills && mkdir node_modules && ln -s ../../fees node_modules/fees";
    project.shell(link).success();
    project
}

fn starts_in_a_package(engine: &str) {
    let project = workspace(engine, json!({"workspaces": ["packages/*"]}));
    let report = run(&project, &[]);
    report.assert_marks(&project);
    report.assert_judged_by(engine);
    let mutant = report.mutant(&project, "packages/bills/bill.js", "n + 2", "n - 2");
    assert_eq!(mutant["killed_by"], json!(["test/bill.test.js > bills"]));
}

#[test]
fn node_test_starts_in_a_package_and_meets_the_mutants_of_another() {
    starts_in_a_package("node:test");
}

#[test]
#[ignore = "full tier"]
fn an_installed_runner_starts_in_a_package_and_meets_the_mutants_of_another() {
    ["mocha", "jest", "vitest"]
        .into_iter()
        .for_each(starts_in_a_package);
}

/// The comment and the settings that `init` writes, which runs no test.
#[track_caller]
fn assert_detects(project: &Project, words: &[&str]) {
    project.mutgrade(&["init"]).success();
    let written = String::from_utf8(project.read("mutgrade.toml")).unwrap();
    for word in words {
        assert!(written.contains(word), "no {word:?} in\n{written}");
    }
    std::fs::remove_file(project.path("mutgrade.toml")).unwrap();
}

#[test]
fn each_member_of_a_workspace_is_tested_unless_its_top_does_that() {
    let failing = r#"{"name": "x", "scripts": {"test": "node x.js"}}"#;
    for (file, text) in [
        (
            "package.json",
            r#"{"workspaces": {"packages": ["./packages/*"]}}"#,
        ),
        (
            "pnpm-workspace.yaml",
            "\u{feff}packages:\r\n  - 'packages/**'\r\n",
        ),
        ("lerna.json", "{}"),
    ] {
        let project = workspace("node:test", json!({"scripts": {"test": "eslint ."}}))
            .file(file, text)
            .file("node_modules/.package-lock.json", "{}")
            .file("outside/package.json", failing)
            .file("packages/bills/examples/x/package.json", failing)
            .file("packages/bills/test/fixture/package.json", failing);
        let line = "\"(cd packages/bills && npm test)\"";
        assert_detects(&project, &[line, "no tests were found in packages/fees"]);
    }
    let top = json!({"workspaces": ["packages/*"], "scripts": {"test": "npm test -ws"}});
    assert_detects(&workspace("node:test", top), &["\"npm test\""]);
}

#[test]
fn a_task_runner_is_used_where_it_is_installed() {
    let project = workspace("node:test", json!({"workspaces": ["packages/*"]})).file(
        "turbo.json",
        r#"{"tasks": {"test": {"dependsOn": ["^build"]}}}"#,
    );
    assert_detects(&project, &["cd packages/bills"]);
    assert_detects(
        &project.file("node_modules/.bin/turbo", ""),
        &["npx turbo run test"],
    );
}

fn back_end_and_front_end(script: &str) -> Project {
    let package = json!({"scripts": {"test": script}, "devDependencies": {"vitest": "4"}});
    let test =
        "require('node:test')('adult', () => require('node:assert').ok(require('./age.js')(30)));";
    Project::empty()
        .with_tools("python")
        .file("my api/pyproject.toml", "")
        .file("my api/age.py", ADULT_PY)
        .file(
            "my api/test_age.py",
            unittest(&["self.assertTrue(adult(30))"]),
        )
        .file("web/package.json", package.to_string())
        .file("web/age.js", "module.exports = (age) => age > 17;")
        .file("web/age.test.js", test)
}

#[test]
fn a_back_end_and_a_front_end_are_scored_from_their_top() {
    let report = back_end_and_front_end("node --test")
        .configured(FLIPS)
        .run(&[]);
    assert!(
        report.notes.contains("(cd 'my api' && python"),
        "{}",
        report.notes
    );
    report.assert_split(2, 2);
}

#[test]
fn a_part_whose_packages_are_not_installed_names_the_command_that_installs_them() {
    let project = back_end_and_front_end("vitest run").file("web/bun.lock", "");
    let fix = "run `cd web && bun install`";
    assert_detects(&project, &["the tests of web are left out", fix]);
    let words = ["the dependencies are not installed", fix];
    project.mutgrade(&["run", "web"]).exits(3, &words);
}

#[test]
fn tests_of_a_builds_output_get_that_build_first() {
    let with = |test: &str, import: &str| {
        let package = json!({"main": "esm/age.js", "scripts": {"build": "tsc", "test": test}});
        Project::empty()
            .file("package.json", package.to_string())
            .file(
                "tsconfig.json",
                r#"{"compilerOptions": {"outDir": "./esm"}}"#,
            )
            .file("src/age.ts", "export const adult = (age) => age > 17;")
            .file(
                "test/age.js",
                format!("import {{ adult }} from '{import}';"),
            )
    };
    let (built, as_it_is) = ("\"npm run build && npm test\"", "\"npm test\"");
    for (test, import, line) in [
        ("c8 mocha", "../esm/age.js", built),
        ("xo && mocha", "..", built),
        ("node --test dist/", "../src/age.js", built),
        ("mocha", "../src/age.js", as_it_is),
        ("tsc && mocha", "../esm/age.js", as_it_is),
    ] {
        assert_detects(&with(test, import), &[line]);
    }
}

#[test]
#[ignore = "full tier"]
fn a_failing_baseline_names_what_is_not_installed_or_too_old() {
    let needs_more = "require('some-helper');";
    let test = json!({"test": "node --test"});
    for (package, test_file, words) in [
        (
            json!({"scripts": {"test": "jasmine"}}),
            "",
            ["package.json does not list it", "run `npm add -D jasmine`"],
        ),
        (
            json!({"scripts": test, "dependencies": {"some-helper": "1"}, "packageManager": "npm@11"}),
            needs_more,
            ["some-helper is not installed", "run `npm install`"],
        ),
        (
            json!({"scripts": test, "engines": {"node": "^98.1 || >=99"}}),
            "newApi();",
            ["needs Node ^98.1 || >=99", "`nvm install 98`"],
        ),
    ] {
        let project = Project::javascript()
            .file("package.json", package.to_string())
            .file("age.test.js", test_file);
        project.mutgrade(&["run", "--jobs", "1"]).exits(3, &words);
    }
}
