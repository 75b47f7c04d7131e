//! `run --spec`: tests, requirements and mutants, in that order.

use serde_json::{Value, json};

use crate::spec::shop;
use crate::support::sample::{ADULT_JS, FLIPS};
use crate::support::{Project, tools};

const RUN: [&str; 3] = ["run", "--spec", "SPEC.md"];

/// For each requirement, how many mutants it has, and how many of them were killed.
fn shares(report: &Value) -> Value {
    let all = report["spec"]["requirements"].as_array().unwrap().iter();
    let summaries = all.map(|it| &it["mutants"]["summary"]);
    summaries
        .map(|it| json!([it["total"], it["killed"]]))
        .collect()
}

#[test]
fn pytest_needs_no_flag_and_its_properties_count() {
    assert_eq!(shares(&shop().run(&RUN[1..]).json), json!([[2, 1], [5, 1]]));
}

#[test]
fn red_tests_stop_it_before_the_requirements() {
    let project = Project::python(&["self.fail()"]).file("SPEC.md", "AC-1");
    let output = project.mutgrade(&RUN).exits(3, &["the tests fail"]);
    assert!(!output.stderr.contains("AC-1"));
}

#[test]
fn the_spec_is_checked_even_when_no_mutant_is_selected() {
    let project = Project::python(&[])
        .file("SPEC.md", "AC-1")
        .configured("spec = 'SPEC.md'");
    let commit =
        "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";
    project.shell(commit).success();
    project
        .mutgrade(&["run", "--since", "HEAD"])
        .exits(1, &["AC-1 has no test"]);
}

#[test]
fn each_step_of_a_command_gives_its_tests() {
    let project = Project::python(&["pass", "\n    def test_ac_1(self):"])
        .file("a.test.js", "require('node:test')('AC-2', () => {});")
        .file("SPEC.md", "AC-1 AC-2 AC-3")
        .configured("test = 'python3 -m unittest && node --test'");
    let output = project.mutgrade(&RUN).exits(1, &["AC-3 has no test"]);
    assert!(output.stdout.contains("2 of 3 passed"), "{}", output.stdout);
}

#[test]
#[ignore = "full tier"]
fn another_runner_writes_junit_and_an_old_file_proves_nothing() {
    let xml = "<testsuite><testcase name='AC-1'/></testsuite>";
    let project = Project::python(&[])
        .file("SPEC.md", "AC-1")
        .file("out.xml", xml)
        .script("check", "#!/bin/sh\npython3 -m unittest && test -z \"$1\" || { touch out.xml; python3 -m unittest; }");
    let run = |more: &[&str]| project.mutgrade(&[&RUN[..], more].concat());
    run(&["--test", "./check"]).exits(3, &["does not say which tests it ran", "--junit"]);
    run(&["--test", "./check", "--junit", "out.xml"]).exits(2, &["does not write out.xml"]);
    let output = run(&["--test", "./check write", "--junit", "out.xml"]).success();
    assert!(output.stdout.contains("no score for each"));
    project
        .mutgrade(&["run", "--junit", "out.xml"])
        .exits(2, &["--spec"]);
}

#[test]
#[ignore = "full tier"]
fn a_candidate_that_misses_a_requirement_is_red() {
    let project = shop().file("test_half.py", "import shop\ndef test_ac_1(): pass\n");
    let suites = ["--suite=half=test_half.py", "--suite=whole=test_shop.py"];
    let output = project
        .mutgrade(&[&RUN[..], &suites].concat())
        .exits(3, &["no score: half"]);
    assert!(
        output.stdout.contains("red  SPEC.md:2: AC-2 has no test"),
        "{}",
        output.stdout
    );
}

#[test]
#[ignore = "full tier"]
fn jest_vitest_and_mocha_need_no_reporter_and_a_todo_is_no_test() {
    for (set, script, todo) in [
        ("jest", "jest", "it.todo"),
        ("vitest", "vitest run --globals", "it.todo"),
        ("mocha", "mocha a.test.js", "it"),
    ] {
        let tests = format!(
            "describe('AC-1', () => {{ it('is', () => require('node:assert').ok(require('./age.js').adult(30))); }});\n{todo}('AC-2');"
        );
        let project = (Project::empty().with_tools(set).configured(FLIPS))
            .file("age.js", ADULT_JS)
            .file("a.test.js", tests)
            .file(
                "package.json",
                json!({"scripts": {"test": script}}).to_string(),
            )
            .file("SPEC.md", "AC-1 AC-2");
        let output = project.mutgrade(&RUN).exits(1, &["AC-2 has only skipped"]);
        assert!(output.stdout.contains("1 of 2 passed"), "{}", output.stdout);
    }
}

#[test]
#[ignore = "full tier"]
fn google_test_under_ctest_gives_each_requirement_its_own_function() {
    let tests = "#include <gtest/gtest.h>\nbool adult(int), small(int);\n\
                 TEST(Age, AC_1) { EXPECT_TRUE(adult(30)); }\nTEST(Age, AC_2) { small(1); }\n";
    let build = format!(
        "g++ -I{0}/include -L{0}/lib -Wl,-rpath,{0}/lib age.cpp test.cpp -lgtest_main -lgtest",
        tools("cpp").display()
    );
    let project = (Project::empty().with_tools("python").configured(FLIPS))
        .file(
            "age.cpp",
            "bool adult(int age) { return age > 17; }\nbool small(int n) { return n < 5; }\n",
        )
        .file("test.cpp", tests)
        .file("CTestTestfile.cmake", "add_test(all ./a.out)\n")
        .file("SPEC.md", "AC-1 AC-2");
    let report = project.run(&[
        "--spec=SPEC.md",
        "--build",
        &build,
        "--test=ctest",
        "--jobs=1",
    ]);
    assert_eq!(
        shares(&report.json),
        json!([[2, 1], [2, 0]]),
        "{}",
        report.notes
    );
}

#[test]
#[ignore = "full tier"]
fn an_expected_failure_meets_no_requirement_under_any_name() {
    for (set, script, form) in [
        ("jest", "jest", "failing"),
        ("vitest", "vitest run --globals", "fails"),
    ] {
        let tests = format!(
            "const broken = it.{form};\nit('AC-1', () => void require('./age.js'));\n\
             broken('AC-2', () => {{ throw new Error(); }});"
        );
        let scripts = json!({"scripts": {"test": script}});
        let project = (Project::empty().with_tools(set).configured(FLIPS))
            .file("age.js", ADULT_JS)
            .file("a.test.js", tests)
            .file("package.json", scripts.to_string())
            .file("SPEC.md", "AC-1 AC-2");
        let output = project.mutgrade(&RUN).exits(1, &["AC-2 has only skipped"]);
        assert!(output.stdout.contains("1 of 2 passed"), "{}", output.stdout);
    }
}
