//! A test command that runs several suites, as that of a monorepo does.

use serde_json::json;

use crate::support::Project;
use crate::support::sample::{ADULT_JS, ADULT_PY, FLIPS, unittest};

fn node_test(imported: &str, check: &str) -> String {
    format!(
        "const {{ adult }} = require('{imported}');\n\
         require('node:test')('checks', () => require('node:assert').ok({check}));\n"
    )
}

#[test]
fn a_mutant_goes_to_the_suite_of_each_package_that_uses_it() {
    let package =
        |name| json!({"name": name, "main": "age.js", "scripts": {"test": "node --test"}});
    let top = json!({"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}});
    let project = (Project::empty().configured(FLIPS))
        .file("package.json", top.to_string())
        .file("packages/ages/package.json", package("ages").to_string())
        .file("packages/ages/age.js", ADULT_JS)
        .file(
            "packages/ages/age.test.js",
            node_test("./age.js", "adult(30)"),
        )
        .file("packages/shop/package.json", package("shop").to_string())
        .file("packages/shop/age.js", ADULT_JS)
        .file(
            "packages/shop/shop.test.js",
            node_test("ages", "!adult(17)"),
        );
    project
        .shell("mkdir node_modules && ln -s ../packages/ages node_modules/ages")
        .success();
    let report = project.run(&[]);
    let status = |file| &report.mutant(&project, file, "> 17", ">= 17")["status"];
    assert_eq!(status("packages/ages/age.js"), "killed");
    assert_eq!(status("packages/shop/age.js"), "no-coverage");
    assert_eq!(
        report.mutant(&project, "packages/ages/age.js", "> 17", ">= 17")["engine"],
        "node:test"
    );
    let printed = project.mutgrade(&["run"]).success().stdout;
    let rows = printed.lines().skip_while(|it| !it.starts_with("package "));
    let rows = Vec::from_iter(
        rows.skip(1)
            .take(2)
            .map(|it| Vec::from_iter(it.split_whitespace().take(2))),
    );
    assert_eq!(
        rows,
        [["packages/ages", "100.0%"], ["packages/shop", "0.0%"]]
    );
}

#[test]
fn each_language_has_the_engine_of_its_own_runner() {
    let project = (Project::empty().with_tools("python").configured(FLIPS))
        .file("api/age.py", ADULT_PY)
        .file("api/test_age.py", unittest(&["self.assertTrue(adult(30))"]))
        .file("web/age.js", ADULT_JS)
        .file("web/age.test.js", node_test("./age.js", "adult(30)"));
    let report = project.run(&[
        "--test",
        "(cd api && python3 -m unittest) && cd web && node --test",
    ]);
    report.assert_split(2, 2);
    for (file, engine) in [("api/age.py", "unittest"), ("web/age.js", "node:test")] {
        assert_eq!(
            report.mutant(&project, file, "> 17", ">= 17")["engine"],
            engine
        );
    }
}

#[test]
fn a_suite_that_needs_what_an_earlier_one_left_runs_with_it() {
    let report = Project::python(&["open('left', 'w').write(str(adult(17)))"])
        .configured("mutate = ['age.py']")
        .file(
            "later.py",
            unittest(&["self.assertEqual(open('left').read(), 'False')"]),
        )
        .run(&["--test", "python3 -m unittest && python3 -m unittest later"]);
    report.assert_split(2, 0);
}
