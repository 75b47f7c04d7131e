//! Reading `mutgrade.toml`.

use super::{distinct, list};
use crate::support::Project;

fn project(config: impl AsRef<[u8]>) -> Project {
    Project::empty()
        .file("a.py", "x = a + 1\n")
        .file("b.py", "y = 2\n")
        .file("mutgrade.toml", config)
}

#[test]
fn a_misspelt_key_gets_its_line_and_the_nearest_key() {
    let words = ["mutgrade.toml:3", "`mutat`", "did you mean `mutate`?"];
    project("# ours\n\nmutat = ['a.py']\n")
        .mutgrade(&["list"])
        .exits(2, &words);
}

#[test]
fn each_wrong_value_gets_its_line_and_the_rule() {
    for (line, rule) in [
        ("jobs = 0", "from 1"),
        ("min_score = 101", "from 0 to 100"),
        ("min_score = nan", "from 0 to 100"),
        ("timeout = -1", "above 0"),
        ("version = 2", "unknown version 2"),
        ("test = ' '", "cannot be empty"),
        ("test_target = 'pytest'", "{target}"),
        ("engine = 'plan'", "did you mean `plain`?"),
        ("mutate = 'a.py'", "a list"),
        ("min_score = '80%'", "expected a number"),
        ("jobs\u{a0}= 1", "non-breaking space (U+00A0) after `jobs`"),
        (
            "test = 'npm\u{a0}test'",
            "non-breaking space (U+00A0) after `npm`",
        ),
    ] {
        project(format!("\n{line}\n"))
            .mutgrade(&["list"])
            .exits(2, &["mutgrade.toml:2", rule]);
    }
}

#[test]
fn a_wrong_line_in_a_table_gets_its_own_fix() {
    for (lines, fix) in [
        ("[gates]\na.py = 80", "needs quotes"),
        ("[gates]\nsrc/a = 80", "put the key in quotes"),
        ("[gates]\n'src' = '80%'", "no quotes and no `%`"),
        ("[gates]\ntest = 'pytest'", "belongs above `[gates]`"),
        ("[lock]\nmin_score = 99", "move `min_score` above"),
    ] {
        project(lines)
            .mutgrade(&["list"])
            .exits(2, &["mutgrade.toml:2", fix]);
    }
    project("[gates]\nmin_score = 99")
        .mutgrade(&["run"])
        .exits(2, &["move that key above `[gates]`"]);
}

#[test]
fn a_non_breaking_space_may_be_quoted_for_the_shell() {
    project("test = \"pytest 'a\u{a0}b'\"")
        .mutgrade(&["list"])
        .success();
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let project = project("\u{feff}version = 1\r\nmutate = ['.\\b.py']\r\n");
    assert_eq!(distinct(&list(&project, &[]), "file"), ["b.py"]);
}

#[test]
fn a_utf16_file_is_refused_with_the_fix() {
    project(b"\xff\xfej\0")
        .mutgrade(&["list"])
        .exits(2, &["mutgrade.toml", "UTF-8"]);
}

#[test]
fn flags_win_over_the_file() {
    let project = project("mutate = ['b.py']\noperators = ['constant-swap']\n");
    let mutants = list(&project, &["a.py", "--operators", "arithmetic-swap"]);
    assert_eq!(distinct(&mutants, "original"), ["+"]);
}
