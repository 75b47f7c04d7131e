//! The plain engine reads a command's failure rightly: only a test's failure is a kill.

mod steps;

use serde_json::{Value, json};

use crate::support::Project;

const PLAIN: [&str; 2] = ["--engine", "plain"];

/// Judges each `(old, new)` of `file` as a hand-written mutant. Gives status, cause and killers.
fn judge(project: &Project, file: &str, test: &str, edits: &[(&str, &str)]) -> Vec<Value> {
    let mutants = edits.iter().enumerate();
    let mutants: Vec<_> = mutants
        .map(|(id, (old, new))| json!({"id": id.to_string(), "file": file, "old": old, "new": new}))
        .collect();
    project.write("mutants.json", json!({ "mutant": mutants }).to_string());
    let only = [
        "--mutants",
        "mutants.json",
        "--operators",
        "none",
        "--test",
        test,
    ];
    let report = project.run(&[&PLAIN[..], &only].concat());
    let mut mutants = report.mutants().to_vec();
    mutants.sort_by_key(|it| it["id"].to_string());
    mutants
        .iter()
        .map(|it| json!([it["status"], it["cause"], it["killed_by"]]))
        .collect()
}

const PYTHON_FAULTS: [(&str, &str); 4] = [
    ("age > 17", "False"),
    ("age > 17", "age / 0"),
    ("def adult", "import missing\ndef adult"),
    ("age > 17", "__import__('os').abort()"),
];

fn python_verdicts(test: &str) -> [Value; 4] {
    [
        json!(["killed", "assertion", [test]]),
        json!(["killed", "exception", [test]]),
        json!(["killed", "load", []]),
        json!(["killed", "crash", []]),
    ]
}

#[test]
fn pytest_failures_have_a_cause_and_a_test() {
    let verdicts = judge(&Project::python(&[]), "age.py", "pytest -q", &PYTHON_FAULTS);
    assert_eq!(verdicts, python_verdicts("test_age.py::Age::test_adult"));
}

#[test]
fn unittest_failures_have_a_cause_and_a_test() {
    for test in ["python3 -m unittest", "python3 -m unittest test_age"] {
        let verdicts = judge(&Project::python(&[]), "age.py", test, &PYTHON_FAULTS);
        assert_eq!(verdicts, python_verdicts("test_age.Age.test_adult"));
    }
}

#[test]
fn node_failures_have_a_cause_and_a_test() {
    let faults = [
        ("age > 17", "false"),
        ("age > 17", "age.x.y"),
        ("exports.adult", "null.x; exports.adult"),
        ("exports.adult", "let a; let a; exports.adult"),
    ];
    let expected = [
        json!(["killed", "assertion", ["is adult"]]),
        json!(["killed", "exception", ["is adult"]]),
        json!(["killed", "load", []]),
        json!(["invalid", null, null]),
    ];
    for reporter in ["tap", "spec"] {
        let test = format!("node --test --test-reporter={reporter}");
        assert_eq!(
            judge(&Project::javascript(), "age.js", &test, &faults),
            expected
        );
    }
}

#[test]
fn a_compile_error_is_invalid_and_a_warning_is_not() {
    let project = Project::empty()
        .file("age.cpp", "bool adult(int age) { return age > 17; }\n")
        .file(
            "test.cpp",
            "bool adult(int);\nint main() { return !adult(30); }\n",
        );
    let faults = [
        ("age > 17", "nothing"),
        ("age > 17", "true"),
        ("age > 17", "false"),
    ];
    let expected = [
        json!(["invalid", null, null]),
        json!(["survived", null, null]),
        json!(["killed", "exit", []]),
    ];
    let build = "g++ -Wall -Wextra -Werror age.cpp test.cpp";
    assert_eq!(
        judge(&project, "age.cpp", &format!("{build} && ./a.out"), &faults),
        expected
    );
    let project = project.configured(&format!("build = '{build}'"));
    assert_eq!(judge(&project, "age.cpp", "./a.out", &faults), expected);
}

