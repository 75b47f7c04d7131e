//! `spec`: requirements against the JUnit XML that real runners write.

use serde_json::{Value, json};

use crate::support::{Output, Project, tools};

fn fixture() -> Project {
    Project::copy_of("tests/fixtures/junit").file("package.json", "{}")
}

fn statuses(trace: &Value) -> String {
    let all = trace["requirements"].as_array().unwrap().iter();
    let all = all.map(|it| format!("{} {}", it["id"], it["status"]).replace('"', ""));
    Vec::from_iter(all).join(", ")
}

/// Runs `line`, which writes out.xml, and expects what the fixture's spec says of each criterion.
#[track_caller]
fn assert_traced(project: &Project, line: &str) -> Output {
    let ran = project.shell(line);
    assert!(project.path("out.xml").exists(), "{ran:?}");
    let output = project.mutgrade(&["spec", "SPEC.md", "--junit", "out.xml", "--format", "json"]);
    let output = output.exits(1, &["SPEC.md:8: AC-6 has no test", "SPEC.md has no AC-99"]);
    assert_eq!(
        statuses(&output.json()),
        "AC-1 passed, AC-2 passed, AC-3 failed, AC-4 skipped, AC-5 skipped, AC-6 no-test, \
         AC-7 skipped, AC-8 passed, AC-10 failed"
    );
    assert_eq!(
        output.json()["requirements"][0]["tests"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    output
}

#[test]
fn reads_node_test() {
    let line = "node --test --test-reporter=junit node.test.mjs > out.xml";
    let tests = &assert_traced(&fixture(), line).json()["requirements"][1]["tests"];
    assert_eq!(tests[0]["name"], "AC-2 totals > with tax > adds up");
}

#[test]
fn reads_vitest() {
    let line = "node_modules/.bin/vitest run vitest.test --reporter=junit --outputFile=out.xml";
    assert_traced(&fixture().with_tools("vitest"), line);
}

#[test]
fn reads_jest_whose_reporter_writes_a_todo_as_a_pass() {
    let reporter = tools("junit").join("node_modules/jest-junit");
    let project = fixture().with_tools("jest").env("REPORTER", reporter);
    let line = "JEST_JUNIT_OUTPUT_NAME=out.xml node_modules/.bin/jest jest.test -i \
                --reporters=\"$REPORTER\"";
    project.shell(line);
    // A test that takes under a millisecond looks just like the todo, so give each some time.
    let xml = String::from_utf8(project.read("out.xml")).unwrap();
    let timed = |line: &str| match line.contains("AC-5") {
        true => line.to_owned(),
        false => line.replace("time=\"0\"", "time=\"0.001\""),
    };
    project.write("out.xml", String::from_iter(xml.lines().map(timed)));
    assert_traced(&project, "true");

    let instant = regex::Regex::new(r#"time="[0-9.]+""#).unwrap();
    project.write("out.xml", &*instant.replace_all(&xml, "time=\"0\""));
    let words = [
        "AC-1 has only tests that the report does not tell from a todo",
        "AC-5 has only",
    ];
    project
        .mutgrade(&["spec", "SPEC.md", "--junit", "out.xml"])
        .exits(1, &words);
}

#[test]
fn reads_mocha() {
    let line = "node_modules/.bin/mocha mocha.test.js --reporter xunit -O output=out.xml";
    assert_traced(&fixture().with_tools("mocha"), line);
}

#[test]
#[ignore = "full tier"]
fn reads_playwright() {
    let line =
        "node_modules/.bin/playwright test playwright.spec --reporter=junit --workers=1 > out.xml";
    assert_traced(&fixture().with_tools("junit"), line);
}

#[test]
fn reads_pytest() {
    assert_traced(
        &fixture().with_tools("python"),
        "python -m pytest --junitxml=out.xml",
    );
}

#[test]
fn reads_ctest_which_writes_a_missing_program_as_a_skip() {
    assert_traced(
        &fixture().with_tools("python"),
        "ctest --output-junit out.xml",
    );
}

#[test]
#[ignore = "full tier"]
fn reads_google_test() {
    let line = "g++ -I$G/include -L$G/lib -Wl,-rpath,$G/lib google.cpp -lgtest_main -lgtest && \
                ./a.out --gtest_output=xml:out.xml";
    assert_traced(&fixture().env("G", tools("cpp")), line);
}

fn passing(names: &[&str]) -> String {
    let cases = names.iter().map(|it| format!("<testcase name='{it}'/>"));
    format!("<testsuite>{}</testsuite>", String::from_iter(cases))
}

#[test]
fn an_expected_failure_that_its_report_shows_as_a_pass_is_skipped() {
    let script = "describe('sums', () => { test.failing.each([1])('AC-1 adds %i', f); });\n\
                  it('AC-2', { fails: true }, f); test('AC-3', { expectFailure: 'bug' }, f);\n\
                  // test.fails('AC-6', f);\n test.fails('works', f); test('AC-7 works', f);";
    let names = [
        "sums AC-1 adds 1",
        "AC-2",
        "AC-3",
        "AC-4",
        "ac_5",
        "AC-6",
        "AC-7 works",
    ];
    let project = Project::empty()
        .file("SPEC.md", "AC-1 AC-2 AC-3 AC-4 AC-5 AC-6 AC-7")
        .file("a.test.ts", script)
        .file("test.cpp", "TEST_CASE(\"AC-4\", \"[!shouldfail]\") {}\n")
        .file(
            "CMakeLists.txt",
            "set_tests_properties(ac_5 PROPERTIES WILL_FAIL ON)\n",
        )
        .file("out.xml", passing(&names));
    let output = project.mutgrade(&["spec", "SPEC.md", "--junit", "out.xml", "--format", "json"]);
    assert_eq!(
        statuses(&output.exits(1, &[]).json()),
        "AC-1 skipped, AC-2 skipped, AC-3 skipped, AC-4 skipped, AC-5 skipped, AC-6 passed, AC-7 passed"
    );
}

#[test]
fn a_spec_from_windows_with_its_own_ids_is_met_by_a_folder_of_reports() {
    let spec =
        "\u{feff}FR-001: Sorts\r\n\r\n| ID | Rule |\r\n|---|---|\r\n| **FR-002** | Cités |\r\n";
    let project = Project::empty()
        .file("my spec é.md", spec)
        .file(
            "out/a.xml",
            format!("\u{feff}{}", passing(&["test_fr_001"])),
        )
        .file("out/more/b.XML", passing(&["FR-002"]))
        .file("out/notes.txt", "");
    let arguments = ["spec", "my spec é.md", "--junit", "out", "--format", "json"];
    project
        .mutgrade(&arguments)
        .exits(2, &["no requirement ID like `AC-1`", "--pattern"]);
    let output = project.mutgrade(&[&arguments[..], &["--pattern", r"FR-\d+"]].concat());
    let tests = json!([{"name": "FR-002", "outcome": "passed"}]);
    assert_eq!(
        output.success().json()["requirements"][1],
        json!({"id": "FR-002", "line": 5, "text": "Cités", "status": "passed", "tests": tests})
    );
}

#[test]
fn an_unknown_id_alone_fails_and_an_unrelated_failure_is_only_named() {
    let project = Project::empty().file("SPEC.md", "AC-1");
    let check = |xml: &str| {
        project.write("out.xml", xml);
        project.mutgrade(&["spec", "SPEC.md", "--junit", "out.xml"])
    };
    check(&passing(&["AC-1", "AC-11"])).exits(1, &["has no AC-11"]);
    let xml =
        "<testsuite><testcase name='AC-1'/><testcase name='x'><error/></testcase></testsuite>";
    check(xml).exits(0, &["name no requirement fail: `x`"]);
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let project = Project::empty().file("SPEC.md", "AC-1");
    let check = |more: &[&str]| {
        project.mutgrade(&[&["spec", "SPEC.md", "--junit", "out.xml"], more].concat())
    };
    check(&[]).exits(2, &["cannot read out.xml"]);
    for (xml, cause) in [
        ("", "no <testsuite>"),
        ("<coverage/>", "no <testsuite>"),
        (
            "<testsuite>\n<testcase name='AC-1'/>",
            "out.xml:2: this is not JUnit XML: it ends inside",
        ),
        ("<testsuite></testcase>", "out.xml:1"),
        ("<\0t\0e\0s\0t\0", "save the file as UTF-8"),
        (&"<testsuite>".repeat(100_000), "nests more than 100"),
    ] {
        project.write("out.xml", xml);
        check(&[]).exits(2, &[cause]);
    }
    check(&["--pattern", "("]).exits(2, &["is not valid"]);
    check(&["--pattern", "x*"]).exits(2, &["matches an empty text"]);
    project
        .mutgrade(&["spec", "SPEC.md"])
        .exits(2, &["--junit"]);
}

const SHOP: &str = "def price(amount, member):\n    if member > 0:\n        amount = amount - 1\n    return amount > 5\n";

/// Both tests run the `if`, and only the second enters it. Only the property names that one.
pub fn shop() -> Project {
    let tests = "from shop import price\n\
                 def test_ac_1(): assert price(9, 0)\n\
                 def test_member(record_property):\n    record_property('requirement', 'AC-2')\n    price(9, 1)\n";
    (Project::empty().with_tools("python"))
        .file("shop.py", SHOP)
        .file("test_shop.py", tests)
        .file("SPEC.md", "- AC-1 Large orders\n- AC-2 Members pay less\n")
        .configured("operators = ['relational-flip', 'arithmetic-swap']")
}

#[test]
fn a_report_gives_each_requirement_the_statements_that_its_tests_enter() {
    let project = shop();
    project
        .shell("python -m pytest --junitxml=out.xml")
        .success();
    let arguments = ["spec", "SPEC.md", "--junit", "out.xml", "--report"];
    project.run(&[]);
    let text = project.mutgrade(&arguments).success().stdout;
    let (first, second) = text.split_once("AC-2").unwrap();
    assert!(
        first.contains("score: 50.0% (1 of 2") && !first.contains("shop.py:2"),
        "{text}"
    );
    assert!(
        second.contains("(1 of 5") && second.contains("shop.py:2"),
        "{text}"
    );

    project.write("shop.py", format!("\n{SHOP}"));
    project
        .mutgrade(&arguments)
        .exits(2, &["shop.py has changed"]);
    project.run(&["--engine", "plain", "--sample", "1"]);
    assert!(
        project
            .mutgrade(&arguments)
            .success()
            .stdout
            .contains("no score for each")
    );
}
