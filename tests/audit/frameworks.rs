//! The same small suite under each framework of Python and JavaScript.

use crate::support::Project;

const PYTEST: &str = "\
import pytest
from shop import check, last, note, price

def test_exact():
    assert price(0) == 0
    assert price(2) == 6

def test_again():
    assert price(4) == 12

def test_vague():
    assert price(2) is not None

def test_throws():
    with pytest.raises(ValueError):
        check(-1)

def test_blind():
    note(last(['a']))

@pytest.mark.skip
def test_later():
    assert price(1) == 3
";

const UNITTEST: &str = "\
import unittest
from shop import check, last, note, price

class A(unittest.TestCase):
    def test_exact(self):
        self.assertEqual(price(0), 0)
        self.assertEqual(price(2), 6)

class B(unittest.TestCase):
    def test_again(self):
        self.assertEqual(12, price(4))

    def test_vague(self):
        self.assertIsNotNone(price(2))

    def test_throws(self):
        self.assertRaises(ValueError, check, -1)

    def test_blind(self):
        note(last(['a']))

    @unittest.skip('soon')
    def test_later(self):
        self.assertEqual(price(1), 3)
";

/// `SAME` takes two values, `PRESENT` one and `THROWS` a function.
const JAVASCRIPT: &str = "\
import shop from './shop.js';
const { check, last, note, price } = shop;

describe('shop', () => {
  it('exact', () => {
    SAME(price(0), 0);
    SAME(price(2), 6);
  });
  it('again', () => SAME(price(4), 12));
  it('vague', () => { PRESENT(price(2)); });
  it('throws', () => { THROWS(() => check(-1)); });
  it('blind', () => { note(last(['a'])); });
  it.skip('later', () => { SAME(price(1), 3); });
});
";

