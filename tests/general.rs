//! The general engine, which serves every runner that has no warm one.

mod runners;

use crate::node_kinds::check_marks;
use crate::support::{Project, Report};

/// The warm engines refuse these options. The first runner isolates its files, and the second does not.
const ISOLATED: &str = "node --stack-trace-limit=20 --test --test-concurrency=1";
const SHARED: &str = "node_modules/.bin/mocha --allow-uncaught";

fn project(test: &str, files: &[(&str, &str)]) -> Project {
    let config = format!("mutate = ['src/*']\ntest = '{test}'");
    let mut project = Project::empty().file("mutgrade.toml", config);
    if test == SHARED {
        project = project.with_tools("mocha");
    }
    (files.iter()).fold(project, |project, (path, text)| project.file(path, text))
}

/// A file with one test, which sees the source as `a`. It is slow enough to be worth leaving out.
fn spec(body: &str) -> String {
    format!(
        "const assert = require('node:assert'), fs = require('node:fs'), a = require('../src/a.js');
        (globalThis.it ?? require('node:test'))(__filename.at(-4), async () => {{
            {body}; await new Promise((resolve) => setTimeout(resolve, 150));
        }});"
    )
}

/// A project whose test files, `test/a.js` and so on, have these bodies.
fn with_specs(test: &str, source: &str, bodies: &[&str]) -> Project {
    let project = project(test, &[("src/a.js", source)]);
    for (name, body) in ('a'..).zip(bodies) {
        project.write(&format!("test/{name}.js"), spec(body));
    }
    project
}

#[track_caller]
fn check(project: &Project) -> Report {
    let report = check_marks(project);
    report.assert_judged_by("general");
    report
}

#[test]
fn a_mutant_meets_only_the_files_that_reach_it() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is killed
exports.idle = (n) => n + 1; // trap: + => - is survived
exports.unused = (n) => n + 1; // trap: + => - is no-coverage\n";
    // This one fails if it is ever run on the first mutant.
    let spy = "assert(!/next = .n. => n - 1/.test(fs.readFileSync('src/a.js', 'utf8')))";
    let project = with_specs(
        ISOLATED,
        source,
        &[spy, "assert.equal(a.next(1), 2); a.idle(1)"],
    );
    let report = check(&project);
    let killed = report.mutant(
        &project,
        "src/a.js",
        "next = (n) => n +",
        "next = (n) => n -",
    );
    assert_eq!(killed["killed_by"], serde_json::json!(["b"]));
    assert_eq!(killed["cause"], "assertion");
}

#[test]
fn a_bare_script_is_followed_into_its_children_and_threads() {
    let source = "exports.child = (n) => n + 1; // trap: + => - is killed
exports.thread = (n) => n + 1; // trap: + => - is killed
exports.unused = (n) => n + 1; // trap: + => - is no-coverage\n";
    let test = r#"const assert = require('node:assert'), { Worker } = require('node:worker_threads');
        const child = ['-p', 'require("./src/a.js").child(1)'];
        assert.equal(require('node:child_process').execFileSync(process.execPath, child, { env: {} }), '2\n');
        new Worker('if (require("./src/a.js").thread(1) !== 2) throw new Error()', { eval: true });"#;
    check(&project(
        "node test.js",
        &[("src/a.js", source), ("test.js", test)],
    ));
}

const PYTHON: &str = r#""""A docstring."""
from __future__ import annotations
LIMIT = 1 + 2  # trap: + => - is killed


def branch(n):
    "Stays first."
    if n: return n + 1  # trap: + => - is killed
    elif n is None:
        return n + 2  # trap: + => - is no-coverage
    for _ in range(n + 1):  # trap: + => - is survived
        pass


class Box:
    @staticmethod
    def child(n): _ = 0; return n + 1  # trap: + => - is killed
"#;

#[test]
#[ignore = "full tier"]
fn a_python_script_is_served_however_its_source_is_saved() {
    let test = "import subprocess, sys\nfrom src import a
assert (a.LIMIT, a.branch(1), a.branch(0), a.branch.__doc__) == (3, 2, None, 'Stays first.')
subprocess.run([sys.executable, '-c', 'from src.a import *; assert Box.child(1) == 2'], check=True, env={})";
    let on_windows = format!(
        "\u{feff}{}",
        PYTHON.replace('\n', "\r\n").replace("    ", "\t")
    );
    for source in [PYTHON, on_windows.trim_end()] {
        check(&project(
            "python3 check.py",
            &[("src/a.py", source), ("check.py", test)],
        ));
    }
}

#[test]
fn a_build_runs_once_for_the_mutants_that_have_a_switch() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is killed by general
exports.idle = (n) => n + 1; // trap: + => - is survived by general
exports.unused = (n) => n + 1; // trap: + => - is no-coverage by general
exports.inlined = (n) => n + 1; // trap: + => - is killed by plain\n";
    let build = "const fs = require('node:fs'), a = require('./src/a.js'), text = fs.readFileSync('src/a.js', 'utf8');
        fs.writeFileSync('out.js', `${text}\\nexports.two = ${a.inlined(1)};`);
        if (/next = .n. => n - 1/.test(text)) fs.writeFileSync('out.js', 'exports.next = () => (exports.two = 2); exports.idle = exports.next');";
    let test = "const a = require('./out.js'); a.idle(1); require('node:assert').deepEqual([a.next(1), a.two], [2, 2]);";
    let config = "mutate = ['src/*']\ntest = 'node test.js'\nbuild = 'node build.js'";
    // A build with the first mutant on disk would let it pass.
    let files = [("src/a.js", source), ("build.js", build), ("test.js", test)];
    check_marks(&project("", &files).file("mutgrade.toml", config));
}

