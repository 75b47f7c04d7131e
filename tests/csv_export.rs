//! The story of docs/csv-export.md.

use crate::support::{Project, repository};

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
fn the_lost_sort_and_the_lost_escaping_survive_each_under_its_criterion() {
    let project = example();
    let tests = String::from_utf8(project.read("test/weak.test.js")).unwrap();
    project.write("test/weak.test.js", tests.replace("test.skip", "test"));
    let text = project.mutgrade(&RUN).success().stdout;
    let sections = Vec::from_iter(text.split("\nAC-").skip(1));
    let guide = std::fs::read_to_string(repository().join("docs/csv-export.md")).unwrap();
    let quoted = Vec::from_iter(guide.lines().filter(|it| it.starts_with("  survived")));
    let under = |line: &&str| Vec::from_iter(sections.iter().map(|it| it.contains(line)));
    assert_eq!(
        Vec::from_iter(quoted.iter().map(under)),
        [[true, false, false], [false, true, false]],
        "{text}"
    );
}

#[test]
fn the_audit_names_the_two_weak_assertions() {
    let project = example();
    let tests = String::from_utf8(project.read("test/weak.test.js")).unwrap();
    project.write("test/weak.test.js", tests.replace("test.skip", "test"));
    let text = project.mutgrade(&["audit"]).success().stdout;
    let guide = std::fs::read_to_string(repository().join("docs/csv-export.md")).unwrap();
    let mut sections = text.split("\n\n");
    let weak = sections.find(|it| it.starts_with("Assertions that are weak as written: 2"));
    assert!(weak.is_some_and(|it| guide.contains(it)), "{text}");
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
