//! Exported diffs, held against `git apply`.

use std::io::Write;
use std::process::Stdio;

use base64::prelude::*;
use mutgrade::{Catalog, Config, Mutant, Selection};
use proptest::prelude::*;

use super::{SOURCES, seeded};
use crate::support::{Project, repository};

const NAMES: [&str; 5] = ["plain", "sp ace/größe", "quo\"te", "tab\tbed", "-dash"];

fn git_apply(project: &Project, diff: &[u8], flags: &[&str]) {
    let mut git = project.command("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null")
        .args(["apply", "--whitespace=nowarn"])
        .args(flags);
    let mut git = git.stdin(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(diff).unwrap();
    assert!(
        git.wait().unwrap().success(),
        "{}",
        String::from_utf8_lossy(diff)
    );
}

fn assert_round_trip(project: &Project, catalog: &Catalog, mutant: &Mutant) {
    let (before, diff) = (project.read(&mutant.file), catalog.diff(mutant));
    let replacement = match serde_json::to_value(mutant).unwrap()["replacement_base64"].as_str() {
        Some(exact) => BASE64_STANDARD.decode(exact).unwrap(),
        None => mutant.replacement.clone().into_bytes(),
    };
    let expected = [
        &before[..mutant.start_byte],
        &replacement,
        &before[mutant.end_byte..],
    ]
    .concat();
    git_apply(project, &diff, &[]);
    assert!(project.read(&mutant.file) == expected, "{mutant:?}");
    git_apply(project, &diff, &["--reverse"]);
    assert!(project.read(&mutant.file) == before, "{mutant:?}");
}

fn catalog(project: &Project) -> Catalog {
    let mut config = Config::load(project.root()).unwrap();
    config.operators = vec!["all".into()];
    mutgrade::list(project.root(), &config, &Selection::default()).unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_diff_applies_and_reverts_exactly_however_the_file_is_saved(
        extension in prop::sample::select(vec!["js", "py", "hpp"]),
        name in prop::sample::select(NAMES.to_vec()),
        [bom, crlf, tabs, latin1, final_newline] in any::<[bool; 5]>(),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 8),
    ) {
        let mut text = std::fs::read_to_string(repository().join(SOURCES).join(format!("stock.{extension}"))).unwrap();
        text += "x = f(\"caf\u{1}\") < 1;";
        for (is_on, old, new) in [(tabs, "    ", "\t"), (final_newline, "< 1;", "< 1;\n"), (crlf, "\n", "\r\n")] {
            if is_on {
                text = text.replace(old, new);
            }
        }
        let letter = if latin1 { 0xe9 } else { b'e' };
        let body = text.bytes().map(|it| if it == 1 { letter } else { it });
        let bytes: Vec<u8> = if bom { "\u{feff}" } else { "" }.bytes().chain(body).collect();
        let project = Project::empty().file(&format!("{name}.{extension}"), bytes);
        let catalog = catalog(&project);
        let all = catalog.mutants();
        for mutant in picks.iter().map(|it| it.get(all)).chain(&all[..1]).chain(&all[all.len() - 6..]) {
            assert_round_trip(&project, &catalog, mutant);
        }
    }
}

#[test]
fn edits_that_join_remove_or_repeat_lines_apply_exactly() {
    let lines = format!("{}b()\n{}", "a()\n".repeat(9), "a()\n".repeat(9));
    let edits = [
        ("b()\n", ""),
        ("b()\n", "a()\na()\n"),
        ("\nb()\n", ";"),
        ("b()", "b()\na()"),
        (&lines, ""),
    ];
    let entry = |(id, (old, new))| serde_json::json!({"id": format!("m{id}"), "file": "a.js", "old": old, "new": new});
    let table = serde_json::Value::from_iter(edits.into_iter().enumerate().map(entry));
    let project = Project::empty()
        .file("a.js", &lines)
        .file("m.json", table.to_string())
        .file("mutgrade.toml", "mutants = ['m.json']");
    let catalog = catalog(&project);
    assert!(catalog.find("m4").is_ok());
    for mutant in catalog.mutants() {
        assert_round_trip(&project, &catalog, mutant);
    }
}
