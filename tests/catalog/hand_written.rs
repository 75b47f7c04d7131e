//! Hand-written mutants in the catalog.

use serde_json::Value;

use super::{column, list, text};
use crate::support::Project;

const CODE: &str = "def f(a):\n    if a < 1:\n        return 0\n    return aaa\n";
const ALONE: [&str; 4] = ["--mutants", "m.toml", "--operators", "none"];

fn table(old: &str, new: &str) -> String {
    format!("[[mutant]]\nid = 'M1'\nfile = 'a.py'\nold = {old:?}\nnew = {new:?}\n")
}

fn mutant(code: &str, old: &str, new: &str) -> Value {
    let project = Project::empty()
        .file("a.py", code)
        .file("m.toml", table(old, new));
    let [only] = list(&project, &ALONE).try_into().unwrap();
    only
}

#[test]
fn it_keeps_its_id_and_gets_its_place_and_scope() {
    let mutant = mutant(CODE, "a < 1", "a <= 1");
    let fields = ["id", "operator", "scope", "status"].map(|it| text(&mutant, it));
    assert_eq!(fields, ["M1", "hand-written", "f", ""]);
    assert_eq!((&mutant["line"], &mutant["column"]), (&2.into(), &8.into()));
}

#[test]
fn it_stands_beside_generated_ones() {
    let project = Project::empty()
        .file("a.py", CODE)
        .file("m.toml", table("a < 1", "a <= 1"));
    assert_eq!(
        list(&project, &["--mutants", "m.toml"]).len(),
        list(&project, &[]).len() + 1
    );
}

#[test]
fn old_must_occur_exactly_once() {
    for (old, count) in [
        ("b < 1", "0 times"),
        ("return", "2 times"),
        ("aa", "2 times"),
    ] {
        let mutant = mutant(CODE, old, "x");
        assert_eq!(mutant["status"], "bad-pattern");
        assert!(text(&mutant, "reason").contains(count), "{mutant}");
    }
}

#[test]
fn a_bad_pattern_is_not_lost_to_a_sample_or_a_missing_file() {
    let project = Project::empty()
        .file("b.py", CODE)
        .file("m.toml", table("a", "b"));
    let mutants = list(
        &project,
        &["--mutants", "m.toml", "--sample", "1", "--function", "f"],
    );
    assert_eq!(column(&mutants, "status"), ["bad-pattern", "null"]);
}

#[test]
fn lf_in_the_table_matches_crlf_in_the_source() {
    let mutant = mutant(
        &CODE.replace('\n', "\r\n"),
        "\n        return 0\n",
        "\n        pass\n",
    );
    assert_eq!(mutant["original"], "\r\n        return 0\r\n");
    assert_eq!(mutant["replacement"], "\r\n        pass\r\n");
}

#[test]
fn a_result_that_does_not_parse_is_invalid() {
    assert_eq!(mutant(CODE, "a < 1", "a <")["status"], "invalid");
}

#[test]
fn json_is_read_as_a_list_or_a_table() {
    let entry = r#"{"id": "j", "file": "./a.py", "old": "< 1", "new": "< 2", "target": "test_f"}"#;
    for json in [
        format!("\u{feff}[{entry}]"),
        format!(r#"{{"mutant": [{entry}]}}"#),
    ] {
        let project = Project::empty().file("a.py", CODE).file("m.JSON", json);
        let mutants = list(&project, &["--mutants", "m.JSON", "--operators", "none"]);
        assert_eq!(column(&mutants, "target"), ["test_f"]);
    }
}

#[test]
fn each_fault_in_a_table_names_its_cause() {
    let good = table("a < 1", "a <= 1");
    for (table, cause) in [
        (good.repeat(2), "already has this ID"),
        (good.replace("new =", "nwe ="), "m.toml:5"),
        (good.replace("a.py", "../a.py"), "outside the project"),
        (good.replace("a.py", "link.py"), "symbolic link"),
        (good.replace("a.py", "a.txt"), "not JavaScript"),
        (table("", "x"), "`old` is empty"),
        (table("a", "a"), "the same"),
    ] {
        let project = Project::empty().file("a.py", CODE).file("m.toml", table);
        std::os::unix::fs::symlink("a.py", project.path("link.py")).unwrap();
        project
            .mutgrade(&[&["list"], &ALONE[..]].concat())
            .exits(2, &["m.toml", cause]);
    }
}
