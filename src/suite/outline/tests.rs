//! Each line of a table is an assertion, after the weakness that it must be given.

use crate::suite::TestFile;
use crate::suite::title::ANY;

fn parse(path: &str, text: &str) -> TestFile {
    TestFile::new(path, text.into()).unwrap()
}

/// `strong` is an assertion that can be weakened, and `other` one that is neither weak nor that.
fn assert_table(path: &str, frame: &str, table: &str) {
    for (expected, code) in table.lines().filter_map(|it| it.trim().split_once(": ")) {
        let file = parse(path, &frame.replace("CODE", code));
        let [assertion] = &file.outline().assertions[..] else {
            panic!("{code} is not one assertion");
        };
        let found = match assertion.weakness {
            Some(weakness) => weakness.label(),
            None if assertion.exact.is_some() => "strong",
            None => "other",
        };
        assert_eq!(found, expected, "{code}");
    }
}

#[test]
fn javascript_assertions_are_told_apart() {
    let table = r#"
        type only: assert.equal(typeof f(), 'number')
        type only: expect(f()).toBeInstanceOf(Map)
        type only: expect(f()).to.be.a('string')
        type only: assert.ok(f() instanceof Map)
        type only: expect(Array.isArray(f())).toBe(true)
        type only: expect(f()).toEqual(expect.any(Number))
        not null: expect(f()).toBeDefined()
        not null: expect(f()).not.toBeNull()
        not null: expect(f()).to.exist
        not null: assert.notStrictEqual(f(), null)
        not null: assert(f() !== undefined)
        truthy: assert.ok(f())
        truthy: t.assert.ok(!value)
        truthy: expect(f()).toBeTruthy()
        truthy: f().should.be.ok
        substring: assert.ok(f().includes('a'))
        substring: assert.match(f(), /a/)
        substring: expect(f()).toContain('a')
        substring: expect(f()).to.include('a')
        substring: expect(f().indexOf('a')).toBeGreaterThan(-1)
        length only: assert.equal(f().split('\n').length, 3)
        length only: expect(f()).toHaveLength(2)
        length only: expect(f()).to.have.lengthOf(2)
        length only: expect(f().length > 0).toBe(true)
        compared with itself: expect(f(1)).toEqual(f( 1 ))
        compared with itself: expect(true).toBe(true)
        strong: expect(f().length).toBe(0)
        strong: expect('a b').toBe('ab')
        strong: strictEqual(f(), 2)
        strong: assert.strict.deepEqual(f(), [1], 'why')
        strong: expect(f()).to.deep.equal([1])
        strong: f().should.equal(2)
        strong: await expect(f()).resolves.toBe(2)
        strong: await expect(f()).rejects.toThrow('no')
        strong: assert.throws(f, RangeError)
        other: expect(f()).not.toBe(2)
        other: expect.soft(f()).toBe(2)
        other: expect(f()).toBeNull()
        other: expect(f()).toMatch(/^a+$/)
        other: assert.ok(isEven(2))
        other: assert.equal(...pair)
        other: const error = assert.throws(f)
    "#;
    for path in ["a.test.js", "a.test.ts"] {
        assert_table(path, "test('a', async (t) => { CODE; });", table);
    }
}

#[test]
fn python_assertions_are_told_apart() {
    let table = r#"
        type only: assert isinstance(f(), int)
        type only: assert type(f()) is int
        type only: self.assertIsInstance(f(), int)
        not null: assert f() is not None
        not null: self.assertIsNotNone(f())
        truthy: assert f(), "why"
        truthy: self.assertFalse(not f())
        substring: assert "a" in f()
        substring: assert f().startswith("a")
        substring: self.assertIn("a", f())
        length only: assert (len(f()) == 2)
        length only: self.assertEqual(2, len(f()))
        length only: self.assertGreaterEqual(len(f()), 1)
        compared with itself: assert f(1) == f(1)
        compared with itself: self.assertEqual(x, x)
        strong: assert f() == 2
        strong: assert f() is True
        strong: assert len(f()) == 0
        strong: self.assertListEqual(f(), [1], msg="why")
        strong: with pytest.raises(KeyError) as caught: f()
        strong: self.assertRaises(KeyError, f, 1)
        other: assert f() is f()
        other: assert f() is None
        other: assert 1 == f() == g()
        other: assert f() == 1 or g()
        other: self.assertIn(1, f())
        other: self.assertEqual(*pair)
    "#;
    assert_table("test_a.py", "def test_a(self):\n    CODE\n", table);
}

