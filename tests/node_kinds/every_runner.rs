//! Kinds of fault that all four JavaScript engines have in common.

use serde_json::json;

use crate::jest_vitest::{JEST, VITEST, run};
use crate::support::{Project, repository};

const ENGINES: [&str; 4] = ["node:test", "mocha", "jest", "vitest"];

/// `source` is `src/next.js`. Each of `tests` is the body of a file's test, which sees it as `a`.
fn project(engine: &str, source: &str, tests: &[&str]) -> Project {
    let (project, api) = match engine {
        "jest" => (JEST.project("small", json!({})), ""),
        "vitest" => (VITEST.project("small", json!({})), ""),
        "mocha" => (super::Runner::Mocha.project(&[]), ""),
        _ => (
            super::Runner::NodeTest.project(&[]),
            "import { it } from 'node:test';",
        ),
    };
    project.write("src/next.js", source);
    for (name, body) in ["next", "other"].iter().zip(tests) {
        let imports = "import assert from 'node:assert'; import * as a from '../src/next.js';";
        let test = format!("{api}{imports} it('works', async () => {{ {body} }});");
        project.write(&format!("test/{name}.test.js"), test);
    }
    project
}

#[track_caller]
fn check(project: &Project) -> crate::support::Report {
    let report = run(project, &[]);
    report.assert_marks(project);
    report
}

/// To leave out the reset is harmless only where the count starts at 0, as in a new process.
const USES_COUNTER: &str = "import counter from '../counter.cjs';
    export const next = (n) => n + 1; // trap: + => - is killed
    export function first(n) {
        if (n + 1) counter.reset(); // trap: + => - is survived
        return counter.bump();
    }";
const COUNTS: &str = "assert.deepEqual([a.first(1), a.next(1)], [1, 2]);";
const COUNTER: &str = "let count = 0;
    export const bump = () => ++count, reset = () => void (count = 0);
    export default 'given';";

fn with_addon(project: Project) -> Project {
    let code = repository().join("tests/fixtures/javascript/addon/counter.c");
    let mut compile = project.command("cc");
    compile.args(["-shared", "-fPIC", "-o", "counter.node"]);
    assert!(compile.arg(code).status().unwrap().success());
    project.file("counter.cjs", "module.exports = require('./counter.node');")
}

fn with_es_package(project: Project, loader: &str) -> Project {
    let manifest = r#"{ "type": "module", "exports": "./index.js" }"#;
    project
        .file("../node_modules/counter/package.json", manifest)
        .file("../node_modules/counter/index.js", COUNTER)
        .file("counter.cjs", loader)
}

#[test]
#[ignore = "full tier"]
fn a_native_addon_starts_afresh_for_each_mutant() {
    for engine in ENGINES {
        let report = check(&with_addon(project(engine, USES_COUNTER, &[COUNTS])));
        report.assert_judged_by(if engine == "mocha" { "general" } else { engine });
    }
}