#[test]
fn a_mutant_that_leaves_no_test_to_run_has_no_verdict() {
    let test = "import age, unittest\nif age.adult(30):\n    class A(unittest.TestCase):\n        def test_a(self): pass\n";
    let project = Project::python(&[]).file("test_age.py", test);
    for runner in ["pytest", "python3 -m unittest"] {
        let verdicts = judge(
            &project,
            "age.py",
            runner,
            &[("> 17", "< 17"), ("17", "18")],
        );
        assert_eq!(
            verdicts,
            [
                json!(["error", null, null]),
                json!(["survived", null, null])
            ]
        );
    }
}

#[test]
fn a_linter_in_the_command_kills_nothing() {
    let scripts = r#"{"scripts": {"pretest": "eslint .", "test": "node --test"}}"#;
    let project = Project::javascript().file("package.json", scripts);
    let project = project.script(
        "node_modules/.bin/eslint",
        "#!/bin/sh\n! grep -q '>=' age.js\n",
    );
    let report = project.run(&PLAIN);
    report.assert_split(1, 1);
    assert!(
        report
            .notes
            .contains("only a test can kill a mutant: eslint")
    );
}

#[test]
fn a_coverage_gate_kills_nothing() {
    let source = "def adult(age):\n    if age > 17:\n        print(age)\n    return True\n";
    let project = Project::python(&[]).file("age.py", source);
    let test = "pytest -q --cov=age --cov-fail-under=100";
    assert_eq!(
        judge(&project, "age.py", test, &[(">", "<")]),
        [json!(["survived", null, null])]
    );
}