/// How a library writes `SAME`, `PRESENT` and `THROWS`.
type Style = [&'static str; 3];

const ASSERT: Style = [
    "assert.equal($1, $2)",
    "assert.notEqual($1, null)",
    "assert.throws($1)",
];
const EXPECT: Style = [
    "expect($1).toBe($2)",
    "expect($1).toBeDefined()",
    "expect($1).toThrow()",
];
const CHAI: Style = [
    "expect($1).to.equal($2)",
    "expect($1).to.exist",
    "expect($1).to.throw()",
];

fn suite(head: &str, style: Style) -> String {
    let patterns = [
        r"SAME\((.*), (\d+)\)",
        r"PRESENT\((.*\))\)",
        r"THROWS\((.*\))\)",
    ];
    let fill = |text: String, (pattern, with): (&str, &str)| {
        regex::Regex::new(pattern)
            .unwrap()
            .replace_all(&text, with)
            .into_owned()
    };
    patterns
        .into_iter()
        .zip(style)
        .fold(format!("{head}\n{JAVASCRIPT}"), fill)
}

#[track_caller]
fn check(project: &Project, engine: &str) {
    let audit = project.audit(1, &["--repeat", "1", "--jobs", "1"]);
    audit.assert_shop("not-null", 1);
    audit.assert_judged_by(engine);
}

#[track_caller]
fn check_plain(project: &Project) {
    let audit = project.audit(1, &["--repeat", "1", "--engine", "plain"]);
    audit.assert_shop("not-null", 1);
}

pub fn python(tests: &str, runner: &str) -> Project {
    let project = Project::empty().with_tools("python").with_shop("shop.py");
    let test = format!("test = 'python3 -m {runner}'");
    project.file("test_shop.py", tests).configured(&test)
}

fn pytest() -> Project {
    python(PYTEST, "pytest -x")
}

fn unittest() -> Project {
    python(UNITTEST, "unittest --failfast")
}

/// A project that runs `shop.test.mjs`, or with Jest `shop.test.js`.
pub fn javascript(tools: &str, tests: &str) -> Project {
    let project = Project::empty().with_shop("shop.js").with_tools(tools);
    let (file, test) = match tools.split('-').next().unwrap() {
        "jest" => ("shop.test.js", "node_modules/.bin/jest --bail"),
        "vitest" => (
            "shop.test.mjs",
            "node_modules/.bin/vitest run --globals --bail 1",
        ),
        "mocha" => (
            "shop.test.mjs",
            "node_modules/.bin/mocha --bail shop.test.mjs",
        ),
        _ => ("shop.test.mjs", "node --test"),
    };
    let babel = r#"{"babel": {"plugins": ["@babel/plugin-transform-modules-commonjs"]}}"#;
    let project = project.file(file, tests).file("package.json", babel);
    project.configured(&format!("test = '{test}'"))
}

fn node_test(tools: &str) -> Project {
    let head = "import assert from 'node:assert';\nimport { describe, it } from 'node:test';";
    javascript(tools, &suite(head, ASSERT))
}

fn mocha(tools: &str) -> Project {
    javascript(tools, &suite("import { expect } from 'chai';", CHAI))
}

fn with_expect(tools: &str) -> Project {
    javascript(tools, &suite("", EXPECT))
}

#[test]
fn pytest_is_audited() {
    check(&pytest(), "pytest");
}

#[test]
fn unittest_is_audited() {
    check(&unittest(), "unittest");
    check_plain(&unittest());
}

#[test]
fn node_test_is_audited() {
    check(&node_test("python"), "node:test");
}

#[test]
#[ignore = "full tier"]
fn mocha_with_chai_is_audited() {
    check(&mocha("mocha"), "mocha");
}

#[test]
#[ignore = "full tier"]
fn jest_is_audited() {
    check(&with_expect("jest"), "jest");
}

#[test]
#[ignore = "full tier"]
fn vitest_is_audited() {
    check(&with_expect("vitest"), "vitest");
}

#[test]
#[ignore = "full tier"]
fn plain_gives_the_same_audit() {
    let projects = [
        pytest(),
        node_test("python"),
        mocha("mocha"),
        with_expect("jest"),
        with_expect("vitest"),
    ];
    projects.iter().for_each(check_plain);
}

#[test]
#[ignore = "full tier"]
fn other_versions_give_the_same_audit() {
    check(&node_test("node-24"), "node:test");
    check(&with_expect("jest-29"), "jest");
    check(&with_expect("vitest-1"), "vitest");
}

#[test]
fn the_text_names_each_finding_with_its_place() {
    let output = unittest()
        .mutgrade(&["audit"])
        .exits(1, &["1 test kills nothing"]);
    for words in [
        "    1      1             0  test_shop.B.test_blind\n",
        "Tests that kill nothing: 1\n  test_shop.py:13  test_shop.B.test_vague\n",
        "test_shop.py:10  test_shop.B.test_again (covered by test_shop.A.test_exact)\n",
        "Functions that can be emptied unnoticed: 2\n  shop.py:15  last\n  shop.py:19  note\n",
        "test_shop.py:14  not null: self.assertIsNotNone(price(2))\n",
        "loses no kill: 3\n  test_shop.py:6  self.assertEqual(price(0), 0)\n",
        "score with assertions weakened: 50.0% (2 of 4 detected)\n",
    ] {
        assert!(
            output.stdout.contains(words),
            "no {words:?} in\n{}",
            output.stdout
        );
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_audit() {
    let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    check(&python(&saved(UNITTEST), "unittest"), "unittest");
    let project = node_test("python");
    let text = String::from_utf8(project.read("shop.test.mjs")).unwrap();
    check(&project.file("shop.test.mjs", saved(&text)), "node:test");
}

#[test]
fn easy_duplicates_do_not_raise_the_dominator_score() {
    let project = Project::python(&["from age import total", "self.assertEqual(total(), 10)"])
        .file("age.py", "def adult(age):\n    return age + 1 > 17\n\ndef total(n=1):\n    return n + 2 + 3 + 4 * n - 0\n");
    let audit = project.audit(0, &["--operators", "arithmetic-swap", "--no-weaken"]);
    assert_eq!(audit.json["summary"]["killed"], 3);
    assert_eq!(
        audit.json["dominators"],
        serde_json::json!({"score": 25.0, "detected": 1, "counted": 4})
    );
    assert!(audit.json["weakened"].is_null());
}

#[test]
fn tests_that_cannot_be_told_apart_are_refused() {
    let arguments = [
        "audit",
        "--test",
        "python3 -c 'import age; assert age.adult(30)'",
    ];
    Project::python(&[])
        .mutgrade(&arguments)
        .exits(3, &["cannot be told apart", "--test"]);
}

#[test]
fn an_assertion_that_a_test_expects_to_fail_is_not_weakened() {
    let tests = "import unittest\nfrom shop import price\nclass A(unittest.TestCase):\n \
        def test_exact(self): self.assertEqual(price(2), 6)\n \
        @unittest.expectedFailure\n def test_wish(self): self.assertEqual(price(2), 7)\n \
        def test_not(self):\n  with self.assertRaises(AssertionError): self.assertEqual(price(2), 8)\n";
    let audit = python(tests, "unittest").audit(1, &["--function", "price", "--repeat", "1"]);
    let lost = audit
        .list("assertions")
        .iter()
        .map(|it| it["lost_kills"].as_u64());
    assert_eq!(
        Vec::from_iter(lost),
        [Some(1), None, None],
        "{}",
        audit.notes
    );
}

#[test]
#[ignore = "full tier"]
fn tables_namesakes_and_promises_in_typescript_keep_their_own_credit() {
    let tests = "import shop from './shop.js';\n\
        const later = async (count: number): Promise<unknown> => shop.check(count);\n\
        it.each([0, 2])('costs %i', (count: number) => {\n  expect(shop.price(count) as number).toBe(3 * count);\n});\n\
        it('same', async () => { await expect(later(1)).resolves.toBe(undefined); });\n\
        it('same', async () => { await expect(later(-1)).rejects.toThrow(); });\n";
    let project = javascript("vitest", "").file("shop.test.ts", tests);
    std::fs::remove_file(project.path("shop.test.mjs")).unwrap();
    let audit = project.audit(1, &["--repeat", "1", "--jobs", "1"]);
    let expected = serde_json::json!({"costs 0": [0, 3], "costs 2": [1, 3], "same": [0, 6], "same #2": [1, 7]});
    assert_eq!(audit.tests(&["assertion_kills", "line"]), expected);
    let lost = audit.list("assertions").iter().map(|it| &it["lost_kills"]);
    assert_eq!(Vec::from_iter(lost), [1, 0, 1], "{}", audit.notes);
}