#[test]
fn cpp_assertions_are_told_apart() {
    let table = r#"
        type only: assert(typeid(f()) == typeid(int))
        not null: EXPECT_NE(f(), nullptr)
        not null: REQUIRE(f() != nullptr)
        truthy: ASSERT_TRUE(pointer)
        substring: EXPECT_THAT(f(), testing::HasSubstr("a"))
        substring: CHECK(f().find("a") != std::string::npos)
        length only: EXPECT_EQ(f().size(), 2u)
        length only: CHECK(f().size() > 0)
        compared with itself: CHECK_EQ(f(1, 2), f(1, 2))
        strong: EXPECT_EQ(f(1, ','), "a,(") << "why"
        strong: REQUIRE(f<int>() == 2)
        strong: EXPECT_THROW({ f(); }, std::range_error)
        strong: CHECK_THROWS_AS(f(), const std::range_error&)
        other: EXPECT_TRUE(is_even(2))
        other: CHECK((f() == 1 && g() == 2))
        other: EXPECT_NEAR(f(), 1, 0.1)
    "#;
    for frame in ["TEST(A, b) { CODE; }", "TEST_CASE(\"a\") { CODE; }"] {
        assert_table("a_test.cpp", frame, table);
    }
}

#[test]
fn a_test_asserts_through_its_helpers_or_not_at_all() {
    let text = "const same = (a, b) => assert.equal(a, b);\n\
        function twice(a) { same(a, a + 0); }\n\
        describe('s', () => {\n\
          it(`calls ${name}`, () => { f(); });\n\
          it.each([1])('helped %s', () => twice(1));\n\
          it('it\\'s thrown', () => { if (!f()) throw new Error(); });\n\
        });";
    let file = parse("a.test.js", text);
    let tests = file.outline().tests.iter();
    let found = tests.map(|it| {
        (
            it.title.replace(ANY, "*"),
            file.outline().may_assert(&it.span),
        )
    });
    let expected = [
        ("s > calls *", false),
        ("s > helped *", true),
        ("s > it's thrown", true),
    ];
    assert_eq!(
        Vec::from_iter(found),
        expected.map(|it| (it.0.to_owned(), it.1))
    );
}

#[test]
fn expected_failures_are_found_under_any_declarer_and_in_no_comment() {
    let script = "feature('s', () => { mine.failing('a', f); it('b', { fails: false }, f); });\n\
        // test.fails('c', f);\n test.fails(`${d}`, f); describe('e', { expectFailure: 1 }, () => {});";
    let expected = ["s( > | )a( > .*)?", "e( > .*)?"];
    assert_eq!(parse("a.js", script).expected_failures(), expected);
    let program = "TEST_CASE(\"a\" * doctest::should_fail()) {}\n\
        TEST_CASE(\"b\" * doctest::should_fail(false)) {}\n\
        CATCH_SCENARIO(\"c\", \"[x][!mayfail]\") {}";
    let expected = ["a(/.*)?", "Scenario: c(/.*)?"];
    assert_eq!(parse("a.cpp", program).expected_failures(), expected);
}

#[test]
fn a_helper_holds_no_tests_and_only_is_seen_through_an_alias() {
    assert!(parse("test/a.js", "describe('a', () => {});").holds_tests());
    assert!(!parse("test/a.js", "exports.shared = () => {\nit('a', f);\n};").holds_tests());
    assert!(parse("a.js", "const run = slow ? it.only : it;").may_skip_other_files());
    assert!(!parse("a.js", "// it.only\nit('only', f);").may_skip_other_files());
}

#[test]
fn a_macro_names_its_test_only_with_all_its_arguments() {
    let text =
        "TEST_P(A, b) {}\nTEST(alone) {}\nTEST_CASE(NAME) {}\nTEST_CASE_METHOD(F, \"c*\") {}";
    let file = parse("a.cpp", text);
    let titles = file
        .outline()
        .tests
        .iter()
        .map(|it| it.title.replace(ANY, "?"));
    assert_eq!(Vec::from_iter(titles), ["?A.b/?", "?", "c*"]);
    assert_eq!(file.outline().other_tests[0].label, "TEST(alone)");
}
