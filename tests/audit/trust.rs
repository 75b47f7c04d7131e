//! Flaky tests, and tests that read the source's text, are named and credited with nothing.

use serde_json::{Value, json};

use super::frameworks::{javascript, python};
use super::short;
use crate::support::Project;

/// `unsound` fails on the second run, and on the mutant of `price`, which no other test kills.
const FLAKY_PY: &str = "runs = os.environ['RUNS']; open(runs, 'a').write('x'); \
    assert os.path.getsize(runs) != 2 and shop.price(2) == 6";
const FLAKY_JS: &str = "fs.appendFileSync(process.env.RUNS, 'x'); \
    assert.ok(fs.statSync(process.env.RUNS).size !== 2 && shop.price(2) === 6);";
const READER_PY: &str = "assert open('shop.py').read() == open('shop.txt').read()";
const READER_JS: &str =
    "assert.equal(fs.readFileSync('shop.js', 'utf8'), fs.readFileSync('shop.txt', 'utf8'));";

fn prepared(project: Project, source: &str) -> Project {
    let (runs, copy) = (project.outside("runs"), project.read(source));
    project.env("RUNS", runs).file("shop.txt", copy)
}

fn in_python(runner: &str, unsound: &str) -> Project {
    let tests = format!(
        "import os, unittest, shop\nclass A(unittest.TestCase):\n def test_unsound(self): {unsound}\n\
         class B(unittest.TestCase):\n def test_sound(self): self.assertRaises(ValueError, shop.check, -1)\n"
    );
    prepared(python(&tests, runner), "shop.py")
}

fn in_javascript(tools: &str, unsound: &str) -> Project {
    let head = if tools == "python" {
        "import { it } from 'node:test';"
    } else {
        ""
    };
    let tests = format!(
        "{head}\nimport assert from 'node:assert';\nimport fs from 'node:fs';\nimport shop from './shop.js';\n\
         it('unsound', () => {{ {unsound} }});\nit('sound', () => assert.throws(() => shop.check(-1)));\n"
    );
    prepared(javascript(tools, &tests), "shop.js")
}

/// The unsound test comes first, and the command stops at the first failure.
#[track_caller]
fn assert_set_apart(project: &Project, arguments: &[&str], why: &str) {
    let chosen = ["--function", "price", "--function", "check"];
    let report = project.run(&[&chosen, arguments].concat());
    let distrusted = report.json["distrusted"].as_object().expect(&report.notes);
    let [(name, reason)] = Vec::from_iter(distrusted)[..] else {
        panic!("{distrusted:?}");
    };
    assert_eq!(
        (short(&Value::from(&**name)), reason),
        ("unsound", &json!(why))
    );
    let [price, check] = report.mutants() else {
        panic!("{}", report.json);
    };
    let status = price["status"].as_str().unwrap();
    assert!(
        ["survived", "no-coverage"].contains(&status),
        "{price}\n{}",
        report.notes
    );
    let killers = check["killed_by"].as_array().expect(&report.notes);
    assert_eq!(Vec::from_iter(killers.iter().map(short)), ["sound"]);
}

#[test]
#[ignore = "full tier"]
fn repeats_set_a_flaky_test_apart() {
    let repeat = ["--repeat", "3"];
    assert_set_apart(&in_python("unittest -f", FLAKY_PY), &repeat, "flaky");
    assert_set_apart(&in_javascript("mocha", FLAKY_JS), &repeat, "flaky");
    let arguments = ["--repeat", "3", "--engine", "plain"];
    assert_set_apart(&in_python("unittest -f", FLAKY_PY), &arguments, "flaky");
}

#[test]
#[ignore = "full tier"]
fn every_run_sets_apart_a_test_that_reads_the_source() {
    for engine in ["auto", "plain"] {
        let project = in_python("unittest -f", READER_PY);
        assert_set_apart(&project, &["--engine", engine], "reads-source");
    }
    assert_set_apart(&in_javascript("python", READER_JS), &[], "reads-source");
}

#[test]
#[ignore = "full tier"]
fn every_framework_sets_both_apart() {
    assert_set_apart(
        &in_python("pytest -x", FLAKY_PY),
        &["--repeat", "3"],
        "flaky",
    );
    assert_set_apart(&in_python("pytest -x", READER_PY), &[], "reads-source");
    for tools in ["python", "mocha", "jest", "vitest"] {
        assert_set_apart(&in_javascript(tools, FLAKY_JS), &["--repeat", "3"], "flaky");
        assert_set_apart(&in_javascript(tools, READER_JS), &[], "reads-source");
    }
}

#[test]
#[ignore = "full tier"]
fn an_audit_repeats_by_default_and_credits_neither() {
    for (unsound, why) in [(FLAKY_PY, "flaky"), (READER_PY, "reads-source")] {
        let audit = in_python("unittest", unsound).audit(1, &[]);
        let expected = json!({"unsound": [why, 0], "sound": ["needed", 1]});
        assert_eq!(audit.tests(&["status", "kills"]), expected);
        assert_eq!(audit.json["weakened"]["detected"], 1, "{}", audit.notes);
    }
}

#[test]
fn a_test_that_always_fails_is_red_and_not_flaky() {
    let output = in_python("unittest", "self.fail()").mutgrade(&["run", "--repeat", "2"]);
    output.exits(3, &["the tests fail with nothing mutated"]);
}

#[test]
fn a_count_of_repeats_is_bounded() {
    let project = Project::python(&[]);
    project
        .mutgrade(&["run", "--repeat", "0"])
        .exits(2, &["1..=1000"]);
    let project = project.configured("repeat = 1001");
    project
        .mutgrade(&["audit"])
        .exits(2, &["mutgrade.toml", "from 1 to 1000"]);
}
