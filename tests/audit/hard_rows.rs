//! Rows in which one test hangs or dies, and must not hide the tests after it.

use super::frameworks::{javascript, python};
use crate::support::Project;

const ARGUMENTS: [&str; 7] = [
    "--operators",
    "assignment-swap",
    "--no-weaken",
    "--repeat",
    "1",
    "--jobs",
    "1",
];

const COUNT_JS: &str = "exports.count = (limit) => {\n  let n = 0;\n  do n += 1; while (n < limit);\n  return n;\n};\n";
const TESTS_JS: &str = "import assert from 'node:assert';\nimport shop from './shop.js';\n\
    it('hangs', () => assert.equal(shop.count(3), 3));\n\
    it('fails', () => assert.equal(shop.count(-5), 1));\n\
    it('passes', () => assert.ok(shop.count(-5)));\n";

#[track_caller]
fn check(project: Project) {
    let audit = project.audit(1, &ARGUMENTS);
    assert_eq!(audit.matrix(), ["fails hangs"], "{}", audit.notes);
    assert_eq!(
        audit.tests(&["kills", "unknown"])["passes"],
        serde_json::json!([0, 0])
    );
}

#[test]
fn an_endless_python_test_hides_no_other() {
    let code = "def count(limit):\n    n = 0\n    while True:\n        n += 1\n        if n >= limit:\n            return n\n";
    let tests = "from shop import count\n\
        def test_hangs(): assert count(3) == 3\n\
        def test_fails(): assert count(-5) == 1\n\
        def test_passes(): assert count(-5)\n";
    check(python(tests, "pytest").file("shop.py", code));
}

#[test]
#[ignore = "full tier"]
fn an_endless_javascript_test_hides_no_other() {
    let with_import = format!("import {{ it }} from 'node:test';\n{TESTS_JS}");
    check(javascript("python", &with_import).file("shop.js", COUNT_JS));
    for tools in ["mocha", "jest", "vitest"] {
        check(javascript(tools, TESTS_JS).file("shop.js", COUNT_JS));
    }
}

#[test]
fn a_python_test_that_crashes_hides_no_other() {
    let tests = "import os\nfrom shop import price\n\
        def test_dies(): price(2) == 6 or os.abort()\n\
        def test_fails(): assert price(4) == 12\n";
    let audit =
        python(tests, "pytest").audit(0, &["--function", "price", "--no-weaken", "--repeat", "1"]);
    let expected = serde_json::json!({"dies": [1, 0], "fails": [1, 1]});
    assert_eq!(audit.tests(&["kills", "assertion_kills"]), expected);
}

#[test]
fn a_test_is_credited_for_a_value_that_an_earlier_test_cached() {
    let code = "import functools\n\n@functools.cache\ndef price(count):\n    return count * 3\n";
    let tests = "import unittest\nfrom shop import price\nclass A(unittest.TestCase):\n \
        def test_fills(self): price(2)\n def test_reads(self): self.assertEqual(price(2), 6)\n";
    let audit = python(tests, "unittest")
        .file("shop.py", code)
        .audit(1, &["--no-weaken"]);
    assert_eq!(audit.matrix(), ["reads"]);
}
