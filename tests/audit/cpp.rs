//! The shop under GoogleTest, Catch2 and doctest, and programs that are each one test.

use serde_json::json;

use crate::support::{Project, tools};

const DECLARATIONS: &str = "#include <stdexcept>\n#include <vector>\n\
    int price(int); void check(int); int last(const std::vector<int>&); void note();\n";

const GOOGLE_TEST: &str = "#include <gtest/gtest.h>
TEST(Shop, exact) {
  EXPECT_EQ(price(0), 0);
  ASSERT_EQ(price(2), 6) << \"two\";
}
TEST(Shop, again) { EXPECT_TRUE(price(4) == 12); }
TEST(Shop, vague) { EXPECT_EQ(price(2), price(2)); }
TEST(Shop, throws) { EXPECT_THROW(check(-1), std::range_error); }
TEST(Shop, blind) { note(); last({1}); }
";

const CHECKS: &str = r#"
TEST_CASE("exact") {
  CHECK(price(0) == 0);
  REQUIRE(price(2) == 6);
}
TEST_CASE("again") { CHECK(price(4) == 12); }
TEST_CASE("vague") { CHECK(price(2) == price(2)); }
TEST_CASE("throws") { CHECK_THROWS_AS(check(-1), std::range_error); }
TEST_CASE("blind") { note(); last({1}); }
"#;

fn check(tests: &str, libraries: &str, test: &str) -> Project {
    let tools = tools("cpp").display().to_string();
    let build = format!(
        "check: shop.o shop_test.o\n\tg++ $^ -L{tools}/lib -Wl,-rpath,{tools}/lib {libraries} -o $@\n\
         %.o: %.cpp\n\tg++ -std=c++17 -Wall -Werror -isystem {tools}/include -c $<\n"
    );
    let project = Project::empty()
        .with_shop("shop.cpp")
        .file("shop_test.cpp", format!("{DECLARATIONS}{tests}"))
        .file("Makefile", build);
    let audit = project.audit(1, &["--build", "make", "--test", test, "--jobs", "1"]);
    audit.assert_shop("self-comparison", 0);
    audit.assert_judged_by("cpp");
    project
}

#[test]
#[ignore = "full tier"]
fn google_test_is_audited() {
    let project = check(GOOGLE_TEST, "-lgtest_main -lgtest", "./check");
    let arguments = [
        "--build",
        "make",
        "--test",
        "./check",
        "--engine",
        "plain",
        "--no-weaken",
        "--jobs",
        "1",
    ];
    assert_eq!(
        project.audit(1, &arguments).matrix(),
        ["again exact", "throws", "blind"]
    );
}

#[test]
#[ignore = "full tier"]
fn catch2_is_audited() {
    let tests = format!("#include <catch2/catch_test_macros.hpp>{CHECKS}");
    check(&tests, "-lCatch2Main -lCatch2", "./check --order decl");
}

#[test]
#[ignore = "full tier"]
fn doctest_is_audited() {
    let head = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>";
    check(&format!("{head}{CHECKS}"), "", "./check");
}

#[test]
fn a_program_without_a_framework_is_one_test() {
    let program = |claim| {
        format!("#include <assert.h>\nint triple(int);\nint main() {{ assert({claim}); }}\n")
    };
    let project = Project::empty()
        .file("triple.cpp", "int triple(int n) { return n * 3; }\n")
        .file("tests/exact.cpp", program("triple(2) == 6"))
        .file("tests/vague.cpp", program("triple(2) == triple(2)"))
        .file(
            "Makefile",
            "all: exact vague\n%: tests/%.cpp triple.o\n\tg++ $^ -o $@\n.SECONDARY:\n",
        )
        .configured("operators = ['arithmetic-swap']\nbuild = 'make'\ntest = './exact && ./vague'");
    let audit = project.audit(1, &["--jobs", "1"]);
    let expected = json!({"exact": [1, "tests/exact.cpp"], "vague": [0, "tests/vague.cpp"]});
    assert_eq!(audit.tests(&["kills", "file"]), expected);
    let [exact, vague] = audit.list("assertions") else {
        panic!("{}", audit.json);
    };
    assert_eq!(exact["lost_kills"], 1, "{}", audit.notes);
    assert_eq!(vague["weakness"], "self-comparison");

    let project = project.with_tools("python");
    project.write(
        "CTestTestfile.cmake",
        "add_test(exact ./exact)\nadd_test(vague ./vague)\n",
    );
    let audit = project.audit(
        1,
        &[
            "--test",
            "ctest",
            "--engine",
            "plain",
            "--no-weaken",
            "--jobs",
            "1",
        ],
    );
    assert_eq!(
        audit.tests(&["kills", "unknown"]),
        json!({"exact": [1, 0], "vague": [0, 0]})
    );
}
