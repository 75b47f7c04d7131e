//! The general engine under each runner that is described for it.

use super::check;
use crate::support::Project;

const SOURCE: &str = "exports.next = (n) => n + 1; // trap: + => - is killed
exports.idle = (n) => n + 1; // trap: + => - is survived
exports.unused = (n) => n + 1; // trap: + => - is no-coverage\n";

/// In `text`, `TITLE` stands for a test's title, and `ACTUAL` for a value that must be 2.
fn check_runner(tools: &str, script: &str, text: &str, killer: &str) {
    let package = serde_json::json!({ "scripts": { "test": script } });
    let project = Project::empty()
        .with_tools(tools)
        .file("package.json", package.to_string())
        .file("src/a.js", SOURCE);
    // The first file fails if it is ever run on the mutant that only the second reaches.
    let spy = "/next = .n. => n - 1/.test(require('fs').readFileSync('src/a.js', 'utf8')) ? 0 : 2";
    let tests = [
        ("a", "spies", spy),
        ("b [é]", "adds one", "a.next(1)"),
        ("c", "idles", "(a.idle(1), 2)"),
    ];
    for (name, title, actual) in tests {
        let pause = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400)";
        let pause = if name == "a" { pause } else { "" };
        let test = text.replace("TITLE", title).replace("ACTUAL", actual);
        let test = format!("const a = require('../src/a.js'); {pause}; {test}");
        project.write(&format!("test/{name}.test.js"), test);
    }
    let report = check(&project);
    let killed = report.mutant(
        &project,
        "src/a.js",
        "next = (n) => n +",
        "next = (n) => n -",
    );
    assert_eq!(killed["killed_by"], serde_json::json!([killer]), "{killed}");
    assert_eq!(killed["cause"], "assertion", "{killed}");
}

#[test]
#[ignore = "full tier"]
fn ava() {
    let text = "require('ava')('TITLE', (t) => t.is(ACTUAL, 2));";
    check_runner("general", "ava", text, "adds one");
}

#[test]
#[ignore = "full tier"]
fn tape() {
    let text = "require('tape')('TITLE', (t) => { t.equal(ACTUAL, 2); t.end(); });";
    check_runner("general", "tape 'test/*.js'", text, "adds one");
}

/// Its coverage gate fails on the unused function, and kills nothing.
#[test]
#[ignore = "full tier"]
fn tap() {
    let text = "require('tap').test('TITLE', async (t) => t.equal(ACTUAL, 2));";
    check_runner("general", "tap", text, "adds one");
}

#[test]
#[ignore = "full tier"]
fn jasmine() {
    let text = "describe('a', () => it('TITLE', () => expect(ACTUAL).toBe(2)));";
    check_runner("general", "jasmine 'test/*.js'", text, "a adds one");
}

#[test]
#[ignore = "full tier"]
fn uvu() {
    let text = "const { test } = require('uvu');
        test('TITLE', () => require('uvu/assert').is(ACTUAL, 2)); test.run();";
    check_runner("general", "uvu test", text, "adds one");
}

#[test]
#[ignore = "full tier"]
fn bun() {
    let text = "const { expect, test } = require('bun:test');
        test('TITLE', () => expect(ACTUAL).toBe(2));";
    check_runner("bun", "bun test", text, "adds one");
}

#[test]
#[ignore = "full tier"]
fn jest_with_an_option_that_its_worker_lacks() {
    let text = "test('TITLE', () => expect(ACTUAL).toBe(2));";
    check_runner("jest", "jest --notifyMode=always", text, "adds one");
}

#[test]
#[ignore = "full tier"]
fn typescript_that_a_pretest_compiles() {
    let source = "export enum Size { Small = 1 + 1 } // trap: + => - is killed
export const next = (n: number): number => n + 1; // trap: + => - is killed
export const idle = (n: number): number => n + 1; // trap: + => - is survived
export const unused = (n: number): number => n + 1; // trap: + => - is no-coverage\n";
    let test = "import { Size, idle, next } from '../src/a'; declare const it: any;
        it('adds', () => { idle(1); if (next(Size.Small) !== 3) throw new Error(); });";
    let package = r#"{ "scripts": { "pretest": "tsc", "test": "mocha dist/test" } }"#;
    let settings = r#"{ "compilerOptions": { "strict": true, "noEmitOnError": true,
        "lib": ["es5"], "types": [], "outDir": "dist" }, "include": ["src", "test"] }"#;
    let project = Project::empty()
        .with_tools("mocha")
        .file("package.json", package)
        .file("tsconfig.json", settings)
        .file("src/a.ts", source)
        .file("test/a.ts", test);
    check(&project);
}
