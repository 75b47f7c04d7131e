//! The built-in operators: their examples, their sets and their reference page.

use std::collections::BTreeSet;

use super::{SOURCES, column, list};
use crate::support::{Project, repository};

#[test]
fn every_operator_conforms_to_its_examples() {
    let output = Project::empty()
        .mutgrade(&["operators", "--check"])
        .success();
    assert!(output.stdout.ends_with("faults: 0\n") && !output.stdout.contains("examples: 0"));
}

#[test]
fn every_operator_file_is_in_a_set_and_has_a_site_in_the_snapshots() {
    let mutants = list(&Project::copy_of(SOURCES), &["--operators", "all"]);
    let languages = column(&mutants, "language")
        .into_iter()
        .map(|it| it.replace("typescript", "javascript"));
    let files = languages
        .zip(column(&mutants, "operator"))
        .map(|(language, name)| format!("{language}/{name}.toml"));
    let listed = Project::copy_of("operators")
        .shell("ls */*.toml")
        .success()
        .stdout;
    let unused: Vec<_> = listed
        .lines()
        .map(String::from)
        .collect::<BTreeSet<_>>()
        .difference(&files.collect())
        .cloned()
        .collect();
    assert!(unused.is_empty(), "{unused:?}");
}

#[test]
fn the_reference_page_is_up_to_date() {
    let page = Project::empty()
        .mutgrade(&["operators", "--format", "markdown"])
        .success()
        .stdout;
    let stored = std::fs::read_to_string(repository().join("docs/reference/operators.md")).unwrap();
    assert!(
        page == stored,
        "run: mutgrade operators --format markdown > docs/reference/operators.md"
    );
}

#[test]
fn core_holds_the_nine_faults_of_a_limit_in_every_language() {
    for file in ["stock.js", "stock.py", "stock.cpp"] {
        let mutants = list(
            &Project::copy_of(SOURCES),
            &[file, "--operators", "core", "--function", "limit"],
        );
        let (old, new) = (
            column(&mutants, "original"),
            column(&mutants, "replacement"),
        );
        let changes: Vec<_> = old
            .iter()
            .zip(new)
            .map(|(old, new)| format!("{old} {new}"))
            .collect();
        let changes: Vec<_> = changes
            .iter()
            .map(|it| it.replace("low", "min").replace("high", "max"))
            .collect();
        let count = |change: &str| changes.iter().filter(|it| *it == change).count();
        let counts = ["> >=", "> <", "< <=", "< >", "min max", "value min"].map(count);
        assert_eq!(counts, [2, 2, 1, 1, 1, 1], "{file}");
        assert!(column(&mutants, "operator").contains(&"drop-throw".into()));
    }
}

#[test]
fn extreme_empties_each_function_once() {
    let code = "def f():\n  def g(): return 1\n  return g\nclass A:\n  @property\n  def h(self): a(); b()\n";
    let mutants = list(
        &Project::empty().file("a.py", code),
        &["--operators", "extreme@1"],
    );
    assert_eq!(column(&mutants, "scope"), ["f", "f.g", "A.h"]);
}

#[test]
fn a_listing_records_its_sets_and_a_digest_of_its_mutants() {
    let project = Project::empty().file("a.py", "x = a + 1\n");
    let listing = |set| {
        project
            .mutgrade(&["list", "--format=json", "--operators", set])
            .success()
            .json()
    };
    let (core, wider) = (listing("core"), listing("core@1,arithmetic-swap"));
    assert_eq!(
        (&core["operators"], &wider["operators"]),
        (&"core@1".into(), &"core@1,arithmetic-swap".into())
    );
    assert_ne!(core["digest"], wider["digest"]);
    project.write("a.py", "\nx=(a+1)");
    assert_eq!(listing("core")["digest"], core["digest"]);
}

#[test]
fn an_unknown_operator_or_version_gets_the_nearest() {
    let project = Project::empty().file("a.py", "x = 1\n");
    for (name, nearest) in [("drop-trow", "`drop-throw`?"), ("core@9", "`core")] {
        project
            .mutgrade(&["list", "--operators", name])
            .exits(2, &[name, nearest]);
    }
}
