//! A released set never changes what it yields.

use std::fs;

use super::{SOURCES, list, text};
use crate::support::{Project, repository};

#[test]
fn each_set_yields_its_snapshot() {
    let project = Project::copy_of(SOURCES);
    let reference = project
        .mutgrade(&["operators", "--format", "json"])
        .success()
        .json();
    let mut written = Vec::new();
    for name in reference["sets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| text(it, "name"))
    {
        let row = |it: &serde_json::Value| {
            let [id, file, scope, operator] =
                ["id", "file", "scope", "operator"].map(|key| text(it, key));
            let (line, column, old, new) = (
                &it["line"],
                &it["column"],
                &it["original"],
                &it["replacement"],
            );
            format!("{id} {file}:{line}:{column} {scope} {operator} {old} {new}\n")
        };
        let rows = |files: &[&str]| -> String {
            list(&project, &[&["--operators", name], files].concat())
                .iter()
                .map(row)
                .collect()
        };
        let path = repository().join(format!("snapshots/{name}.txt"));
        // There is no switch to accept a change: only a new version gets a new snapshot.
        let Ok(released) = fs::read_to_string(&path) else {
            fs::write(&path, rows(&[])).unwrap();
            written.push(path);
            continue;
        };
        // Sources that are added for a later version are no part of this one's snapshot.
        let mut files: Vec<_> = released
            .lines()
            .filter_map(|it| it.split([' ', ':']).nth(1))
            .collect();
        files.dedup();
        let now = rows(&files);
        let changes = similar::TextDiff::from_lines(&released, &now);
        assert!(
            released == now,
            "{name} is released, so add a version:\n{}",
            changes.unified_diff()
        );
    }
    assert!(
        written.is_empty(),
        "read and commit these new snapshots: {written:?}"
    );
}