#[test]
fn a_type_error_kills_nothing() {
    let test = "import { adult } from './age';\nconst answer: boolean = adult(30);\nif (!answer) throw new Error('young');\n";
    let project = Project::empty()
        .with_tools("lint")
        .file("age.ts", "export function adult(age: number) {\n  return age > 17;\n}\n")
        .file("age.test.ts", test)
        .file("package.json", r#"{"scripts": {"test": "tsc --module nodenext --outDir out age.test.ts && node out/age.test.js"}}"#);
    let verdicts = judge(
        &project,
        "age.ts",
        "npm test",
        &[("age > 17", "1"), ("age > 17", "0")],
    );
    assert_eq!([&verdicts[0][0], &verdicts[1][0]], ["survived", "killed"]);
}

#[test]
fn a_file_that_no_test_loads_has_no_coverage() {
    let project = Project::python(&[]).file("other.py", "def f(x):\n    return x > 1\n");
    let report = project.run(&PLAIN);
    assert_eq!(
        ["killed", "survived", "no-coverage"].map(|it| report.count(it)),
        [1, 1, 2]
    );
}

#[test]
fn a_mutant_with_the_originals_bytecode_is_equivalent() {
    let project = Project::python(&[]);
    let edits = [("> 17", "> (16 + 1)"), ("> 17", "> 17.0"), ("> 17", "> 18")];
    let verdicts = judge(&project, "age.py", "python3 -m unittest", &edits);
    assert_eq!(
        verdicts.iter().map(|it| &it[0]).collect::<Vec<_>>(),
        ["equivalent", "survived", "survived"]
    );
}

#[test]
#[ignore = "full tier"]
fn a_test_of_the_sources_text_kills_nothing() {
    let test = "import unittest\nclass Text(unittest.TestCase):\n    def test_text(self):\n        \
                self.assertTrue(open('age.py').read().endswith('> 17\\n'))\n";
    let project = Project::python(&[]).file("test_text.py", test);
    let report = project.run(&PLAIN);
    report.assert_split(1, 1);
    assert!(
        report.notes.contains("reads the source's text: test_text"),
        "{}",
        report.notes
    );
    let with = |test| project.mutgrade(&["run", "--engine", "plain", "--test", test]);
    let bailing = with("pytest -x test_text.py test_age.py").success();
    assert!(bailing.stdout.contains("1 of 2 detected"), "{bailing:?}");
    // Inside another program, nothing can tell the runner to go on.
    let hidden = with(
        "python3 -c 'import pytest; exit(pytest.main([\"-x\", \"test_text.py\", \"test_age.py\"]))'",
    );
    assert!(hidden.exits(3, &[]).stdout.contains("2 error"));
}

#[test]
fn a_test_that_looks_for_a_phrase_kills_nothing() {
    let test = "import age, inspect, unittest\nclass Text(unittest.TestCase):\n    def test_text(self):\n        \
                self.assertIn('age > 17', inspect.getsource(age.adult))\n";
    let report = Project::python(&[]).file("test_a.py", test).run(&PLAIN);
    report.assert_split(1, 1);
    assert!(report.notes.contains("reads the source's text: test_a."));
}

#[test]
#[ignore = "full tier"]
fn a_threshold_in_words_of_its_own_is_no_kill_and_no_red_suite() {
    let gate = "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n";
    let project = Project::python(&[]).file("conftest.py", gate);
    for test in ["pytest -qq", "pytest -q && python3 -m unittest"] {
        let report = project.run(&["--engine", "plain", "--test", test]);
        report.assert_split(1, 1);
    }
}

#[test]
fn a_runner_that_the_code_ends_is_killed() {
    let edits = [("age > 17", "__import__('os')._exit(1)")];
    let project = Project::python(&[]).file("check.sh", "trap '' HUP; python3 -m unittest");
    for test in ["python3 -m unittest", "sh check.sh"] {
        let verdicts = judge(&project, "age.py", test, &edits);
        assert_eq!(verdicts, [json!(["killed", "exit", []])]);
    }
}

#[test]
fn a_build_that_fails_in_running_the_code_is_a_kill_and_one_that_only_reads_it_is_not() {
    let build = "! grep -q true age.cpp && g++ age.cpp main.cpp && ./a.out";
    let project = Project::empty()
        .file("age.cpp", "bool adult(int age) { return age > 17; }\n")
        .file(
            "main.cpp",
            "bool adult(int);\nint main() { if (!adult(30)) throw 1; }\n",
        )
        .configured(&format!("build = '{build}'"));
    let edits = [("age > 17", "false"), ("age > 17", "true")];
    let verdicts = judge(&project, "age.cpp", "./a.out", &edits);
    assert_eq!([&verdicts[0][0], &verdicts[1][0]], ["killed", "invalid"]);
}

#[test]
fn a_test_that_ctest_passes_over_and_a_programs_own_runtime_error_are_not_blamed() {
    let tests = "add_test(checks ./a.out)\nadd_test(parked ./a.out)\nadd_test(skips sh -c \"exit 7\")\n\
                 set_tests_properties(parked PROPERTIES DISABLED TRUE)\n\
                 set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 7)\n";
    let main = "bool adult(int);\n\
                int main() { __builtin_puts(\"a.cpp:1:2: runtime error: x\"); return !adult(30); }\n";
    let project = (Project::empty().with_tools("python"))
        .file("age.cpp", "bool adult(int age) { return age > 17; }\n")
        .file("main.cpp", main)
        .file("CTestTestfile.cmake", tests)
        .configured("build = 'g++ age.cpp main.cpp'");
    let edits = [("age > 17", "false")];
    let verdicts = judge(&project, "age.cpp", "ctest --output-on-failure", &edits);
    assert_eq!(verdicts, [json!(["killed", "exit", ["checks"]])]);
}

#[test]
fn a_test_script_fails_at_its_top_level_without_that_being_a_load() {
    let project = Project::python(&[]).file("test_age.py", "import age\nassert age.adult(30)\n");
    let verdicts = judge(
        &project,
        "age.py",
        "python3 test_age.py",
        &PYTHON_FAULTS[..3],
    );
    let causes: Vec<_> = verdicts.iter().map(|it| &it[1]).collect();
    assert_eq!(causes, ["assertion", "exception", "load"]);
}

#[test]
fn a_runner_that_breaks_on_one_mutant_gives_it_no_verdict() {
    for failure in ["exit 127", "echo No space left on device; exit 1"] {
        let script = format!("if grep -q '>=' age.py; then {failure}; fi; python3 -m unittest");
        let project = Project::python(&[]).file("check.sh", script);
        let report = project.run(&["--test", "sh check.sh"]);
        assert_eq!(["killed", "error"].map(|it| report.count(it)), [1, 1]);
    }
}

#[test]
fn tests_that_were_killed_from_outside_run_again() {
    let script =
        "case $(cat age.py) in *'>='*) mkdir \"$ONCE\" && kill -9 $$;; esac; python3 -m unittest";
    let project = Project::python(&[]).file("check.sh", script);
    let once = project.outside("once");
    let project = project.env("ONCE", &once);
    project.run(&["--test", "sh check.sh"]).assert_split(1, 1);
    assert!(once.exists());
}