#[test]
#[ignore = "full tier"]
fn state_that_passes_between_files_gives_no_wrong_verdict() {
    let source = "let ready;
exports.start = () => { ready = 2; };
exports.lazy = () => (ready ??= 1 + 1); // trap: + => - is missed
exports.guard = () => { if (!ready && 1 + 1) exports.start(); return ready; }; // trap: + => - is missed\n";
    let pure = "exports.leak = (n) => n + 1; // trap: + => - is killed
exports.idle = (n) => n + 1; // trap: + => - is survived
exports.quiet = (n) => n + 1; // trap: + => - is survived\n";
    let bodies = [
        "a.start()",
        "assert.equal(a.guard(), 2)",
        "assert.equal(a.lazy(), 2)",
        "globalThis.level = require('../src/b.js').leak(1)",
        "assert.notEqual(globalThis.level, 0)",
        "require('../src/b.js').idle(1)",
        "require('../src/b.js').quiet(1)",
    ];
    check(&with_specs(SHARED, source, &bodies).file("src/b.js", pure));
}

#[test]
#[ignore = "full tier"]
fn a_test_that_a_focused_one_keeps_from_running_kills_nothing() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is survived
exports.twice = (n) => exports.next(n + n); // trap: + => - is survived\n";
    let focused = "it.only('is focused', () => require('../src/a.js').twice(1));";
    let slow = "it.only('waits', (done) => void setTimeout(done, 1000));";
    let project = with_specs(SHARED, source, &["assert.equal(a.next(1), 2)"]);
    check(&project.file("test/b.js", focused).file("test/c.js", slow));
}

#[test]
#[ignore = "full tier"]
fn a_file_that_fails_alone_or_finds_another_files_leftover_still_kills() {
    let source = "exports.second = (n) => n + 1; // trap: + => - is killed
exports.write = (n) => n + 1; // trap: + => - is killed\n";
    let bodies = [
        "a.second(1); fs.writeFileSync('first', '')",
        "fs.readFileSync('first'); assert.equal(a.second(1), 2)",
        "if (a.write(1) !== 2) fs.writeFileSync('stray', '')",
        "assert(!fs.existsSync('stray'))",
    ];
    check(&with_specs(ISOLATED, source, &bodies));
}

#[test]
#[ignore = "full tier"]
fn tests_that_fail_with_probes_are_narrowed_by_the_files_that_they_open() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is killed
exports.unused = (n) => n + 1; // trap: + => - is survived\n";
    let copies = "assert.equal(new Function(`return ${a.next}`)()(1), 2)";
    let report = check(&with_specs(ISOLATED, source, &[copies, ""]));
    assert!(
        report.notes.contains("fail with probes"),
        "{}",
        report.notes
    );
}

#[test]
#[ignore = "full tier"]
fn a_loop_is_a_timeout_and_a_search_of_the_text_is_no_kill() {
    let source = "exports.count = (n) => { while (n < 3) n = n + 1; }; // trap: + => - is timeout
exports.read = (n) => n + 2; // trap: + => - is survived\n";
    let looks = "a.read(1); assert.match(fs.readFileSync('src/a.js', 'utf8'), /n [+] 2/)";
    check(&with_specs(ISOLATED, source, &["a.count(0)", looks]));
}

#[test]
fn a_file_that_the_command_opens_but_does_not_run_kills_nothing() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is survived
exports.less = (n) => n + 2; // trap: + => - is killed\n";
    let reads = "fs.readFileSync('test/c.js'); assert.equal(a.less(1), 3)";
    let bodies = ["a.next(1)", reads, "assert.equal(a.next(1), 2)"];
    let project = with_specs(SHARED, source, &bodies);
    check(&project.file(".mocharc.yml", "ignore: test/c.js"));
}

#[test]
#[ignore = "full tier"]
fn a_timer_that_outlasts_a_files_limit_is_no_timeout() {
    let source = "exports.wait = (n) => setTimeout(() => {}, Math.abs(n + -3000)); // trap: + => - is survived
exports.less = (n) => n + 2; // trap: + => - is killed\n";
    let slow = "await new Promise((resolve) => setTimeout(resolve, 2000))";
    let bodies = ["a.wait(3000)", slow, "assert.equal(a.less(1), 3)"];
    check(&with_specs(ISOLATED, source, &bodies));
}

#[test]
#[ignore = "full tier"]
fn a_stub_in_place_of_the_probes_own_writes_hides_no_reach() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is killed\n";
    let test = "const fs = require('node:fs'), real = fs.writeSync;
    fs.writeSync = (file, text) => text.length;
    const found = require('../src/a.js').next(1);
    fs.writeSync = real;
    require('node:assert').equal(found, 2);";
    check_marks(&with_specs(ISOLATED, source, &[""]).file("test/b.js", test));
}
