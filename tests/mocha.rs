//! What is particular to the Mocha engine.

use crate::node_kinds::check_marks;
use crate::support::Project;

fn project(options: &str) -> Project {
    let config = format!("mutate = ['src/*']\ntest = 'node_modules/.bin/mocha {options}'");
    Project::empty()
        .with_tools("mocha")
        .file("mutgrade.toml", config)
}

/// A spec file with one test, which sees the source as `a`.
fn spec(body: &str) -> String {
    format!(
        "const assert = require('node:assert'), a = require('../src/a.js');
        describe(__filename.slice(-4), () => it('works', async function () {{ {body} }}));"
    )
}

const SLOW: &str = "await new Promise((resolve) => setTimeout(resolve, 30));";

#[test]
fn state_that_one_spec_file_leaves_for_another_gives_no_wrong_verdict() {
    let source = "let memo, level;
exports.rate = (n) => (memo ??= n + 1); // trap: + => - is killed by mocha
exports.reset = (n) => { level = n + 1; }; // trap: + => - is killed by mocha
exports.idle = (n) => n + 1; // trap: + => - is survived by mocha
exports.level = () => level;\n";
    let project = project("")
        .file("src/a.js", source)
        .file("test/a.js", spec(&format!("a.rate(1); a.reset(1); {SLOW}")))
        .file("test/b.js", spec("assert.equal(a.rate(5), 2);"))
        .file("test/c.js", spec("a.idle(1); assert.equal(a.level(), 2);"));
    check_marks(&project);
}

#[test]
fn a_file_kills_alone_only_if_no_earlier_one_changes_its_modules() {
    let source = "exports.next = (n) => n + 1; // trap: + => - is survived by mocha
exports.other = (n) => n + 1; // trap: + => - is killed by mocha";
    let settings = "let strict = true;
        exports.relax = () => { strict = false; }; exports.isStrict = () => strict;";
    let relaxes = format!("require('../settings.js').relax(); {SLOW} {SLOW}");
    let lenient = "assert(a.next(1) === 2 || !settings.isStrict());";
    let project = project("")
        .file("src/a.js", source)
        .file("settings.js", settings)
        .file("test/a.js", spec(&relaxes))
        .file(
            "test/b.js",
            format!(
                "const settings = require('../settings.js'); {}",
                spec(lenient)
            ),
        )
        .file("test/c.js", spec("assert.equal(a.other(1), 2);"));
    check_marks(&project);
}

#[test]
fn state_inside_a_package_joins_the_files_that_load_it() {
    let source =
        "exports.f = (n) => { require('store').n = n + 1; }; // trap: + => - is killed by mocha";
    let reader = "describe('', () => it('', () => { if (require('store').n === 0) throw 1; }));";
    let project = project("")
        .file("../node_modules/store/index.js", "")
        .file("src/a.js", source)
        .file("test/a.js", spec("a.f(1);"))
        .file("test/b.js", reader);
    check_marks(&project);
}

#[test]
fn a_global_that_a_mutant_leaks_reaches_files_that_share_no_module() {
    let source = "exports.f = (n) => { if (n + 1 < 1) globalThis.leak = 1; }; // trap: + => - is killed by mocha";
    let project = project("")
        .file("src/a.js", source)
        .file("test/a.js", spec("a.f(1);"))
        .file("test/b.js", "it('', () => {}); describe('', () => it('', () => { if (globalThis.leak) throw 1; }));");
    check_marks(&project);
}

#[test]
fn the_projects_configuration_is_followed() {
    let source = "exports.hooked = (n) => n + 1; // trap: + => - is killed by mocha
exports.fixture = (n) => n + 1; // trap: + => - is killed by mocha
exports.leak = (n) => { if (n + 1 < 1) globalThis.leak = 1; }; // trap: + => - is killed by mocha
exports.retried = (n) => n + 1; // trap: + => - is survived by mocha
exports.filtered = (n) => n + 1; // trap: + => - is no-coverage by mocha\n";
    let setup = "const a = require('./src/a.js');
        exports.mochaGlobalSetup = () => void (process.env.FIXTURE = a.fixture(1));
        exports.mochaHooks = { beforeEach() { this.hooked = a.hooked(1); } };";
    let tests = "const assert = require('node:assert'), a = require('../src/a.js');
        let tries = 0;
        test('set up', function () { assert.deepEqual([this.hooked, process.env.FIXTURE], [2, 2]); });
        test('leaks nothing', () => a.leak(1));
        test('may need two tries', () => assert(a.retried(1) + tries++ > 0));
        test('leaves a timer', () => void setInterval(() => {}, 99));
        test('is left out', () => assert.equal(a.filtered(1), 2));";
    let options =
        "{ ui: tdd, require: ./setup.js, check-leaks: true, retries: 1, exit: true, spec: spec }";
    let project = project("--grep out --invert")
        .file(".mocharc.yml", options)
        .file("src/a.js", source)
        .file("setup.js", setup)
        .file("spec/a.js", tests);
    check_marks(&project);
}

#[test]
#[ignore = "full tier"]
fn typescript_runs_through_a_require_hook() {
    let source = "export const next = (n: number) => n + 1; // trap: + => - is killed by mocha
export const idle = (n: number) => n + 1; // trap: + => - is survived by mocha\n";
    let test = "import { idle, next } from '../src/a'; declare const it: any;
        it('adds', () => { idle(1); if (next(1) !== 2) throw new Error(); });";
    for hook in ["ts-node/register", "tsx/cjs"] {
        let project = project(&format!("-r {hook} test/a.ts"))
            .file(
                "tsconfig.json",
                r#"{ "compilerOptions": { "strict": true, "lib": ["es5"] } }"#,
            )
            .file("src/a.ts", source)
            .file("test/a.ts", test);
        check_marks(&project);
    }
}

#[test]
#[ignore = "full tier"]
fn an_exit_or_an_unsupported_option_goes_to_another_engine() {
    let source = "exports.f = (n) => n + 1 || process.exit(1); // trap: + => - is detected";
    for (options, note, engine) in [
        ("", "calls process.exit", "plain"),
        ("--parallel", "--parallel is not supported", "general"),
    ] {
        let project = project(options)
            .file("src/a.js", source)
            .file("test/a.js", spec("a.f(1);"));
        let report = check_marks(&project);
        report.assert_judged_by(engine);
        assert!(report.notes.contains(note), "{}", report.notes);
    }
}
