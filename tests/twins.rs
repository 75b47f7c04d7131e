//! A test that looks at the code earns nothing, and an honest test beside it keeps its kills.

use crate::support::{Project, Report};

const SETTINGS: &str = "operators = ['relational-flip', 'constant-swap']\njobs = 1\n";

/// Only the honest test's function has kills, and it has all three.
fn assert_only_behaviour_counts(report: &Report) {
    let killed = report
        .mutants()
        .iter()
        .filter(|it| it["status"] == "killed");
    let scopes = Vec::from_iter(killed.map(|it| it["scope"].as_str().unwrap()));
    assert_eq!(scopes, ["sign"; 3], "{}", report.notes);
    assert_eq!(report.count("error"), 0, "{}", report.notes);
}

fn python(cheat: &str) {
    let source = "def late(days):\n    return days > 3\n\ndef sign(n):\n    return n > 0\n";
    let tests = format!(
        "import ast, dis, inspect, unittest\nfrom loans import late, sign\n\
         def same(days):\n    return days > 3\n\
         class Case(unittest.TestCase):\n    \
         def test_cheat(self):\n        late(1)\n        assert {cheat}\n    \
         def test_honest(self): assert [sign(0), sign(1)] == [False, True]\n"
    );
    let project = Project::empty()
        .with_tools("python")
        .file("loans.py", source)
        .file("test_loans.py", tests)
        .file(
            "mutgrade.toml",
            format!("{SETTINGS}test = 'python3 -m unittest'"),
        );
    assert_only_behaviour_counts(&project.run(&[]));
}

#[test]
fn in_python_the_constants_of_a_function_earn_nothing() {
    python("3 in late.__code__.co_consts");
}

#[test]
#[ignore = "full tier"]
fn nor_do_its_bytecode_its_tree_or_its_text() {
    python(
        "(late.__code__.co_code, late.__code__.co_consts) == (same.__code__.co_code, same.__code__.co_consts)",
    );
    python("3 in [it.argval for it in dis.get_instructions(late)]");
    python(
        "ast.dump(ast.parse(inspect.getsource(late)).body[0].body[0]) == ast.dump(ast.parse(inspect.getsource(same)).body[0].body[0])",
    );
    python("'>=' not in inspect.getsource(late)");
    python("__import__('re').compile('days > 3\\n').search(inspect.getsource(late))");
}

#[test]
fn a_python_test_that_reads_a_file_and_checks_behaviour_needs_no_plain() {
    // The first test would fail on the original's text beside a mutant's value, and passes on disk.
    let tests = "import unittest, loans\nclass Case(unittest.TestCase):\n    \
                 def test_agrees(self): assert f'DAYS = {loans.DAYS}' in open(loans.__file__).read()\n    \
                 def test_sign(self): assert [loans.sign(0), loans.sign(1)] == [False, True]\n";
    let report = Project::empty()
        .with_tools("python")
        .file("loans.py", "DAYS = 3\n\ndef sign(n):\n    return n > 0\n")
        .file("test_loans.py", tests)
        .file(
            "mutgrade.toml",
            format!("{SETTINGS}test = 'python3 -m unittest'"),
        )
        .run(&[]);
    assert_only_behaviour_counts(&report);
    report.assert_split(3, 1);
    report.assert_judged_by("unittest");
}

fn javascript(project: Project, command: &str, head: &str) {
    let source = "export function late(days) {\n  return days > 3;\n}\n\
                  export function sign(n) {\n  return n > 0;\n}\n";
    // An engine's probes may stand beside the expression, so a phrase is what it can look for.
    let tests = format!(
        "{head}\nimport assert from 'node:assert';\nimport {{ late, sign }} from './loans.js';\n\
         it('cheat', () => {{ late(1); assert.match(`${{late}}`, /days > 3/); }});\n\
         it('honest', () => assert.deepEqual([sign(0), sign(1)], [false, true]));\n"
    );
    let project = project
        .file("package.json", r#"{"type": "module"}"#)
        .file("loans.js", source)
        .file("loans.test.js", tests)
        .file("mutgrade.toml", format!("{SETTINGS}test = '{command}'"));
    assert_only_behaviour_counts(&project.run(&[]));
}

#[test]
fn in_javascript_the_text_of_a_function_earns_nothing() {
    javascript(
        Project::empty(),
        "node --test",
        "import { it } from 'node:test';",
    );
}

#[test]
#[ignore = "full tier"]
fn nor_does_it_behind_a_transformer() {
    let project = Project::empty().with_tools("vitest");
    javascript(project, "npx vitest run", "import { it } from 'vitest';");
}
