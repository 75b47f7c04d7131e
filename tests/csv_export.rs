//! The CSV example, beyond what docs/guides/requirements.md shows of it.

use crate::support::Project;

const RUN: [&str; 3] = ["run", "--spec", "SPEC.md"];
const SKIPPED: &str = "SPEC.md:7: AC-3 has only skipped or todo tests";

fn example() -> Project {
    Project::copy_of("examples/csv-export")
}

#[test]
fn the_skipped_criterion_stops_the_run_before_any_mutant() {
    let project = example();
    project
        .shell("node --test --test-reporter=junit test/weak.test.js > out.xml")
        .success();
    project
        .mutgrade(&["spec", "SPEC.md", "--junit", "out.xml"])
        .exits(1, &[SKIPPED]);
    project.mutgrade(&RUN).exits(1, &[SKIPPED]);
    assert!(!project.path(".mutgrade/report.json").exists());
}

#[test]
#[ignore = "full tier"]
fn the_audit_names_the_two_weak_assertions() {
    let project = example();
    let tests = String::from_utf8(project.read("test/weak.test.js")).unwrap();
    project.write("test/weak.test.js", tests.replace("test.skip", "test"));
    let text = project.mutgrade(&["audit"]).success().stdout;
    for weak in ["weak.test.js:11  length only", "weak.test.js:16  substring"] {
        assert!(text.contains(weak), "{text}");
    }
    assert!(
        text.contains("src/export.js:8  an unnamed function in toCsv"),
        "{text}"
    );
}

#[test]
fn strong_tests_detect_every_mutant_of_every_criterion() {
    let strong = [
        "--spec",
        "SPEC.md",
        "--test",
        "npm run test:strong",
        "--min-score",
        "100",
    ];
    let report = example().run(&strong).json;
    let requirements = report["spec"]["requirements"].as_array().unwrap().iter();
    let scores = requirements.map(|it| it["mutants"]["summary"]["score"].as_f64());
    assert_eq!(Vec::from_iter(scores), [Some(100.0); 3]);
}
