//! `mutgrade show`.

use super::{column, list, text};
use crate::support::Project;

const CODE: &str =
    "const n = 1;\r\nfunction f(a) {\r\n  if (a < 0) throw new RangeError(`no`);\r\n}\r\n";

fn first_id(project: &Project, operator: &str) -> String {
    column(&list(project, &["--operators", operator]), "id").remove(0)
}

#[test]
fn it_gives_the_function_the_instruction_and_a_diff_for_a_prefix() {
    let project = Project::empty().file("a.js", CODE);
    let id = first_id(&project, "drop-throw");
    let shown = project
        .mutgrade(&["show", &id[..8].to_uppercase(), "--format", "json"])
        .success()
        .json();
    assert_eq!(text(&shown, "function"), CODE[14..].trim_end());
    let instruction =
        "Test that the input which reaches `` throw new RangeError(`no`); `` throws this error";
    assert!(
        text(&shown, "instruction").starts_with(instruction),
        "{shown}"
    );
    let printed = project.mutgrade(&["show", &id]).success().stdout;
    assert!(printed.contains("2 | function f(a) {") && printed.ends_with(text(&shown, "diff")));
    assert_eq!(
        project.mutgrade(&["show", &id, "--diff"]).stdout,
        text(&shown, "diff")
    );
}

#[test]
fn it_finds_a_mutant_from_any_set() {
    let project = Project::empty().file("a.js", CODE);
    let shown = project
        .mutgrade(&["show", &first_id(&project, "relational-negate")])
        .success();
    assert!(shown.stdout.contains("+  if (a >= 0)"));
}

#[test]
fn an_ambiguous_or_unknown_id_is_refused() {
    let project = Project::empty().file("a.py", "x = 1\n".repeat(17));
    let mut ids = column(&list(&project, &[]), "id");
    ids.sort();
    let shared = ids.windows(2).find(|it| it[0][..1] == it[1][..1]).unwrap();
    project
        .mutgrade(&["show", &shared[0][..1]])
        .exits(2, &["ambiguous", &shared[1]]);
    project
        .mutgrade(&["show", "é"])
        .exits(2, &["no mutant has the ID"]);
}

#[test]
fn control_characters_in_a_source_never_reach_the_listing() {
    let project = Project::empty()
        .file("a.py", "x = '\u{1b}[2J\u{202e}'\n")
        .env("CLICOLOR_FORCE", "1");
    let printed = project.mutgrade(&["list"]).success().stdout;
    assert!(
        printed.contains("[2J") && !printed.contains("\u{1b}[2J") && !printed.contains('\u{202e}')
    );
}