#[test]
#[ignore = "full tier"]
fn what_a_mutant_leaves_in_an_addon_reaches_the_next_file_of_its_process() {
    let source = "import counter from '../counter.cjs';
        export const maybe = (n) => n + 1 || counter.bump(); // trap: + => - is killed
        export const { bump, reset } = counter;";
    // Jest starts the larger file first.
    let first = format!("a.maybe(1); {}", ";".repeat(99));
    for engine in ["mocha", "jest"] {
        let project = project(engine, source, &[&first, "assert.equal(a.bump(), 1);"]);
        project.write("jest.config.json", r#"{ "maxWorkers": 1 }"#);
        check(&with_addon(project));
    }
}

#[test]
#[ignore = "full tier"]
fn a_source_that_an_addon_reads_goes_to_plain() {
    let source = "export { default as counter } from '../counter.cjs';
        export const next = (n) => n + 1; // trap: + => - is survived by plain";
    let test = "assert.equal(a.counter.pluses(), 2);";
    for engine in ["jest", "vitest"] {
        check(&with_addon(project(engine, source, &[test])));
    }
}

#[test]
#[ignore = "full tier"]
fn an_es_package_that_is_required_starts_afresh_for_each_mutant() {
    let loader = "const counter = require('counter');
        require('node:assert').deepEqual([counter.__esModule, counter.default], [true, 'given']);
        module.exports = { bump: counter.bump, reset: counter.reset };";
    // Jest loads every package with its own loader.
    for engine in ["node:test", "mocha", "vitest"] {
        let project = project(engine, USES_COUNTER, &[COUNTS]);
        check(&with_es_package(project, loader)).assert_judged_by(engine);
    }
}

#[test]
fn a_package_that_vitest_leaves_to_node_starts_afresh_for_each_mutant() {
    let source = USES_COUNTER.replace(
        "counter from '../counter.cjs'",
        "* as counter from 'counter'",
    );
    let project = with_es_package(project("vitest", &source, &[COUNTS]), "");
    check(&project).assert_judged_by("vitest");
}

#[test]
fn a_function_that_is_compiled_again_from_its_text_holds_the_mutant() {
    let source = "import vm from 'node:vm';
        function triple(n) {
            let sum = 0;
            for (const part of [n, n, n]) sum = sum + part; // trap: + => - is killed
            return sum;
        }
        const idle = (n) => n + 1; // trap: + => - is survived
        function elsewhere(code) {
            try { return vm.runInNewContext(`(${code})(1)`); } catch { return 3; }
        }
        export const results = () => [triple, idle].map(elsewhere);";
    let test = "assert.equal(a.results()[0], 3);";
    for engine in ENGINES {
        // Only a twin can tell such a reader from a test of the text.
        check(&project(engine, source, &[test])).assert_judged_by("plain");
    }
    let real_runner = "mutate = ['src/*']\ntest = 'node --import node:os --test'";
    check(&project("node:test", source, &[test]).file("mutgrade.toml", real_runner));
}

#[test]
#[ignore = "full tier"]
fn a_loop_that_only_looks_endless_runs_to_its_end() {
    let source = "function guard(i) { if (i < -50000) throw new RangeError(); }
        export function guarded(step) {
            try {
                for (let i = 0; i < 3; i = i + step) guard(i); // trap: + => - is survived
            } catch {}
        }
        export function chased(n) {
            const queue = [0], length = 50001 + n; // trap: + => - is survived
            for (let i = 0; i < queue.length; i++) if (i < length) queue.push(i);
        }";
    for engine in ENGINES {
        check(&project(
            engine,
            source,
            &["a.guarded(1); a.chased(-50000);"],
        ));
    }
}

/// With so long a limit, only a proof ends these loops in time.
#[test]
#[ignore = "full tier"]
fn a_loop_that_comes_back_to_its_state_is_endless_at_once() {
    let source = "class Reader {
            #at = 0;
            constructor(text, emit) { this.text = text; this.emit = emit; }
            next(step) { this.#at = Math.max(0, this.#at + step); return this.text[this.#at]; } // trap: + => - is timeout
            read() { let char; while ((char = this.next(1))) this.emit(char); }
        }
        export function copy(text) {
            let all = '';
            new Reader(text, (char) => { all += char; }).read();
            return all;
        }
        export function quotes(text) {
            let count = 0, at = 0;
            while ((at = text.indexOf('q', at)) >= 0) {
                count++;
                at = at + 1; // trap: + => - is timeout
            }
            return count;
        }";
    let test = "assert.deepEqual([a.copy('abc'), a.quotes('aqq')], ['bc', 2]);";
    for engine in ENGINES {
        let project = project(engine, source, &[test]);
        project
            .shell("echo '\ntimeout = 3600' >>mutgrade.toml")
            .success();
        // The second puts `all -= char` behind a switch, in the text of the callback.
        let report = project.run(&[
            "--jobs",
            "1",
            "--operators",
            "arithmetic-swap,assignment-swap",
        ]);
        report.assert_marks(&project);
        report.assert_judged_by(engine);
    }
}

#[test]
#[ignore = "full tier"]
fn a_loop_whose_progress_is_out_of_sight_runs_to_its_end() {
    let source = "const turns = (n) => (n + 1 ? 1 : 300000); // trap: + => - is survived
        const drain = (isOver) => { while (!isOver()); };
        class Counter { #left; constructor(n) { this.#left = n; } isOver() { return !this.#left--; } }
        export function all(n) {
            let left = turns(n);
            drain(() => !left--);
            const counter = new Counter(turns(n)), items = Array(turns(n)).values();
            drain(() => counter.isOver());
            drain(() => items.next().done);
            const end = Math.floor(turns(n) / 2000), begun = Date.now(), { now } = Date, list = [];
            drain(() => end < Math.abs(Date.now() - begun));
            drain(() => 2 * end < Math.abs(now() - begun));
            globalThis.left = turns(n);
            drain(() => !globalThis.left--);
            delete globalThis.left;
            let text = '';
            drain(() => (text += 'a').length >= turns(n));
            const add = () => (text += 'b');
            drain(() => add().length >= 2 * turns(n));
            const alias = list;
            while (alias.length < turns(n)) { if (n) list.push(0); else break; }
        }";
    for engine in ENGINES {
        let project = project(engine, source, &["a.all(1);"]);
        check(&project).assert_judged_by(engine);
    }
}

/// With so many files and no isolation, its file runs alone and then again among the others.
#[test]
#[ignore = "full tier"]
fn a_slow_mutant_has_the_whole_time_limit_each_time_that_its_tests_run() {
    let source = "const cell = new Int32Array(new SharedArrayBuffer(4));
        export const wait = (n) => n + 1 || Atomics.wait(cell, 0, 0, 4000); // trap: + => - is survived";
    let project = project("vitest", source, &["a.wait(1);"]);
    for number in 0..8 {
        project.write(&format!("test/{number}.test.js"), "it('idles', () => {});");
    }
    let settings = "{ globals: true, isolate: false, maxWorkers: 2 }";
    project.write(
        "vitest.config.js",
        format!("export default {{ test: {settings} }};"),
    );
    project
        .shell("echo '\ntimeout = 7' >>mutgrade.toml")
        .success();
    check(&project).assert_judged_by("vitest");
}

#[test]
#[ignore = "full tier"]
fn slow_files_are_a_timeout_only_if_the_command_runs_them_in_turn() {
    for (workers, verdict) in [(2, "survived"), (1, "timeout")] {
        let source = format!(
            "const cell = new Int32Array(new SharedArrayBuffer(4));
            export const wait = (n) => n + 1 || Atomics.wait(cell, 0, 0, 4500); // trap: + => - is {verdict}"
        );
        let project = project("vitest", &source, &["a.wait(1);"; 2]);
        let settings = format!("{{ globals: true, maxWorkers: {workers} }}");
        project.write(
            "vitest.config.js",
            format!("export default {{ test: {settings} }};"),
        );
        project
            .shell("echo '\ntimeout = 8' >>mutgrade.toml")
            .success();
        check(&project);
    }
}

/// Behind a slow file, the second runs alone and then again in its turn.
#[test]
fn a_test_that_runs_again_does_not_meet_its_own_temporary_files() {
    let source = "export * as fs from 'node:fs';
        export const next = (n) => n + 1; // trap: + => - is survived";
    let slow = "await new Promise((resolve) => setTimeout(resolve, 300));";
    let test = "if (a.next(1) !== 2) a.fs.mkdirSync(`${process.env.TMPDIR}/once`);";
    check(&project("mocha", source, &[slow, test])).assert_judged_by("mocha");
}

#[test]
#[ignore = "full tier"]
fn a_test_file_is_taken_by_its_name_whatever_that_holds() {
    let source = "export const next = (n) => n + 1; // trap: + => - is killed";
    for engine in ENGINES {
        let project = project(engine, source, &["assert.equal(a.next(1), 2);"]);
        let moved = "mv test/next.test.js 'test/[id] +(a) {b,c}*.test.js'";
        project.shell(moved).success();
        check(&project).assert_judged_by(engine);
        if engine == "node:test" {
            let config = "mutate = ['src/*']\ntest = 'node --import node:os --test'";
            let project = project.file("mutgrade.toml", config);
            check(&project).assert_judged_by(engine);
            check(&project.with_tools("node-24")).assert_judged_by(engine);
        }
    }
}
