//! The checked-in list of equivalent mutants.

use super::{column, list, text};
use crate::support::Project;

/// A project whose list holds its `+` mutant.
fn project() -> Project {
    let project = Project::empty()
        .file("a.py", "x = a + 0\n")
        .file("b.py", "y = 1\n");
    let id = column(&list(&project, &[]), "id").remove(0);
    project.file(
        "mutgrade-equivalents.toml",
        format!("[[equivalent]]\nid = '{id}'\nreason = 'Zero has no sign.'\n"),
    )
}

#[test]
fn a_listed_mutant_is_equivalent_with_its_reason() {
    let mutants = list(&project(), &[]);
    assert_eq!(column(&mutants, "status"), ["equivalent", "null", "null"]);
    assert_eq!(text(&mutants[0], "reason"), "Zero has no sign.");
}

#[test]
fn an_entry_is_stale_once_its_statement_changes() {
    let project = project().file("a.py", "x = b + 0\n");
    project
        .mutgrade(&["list"])
        .exits(0, &["mutgrade-equivalents.toml", "is stale"]);
}

#[test]
fn an_entry_outside_the_selection_is_not_stale() {
    let project = project();
    for narrowing in ["b.py", "--operators=core", "--sample=1"] {
        assert_eq!(project.mutgrade(&["list", narrowing]).success().stderr, "");
    }
}

#[test]
fn an_entry_needs_a_reason_and_may_stand_once() {
    for (entries, cause) in [
        ("[[equivalent]]\nid = 'a'", "missing key `reason`"),
        ("[[equivalent]]\nid = 'a'\nreason = ' '", "empty reason"),
        (
            "equivalent = [{ id = 'a', reason = 'r' }, { id = 'A', reason = 'r' }]",
            "twice",
        ),
    ] {
        project()
            .file("mutgrade-equivalents.toml", entries)
            .mutgrade(&["list"])
            .exits(2, &[cause]);
    }
}
